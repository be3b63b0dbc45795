#include "tools/linker/placeholder.hpp"

#include <elf.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "runtime/manifest/manifest.hpp"
#include "runtime/support/arithmetic.hpp"

namespace graft::linker {
namespace {

// The linker drops a control-flow protection from its output unless every input declares it. This
// file has no code, so it declares all.
#ifdef __x86_64__
constexpr Elf64_Half machine = EM_X86_64;
constexpr std::array<std::uint32_t, 4> protections{
    GNU_PROPERTY_X86_FEATURE_1_AND, 4,
    GNU_PROPERTY_X86_FEATURE_1_IBT | GNU_PROPERTY_X86_FEATURE_1_SHSTK, 0};
#else
constexpr Elf64_Half machine = EM_AARCH64;
constexpr std::array<std::uint32_t, 4> protections{
    GNU_PROPERTY_AARCH64_FEATURE_1_AND, 4,
    GNU_PROPERTY_AARCH64_FEATURE_1_BTI | GNU_PROPERTY_AARCH64_FEATURE_1_PAC, 0};
#endif

template <class Record>
std::string_view view_bytes(const Record& record) noexcept {
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

std::string make_note(std::string_view owner, std::uint32_t type, std::string_view contents) {
  std::string note{view_bytes(Elf64_Nhdr{static_cast<Elf64_Word>(owner.size()),
                                         static_cast<Elf64_Word>(contents.size()), type})};
  note += owner;
  note.resize(detail::round_up(note.size(), 4));
  return note += contents;
}

}  // namespace

std::string make_placeholder_object(std::size_t capacity) {
  std::string file(sizeof(Elf64_Ehdr), '\0');
  std::string section_names(1, '\0');
  std::vector<Elf64_Shdr> sections(1);
  const auto add_section = [&](std::string_view name, Elf64_Word type, Elf64_Xword alignment,
                               const std::string& contents) {
    Elf64_Shdr& section = sections.emplace_back();
    section.sh_name = static_cast<Elf64_Word>(section_names.size());
    section_names.append(name).push_back('\0');
    section.sh_type = type;
    section.sh_flags = type == SHT_NOTE ? SHF_ALLOC : 0;
    section.sh_offset = file.size();
    section.sh_size = contents.size();
    section.sh_addralign = alignment;
    file += contents;
    file.resize(detail::round_up(file.size(), 8));
  };
  add_section(".note.graft.manifest", SHT_NOTE, 4,
              make_note(manifest::note_owner, manifest::note_type, std::string(capacity, '\0')));
  add_section(".note.gnu.property", SHT_NOTE, 8,
              make_note({"GNU", sizeof "GNU"}, NT_GNU_PROPERTY_TYPE_0, view_bytes(protections)));
  add_section(".note.GNU-stack", SHT_PROGBITS, 1, "");  // Without it the stack is executable.
  add_section(".shstrtab", SHT_STRTAB, 1, section_names);

  Elf64_Ehdr header{};
  std::memcpy(&header.e_ident[0], ELFMAG, SELFMAG);
  header.e_ident[EI_CLASS] = ELFCLASS64;
  header.e_ident[EI_DATA] = ELFDATA2LSB;
  header.e_ident[EI_VERSION] = EV_CURRENT;
  header.e_type = ET_REL;
  header.e_machine = machine;
  header.e_version = EV_CURRENT;
  header.e_shoff = file.size();
  header.e_ehsize = sizeof header;
  header.e_shentsize = sizeof(Elf64_Shdr);
  header.e_shnum = static_cast<Elf64_Half>(sections.size());
  header.e_shstrndx = static_cast<Elf64_Half>(sections.size() - 1);
  file.replace(0, sizeof header, view_bytes(header));
  for (const Elf64_Shdr& section : sections) file += view_bytes(section);
  return file;
}

}  // namespace graft::linker
