#include "runtime/plugins/library_image.hpp"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstddef>

namespace graft::detail {

Elf64_Xword LibraryImage::get_value(Elf64_Sxword tag) const noexcept {
  Elf64_Xword value = 0;
  for (const Elf64_Dyn* entry = library_->l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) value = entry->d_un.d_val;
  }
  return value;
}

template <class Entry>
Entry* LibraryImage::get_table(Elf64_Sxword address_tag) const noexcept {
  // glibc adds the load address to some entries in place, and only if the section is writable.
  const Elf64_Addr address = get_value(address_tag);
  return reinterpret_cast<Entry*>(address < library_->l_addr ? library_->l_addr + address
                                                             : address);
}

template <class Entry>
std::span<Entry> LibraryImage::get_array(Elf64_Sxword address_tag,
                                         Elf64_Sxword size_tag) const noexcept {
  return {get_table<Entry>(address_tag), get_value(size_tag) / sizeof(Entry)};
}

bool LibraryImage::is_read_only(Elf64_Addr page, Elf64_Addr page_size) const noexcept {
  const Elf64_Phdr* first = nullptr;
  // A link map is also its library's handle.
  const int count =
      dlinfo(const_cast<link_map*>(library_), RTLD_DI_PHDR, static_cast<void*>(&first));
  const std::span segments{first, static_cast<std::size_t>(std::max(count, 0))};
  return std::ranges::any_of(segments, [&](const Elf64_Phdr& segment) {
    // glibc rounds both ends of the segment down to a page.
    const Elf64_Addr start = library_->l_addr + segment.p_vaddr;
    const Elf64_Addr page_end = page + page_size;
    return segment.p_type == PT_GNU_RELRO && start < page_end &&
           page_end <= start + segment.p_memsz;
  });
}

std::span<LibraryImage::Function> LibraryImage::get_finalizers() const noexcept {
  return get_array<Function>(DT_FINI_ARRAY, DT_FINI_ARRAYSZ);
}

bool LibraryImage::write_slot(Function& slot, Function value) const noexcept {
  const Elf64_Addr page_size = getauxval(AT_PAGESZ);
  const Elf64_Addr page = reinterpret_cast<Elf64_Addr>(&slot) / page_size * page_size;
  const bool is_protected = is_read_only(page, page_size);
  if (is_protected &&
      mprotect(reinterpret_cast<void*>(page), page_size, PROT_READ | PROT_WRITE) != 0)
    return false;
  slot = value;
  if (is_protected) mprotect(reinterpret_cast<void*>(page), page_size, PROT_READ);
  return true;
}

bool LibraryImage::write_slot(const Elf64_Rela& relocation, Elf64_Addr value) const noexcept {
  return write_slot(*reinterpret_cast<Function*>(library_->l_addr + relocation.r_offset),
                    reinterpret_cast<Function>(value));
}

bool LibraryImage::needs_library(std::string_view prefix) const noexcept {
  const auto* names = get_table<const char>(DT_STRTAB);
  for (const Elf64_Dyn* entry = library_->l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_NEEDED &&
        std::string_view{names + entry->d_un.d_val}.starts_with(prefix))
      return true;
  }
  return false;
}

void LibraryImage::for_each_relocation(
    const std::function<void(const Elf64_Rela&, std::string_view)>& visit) const {
  const auto* symbols = get_table<const Elf64_Sym>(DT_SYMTAB);
  const auto* names = get_table<const char>(DT_STRTAB);
  for (const std::span relocations : {get_array<const Elf64_Rela>(DT_JMPREL, DT_PLTRELSZ),
                                      get_array<const Elf64_Rela>(DT_RELA, DT_RELASZ)}) {
    for (const Elf64_Rela& relocation : relocations) {
      if (const auto index = ELF64_R_SYM(relocation.r_info); index != STN_UNDEF)
        visit(relocation, names + symbols[index].st_name);
    }
  }
}

bool LibraryImage::redirect_import(std::string_view symbol, Function replacement) const {
  bool is_written = true;
  for_each_relocation([&](const Elf64_Rela& relocation, std::string_view name) {
    if (name == symbol && is_written)
      is_written = write_slot(relocation, reinterpret_cast<Elf64_Addr>(replacement));
  });
  return is_written;
}

}  // namespace graft::detail
