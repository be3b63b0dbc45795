#!/usr/bin/env bash
# Usage: examples_test.sh FOLDER
# Runs the programs of examples/foundation, and checks what they write.
set -euo pipefail

folder=$1
graph=$(mktemp)
trap 'rm -f "$graph"' EXIT
ulimit -c 0
export GRAFT_CHECK_LEAKS=1

# Usage: expect succeeds|fails PATTERN PROGRAM [ARGUMENT]...
expect() {
  local output outcome=succeeds
  output=$("$folder/foundation-$3" "${@:4}" 2>&1) || outcome=fails
  # shellcheck disable=SC2053  # It is a pattern.
  [[ $outcome == "$1" && $output == $2 ]] && return
  printf '%s %s and writes:\n%s\nExpected: it %s and writes:\n%s\n' "$3" "$outcome" "$output" "$1" "$2"
  exit 1
}

# Usage: expect_lists class|metaclass TEXT
# Compares the method lists in that node of Foo's, with the markup taken out.
expect_lists() {
  local lists
  lists=$(awk -v node="<b>Foo</b><br/><font[^>]*>$1" '$0 ~ node { on = 1; next } /<\/table>/ { on = 0 } on' \
    "$graph" | sed 's/<[^>]*>/ /g; s/Objective-C//' | tr -s ' \n' ' ')
  [[ $lists == "$2" ]] && return
  printf 'The %s has:\n%s\nExpected:\n%s\n' "$1" "$lists" "$2"
  exit 1
}

for counting in "" -arc; do
  expect succeeds 'Hello, World!' "hello$counting"

  GRAFT_GRAPH=$graph expect succeeds "foo, bar, the category's foobar" "categories$counting"
  expect_lists class " category from Foo(Override) - foobar category from Foo(Bar) - bar \
own list from foundation-categories$counting - foo - foobar overridden by Foo(Override) "
  expect_lists metaclass " own list from foundation-categories$counting "

  reason="NSInternalInconsistencyException: undefined method 'isEqualToString:' for nil"
  expect succeeds "$reason" "ruby_nil$counting"
  expect fails "Uncaught exception $reason*" "ruby_nil$counting" uncaught
done

expect fails 'Hello, World!*1 object among them*instance of "GraftASCIIString"*-\[NSString(Creation) initWithFormat:\]*-\[Greeter greet:\] at *leaky_hello.m:10*main*' \
  leaky_hello
