#include "runtime/manifest/elf_module.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <gelf.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <new>
#include <system_error>

#include "runtime/manifest/manifest.hpp"

namespace graft::manifest {
namespace {

constexpr Dwfl_Callbacks offline_callbacks{.find_elf = dwfl_build_id_find_elf,
                                           .find_debuginfo = dwfl_standard_find_debuginfo,
                                           .section_address = dwfl_offline_section_address,
                                           .debuginfo_path = nullptr};

Symbol make_symbol(const char* name, const GElf_Sym& symbol) noexcept {
  return {name != nullptr ? name : "",
          symbol.st_value,
          symbol.st_size,
          static_cast<unsigned char>(GELF_ST_TYPE(symbol.st_info)),
          static_cast<unsigned char>(GELF_ST_BIND(symbol.st_info)),
          symbol.st_shndx != SHN_UNDEF};
}

struct SectionData {
  Elf_Data* data = nullptr;
  std::size_t linked_section_index = 0;
};

SectionData find_section(Elf* elf, GElf_Word type) noexcept {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) != nullptr && header.sh_type == type)
      return {elf_getdata(section, nullptr), header.sh_link};
  }
  return {};
}

template <class Predicate>
bool has_dynamic_entry(Elf* elf, Predicate matches) noexcept {
  Elf_Data* entries = find_section(elf, SHT_DYNAMIC).data;
  GElf_Dyn entry;
  for (int index = 0; gelf_getdyn(entries, index, &entry) != nullptr; ++index) {
    if (matches(entry)) return true;
  }
  return false;
}

}  // namespace

ElfModule::ElfModule() : session_(dwfl_begin(&offline_callbacks), &dwfl_end) {
  if (!session_) throw std::bad_alloc{};
}

ElfModule ElfModule::open_file(const std::string& path) {
  ElfModule opened;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) {
    throw ManifestError{fmt::format("cannot be read: {}", std::generic_category().message(errno))};
  }
  // On success the session owns the descriptor.
  Dwfl_Module* module =
      dwfl_report_elf(opened.session_.get(), path.c_str(), path.c_str(), descriptor, 0, true);
  if (module == nullptr) close(descriptor);
  opened.finish_opening(module);
  return opened;
}

ElfModule ElfModule::open_bytes(std::string_view bytes, const std::string& path) {
  ElfModule opened;
  opened.bytes_.assign(bytes.begin(), bytes.end());
  opened.finish_opening(dwfl_report_offline_memory(opened.session_.get(), path.c_str(),
                                                   path.c_str(), opened.bytes_.data(),
                                                   opened.bytes_.size()));
  return opened;
}

void ElfModule::finish_opening(Dwfl_Module* module) {
  GElf_Addr bias = 0;
  if (module != nullptr && dwfl_report_end(session_.get(), nullptr, nullptr) == 0)
    elf_ = dwfl_module_getelf(module, &bias);
  if (elf_ == nullptr) throw ManifestError{"is not an ELF executable or shared library"};
  module_ = module;
  GElf_Phdr segment;
  while (gelf_getphdr(elf_, static_cast<int>(segments_.size()), &segment) != nullptr)
    segments_.push_back(segment);
}

std::string_view ElfModule::get_bytes() const noexcept {
  std::size_t size = 0;
  const char* data = elf_rawfile(elf_, &size);
  return {data, size};
}

Dwarf* ElfModule::get_dwarf() const noexcept {
  Dwarf_Addr bias = 0;
  return dwfl_module_getdwarf(module_, &bias);
}

std::vector<Symbol> ElfModule::read_symbols() const {
  std::vector<Symbol> symbols;
  const int count = dwfl_module_getsymtab(module_);
  for (int index = 1; index < count; ++index) {
    GElf_Sym symbol{};
    GElf_Addr address = 0;
    const char* name =
        dwfl_module_getsym_info(module_, index, &symbol, &address, nullptr, nullptr, nullptr);
    symbols.push_back(make_symbol(name, symbol));
  }
  return symbols;
}

std::vector<Symbol> ElfModule::read_dynamic_symbols() const {
  const SectionData table = find_section(elf_, SHT_DYNSYM);
  Elf_Data* versions = find_section(elf_, SHT_GNU_versym).data;
  std::vector<Symbol> symbols;
  GElf_Sym symbol;
  for (int index = 1; gelf_getsym(table.data, index, &symbol) != nullptr; ++index) {
    symbols.push_back(
        make_symbol(elf_strptr(elf_, table.linked_section_index, symbol.st_name), symbol));
    GElf_Versym version = 0;
    symbols.back().has_version =
        gelf_getversym(versions, index, &version) != nullptr && version > VER_NDX_GLOBAL;
  }
  return symbols;
}

bool ElfModule::is_writable(std::uint64_t address) const noexcept {
  bool is_in_writable_segment = false;
  for (const GElf_Phdr& segment : segments_) {
    if (address - segment.p_vaddr >= segment.p_memsz) continue;
    if (segment.p_type == PT_GNU_RELRO) return false;
    is_in_writable_segment |= segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0;
  }
  return is_in_writable_segment;
}

bool ElfModule::is_symbolic() const noexcept {
  return has_dynamic_entry(elf_, [](const GElf_Dyn& entry) {
    return entry.d_tag == DT_SYMBOLIC ||
           (entry.d_tag == DT_FLAGS && (entry.d_un.d_val & DF_SYMBOLIC) != 0);
  });
}

bool ElfModule::needs_library(std::string_view prefix) const noexcept {
  const std::size_t strings = find_section(elf_, SHT_DYNAMIC).linked_section_index;
  return has_dynamic_entry(elf_, [&](const GElf_Dyn& entry) {
    const char* name =
        entry.d_tag == DT_NEEDED ? elf_strptr(elf_, strings, entry.d_un.d_val) : nullptr;
    return name != nullptr && std::string_view{name}.starts_with(prefix);
  });
}

bool ElfModule::is_shared_library() const noexcept {
  return !std::ranges::contains(segments_, GElf_Word{PT_INTERP}, &GElf_Phdr::p_type);
}

}  // namespace graft::manifest
