#!/usr/bin/env bash
# Usage: program_test.sh NAME GRAFT-STRESS FAULTY-STRESS
# Runs the function test_NAME. The second program has the scenarios of faulty_scenarios.cpp.
set -euo pipefail

stress=$2 faulty=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fail() {
  echo "FAILED: $*" >&2
  tail -n 100 out err >&2
  exit 1
}

# Usage: run STATUS COMMAND...
# Leaves the output in ./out and ./err.
run() {
  local status=0
  "${@:2}" >out 2>err || status=$?
  ((status == $1)) || fail "status $status and not $1 from: ${*:2}"
}

# Usage: expect PATTERN FILE
expect() { grep -qE -- "$1" "$2" || fail "nothing like '$1' in $2"; }

# Usage: expect_json CONDITION [JQ-OPTION]...
expect_json() { jq --exit-status "$@" out >/dev/null || fail "this does not hold: $*"; }

# Usage: expect_finding SCENARIO RESULT TEXT
expect_finding() {
  # shellcheck disable=SC2016  # The variables are jq's.
  expect_json '.scenarios[] | select(.name == $name) | .result == $result and
    any(.findings[]; contains($text))' --arg name "$1" --arg result "$2" --arg text "$3"
}

test_list() {
  run 0 "$stress" --list
  expect '^stalled-reader +a thread sleeps' out
  mv out list
  run 0 "$stress" --list --json
  expect_json "length == $(wc -l <list) and (map(.name) | . == unique)"
  run 0 "$stress" --help
  expect '--hang-seconds' out
}

test_bad_options() {
  local value
  for value in 0 1 -2 1025 2.5 0x8 many ''; do
    run 2 "$stress" --threads "$value"
    expect "--threads: \"$value\" is not a whole number from 2 to 1024" err
  done
  for value in 0 -1 nan inf 1e30 5s; do
    run 2 "$stress" --seconds "$value"
    expect "--seconds: \"$value\" is not a number from" err
  done
  for value in -1 18446744073709551616; do
    run 2 "$stress" --seed "$value"
    expect "--seed: \"$value\" is not a whole number" err
  done
  run 2 "$stress" --scenario weak,waek
  expect 'no "waek"; --list shows them' err
  run 2 "$stress" --thread 4
  expect 'not expected' err
  [[ ! -s out ]] || fail "a refused command printed a report"
}

test_table_and_json() {
  local options=(--scenario 'whole-commits,writers' --threads 3 --seconds 0.1 --seed 18446744073709551615)
  run 0 "$stress" "${options[@]}"
  expect '^scenario +operations +sends +commits +p50 +p99 +p99.9 +max +unfreed .* violations' out
  expect '^whole-commits +[1-9].* 0  passed$' out
  expect '^2 of 2 scenarios passed .* 3 threads, seed 18446744073709551615' out
  [[ ! -s err ]] || fail "progress went to something that is no terminal"

  run 0 env GRAFT_MEMBARRIER=0 "$stress" "${options[@]}" --json
  expect_json '.passed and .threads == 3 and (.membarrier | not)'
  expect_json '.total.sends == ([.scenarios[].sends] | add)'
  expect_json '[.scenarios[].name] == ["whole-commits", "writers"]'
  expect_json 'all(.scenarios[]; .operations >= 9 and .sends > .operations and .commits >= 3 and
    .checked_reads > 0 and .latency_ns.p50 > 0 and .latency_ns.max >= .latency_ns.p99 and
    .resident.peak_bytes > 0 and .operations == ([.roles[].operations] | add) and
    (.repeat | startswith("GRAFT_MEMBARRIER=0 ")))'
}

test_seed() {
  local seed choices=()
  for seed in 1 1 2; do
    run 1 "$faulty" --scenario choice --seed "$seed" --json
    choices+=("$(jq '.scenarios[0].findings[0]' out)")
  done
  [[ ${choices[0]} == "${choices[1]}" && ${choices[0]} != "${choices[2]}" ]] ||
    fail "the seed does not decide the choices: ${choices[*]}"
}

test_violations() {
  run 1 "$faulty" --json --seconds 0.1 \
    --scenario wrong-answer,stale-view,moved-view,late-use,leak,lingering,exception,sound
  expect_finding wrong-answer violated 'got the answer 7'
  expect_finding stale-view violated 'had returned before its scope began'
  expect_finding moved-view violated 'a view moved'
  expect_finding late-use violated 'used after it was destroyed'
  expect_finding leak violated 'never destroyed'
  expect_finding lingering violated 'still registered'
  expect_finding exception violated 'a "quoted"'
  expect_json '(.passed | not) and .total.violations >= 7 and .scenarios[-1].result == "passed"'
}

test_crashes() {
  run 1 "$faulty" --json --seconds 0.1 --scenario abort,early-exit,failed-exit,sound
  expect_finding abort crashed 'signal 6'
  expect_finding early-exit crashed 'before the scenario'
  expect_finding failed-exit crashed 'status 66'
  expect_json '.scenarios[-1].result == "passed"'
}

# On a machine that is busy enough, a start takes as long as any limit, and is the hang reported.
test_hangs() {
  run 1 "$faulty" --json --threads 2 --hang-seconds 1 --scenario stuck-thread,stuck-exit
  expect_finding stuck-thread hung 'made no progress for 1 s'
  expect_finding stuck-exit hung 'thread 0 (main) made no progress for 1 s'
  expect_json '.scenarios[0].findings | any(test("thread 0 |thread 1 .faulty.*for a miracle"))'
  expect '--scenario stuck-thread .* --hang-seconds 1$' err
}

test_repeat_command() {
  ln -s "$faulty" "it's \$odd"
  run 1 "./it's \$odd" --scenario sound,choice --threads 3 --seconds 0.1
  expect '^choice .* violated$' out
  mv err first
  run 1 bash -c "$(tail -n 1 first)"
  expect '^0 of 1 scenarios passed .* 3 threads' out
  diff first err || fail "the repeat went otherwise"
}

test_progress() {
  run 0 script --quiet --return /dev/null \
    --command "$(printf '%q' "$stress") --scenario weak --seconds 0.1" </dev/null
  expect '\[1/1\] weak .* operations' out
}

test_interruption() {
  "$faulty" --scenario sound,leak --seconds 2000 --json >out 2>err &
  local supervisor=$! status=0
  until pgrep --parent "$supervisor" >/dev/null; do
    kill -0 "$supervisor"
    sleep 0.01
  done
  kill -TERM "$supervisor"
  wait "$supervisor" || status=$?
  ((status == 130)) || fail "status $status after an interruption"
  expect_json '.interrupted and [.scenarios[] | .name, .result] == ["sound", "passed"]'
}

"test_$1"
