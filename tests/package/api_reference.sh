# shellcheck shell=bash
# The API reference that Doxygen generates. ./run runs this.
: "${build_dir:?}"

test_api_reference() {
  local html=$build_dir/api-reference/html name
  rm -rf "$html"
  cmake --build "$build_dir" --target api-reference >log 2>&1 || fail "$(cat log)"
  expect_no_match -i 'warning:' log

  for name in Runtime Patch ClassBuilder Selector Scope Snapshot Object Ref Endpoint PointerArray \
    NSObject NSString; do
    grep -q ">$name</a>" "$html/annotated.html" || fail "annotated.html does not list the class $name"
  done
  expect_no_match '>detail<' "$html"/{annotated,namespaces,files}.html
  # A member's comment, a header's leading comment, and a C function.
  expect_text "A category on a class or a protocol" "$html/classgraft_1_1Patch.html"
  expect_text "runtime.apply(std::move(patch));" "$html/graft_8hpp.html"
  expect_text class_addMethod "$html/runtime_8h.html"
}
