// A type manifest: the layouts of the types that one executable or shared library can share with
// another, and its inline variables. It is read in place, so a lookup in a large host's manifest
// touches only the entries that it compares.
//
// The bytes are a Header, the Entry table sorted by kind and name, and the data that the entries
// point to. This directory uses nothing else of graft, because the linker wrapper is built from it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace graft::manifest {

/// Says why a file's types cannot be verified, as a clause that follows the file's name.
struct ManifestError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The ELF note that holds a manifest has the owner "graft" and this type.
inline constexpr std::uint32_t note_type = 2;
inline constexpr std::string_view note_owner{"graft", sizeof "graft"};

/// Every kind but `type` is a root: a use through which two modules can share types. The first
/// three roots have the values of graft::detail::TypeRole.
enum class EntryKind : std::uint8_t {
  type,         ///< One definition of a class, union or enumeration.
  signature,    ///< A selector's signature.
  state_type,   ///< The C++ type of a class's instances, or a base of it.
  named_state,  ///< The type of a patch's named state.
  type_info,    ///< A type that is thrown, or identified with typeid.
  exported,     ///< A function or variable that the module exports.
  imported,     ///< The name of one that it imports.
  variable,     ///< A mutable variable that other modules may define too.
};

/// How the ABI passes a class to a function.
enum class Passing : std::uint8_t { unknown, by_value, by_reference };

/// Where a variable is. An address is relative to the module's load address or to its TLS block.
struct VariableLocation {
  std::uint64_t address = 0;
  std::uint64_t guard_address = 0;  ///< Of the flag that says whether its constructor has run.
  std::uint8_t has_guard = 0;
  std::uint8_t is_thread_local = 0;
  std::uint8_t is_rebindable = 0;  ///< The module's code reaches it through a relocation.
};

/// One property of a type or of its member, such as {"tax", "offset", "8"}.
struct Property {
  std::string_view member;  ///< Empty for the type itself.
  std::string_view name;
  std::string_view value;
};

void append_property(std::string& properties, const Property& property);
[[nodiscard]] std::vector<Property> parse_properties(std::string_view properties);

/// An entry, as `serialize` takes it.
struct EntrySpec {
  EntryKind kind = EntryKind::type;
  std::string name;
  std::string properties;               ///< From `append_property`.
  std::vector<std::string> references;  ///< The names of the types that it leads to.
  Passing passing = Passing::unknown;
  VariableLocation location;
  std::string source_file;  ///< For a type with an internal name: the file name that defines it.
};

/// Drops duplicate entries, and references to types that have no entry.
[[nodiscard]] std::string serialize(std::vector<EntrySpec> entries, bool hides_variables);

/// A manifest whose only effect is to throw `reason` when it is opened.
[[nodiscard]] std::string serialize_failure(std::string_view reason);

/// A view of any bytes. Each member checks the bounds of what it reads, and throws ManifestError.
class Manifest {
 public:
  using Index = std::uint32_t;
  using IndexRange = std::ranges::iota_view<Index, Index>;

  struct Entry {
    EntryKind kind;
    std::string_view name;
    std::string_view properties;
    Passing passing;
    VariableLocation location;
    std::string_view source_file;
  };

  explicit Manifest(std::string_view bytes);

  [[nodiscard]] Index get_entry_count() const noexcept { return entry_count_; }
  [[nodiscard]] Entry get_entry(Index index) const;

  /// Appends the index of each type entry that entry `index` leads to.
  void append_references(Index index, std::vector<Index>& references) const;

  [[nodiscard]] IndexRange find_entries(EntryKind kind) const;

  /// There are several if the module's translation units define the name differently.
  [[nodiscard]] IndexRange find_entries(EntryKind kind, std::string_view name) const;

  /// Whether the module was built with -fvisibility=hidden, or linked to the same effect.
  [[nodiscard]] bool hides_variables() const noexcept { return hides_variables_; }

  /// Without the padding that follows the manifest in its note.
  [[nodiscard]] std::string_view get_bytes() const noexcept { return bytes_; }

  /// Reads every entry, so that no later call throws ManifestError.
  void validate() const;

 private:
  std::string_view bytes_;
  Index entry_count_ = 0;
  bool hides_variables_ = false;
};

/// Returns the contents of the note of that `type` and owner "graft" in a PT_NOTE segment with the
/// given p_align.
[[nodiscard]] std::optional<std::string_view> find_note(std::string_view segment,
                                                        std::uint64_t alignment,
                                                        std::uint32_t type) noexcept;

/// Returns the manifest that is embedded in an ELF file, as a part of `file`.
[[nodiscard]] std::optional<std::string_view> find_embedded(std::string_view file) noexcept;

}  // namespace graft::manifest
