# shellcheck shell=bash
# The Debian packages, unpacked into a scratch root and never installed. ./run runs these.
: "${source_dir:?}" "${build_dir:?}"

# Usage: expect_dependencies PACKAGE-FILE REGEX...
expect_dependencies() {
  local dependency
  dpkg-deb --field "$1" Depends >dependencies
  for dependency in "${@:2}"; do
    grep -qE "(^|, )$dependency" dependencies || fail "$1 lacks $dependency in: $(cat dependencies)"
  done
}

# Usage: check_libstdcxx_requirement RUNTIME-PACKAGE-FILE
# Either dpkg or preinst rejects a system without the libstdc++ that the binaries load.
check_libstdcxx_requirement() {
  dpkg-deb --control "$1" control
  if [[ ! -e control/preinst ]]; then
    expect_dependencies "$1" 'libstdc\+\+6'
    return
  fi
  control/preinst install
  DPKG_ROOT=$PWD/root expect_failure control/preinst install
  expect_text "libstdc++.so.6 does not exist" log
}

test_debian_packages() {
  local root=$PWD/root blocks=$build_dir/tests/docs/blocks runtime development linker
  cpack --config "$build_dir/CPackConfig.cmake" -B "$PWD"
  rm -r _CPack_Packages
  runtime=$(echo graft_*.deb) development=$(echo graft-dev_*.deb)
  expect_dependencies "$runtime" libc6 libtbb libfmt libdw libelf libnettle libicu libffi
  expect_dependencies "$development" "graft \(= $(dpkg-deb --field "$runtime" Version)\)" libdw binutils
  check_libstdcxx_requirement "$runtime"

  # The runtime package works alone.
  dpkg-deb --extract "$runtime" root
  root/usr/bin/graft --version
  ls root/usr/share/{man/man1/graft.1.gz,bash-completion/completions/graft,zsh/vendor-completions/_graft}
  find root ! -type d | sort >runtime_files
  expect_no_match '/include/|/pkgconfig/|/cmake/|/linker/|/libgraft[a-z-]*\.so$' runtime_files

  dpkg-deb --extract "$development" root
  find root -xtype l >dangling_links
  expect_no_match . dangling_links
  for linker in root/usr/lib/graft/linker/ld{,.bfd,.gold,.lld,.mold}; do
    [[ $(readlink "$linker") == graft-ld ]] || fail "$linker is not a symbolic link to graft-ld"
  done

  compile_with_pkg_config "$root" graft g++ "$blocks/README/shop.cpp" -o shop
  ./shop | diff <(sed -n 's/.*# prints //p' "$blocks/README/run.sh") -
  ldd shop >libraries
  expect_text "libgraft.so.0.1 => $root/" libraries
  readelf --sections --wide shop >sections
  expect_text .note.graft.manifest sections # graft-ld ran.
}

test_debian_rejects_shadowed_libstdcxx() {
  local system_libraries=(/usr/lib/*-linux-*/libstdc++.so.6)
  local library_directory=${system_libraries[0]%/*}
  install -D /dev/null "runtime$library_directory/libgraft.so.0.1"
  expect_failure cmake -DCPACK_GENERATOR=DEB -DCPACK_TEMPORARY_DIRECTORY="$PWD" \
    -DCPACK_PACKAGING_INSTALL_PREFIX=/usr -DCPACK_GRAFT_LIBSTDCXX_DIRECTORY="$PWD/gcc" \
    -P "$source_dir/cmake/debian/adjust_layout.cmake"
  expect_text -DCMAKE_INSTALL_LIBDIR=lib log
}
