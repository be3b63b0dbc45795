# shellcheck shell=bash
# Drives the example server, wrk and the graft command for tools/demo. What it starts stops with
# this shell, even if it is killed outright.
#
# `read -t` appears only in subshells, which have no traps. Bash 5.2 can abort if a trap calls
# `exit` in the middle of one. Their output comes through <(...), since it can drop a Ctrl-C that
# arrives as a $(...) ends.

readonly cart='{"tea":2,"mug":1}' connections=16 patience=20
load_script=$(dirname "${BASH_SOURCE[0]}")/demo_load.lua
declare -A server load # The latest figures from each.
scratch=

fail() {
  if [[ $scratch && -s $scratch/server.log ]]; then
    grep -v '^graft: audit: ' "$scratch/server.log" >&2 || true
  fi
  echo "demo: $*" >&2
  exit 1
}

# Ends whatever this shell still has running in the background, waits for it, and removes its files.
clean_up() {
  trap '' INT TERM HUP
  local pid
  for pid in ${load_pid-} $(jobs -pr); do kill "$pid" 2>/dev/null || true; done
  # The last is the latest <(...), such as a curl, which ends once the server has.
  for pid in ${load_pid-} $(jobs -pr) ${!:-}; do reap "$pid" 3 2>/dev/null || true; done
  [[ -z $scratch ]] || rm -rf "$scratch"
}

# Usage: reap PID SECONDS
# Returns the child's exit status, and kills it if it takes longer than that to end.
reap() {
  local deadline=$((SECONDS + $2))
  while kill -0 "$1" 2>/dev/null; do
    if ((SECONDS > deadline)); then kill -KILL "$1"; fi
    sleep 0.02 || true
  done
  wait "$1"
}

# Usage: read_figures ARRAY "name=value ..."
read_figures() {
  local -n figures=$1
  local field
  # shellcheck disable=SC2034,SC2004 # It names the caller's associative array.
  for field in $2; do figures[${field%%=*}]=${field#*=}; done
}

# Prints the server's next line. Call it only in a subshell.
receive() { read -r -t "$patience" -u "$from_server" && echo "$REPLY"; }

# Usage: start_server PROGRAMS WORKERS [WRAPPER...]
# Sets url, and changes to a private copy of the plugins: a server loads none that other users can
# write, as they may in a build directory.
start_server() {
  scratch=$(mktemp -d -t graft-demo.XXXXXX)
  install -m 600 "$1"/*.so "$scratch"
  cd "$scratch" || exit
  PATH=$1:$PATH
  export GRAFT_SOCKET=graft.sock TMPDIR=$scratch  # The copies of the plugins go with the directory.
  coproc {
    exec setpriv --pdeathsig TERM "${@:3}" "$1/shop-server" "$GRAFT_SOCKET" . "$2" 2>server.log
  }
  server_pid=$!
  exec {from_server}<&"${COPROC[0]}" # Bash drops a coprocess's own as soon as it exits.
  read -r _ _ url < <(receive) || fail "the server did not start"
  [[ $url == http://127.0.0.1:* ]] || fail "the server gave '$url' as its address"
}

stop_server() {
  kill "$server_pid"
  reap "$server_pid" "$patience" || fail "the server exited with status $?"
}

# Usage: run_graft ARGUMENT...
# Returns the command's status, and sets reply to the last line that it printed.
run_graft() {
  local status=0
  graft "$@" >reply 2>&1 || status=$?
  while read -r; do reply=$REPLY; done <reply
  return "$status"
}

require() { run_graft "$@" || fail "'graft $*' failed: $reply"; }

read_server_figures() {
  local line
  read -r line < <(kill -USR1 "$server_pid" && receive) || fail "the server printed no figures"
  read_figures server "$line"
}

ask_for_quote() {
  curl --disable --noproxy '*' --silent --show-error --fail --max-time "$patience" \
    --json "$cart" "$url/quote"
}

# Usage: run_wrk DURATION
# Call it only in a subshell, which it replaces.
run_wrk() {
  exec setpriv --pdeathsig TERM wrk --threads 1 --connections "$connections" --duration "$1" \
    --timeout 5s --script "$load_script" "$url/quote" -- "$cart" </dev/null
}

# Starts wrk, and returns once its requests are arriving. It ends with stop_load or this shell.
start_load() {
  exec {from_load}< <(run_wrk 2m)
  load_pid=$!
  await_load
}

# Returns once the server has answered a few more requests for each of wrk's connections.
await_load() {
  read_server_figures
  local goal=$((server[requests] + 10 * connections)) deadline=$((SECONDS + patience))
  while ((server[requests] < goal)); do
    if ((SECONDS > deadline)) || ! kill -0 "$load_pid" 2>/dev/null; then
      fail "wrk's requests are not reaching the server"
    fi
    sleep 0.01
    read_server_figures
  done
}

stop_load() {
  kill -INT "$load_pid" || fail "wrk ended early"
  reap "$load_pid" "$patience" || fail "wrk exited with status $?"
  read_load_figures
}

# This shell starts nothing meanwhile, since that would hold wrk up.
load_for_a_second() {
  exec {from_load}< <(run_wrk 1s)
  load_pid=$!
  wait "$load_pid" || fail "wrk exited with status $?"
  read_load_figures
}

# Call it once wrk has ended.
read_load_figures() {
  load_pid=
  local report
  read -r report < <(sed -n 's/^figures //p' <&"$from_load") || fail "wrk printed no figures"
  exec {from_load}<&-
  read_figures load "$report"
}

# Usage: load_beside COMMAND...
# Loads the server for a second, all of it while a shop-pacer runs. Sets pace, its steps a second.
load_beside() {
  setpriv --pdeathsig TERM "$@" >pacer.out &
  local pacer=$!
  sleep 0.1 # Keeps its start out of the figures.
  load_for_a_second
  kill "$pacer" || fail "the pacer ended early"
  reap "$pacer" "$patience" || fail "the pacer exited with status $?"
  # shellcheck disable=SC2034 # It is for the caller.
  read -r pace <pacer.out
}

# Fails unless all requests so far went well, as the server and the last run of wrk saw them.
require_clean_run() {
  ((load[requests] > 0)) || fail "wrk completed no request"
  ((load[bad_status] + load[socket_errors] + server[failures] == 0)) || fail "requests failed"
  ((server[mixed] == 0)) || fail "answers mixed two versions"
}
