#!/usr/bin/env bash
# Usage: check_links.sh MARKDOWN-FILE...
# Fails unless each relative link names an existing file, and each anchor a heading in that file.
# shellcheck disable=SC2016  # The backticks in the sed scripts are Markdown syntax.
set -euo pipefail

strip_fenced_blocks() { sed '/^ *```/,/^ *```/d' "$1"; }

# Prints the anchor that GitHub generates for each heading of the file $1.
list_anchors() {
  strip_fenced_blocks "$1" | sed -En 's/^#+ +//p' | sed -E 's/[^[:alnum:] _-]//g; s/ /-/g; s/.*/\L&/'
}

# Prints the target of each link in the file $1, except those with a URL scheme.
list_relative_links() {
  strip_fenced_blocks "$1" | sed -E '/^    /d; s/`[^`]*`//g' |
    { grep -oP '\]\(\K(?![a-z]+:)[^) ]+' || (($? == 1)); }
}

status=$(($# == 0))
for page; do
  links=$(list_relative_links "$page")
  while read -r link; do
    [[ -n $link ]] || continue
    target=$page
    [[ $link == '#'* ]] || target=$(dirname "$page")/${link%%#*}
    if [[ ! -e $target ]]; then
      echo "$page: the link $link names a file that does not exist" >&2
      status=1
    elif [[ $link == *'#'* ]] && ! grep -qxF -- "${link#*#}" <<<"$(list_anchors "$target")"; then
      echo "$page: the link $link names a heading that $target does not have" >&2
      status=1
    fi
  done <<<"$links"
done
exit "$status"
