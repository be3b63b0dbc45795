# shellcheck shell=bash
# Consumers that build graft from its source. ./run runs these.
: "${here:?}" "${source_dir:?}"

# shellcheck source=tools/lib/files.sh
source "$source_dir/tools/lib/files.sh"

# Makes ./repository, whose branch main has the working tree as it is now.
commit_working_tree() {
  local repository=$PWD/repository
  export GIT_CONFIG_GLOBAL=/dev/null
  git init --quiet --initial-branch=main "$repository"
  (cd "$source_dir" && project_files | xargs -d '\n' cp --parents --target-directory="$repository")
  git -C "$repository" add --all
  git -C "$repository" -c user.name=test -c user.email=test@localhost commit --quiet --message=Test
}

# graft adds its libraries and graft-ld to the consumer's build, optimised, and the flags for complete
# debug information to the consumer's own targets.
test_fetch_content() {
  commit_working_tree
  configure shop clang++-22 -DGRAFT_GIT_URL="file://$PWD/repository" \
    -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
  expect_no_match '^(BUILD_TESTING|CMAKE_BUILD_TYPE:.*=.|CMAKE_CXX_FLAGS:.*=.)' CMakeCache.txt

  grep '"command":.* -o _deps/' compile_commands.json >graft_commands
  expect_text libgraft-control.so build.ninja
  expect_no_match -v -- ' -O2 ' graft_commands
  expect_no_match '/graft-src/(tests|examples|tools/(graft|bench)|stress)/' graft_commands
  grep '"command":.*/shop/shop.cpp' compile_commands.json >own_commands
  expect_text ' -g -fstandalone-debug ' own_commands
  expect_no_match -- ' -[OWf]' <(sed 's/ -fstandalone-debug / /' own_commands)
}

# This is the one test that compiles graft again, so it does so without optimising.
test_fetch_content_under_tsan() {
  cd ../fetch_content || return
  cmake . -DGRAFT_SANITIZE=thread -DCMAKE_CXX_FLAGS=-O0 -DGRAFT_BUILD_{CONTROL,OBJC}=OFF \
    -DCMAKE_DISABLE_FIND_PACKAGE_{Boost,nlohmann_json}=ON --no-warn-unused-cli
  cmake --build . --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
  nm shop >symbols
  expect_text __tsan_init symbols
  expect_output shop ./shop ./sale.so
}

# A tree that was configured with Objective-C has Foundation's option on in its cache.
test_foundation_goes_with_objective_c() {
  cmake -G Ninja -S "$source_dir" -B . -DGRAFT_BUILD_FOUNDATION=ON \
    -DGRAFT_BUILD_{OBJC,CONTROL,STRESS}=OFF -DBUILD_TESTING=OFF
  expect_text libgraft.so build.ninja
  expect_no_match 'libgraft-(objc|foundation)' build.ninja
}

# An instrumented package passes its flags on, and refuses the other compiler's runtime.
test_instrumented_package() {
  cmake --install ../fetch_content --prefix "$PWD/prefix"
  compile_with_pkg_config "$PWD/prefix" graft-concurrent \
    clang++-22 "$here/routes/routes.cpp" -o routes
  nm routes >symbols
  expect_text __tsan_init symbols
  expect_output routes ./routes

  expect_failure compile_with_pkg_config "$PWD/prefix" graft-concurrent g++ "$here/routes/routes.cpp"
  expect_text "-DGRAFT_SANITIZE=thread and the same compiler" log
}
