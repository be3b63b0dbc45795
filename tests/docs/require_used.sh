#!/usr/bin/env bash
# Usage: require_used.sh PAGE/NAME...
# Fails unless the code of a test names each of these blocks of the docs.
set -euo pipefail

cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")"
code=$(grep -hvE '^ *(# |//)' CMakeLists.txt ./*_test.* ../package/docs.sh)
status=$(($# == 0))
for block; do
  grep -qwF -- "$block" <<<"$code" && continue
  echo "No test uses the block $block; see \"Examples in the docs\" in CONTRIBUTING.md" >&2
  status=1
done
exit "$status"
