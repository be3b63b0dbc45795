#include "runtime/plugins/elf_rewriter.hpp"

#include <sys/auxv.h>

#include <algorithm>
#include <vector>

#include "runtime/plugins/elf_records.hpp"
#include "runtime/support/arithmetic.hpp"

namespace graft::detail {
namespace {

struct StringEdit {
  std::size_t field_offset;
  std::string_view text;
};

/// The dynamic loader adds a string's offset to the address of the string table with no upper
/// bound, so a string can be in any later segment. The segment table has no free entry, so it moves
/// there too.
void add_string_segment(CopyContent& content, std::string_view bytes, const PluginFacts& facts,
                        const std::vector<StringEdit>& edits) {
  auto header = read_record<Elf64_Ehdr>(bytes, 0);
  auto segments = read_records<Elf64_Phdr>(bytes, header.e_phoff, header.e_phnum);
  std::uint64_t image_size = 0;
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type == PT_LOAD)
      image_size = std::max(image_size, segment.p_vaddr + segment.p_memsz);
  }
  const std::size_t page_size = getauxval(AT_PAGESZ);
  const std::uint64_t offset = round_up(bytes.size(), page_size);
  const std::uint64_t address = round_up(image_size, page_size);
  const std::size_t table_size = (segments.size() + 1) * sizeof(Elf64_Phdr);

  std::string strings;
  for (const auto& [field_offset, text] : edits) {
    const std::uint64_t value = address + table_size + strings.size() - facts.string_table_address;
    write_record(content.head, field_offset, static_cast<Elf64_Word>(value));
    strings.append(text).push_back('\0');
  }

  const auto describe_range = [&](Elf64_Word type, std::size_t size, std::size_t alignment) {
    return Elf64_Phdr{type, PF_R, offset, address, address, size, size, alignment};
  };
  for (Elf64_Phdr& segment : segments) {
    if (segment.p_type == PT_PHDR)
      segment = describe_range(PT_PHDR, table_size, alignof(Elf64_Phdr));
  }
  segments.push_back(describe_range(PT_LOAD, table_size + strings.size(), page_size));
  header.e_phoff = offset;
  ++header.e_phnum;
  write_record(content.head, 0, header);
  content.tail.assign(offset - bytes.size(), '\0').append(view_as_bytes(segments)).append(strings);
  content.hash ^= std::hash<std::string>{}(strings);
}

CopyContent rewrite_file(std::string_view bytes, std::size_t hash, const PluginFacts& facts,
                         const Dependencies& dependencies, const LibraryPaths& paths,
                         bool binds_locally) {
  CopyContent content;
  content.head = bytes.substr(0, facts.loaded_size);
  content.middle = bytes.substr(facts.loaded_size);
  content.hash = hash;
  for (const std::size_t offset : facts.defined_symbols) {
    auto symbol = read_record<Elf64_Sym>(bytes, offset);
    // The C library would bind every later build to this one's copy of an STB_GNU_UNIQUE variable,
    // and never unmap it. A weak one is what clang makes.
    if (ELF64_ST_BIND(symbol.st_info) == STB_GNU_UNIQUE)
      symbol.st_info = ELF64_ST_INFO(STB_WEAK, ELF64_ST_TYPE(symbol.st_info));
    if (binds_locally && ELF64_ST_VISIBILITY(symbol.st_other) == STV_DEFAULT)
      symbol.st_other |= STV_PROTECTED;
    write_record(content.head, offset, symbol);
  }

  std::vector<StringEdit> edits;
  if (dependencies.run_path != facts.run_path.text && facts.run_path.file_offset != 0)
    edits.push_back({facts.run_path.file_offset, dependencies.run_path});
  for (const auto& [offset, name] : facts.library_fields) {
    if (const auto found = paths.find(name); found != paths.end())
      edits.push_back({offset, found->second});
  }
  if (!edits.empty()) add_string_segment(content, bytes, facts, edits);
  // Offset 0 in a string table is the empty string.
  if (facts.soname.file_offset != 0)
    write_record(content.head, facts.soname.file_offset, Elf64_Word{0});
  return content;
}

}  // namespace

CopyContent rewrite_plugin(std::string_view bytes, std::size_t hash, const PluginFacts& facts,
                           const Dependencies& dependencies, const LibraryPaths& paths) {
  CopyContent content = rewrite_file(bytes, hash, facts, dependencies, paths, true);
  if (facts.initialisers.count != 0)
    write_record(content.head, facts.initialisers.size_offset, Elf64_Xword{0});
  return content;
}

CopyContent rewrite_library(std::string_view bytes, std::size_t hash, const PluginFacts& facts,
                            const Dependencies& dependencies, const LibraryPaths& paths) {
  return rewrite_file(bytes, hash, facts, dependencies, paths, false);
}

}  // namespace graft::detail
