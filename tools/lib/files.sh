# shellcheck shell=bash
# Lists the project's files as they are on disk, committed or not, with or without git.

# Prints the files under the current directory, sorted, one a line, but for those in build trees.
project_files() {
  find . -mindepth 1 \
    \( -name .git -o -name .cache -o -path ./build -o -type d -exec test -e {}/CMakeCache.txt \; \) \
    -prune -o -type f -printf '%P\n' | sort
}
