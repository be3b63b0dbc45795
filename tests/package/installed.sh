# shellcheck shell=bash
# Consumers of an installed package that was moved afterwards. ./run runs these.
: "${here:?}" "${source_dir:?}" "${build_dir:?}"

prefix="$(dirname "$PWD")/install/moved prefix"
old_clang=$(sed -n 's/^GRAFT_OLD_CLANG:FILEPATH=//p' "$build_dir/CMakeCache.txt")

test_install() {
  cmake --install "$build_dir" --prefix "$PWD/first"
  mv first "$prefix"
  expect_no_match -rI "$source_dir/|$build_dir/" "$prefix"
  find "$prefix" -type f -name '*.so*' -exec readelf --dynamic {} + | grep PATH >run_paths
  local libstdcxx_directory
  libstdcxx_directory=$(dirname "$(realpath "$(g++ -print-file-name=libstdc++.so)")")
  sed -i "s|:$libstdcxx_directory]|]|" run_paths
  expect_no_match -v '\[.ORIGIN(/\.\./\.\.)?\]$' run_paths
}

# Without clang's configuration file and the dynamic loader's cache, which may name GCC 16's directories.
test_finds_libstdcxx() {
  local program loader
  CXXFLAGS=--no-default-config configure routes clang++-22 -DCMAKE_PREFIX_PATH="$prefix"
  cmake --build . --parallel 1
  compile_with_pkg_config "$prefix" graft-concurrent clang++-22 --no-default-config \
    "$here/routes/routes.cpp" -o routes-by-pkg-config
  loader=$(readelf --program-headers routes | sed -n 's/.*interpreter: \(.*\)]/\1/p')
  for program in ./routes ./routes-by-pkg-config; do
    expect_output routes "$loader" --inhibit-cache "$program"
  done
  for program in "$prefix"/bin/graft{,-stress}; do
    [[ ! -e $program ]] || "$loader" --inhibit-cache "$program" --help >/dev/null
  done
}

# Usage: build_against_package CONSUMER COMPILER
build_against_package() {
  configure "$1" "$2" -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_CXX_FLAGS="-Wall -Wextra -Werror" \
    -DCMAKE_DISABLE_FIND_PACKAGE_{TBB,fmt,Boost,nlohmann_json}=ON --no-warn-unused-cli
  expect_text "graft_DIR:PATH=$prefix/" CMakeCache.txt
  cmake --build . --parallel 1
}

test_find_package_gcc() {
  build_against_package shop g++
  expect_output shop ./shop ./sale.so
}

test_find_package_clang() {
  build_against_package shop clang++-22
  expect_output shop ./shop ./sale.so
}

test_mixed_compilers() {
  expect_output shop ../find_package_gcc/shop ../find_package_clang/sale.so
  expect_output shop ../find_package_clang/shop ../find_package_gcc/sale.so
}

test_lock_free_library_alone() {
  build_against_package routes g++
  expect_output routes ./routes
  ldd routes >libraries
  expect_text "$prefix/" libraries
  expect_no_match 'libgraft\.so|libfmt' libraries
}

# Usage: expect_not_found FIND-PACKAGE-ARGUMENTS TEXT
expect_not_found() {
  printf '%s\n' 'cmake_minimum_required(VERSION 4.4)' 'project(other CXX)' \
    "find_package(graft $1)" >CMakeLists.txt
  expect_failure cmake -G Ninja -B build -DCMAKE_PREFIX_PATH="$prefix"
  expect_text "$2" log
}

test_other_version_or_component_is_refused() {
  expect_not_found '0.0 REQUIRED' "considered but not accepted"
  expect_not_found 'REQUIRED COMPONENTS appkit' "no component 'appkit'"
}

test_older_standard_is_refused() {
  expect_failure g++ -std=c++20 -I"$prefix/include" -E -o /dev/null "$here/shop/shop.cpp"
  expect_text "compile with -std=c++23" log
}

test_headers_need_no_dependency() {
  find "$prefix/include" -name '*.hpp' ! -name boost_fiber.hpp -printf '#include <%P>\n' >all.cpp
  compile_with_pkg_config "$prefix" graft g++ -M all.cpp >included
  expect_text graft/graft.hpp included
  expect_no_match '/include/(cds|tbb|oneapi|fmt|boost|nlohmann|nettle)/' included
}

# A program's own AddressSanitizer finds no leak in the ordinary library.
test_pkg_config_under_asan() {
  compile_with_pkg_config "$prefix" graft clang++-22 -fsanitize=address "$here/shop/shop.cpp" -o shop
  ASAN_OPTIONS=detect_leaks=1 expect_output shop ./shop ../find_package_gcc/sale.so
}

