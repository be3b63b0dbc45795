# shellcheck shell=bash
# The manual's commands, CMake lines and whole programs, as tests/docs extracts them. ./run runs these.
: "${here:?}" "${source_dir:?}" "${build_dir:?}"

blocks=$build_dir/tests/docs/blocks

# The commands run in a home of their own. Its path has no space, and is short enough for a socket.
HOME=$(realpath "$(mktemp -d)")
trap 'rm -rf "$HOME"' EXIT
umask 022

# Usage: run_block PAGE/NAME
# shellcheck source=/dev/null
run_block() { source "$blocks/$1"; }

# Leaves the shell as the README's commands do, without building its program.
use_installed_graft() {
  ln -s "$(realpath ../install/moved\ prefix)" ~/graft
  eval "$(grep '^export ' "$blocks/README/run.sh")"
}

# To build graft again would take minutes, so that step is a dry run and this build is installed.
# shellcheck disable=SC2317  # The block calls this function.
test_install_commands() {
  ln -s "$source_dir/tools" .
  export GRAFT_INSTALL_PACKAGES=0  # apt.sh tests the installation.
  cmake() {
    case $1 in
      --build) command cmake "$@" -- -n >steps ;;
      --install) [[ -f $2/cmake_install.cmake ]] && command cmake --install "$build_dir" "${@:3}" ;;
      *) command cmake -S "$source_dir" "$@" -DCMAKE_DISABLE_FIND_PACKAGE_{GTest,benchmark}=ON ;;
    esac
  }
  run_block README/install.sh

  expect_text CMAKE_BUILD_TYPE:STRING=Release build/lib/CMakeCache.txt
  expect_no_match ' (tests|examples|tools/bench)/' steps
  expect_text 'stress/graft-stress"' build/lib/stress/cmake_install.cmake
  expect_text 'tools/graft/graft"' build/lib/tools/graft/cmake_install.cmake
  ~/graft/bin/graft --version
}

# Usage: expect_lines_in CONSUMER PAGE/NAME
# Each command of the block is one of that project's, which the other package tests build and run.
expect_lines_in() {
  commands() { sed 's/ *#.*//; s/^ *//; /^$/d' "$1"; }
  commands "$blocks/$2" >shown
  [[ -s shown ]] || fail "$2 has no command"
  if grep -vxFf <(commands "$here/$1/CMakeLists.txt") shown; then
    fail "$2 has those lines, and $1/CMakeLists.txt does not"
  fi
}

test_cmake_lines() {
  expect_lines_in shop building/find_package.cmake
  expect_lines_in shop building/fetch_content.cmake
  expect_lines_in shop plugins/add_plugin.cmake
  expect_lines_in greeter objective-c/project.cmake
}

test_first_program() {
  use_installed_graft
  cp "$blocks/README/shop.cpp" .
  run_block README/run.sh >output
  diff <(sed -n 's/.*# prints //p' "$blocks/README/run.sh") output
  run_block inspecting/graph.sh
  expect_text ">Cart<" shop.svg
}

test_objective_c_programs() {
  use_installed_graft
  cp "$here/greeter/greeter.m" "$blocks/foundation/hello.m" .
  run_block objective-c/build.sh
  expect_output greeter ./greeter
  run_block foundation/build.sh
  ./hello 2>&1 | diff <(echo 'Hello, World!') -
  cp "$blocks/foundation/money.m" hello.m
  run_block foundation/build.sh
  ./hello 2>&1 | diff <(sed -n 's|.*// "\(.*\)";.*|\1|p' hello.m) -
  diff "$blocks/foundation/ruby_nil.txt" ../foundation/output
}

# Usage: expect_total CENTS
# Sends one request to the server that runs as the coprocess.
expect_total() {
  local total
  echo >&"${COPROC[1]}"
  read -r total <&"${COPROC[0]}"
  [[ $total == "$1" ]] || fail "the total is '$total', expected '$1'"
}

# Closes the standard input of the coprocess, and fails unless it exits with status 0.
stop_server() {
  local pid=$COPROC_PID input=${COPROC[1]}
  exec {input}>&-
  wait "$pid"
}

# Usage: expect_total_of_block PAGE/NAME
expect_total_of_block() { expect_total "$(sed -n 's/.*# each request prints //p' "$blocks/$1")"; }

# The tutorial's server is service/service.cpp, which the tests `control` and `operating` also run.
test_tutorial() {
  print_main_function() { sed -n '/^int main/,$p' "$1"; }
  diff <(print_main_function "$here/service/service.cpp") \
    <(print_main_function "$blocks/tutorial/server.cpp")

  use_installed_graft
  run_block tutorial/setup.sh
  cp "$blocks/tutorial/cart.hpp" "$blocks/tutorial/server.cpp" "$blocks/tutorial/tax.cpp" .
  run_block tutorial/build_server.sh
  coproc run_block tutorial/start_server.sh
  expect_total_of_block tutorial/start_server.sh
  run_block tutorial/build_plugin.sh
  run_block tutorial/apply.sh
  expect_total_of_block tutorial/apply.sh
  run_block tutorial/why.sh >methods
  expect_text tax methods
  run_block tutorial/replace.sh
  expect_total_of_block tutorial/replace.sh
  run_block tutorial/rollback.sh
  expect_total_of_block tutorial/rollback.sh
  stop_server
}

# One plugin is built by the manual's command, and the server is the one of the test `control`.
test_operating() {
  use_installed_graft
  cp "$blocks/concepts/cart.hpp" "$blocks/plugins/sale.cpp" .
  run_block plugins/build.sh
  local plugins=~/srv/shop/plugins line
  mkdir -p "$plugins/next" ~/run/shop
  install sale.so "$plugins/next"
  install "$build_dir/tests/docs/docs-meter.so" "$plugins/meter.so"
  install "$build_dir/tests/docs/docs-sale.so" "$plugins/sale.so"

  coproc ../control/service ~/run/shop/graft.sock "$plugins"
  expect_total 900

  sed -E "s#/(srv|run)/shop#$HOME&#" "$blocks/operating/session.txt" >shown
  while read -r line; do
    echo "$line"
    eval "${line#\$ }"
  done < <(grep '^\$ ' shown) >seen
  without_hashes() { sed -E 's/\b[0-9a-f]{12}\b/HASH/' "$1"; }
  diff <(without_hashes shown) <(without_hashes seen)

  run_block operating/http.sh >answers
  expect_text 'graft_patch_info{' answers
  expect_text '"drained":true' answers
  stop_server
}
