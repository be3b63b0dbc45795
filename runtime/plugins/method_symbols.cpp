#include "runtime/plugins/method_symbols.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <system_error>
#include <vector>

#include "runtime/plugins/elf_records.hpp"
#include "runtime/plugins/file_io.hpp"
#include "runtime/registry/patch_spec.hpp"
#include "runtime/support/cancellation.hpp"
#include "runtime/support/finally.hpp"

namespace graft::detail {
namespace {

// The area is a hole in the file until it is written. Its first byte is then nonzero.
constexpr std::size_t name_area_size = 256 << 10;

struct Section {
  Elf64_Shdr header;
  std::size_t header_offset;
};

/// Returns nothing for a section that is absent, mapped or compressed.
std::optional<Section> find_section(std::string_view bytes, std::string_view name) {
  const auto file = read_record<Elf64_Ehdr>(bytes, 0);
  const auto headers = read_records<Elf64_Shdr>(bytes, file.e_shoff, file.e_shnum);
  if (file.e_shstrndx >= headers.size() || headers[file.e_shstrndx].sh_type != SHT_STRTAB)
    return std::nullopt;
  const std::string_view names =
      bytes.substr(headers[file.e_shstrndx].sh_offset, headers[file.e_shstrndx].sh_size);
  const std::string terminated = std::string{name} + '\0';
  for (std::size_t index = 0; index < headers.size(); ++index) {
    const Elf64_Shdr& header = headers[index];
    if (header.sh_name < names.size() && names.substr(header.sh_name).starts_with(terminated) &&
        header.sh_type != SHT_NOBITS && (header.sh_flags & (SHF_ALLOC | SHF_COMPRESSED)) == 0) {
      return Section{header, file.e_shoff + (index * sizeof header)};
    }
  }
  return std::nullopt;
}

template <class Value>
std::string encode_value(Value value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// By the thunk's address in the file. A thunk that serves several methods has an empty name.
std::map<std::uint64_t, std::string> list_method_names(const PatchSpec& patch,
                                                       std::uintptr_t load_address) {
  std::map<std::uint64_t, std::string> names;
  const auto add_class = [&](std::string_view class_name, const ClassSpec& spec) {
    for (const Side side : both_sides) {
      if (!spec.methods(side)) continue;
      for (const Method& method : spec.methods(side)->get_all()) {
        if (method.flags.role != Role::method) continue;
        const auto [entry, is_new] =
            names.emplace(reinterpret_cast<std::uintptr_t>(method.imp) - load_address,
                          describe_method(side, class_name, method.key->name()));
        if (!is_new) entry->second.clear();
      }
    }
  };
  for (const auto& [name, spec] : patch.classes) add_class(name, spec);
  for (const auto& [name, spec] : patch.categories) add_class(name, spec);
  return names;
}

/// Collects the edits that rename thunks, in an order that leaves the file valid after each.
class ThunkRenamer {
 public:
  ThunkRenamer(std::string_view bytes, std::size_t area_offset,
               const std::map<std::uint64_t, std::string>& names)
      : bytes_(bytes) {
    std::string area = "\1";
    for (const auto& [address, name] : names) {
      if (name.empty() || area.size() + name.size() + 1 >= name_area_size) continue;
      name_offsets_.emplace(address, area_offset + area.size());
      area.append(name).push_back('\0');
    }
    edits_.push_back({area_offset, std::move(area)});
  }

  void rename_symbols() {
    const std::optional<Section> symbols = find_section(bytes_, ".symtab");
    const std::optional<Section> strings = find_section(bytes_, ".strtab");
    if (!symbols || !strings) return;
    for (std::size_t index = 0; index < symbols->header.sh_size / sizeof(Elf64_Sym); ++index) {
      const std::size_t offset = symbols->header.sh_offset + (index * sizeof(Elf64_Sym));
      const auto symbol = read_record<Elf64_Sym>(bytes_, offset);
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC)
        set_name(offset + offsetof(Elf64_Sym, st_name), symbol.st_value, *strings);
    }
  }

  void rename_debug_entries(const Descriptor& file) {
    const std::optional<Section> strings = find_section(bytes_, ".debug_str");
    if (!strings) return;
    const std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf{
        dwarf_begin(file.number(), DWARF_C_READ), &dwarf_end};
    Dwarf_CU* cursor = nullptr;
    Dwarf_Die unit;
    while (dwarf_get_units(dwarf.get(), cursor, &cursor, nullptr, nullptr, &unit, nullptr) == 0) {
      // Both compilers define a member function at the top level of its unit.
      Dwarf_Die entry;
      for (int end = dwarf_child(&unit, &entry); end == 0; end = dwarf_siblingof(&entry, &entry)) {
        if (dwarf_tag(&entry) != DW_TAG_subprogram) continue;
        const std::optional<Dwarf_Addr> address = find_entry_address(entry);
        if (!address || !name_offsets_.contains(*address)) continue;
        if (const std::optional<std::size_t> offset = find_name_field(unit, entry))
          set_name(*offset, *address, *strings);
      }
    }
  }

  [[nodiscard]] const std::vector<FileEdit>& get_edits() const noexcept { return edits_; }

 private:
  /// If a thunk is at `address`, points the 32-bit offset into `strings` at its name.
  void set_name(std::size_t field_offset, std::uint64_t address, const Section& strings) {
    const auto name = name_offsets_.find(address);
    if (name == name_offsets_.end()) return;
    edits_.push_back({field_offset, encode_value(static_cast<Elf64_Word>(
                                        name->second - strings.header.sh_offset))});
  }

  /// The first range is the function's entry. g++ adds a second for its cold code.
  static std::optional<Dwarf_Addr> find_entry_address(Dwarf_Die& function) noexcept {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    return dwarf_ranges(&function, 0, &base, &start, &end) > 0 ? std::optional{start}
                                                               : std::nullopt;
  }

  /// The file offset of the .debug_str offset that tools take the function's name from.
  [[nodiscard]] std::optional<std::size_t> find_name_field(Dwarf_Die& unit,
                                                           Dwarf_Die& function) const {
    // g++ gives a function with internal linkage no linkage name.
    Dwarf_Attribute name;
    const bool has_linkage_name =
        dwarf_attr_integrate(&function, DW_AT_linkage_name, &name) != nullptr;
    if (!has_linkage_name && dwarf_attr_integrate(&function, DW_AT_name, &name) == nullptr)
      return std::nullopt;
    if (name.form == DW_FORM_strp) {
      const auto* section_start =
          static_cast<const unsigned char*>(unit.addr) - dwarf_dieoffset(&unit);
      return locate_field(".debug_info", static_cast<std::uint64_t>(name.valp - section_start));
    }

    // clang stores an index into a table of offsets, which equal strings share.
    Dwarf_Attribute base_attribute;
    Dwarf_Word base = 0;
    if (!has_linkage_name || name.form < DW_FORM_strx1 || name.form > DW_FORM_strx4 ||
        dwarf_attr(&unit, DW_AT_str_offsets_base, &base_attribute) == nullptr ||
        dwarf_formudata(&base_attribute, &base) != 0) {
      return std::nullopt;
    }
    std::uint64_t index = 0;
    std::memcpy(&index, name.valp, name.form - DW_FORM_strx1 + 1);
    return locate_field(".debug_str_offsets", base + (index * sizeof(Elf64_Word)));
  }

  [[nodiscard]] std::optional<std::size_t> locate_field(std::string_view section_name,
                                                        std::uint64_t offset) const {
    const std::optional<Section> section = find_section(bytes_, section_name);
    if (!section || offset >= section->header.sh_size) return std::nullopt;
    return section->header.sh_offset + offset;
  }

  std::string_view bytes_;
  std::map<std::uint64_t, std::size_t> name_offsets_;  // From a thunk's address to a file offset.
  std::vector<FileEdit> edits_;
};

bool has_method_names(const Descriptor& file, std::size_t area_offset) {
  return !has_range(file, area_offset, {"\0", 1});
}

void rename_thunks(const std::string& path, std::string_view bytes, std::uintptr_t load_address,
                   const PatchSpec& patch) {
  constexpr int flags = O_CLOEXEC | O_NOFOLLOW;
  const Descriptor reader{open(path.c_str(), O_RDONLY | flags)};
  struct stat status{};
  if (fstat(reader.number(), &status) != 0) throw_system_error(path);
  const auto file_size = static_cast<std::size_t>(status.st_size);
  if (file_size < bytes.size() + name_area_size) return;
  const std::size_t area_offset = file_size - name_area_size;
  if (has_method_names(reader, area_offset)) return;
  check_file_size(file_size);

  fchmod(reader.number(), S_IRUSR | S_IWUSR);
  const Descriptor writer{open(path.c_str(), O_WRONLY | flags)};
  fchmod(reader.number(), S_IRUSR);
  // A record lock is independent of the flock, and a forked child does not inherit it.
  struct flock lock{};
  lock.l_type = F_WRLCK;
  if (fcntl(writer.number(), F_SETLK, &lock) != 0 || has_method_names(reader, area_offset)) return;

  ThunkRenamer renamer{bytes, area_offset, list_method_names(patch, load_address)};
  renamer.rename_symbols();
  renamer.rename_debug_entries(reader);
  // A debugger that has the file open would take a new modification time for a new file.
  const std::array<timespec, 2> times{{{0, UTIME_OMIT}, status.st_mtim}};
  const Finally restore_time{[&] { futimens(writer.number(), times.data()); }};
  for (const FileEdit& edit : renamer.get_edits()) write_range(writer, edit.offset, edit.bytes);
}

}  // namespace

void reserve_method_names(CopyContent& content, std::string_view bytes) {
  if (read_record<Elf64_Ehdr>(bytes, 0).e_shoff < content.head.size()) return;
  const std::size_t file_size = content.get_size() + name_area_size;
  if (file_size > get_resource_limit(RLIMIT_FSIZE)) return;
  for (const char* name : {".strtab", ".debug_str"}) {
    const std::optional<Section> section = find_section(bytes, name);
    if (!section) continue;
    content.middle_edits.push_back({section->header_offset + offsetof(Elf64_Shdr, sh_size),
                                    encode_value(file_size - section->header.sh_offset)});
    content.padding_size = name_area_size;
  }
}

void write_method_names(const std::string& path, std::string_view bytes,
                        std::uintptr_t load_address, const PatchSpec& patch) {
  const CancellationGuard cancellation_guard;
  try {
    rename_thunks(path, bytes, load_address, patch);
  } catch (const std::system_error&) {
    return;  // A full disk must not fail a load that has succeeded.
  }
}

}  // namespace graft::detail