# The check holds however the host is linked and stripped, and so does a shared inline variable,
# although the host hides its own.
test_type_check() {
  cp "$here"/shop/{cart.hpp,sale.cpp,shop.cpp} .
  printf '%s\n' 'inline int module_count = 0;' 'static const int module_number = ++module_count;' \
    '[[gnu::visibility("default")]] int main(int, char**);' >>cart.hpp
  echo '[[gnu::constructor(101)]] static void check() { if (module_count == 0) __builtin_trap(); }' \
    >>sale.cpp
  compile_with_pkg_config "$prefix" graft g++ -c -fPIC -fvisibility=hidden shop.cpp
  compile_with_pkg_config "$prefix" graft clang++-22 -Werror -shared -fPIC -s sale.cpp -o sale.so
  sed -i 's/long cents/double cents/' cart.hpp
  compile_with_pkg_config "$prefix" graft g++ -shared -fPIC sale.cpp -o changed.so
  strip changed.so

  compile_with_pkg_config "$prefix" graft g++ shop.o -o stripped
  compile_with_pkg_config "$prefix" graft g++ -shared shop.o -o libshop.so
  compile_with_pkg_config "$prefix" graft g++ ./libshop.so -o in-library
  # An earlier -B hides graft-ld, so this host has only its separate debug file.
  compile_with_pkg_config "$prefix" graft g++ -B/usr/bin shop.o -o separate
  objcopy --only-keep-debug separate separate.debug
  strip stripped libshop.so separate
  objcopy --add-gnu-debuglink=separate.debug separate

  local host
  for host in stripped in-library separate; do
    expect_output shop "./$host" ./sale.so
    "$prefix/bin/graft" check sale.so --host "$host"
    expect_failure "./$host" ./changed.so
    expect_text "Cart::cents: type long in the host" log
    expect_failure "$prefix/bin/graft" check changed.so --host "$host"
    expect_text "Cart::cents: type long in the host" log
  done
  rm separate.debug
  expect_failure ./separate ./sale.so
  expect_text "its types cannot be verified, because the host has no type manifest" log
}

# One line builds a program, with either compiler and however it is linked. So does CMake.
test_objective_c() {
  local way
  for way in clang-22 "$old_clang -fobjc-arc" 'clang-22 -fno-pie -no-pie' \
    'clang-22 -O2 -fvisibility=hidden -ffunction-sections -fdata-sections -Wl,--gc-sections' \
    'clang++-22 -x objective-c++'; do
    # shellcheck disable=SC2086  # $way is several words.
    compile_with_pkg_config "$prefix" graft-objc $way -Wall -Wextra -Werror "$here/greeter/greeter.m"
    expect_output greeter ./a.out
  done
  OBJC=clang-22 build_against_package greeter g++
  expect_output greeter ./greeter
}

test_foundation() {
  local way
  for way in clang-22 'clang-22 -O2 -fobjc-arc' "$old_clang" "$old_clang -fobjc-arc"; do
    # shellcheck disable=SC2086  # $way is several words.
    compile_with_pkg_config "$prefix" graft-foundation $way -Wall -Werror \
      "${source_dir:?}/examples/foundation/ruby_nil.m"
    GRAFT_CHECK_LEAKS=1 ./a.out 2>output
    expect_text "undefined method 'isEqualToString:' for nil" output
  done
}

# It finds its libraries and its plugins in the moved prefix, through a symbolic link too.
test_stress_program() {
  ldd "$prefix/bin/graft-stress" >libraries
  expect_text "libgraft.so.0.1 => $prefix/" libraries
  ln -s "$prefix/bin/graft-stress" .
  ./graft-stress --scenario plugins,arena --seconds 0.2 >table
  expect_text "2 of 2 scenarios passed" table

  cp -r "$prefix" copy
  find copy -name 'edition-*.so' -delete
  expect_failure copy/bin/graft-stress --scenario plugins
  expect_text "cannot load \"$(pwd -P)/copy/" log
}

# The installed command patches a host that was built against the installed graft::control.
test_control() {
  ldd "$prefix/bin/graft" >libraries
  expect_text "libgraft-control.so.0.1 => $prefix/" libraries
  build_against_package service g++
  compile_with_pkg_config "$prefix" graft-control \
    clang++-22 "$here/service/service.cpp" -o service-by-pkg-config

  local program total
  expect_total() {
    echo >&"${COPROC[1]}"
    read -r total <&"${COPROC[0]}"
    ((total == $1)) || fail "the total is $total, not $1"
  }
  export GRAFT_SOCKET=$PWD/graft.sock
  install -d -m 755 plugins
  install -m 644 ../find_package_gcc/sale.so plugins
  for program in ./service ./service-by-pkg-config; do
    coproc "$program" "$GRAFT_SOCKET" plugins
    local pid=$! input=${COPROC[1]}
    expect_total 900
    "$prefix/bin/graft" remove sale --wait
    expect_total 1000
    "$prefix/bin/graft" sync plugins
    expect_total 900
    exec {input}>&-
    wait "$pid"
    [[ ! -e $GRAFT_SOCKET ]] || fail "the socket was left behind"
  done
}

# The program uses nothing of graft's, which is when a linker is most likely to drop the check.
test_tsan_is_refused() {
  printf '%s\n' '#include <graft/export.hpp>' 'int main() {}' >empty.cpp
  local compiler flags
  for compiler in g++ clang++-22; do
    for flags in -O0 '-O2 -ffunction-sections -Wl,--gc-sections' '-O2 -flto -Wl,--gc-sections'; do
      # shellcheck disable=SC2086  # $flags is several words.
      expect_failure compile_with_pkg_config "$prefix" graft-concurrent \
        "$compiler" -fsanitize=thread $flags empty.cpp
      expect_text "configure graft with -DGRAFT_SANITIZE=thread" log
    done
  done
}
