#include "runtime/manifest/manifest.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>

#include "runtime/support/arithmetic.hpp"

namespace graft::manifest {
namespace {

/// Raise it when the layout, the canonical names or the properties change.
constexpr std::uint32_t format_version = 1;

struct ByteRange {
  std::uint32_t offset;
  std::uint32_t size;
};

struct Header {
  std::uint32_t version;
  std::uint32_t byte_count;
  std::uint32_t entry_count;
  std::uint32_t hides_variables;
  ByteRange failure;
};

struct StoredEntry {
  ByteRange name;
  ByteRange properties;
  ByteRange references;
  ByteRange source_file;
  std::uint64_t address;
  std::uint64_t guard_address;
  EntryKind kind;
  Passing passing;
  std::uint8_t has_guard;
  std::uint8_t is_thread_local;
  std::uint32_t is_rebindable;
};

// With no padding, equal manifests have equal bytes.
static_assert(std::has_unique_object_representations_v<Header> &&
              std::has_unique_object_representations_v<StoredEntry>);

std::optional<std::string_view> try_slice(std::string_view bytes, std::uint64_t offset,
                                          std::uint64_t size) noexcept {
  if (offset > bytes.size() || size > bytes.size() - offset) return std::nullopt;
  return std::string_view{bytes.data() + offset, size};
}

template <class Record>
std::optional<Record> try_read(std::string_view bytes, std::uint64_t offset) noexcept {
  const auto source = try_slice(bytes, offset, sizeof(Record));
  if (!source) return std::nullopt;
  Record record{};
  std::memcpy(&record, source->data(), source->size());
  return record;
}

[[noreturn]] void throw_damaged() {
  throw ManifestError{"has a damaged type manifest; copy or build it again"};
}

template <class Value>
Value require_intact(std::optional<Value> value) {
  if (!value) throw_damaged();
  return *value;
}

std::string_view get_slice(std::string_view bytes, ByteRange range) {
  return require_intact(try_slice(bytes, range.offset, range.size));
}

std::size_t get_entry_offset(std::size_t index) noexcept {
  return sizeof(Header) + (index * sizeof(StoredEntry));
}

StoredEntry read_entry(std::string_view bytes, Manifest::Index index) {
  return require_intact(try_read<StoredEntry>(bytes, get_entry_offset(index)));
}

ByteRange append_bytes(std::string& output, std::string_view bytes) {
  if (output.size() + bytes.size() > std::numeric_limits<std::uint32_t>::max()) {
    throw ManifestError{"has more than 4 GiB of type descriptions; split it into libraries"};
  }
  const ByteRange range{static_cast<std::uint32_t>(output.size()),
                        static_cast<std::uint32_t>(bytes.size())};
  output += bytes;
  return range;
}

std::string finish_manifest(std::string output, Header header) {
  header.version = format_version;
  header.byte_count = static_cast<std::uint32_t>(output.size());
  std::memcpy(output.data(), &header, sizeof header);
  return output;
}

/// Returns the indexes of the type entries that `names` refer to, as bytes.
std::string encode_references(const std::vector<EntrySpec>& entries,
                              std::vector<std::string> names) {
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  const auto get_key = [](const EntrySpec& entry) {
    return std::pair{entry.kind, std::string_view{entry.name}};
  };
  std::string bytes;
  for (const std::string_view name : names) {
    for (const EntrySpec& target :
         std::ranges::equal_range(entries, std::pair{EntryKind::type, name}, {}, get_key)) {
      const auto index = static_cast<Manifest::Index>(&target - entries.data());
      bytes.append(reinterpret_cast<const char*>(&index), sizeof index);
    }
  }
  return bytes;
}

/// Returns the first index below `count` for which `is_before` is false.
template <class Predicate>
Manifest::Index find_partition_point(Manifest::Index count, Predicate is_before) {
  const Manifest::IndexRange indexes{0, count};
  return static_cast<Manifest::Index>(std::ranges::partition_point(indexes, is_before) -
                                      indexes.begin());
}

}  // namespace

void append_property(std::string& properties, const Property& property) {
  for (const std::string_view field : {property.member, property.name, property.value}) {
    properties += field;
    properties += '\0';
  }
}

std::vector<Property> parse_properties(std::string_view properties) {
  const auto take_field = [&] {
    const std::string_view field = properties.substr(0, properties.find('\0'));
    properties.remove_prefix(std::min(field.size() + 1, properties.size()));
    return field;
  };
  std::vector<Property> parsed;
  while (!properties.empty()) parsed.push_back(Property{take_field(), take_field(), take_field()});
  return parsed;
}

std::string serialize(std::vector<EntrySpec> entries, bool hides_variables) {
  const auto get_key = [](const EntrySpec& entry) {
    return std::tie(entry.kind, entry.name, entry.properties, entry.passing, entry.references,
                    entry.source_file);
  };
  std::ranges::sort(entries, {}, get_key);
  entries.erase(std::ranges::unique(entries, {}, get_key).begin(), entries.end());

  std::string output(get_entry_offset(entries.size()), '\0');
  for (std::size_t index = 0; const EntrySpec& entry : entries) {
    const StoredEntry stored{append_bytes(output, entry.name),
                             append_bytes(output, entry.properties),
                             append_bytes(output, encode_references(entries, entry.references)),
                             append_bytes(output, entry.source_file),
                             entry.location.address,
                             entry.location.guard_address,
                             entry.kind,
                             entry.passing,
                             entry.location.has_guard,
                             entry.location.is_thread_local,
                             entry.location.is_rebindable};
    std::memcpy(&output[get_entry_offset(index++)], &stored, sizeof stored);
  }
  Header header{};
  header.entry_count = static_cast<std::uint32_t>(entries.size());
  header.hides_variables = hides_variables ? 1 : 0;
  return finish_manifest(std::move(output), header);
}

std::string serialize_failure(std::string_view reason) {
  std::string output(sizeof(Header), '\0');
  Header header{};
  header.failure = append_bytes(output, reason);
  return finish_manifest(std::move(output), header);
}

Manifest::Manifest(std::string_view bytes) {
  const auto header = require_intact(try_read<Header>(bytes, 0));
  if (header.version != format_version) {
    throw ManifestError{fmt::format(
        "has a type manifest of format {} and this graft reads format {}; rebuild it against "
        "this graft",
        header.version, format_version)};
  }
  bytes_ = get_slice(bytes, {0, header.byte_count});
  if (header.failure.size != 0) throw ManifestError{std::string{get_slice(bytes_, header.failure)}};
  if (get_entry_offset(header.entry_count) > bytes_.size()) throw_damaged();
  entry_count_ = header.entry_count;
  hides_variables_ = header.hides_variables != 0;
}

Manifest::Entry Manifest::get_entry(Index index) const {
  const StoredEntry stored = read_entry(bytes_, index);
  return {stored.kind,
          get_slice(bytes_, stored.name),
          get_slice(bytes_, stored.properties),
          stored.passing,
          {stored.address, stored.guard_address, stored.has_guard, stored.is_thread_local,
           static_cast<std::uint8_t>(stored.is_rebindable)},
          get_slice(bytes_, stored.source_file)};
}

void Manifest::append_references(Index index, std::vector<Index>& references) const {
  const std::string_view bytes = get_slice(bytes_, read_entry(bytes_, index).references);
  for (std::size_t offset = 0; offset < bytes.size(); offset += sizeof(Index)) {
    const auto target = require_intact(try_read<Index>(bytes, offset));
    if (target >= entry_count_) throw_damaged();
    references.push_back(target);
  }
}

Manifest::IndexRange Manifest::find_entries(EntryKind kind) const {
  const auto get_kind = [this](Index index) { return read_entry(bytes_, index).kind; };
  const Index first =
      find_partition_point(entry_count_, [&](Index index) { return get_kind(index) < kind; });
  const Index end =
      find_partition_point(entry_count_, [&](Index index) { return get_kind(index) <= kind; });
  return IndexRange{first, std::max(first, end)};
}

Manifest::IndexRange Manifest::find_entries(EntryKind kind, std::string_view name) const {
  const auto get_key = [this](Index index) {
    const StoredEntry stored = read_entry(bytes_, index);
    return std::pair{stored.kind, get_slice(bytes_, stored.name)};
  };
  const std::pair key{kind, name};
  const Index first =
      find_partition_point(entry_count_, [&](Index index) { return get_key(index) < key; });
  Index end = first;
  while (end < entry_count_ && get_key(end) == key) ++end;
  return IndexRange{first, end};
}

void Manifest::validate() const {
  std::vector<Index> references;
  for (const Index index : IndexRange{0, entry_count_}) {
    std::ignore = get_entry(index);
    references.clear();
    append_references(index, references);
  }
}

std::optional<std::string_view> find_note(std::string_view segment, std::uint64_t alignment,
                                          std::uint32_t type) noexcept {
  const std::uint64_t unit = alignment == 8 ? 8 : 4;
  std::uint64_t offset = 0;
  while (const auto note = try_read<Elf64_Nhdr>(segment, offset)) {
    const auto owner = try_slice(segment, offset + sizeof(Elf64_Nhdr), note->n_namesz);
    offset = detail::round_up(offset + sizeof(Elf64_Nhdr) + note->n_namesz, unit);
    if (owner == note_owner && note->n_type == type)
      return try_slice(segment, offset, note->n_descsz);
    offset = detail::round_up(offset + note->n_descsz, unit);
  }
  return std::nullopt;
}

std::optional<std::string_view> find_embedded(std::string_view file) noexcept {
  const auto header = try_read<Elf64_Ehdr>(file, 0);
  if (!header || !file.starts_with(ELFMAG)) return std::nullopt;
  for (std::uint64_t index = 0; index < header->e_phnum; ++index) {
    const auto segment = try_read<Elf64_Phdr>(file, header->e_phoff + (index * sizeof(Elf64_Phdr)));
    if (!segment || segment->p_type != PT_NOTE) continue;
    const auto notes = try_slice(file, segment->p_offset, segment->p_filesz);
    if (const auto note = find_note(notes.value_or(""), segment->p_align, note_type)) return note;
  }
  return std::nullopt;
}

}  // namespace graft::manifest
