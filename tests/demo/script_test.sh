#!/bin/bash
# Runs tools/demo on a copy of the programs, in a path with spaces and with a proxy configured.
# Usage: script_test.sh CASE PROGRAMS-DIRECTORY WRONG-RECEIPT-PLUGIN
set -euo pipefail

demo=$(dirname "$(readlink -f "$0")")/../../tools/demo
wrong_receipt=$3
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/the shop" "$scratch/tmp"
cp "$2/shop-server" "$2/shop-pacer" "$2/graft" "$2"/*.so "$scratch/the shop"
chmod -R g+w "$scratch/the shop" # As a build under umask 002 leaves them.
cd "$scratch"

fail() {
  cat output
  echo "FAILED: $*"
  exit 1
}

# The proxy's scheme is one that curl refuses outright, so nothing is contacted if it is used.
# The demo leads a session of its own, which is how expect_end finds what it leaves behind.
start_demo() {
  : >output
  env --default-signal TMPDIR="$scratch/tmp" http_proxy=unusable://127.0.0.1 no_proxy= NO_PROXY= \
    setsid "$demo" --programs "the shop" "$@" >output 2>&1 &
  pid=$!
}

# Usage: expect_end STATUS PATTERN
expect_end() {
  local status=0
  wait "$pid" || status=$?
  ((status == $1)) || fail "the exit status is $status, not $1"
  grep -Eq "$2" output || fail "the output has no '$2'"
  if pgrep --list-full --session "$pid"; then fail "those processes were left behind"; fi
  [[ -z $(ls -A tmp) ]] || fail "temporary files were left behind"
}

await_first_patch() {
  until grep -q '^graft apply' output; do
    kill -0 "$pid" || fail "the demo ended early"
    sleep 0.05
  done
}

case $1 in
  passes)
    start_demo
    expect_end 0 '^mixed answers +0 '
    ;;
  fails_on_mixed_answers)
    cp "$wrong_receipt" "the shop/shipping.so"
    start_demo
    expect_end 1 'demo: answers mixed two versions'
    ;;
  fails_on_another_refusal)
    # A plugin that is refused, but for another reason, must not pass for the accident.
    : >"the shop/accident.so"
    start_demo
    expect_end 1 "demo: 'graft apply accident.so' should be refused with 'would hide'"
    ;;
  measures)
    (($(nproc) > 1)) || exit 77
    start_demo --measure 1
    expect_end 0 '^unloadable, requests +[0-9.]+x .*target'
    for kind in unloadable resident dlopen; do
      grep -Eq "^ +1 +$kind( +[1-9][0-9]*){3}$" output || fail "the $kind round took no step"
    done

    : >"the shop/sale-resident.so"
    start_demo --measure 1
    expect_end 1 '^shop-pacer: HTTP/1.1 422'
    ;;
  cleans_up_when_signalled)
    start_demo
    await_first_patch
    kill -TERM "$pid"
    expect_end 143 '^graft apply'

    start_demo
    await_first_patch
    kill -INT -- "-$pid" # As Ctrl-C does.
    expect_end 130 '^graft apply'
    ;;
  *) fail "there is no case '$1'" ;;
esac
