#!/usr/bin/env bash
# graft-bench's options and files. It asserts nothing of the times.
# Usage: bench_test.sh GRAFT-BENCH
set -euo pipefail

bench=$1
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

# Usage: expect STATUS TEXT ARGUMENT...
expect() {
  local status=0
  "$bench" --benchmark_repetitions=1 --benchmark_min_time=0.001 "${@:3}" >"$folder/out" 2>&1 ||
    status=$?
  cat "$folder/out"
  ((status == $1))
  grep -q -- "$2" "$folder/out"
}

expect 0 ' of 3 targets met' '--benchmark_filter=^(scope, enter|send, one|memory, per class|command, list)' "$folder"
jq --exit-status '
  def near(a; b): (a / b - 1 | fabs) < 1e-9;
  map(.name) == ["send, one class", "scope, enter and leave", "memory, per class of 20 methods", "command, list"]
  and (.[0] | .target == {kind: "at most", limit: 1.1} and near(.value; .graft_ns / .baseline_ns))
  and (.[1] | .target.kind == "at least" and near(.value; .baseline_ns / .graft_ns))
  and (.[2] | .against == "bytes" and .value > 0)' "$folder/graft-bench.json"
grep -q 'scope, enter and leave' "$folder/graft-bench.svg"

expect 1 'no row matches' --benchmark_filter=nothing "$folder"
expect 1 'cannot write' "$folder/missing"
expect 2 'usage: graft-bench' --colour
