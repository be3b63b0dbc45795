// Any bytes as an ELF file with a manifest, as edits to a valid manifest, and as a type's name.
#include "runtime/manifest/manifest.hpp"

#include <string>
#include <tuple>
#include <vector>

#include "runtime/manifest/compare.hpp"
#include "runtime/manifest/type_name.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace graft::fuzz {
namespace {

using namespace manifest;

std::string make_valid_manifest() {
  std::string properties;
  append_property(properties, {"tax", "offset", "8"});
  append_property(properties, {"tax", "type", "long"});
  append_property(properties, {"", "size", "16"});
  return serialize(
      {{EntryKind::type, "Order", properties, {"Quote"}, Passing::by_value, {}, ""},
       {EntryKind::type, "Quote", properties, {"Order"}, Passing::unknown, {}, ""},
       {EntryKind::signature, "Quote()", "", {"Quote"}, Passing::unknown, {}, ""},
       {EntryKind::exported, "_Z1f", "", {"Order"}, Passing::unknown, {}, ""},
       {EntryKind::imported, "_Z1f", "", {}, Passing::unknown, {}, ""},
       {EntryKind::variable, "_Z1v", properties, {}, Passing::unknown, {8, 0, 0, 0, 1}, ""}},
      false);
}

void compare_manifests(const Manifest& plugin, const Manifest& host) {
  Comparison comparison{plugin, host, "the host"};
  comparison.compare_with_host();
  std::ignore = comparison.describe_differences();
}

void try_manifest(std::string_view bytes, const Manifest& valid) {
  bool is_validated = false;
  try {
    const Manifest manifest{bytes};
    compare_manifests(valid, manifest);  // A host's manifest is read without validation.
    manifest.validate();
    is_validated = true;
    compare_manifests(manifest, valid);
    compare_manifests(manifest, manifest);
  } catch (const ManifestError& error) {
    require(!is_validated, "a validated manifest threw", error.what());
  }
}

}  // namespace

void try_input(std::string_view input) {
  static const std::string valid_bytes = make_valid_manifest();
  const Manifest valid{valid_bytes};
  try_manifest(find_embedded(input).value_or(input), valid);
  std::ignore = find_note(input, 4, note_type);

  // Each three bytes are an offset and a value. A vector has no spare capacity to hide an overrun.
  std::vector<char> edited{valid_bytes.begin(), valid_bytes.end()};
  for (std::string_view edits = input; edits.size() >= 3; edits.remove_prefix(3)) {
    const std::size_t offset = (static_cast<unsigned char>(edits[0]) * std::size_t{256}) +
                               static_cast<unsigned char>(edits[1]);
    edited[offset % edited.size()] = edits[2];
  }
  try_manifest({edited.data(), edited.size()}, valid);

  require(make_root_name(canonicalize_type_name(input)).size() <= (input.size() * 8) + 8,
          "a canonical name is far longer than its input", input);
}

}  // namespace graft::fuzz
