# shellcheck shell=bash
# install_packages, with mocks for apt-get, dpkg-query and sudo. ./run runs these.
: "${source_dir:?}"

# shellcheck source=tools/lib/packages.sh
source "$source_dir/tools/lib/packages.sh"
unset GRAFT_INSTALL_PACKAGES

# Usage: mock PROGRAM BODY
mock() {
  printf '#!/bin/sh\n%s\n' "$2" >"bin/$1"
  chmod +x "bin/$1"
}

# Usage: mock_debian MISSING-PACKAGE...
mock_debian() {
  mock dpkg-query "case ' $* ' in *\" \$3 \"*) exit 1 ;; *) echo installed ;; esac"
  mock apt-get 'echo "$*" >>calls'
  mock sudo 'exec "$@"'
}

# The real apt-get is out of reach: only ./bin is searched.
install_with_mocks() { PATH=$PWD/bin install_packages "$1"; }

mkdir bin
ln -s "$(command -v env)" "$(command -v grep)" bin/
touch calls

test_nothing_missing() {
  mock_debian
  install_with_mocks check >log 2>&1
  expect_no_match . calls log
}

test_installs_only_missing() {
  mock_debian wrk shellcheck
  install_with_mocks check >log
  expect_text "Installing with apt-get: wrk shellcheck" log
  expect_text "install --yes --no-install-recommends --no-remove wrk shellcheck" calls
}

test_demo_installs_less() {
  mock_debian wrk shellcheck
  install_with_mocks demo
  expect_text wrk calls
  expect_no_match shellcheck calls
}

test_install_installs_less() {
  mock_debian libfmt-dev libicu-dev wrk shellcheck
  install_with_mocks install >log
  expect_text "--no-remove libfmt-dev libicu-dev" calls
  expect_no_match 'wrk|shellcheck' calls
}

# As on Debian 13.
test_chooses_available_alternative() {
  mock_debian libboost1.{81,83,88}-dev clang-{14,17}
  mock apt-get 'case "$*" in *1.81* | *clang-14*) exit 100 ;; esac; echo "$*" >>calls'
  install_with_mocks check >log
  expect_text "--yes --no-install-recommends --no-remove libboost1.83-dev clang-17" calls
}

test_accepts_installed_alternative() {
  mock_debian libboost1.{81,83}-dev
  install_with_mocks check >log 2>&1
  expect_no_match . calls log
}

test_conflict() {
  mock_debian libboost1.{81,83,88}-dev
  mock apt-get 'exit 100'
  expect_failure install_with_mocks demo
  expect_text "sudo apt-get install libboost1.81-dev" log
}

test_no_apt() {
  expect_failure install_with_mocks demo
  expect_text libcds-dev log
  expect_text GRAFT_INSTALL_PACKAGES=0 log
  GRAFT_INSTALL_PACKAGES=0 install_with_mocks demo
}
