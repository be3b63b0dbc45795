#include "runtime/plugins/file_check.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>
#include <vector>

#include <graft/detail/plugin_abi.hpp>
#include <graft/plugin_file.hpp>

#include "runtime/plugins/refusal.hpp"
#include "runtime/registry/front_end.hpp"
#include "runtime/support/arithmetic.hpp"

namespace graft::detail {
namespace {

static_assert(sizeof(void*) == 8 && std::endian::native == std::endian::little);
#ifdef __x86_64__
constexpr Elf64_Half own_machine = EM_X86_64;
#elifdef __aarch64__
constexpr Elf64_Half own_machine = EM_AARCH64;
#else
#error "graft loads plugins on x86-64 and AArch64 only"
#endif

// As GRAFT_PLUGIN_NOTE writes it.
constexpr std::string_view note_owner{"graft", sizeof "graft"};
constexpr Elf64_Word note_type = 1;
struct NoteFields {
  std::uint32_t abi;
  std::uint8_t unloadable;
  std::uint8_t thread_sanitizer;
  std::uint8_t standard_library;
  std::uint8_t unused;
};

std::string machine_name(Elf64_Half machine) {
  if (machine == EM_X86_64) return "x86-64";
  if (machine == EM_AARCH64) return "AArch64";
  return fmt::format("ELF machine {}", machine);
}

std::string_view standard_library_name(std::uint8_t library) noexcept {
  if (library == 0) return "libstdc++";
  return library == 1 ? "libstdc++ with -D_GLIBCXX_USE_CXX11_ABI=0" : "another C++ library";
}

constexpr bool fits(std::uint64_t offset, std::uint64_t size, std::uint64_t room) noexcept {
  return offset <= room && size <= room - offset;
}

/// Every access goes through `in_file` or `part`, which check its bounds.
class Inspector {
 public:
  Inspector(std::string_view bytes, std::string_view file, std::string_view foreign_symbol) noexcept
      : bytes_(bytes), file_(file), foreign_symbol_(foreign_symbol) {}

  PluginFacts run() {
    read_structure();
    if (!has_note_) {
      if (foreign_symbol_.empty()) reject_as_unmarked();
      facts_.abi = GRAFT_PLUGIN_ABI;
      facts_.standard_library = GRAFT_NOTE_STANDARD_LIBRARY;
    }
    if (facts_.abi != GRAFT_PLUGIN_ABI) return facts_;

    read_dynamic();
    if (!has_note_ && !facts_.is_foreign) reject_as_unmarked();
    return std::move(facts_);
  }

  PluginFacts run_on_library() {
    is_library_ = true;
    read_structure();
    read_dynamic();
    return std::move(facts_);
  }

 private:
  void read_structure() {
    read_header();
    read_tables();
    for (const Elf64_Phdr& segment : segments_) {
      if (segment.p_type == PT_NOTE) read_notes(segment);
    }
  }

  [[noreturn]] void reject(std::string_view cause) const {
    throw refusal(ErrorCode::not_a_plugin, file_, "{}", cause);
  }

  [[noreturn]] void reject_as_unmarked() const {
    reject(fmt::format(
        "it is a shared library without GRAFT_PLUGIN; add that to one source, or if it is "
        "Objective-C, {}",
        foreign_symbol_.empty() ? "link the host with graft-objc"
                                : "compile it with graft-objc's flags"));
  }

  [[noreturn]] void damaged(std::string_view how) const {
    reject(fmt::format("it is damaged: {}; copy or build it again", how));
  }

  std::string_view in_file(std::uint64_t offset, std::uint64_t size, std::string_view what) const {
    if (!fits(offset, size, bytes_.size())) {
      reject(fmt::format("it is truncated: its {} bytes end before {} does; copy or build it again",
                         bytes_.size(), what));
    }
    return bytes_.substr(offset, size);
  }

  std::string_view part(std::string_view whole, std::uint64_t offset, std::uint64_t size) const {
    if (!fits(offset, size, whole.size())) damaged("an entry runs past the end of its table");
    return whole.substr(offset, size);
  }

  template <class Record>
  Record record(std::string_view whole, std::uint64_t offset = 0) const {
    Record copy{};
    const std::string_view source = part(whole, offset, sizeof copy);
    std::memcpy(&copy, source.data(), source.size());
    return copy;
  }

  template <class Record>
  std::vector<Record> table(std::uint64_t offset, std::size_t count, std::size_t entry_size,
                            std::string_view what) const {
    if (count == 0) return {};
    if (entry_size != sizeof(Record)) damaged(fmt::format("{} has entries of a wrong size", what));
    const std::string_view entries = in_file(offset, count * entry_size, what);
    std::vector<Record> records(count);
    std::memcpy(records.data(), entries.data(), entries.size());
    return records;
  }

  [[nodiscard]] std::size_t get_file_offset(std::string_view range) const noexcept {
    return static_cast<std::size_t>(range.data() - bytes_.data());
  }

  /// The file's bytes for a range of the addresses that it is mapped at.
  std::string_view at_address(std::uint64_t address, std::uint64_t size) const {
    for (const Elf64_Phdr& segment : segments_) {
      if (segment.p_type == PT_LOAD && address != 0 && address >= segment.p_vaddr &&
          fits(address - segment.p_vaddr, size, segment.p_filesz)) {
        return part(contents(segment), address - segment.p_vaddr, size);
      }
    }
    damaged("its dynamic segment points outside it");
  }

  std::string_view contents(const Elf64_Phdr& segment) const {
    if (segment.p_filesz == 0) return {};
    return in_file(segment.p_offset, segment.p_filesz, "a segment");
  }

  /// A name and all that follows it, so that the time taken does not depend on its length.
  [[nodiscard]] std::string_view from_name(std::uint64_t offset) const {
    if (offset >= strings_.size()) damaged("a name lies outside its table");
    return strings_.substr(offset);
  }

  void read_header() {
    if (bytes_.empty()) reject("it is empty; copy or build it again");
    if (!std::string_view{ELFMAG}.starts_with(bytes_.substr(0, SELFMAG))) {
      reject("it is not an ELF file; give the .so file that graft_add_plugin builds");
    }
    header_ = record<Elf64_Ehdr>(in_file(0, sizeof header_, "the ELF header"));
    const auto other_architecture = [&](std::string_view theirs) {
      return refusal(ErrorCode::incompatible_plugin, file_,
                     "it was built for another architecture ({}); rebuild it for {}", theirs,
                     machine_name(own_machine));
    };
    if (header_.e_ident[EI_CLASS] != ELFCLASS64) throw other_architecture("not 64-bit");
    if (header_.e_ident[EI_DATA] != ELFDATA2LSB) throw other_architecture("not little-endian");
    if (header_.e_machine != own_machine) throw other_architecture(machine_name(header_.e_machine));
    if (header_.e_type != ET_DYN) reject_as_no_library();
  }

  [[noreturn]] void reject_as_no_library() const {
    reject("it is a program or an object file, not a shared library; use graft_add_plugin");
  }

  void read_tables() {
    segments_ = table<Elf64_Phdr>(header_.e_phoff, header_.e_phnum, header_.e_phentsize,
                                  "the segment table");
    facts_.loaded_size = sizeof header_;
    for (const Elf64_Phdr& segment : segments_) {
      if (!contents(segment).empty())
        facts_.loaded_size = std::max(facts_.loaded_size, segment.p_offset + segment.p_filesz);
      if (segment.p_type == PT_LOAD && segment.p_filesz > segment.p_memsz) {
        damaged("a segment is larger than its place in memory");
      }
      // The copy's added strings follow the segments, and are addressed with 32 bits.
      if (segment.p_type == PT_LOAD && !fits(segment.p_vaddr, segment.p_memsz, 3UL << 30U))
        reject("it has over 3 GiB of static data; allocate that data at run time");
    }
    // The C library needs no sections. But their table ends the file, so it shows a cut anywhere,
    // and also a copy that has its full length and only zeros at the end so far.
    sections_ = table<Elf64_Shdr>(header_.e_shoff, header_.e_shnum, header_.e_shentsize,
                                  "the section table");
    for (const Elf64_Shdr& section : sections_) {
      if (section.sh_type != SHT_NOBITS) in_file(section.sh_offset, section.sh_size, "a section");
    }
    if (sections_.size() > 1 && sections_.back().sh_type == SHT_NULL) damaged("its end is blank");
    if (!is_library_ &&
        std::ranges::contains(segments_, Elf64_Word{PT_INTERP}, &Elf64_Phdr::p_type)) {
      reject_as_no_library();
    }
  }

  void read_notes(const Elf64_Phdr& segment) {
    const std::uint64_t unit = segment.p_align == 8 ? 8 : 4;
    const std::string_view notes = contents(segment);
    for (std::uint64_t at = 0; !has_note_ && fits(at, sizeof(Elf64_Nhdr), notes.size());) {
      const auto note = record<Elf64_Nhdr>(notes, at);
      const std::string_view owner = part(notes, at + sizeof note, note.n_namesz);
      at = round_up(at + sizeof note + note.n_namesz, unit);
      if (owner == note_owner && note.n_type == note_type && !is_library_)
        read_own_note(part(notes, at, note.n_descsz));
      if (owner == std::string_view{"GNU", sizeof "GNU"} && note.n_type == NT_GNU_BUILD_ID)
        facts_.build_id = part(notes, at, note.n_descsz);
      at = round_up(at + note.n_descsz, unit);
    }
  }

  void read_own_note(std::string_view note) {
    has_note_ = true;
    facts_.abi = record<std::uint32_t>(note);
    if (facts_.abi != GRAFT_PLUGIN_ABI) return;
    const auto fields = record<NoteFields>(note);
    facts_.unloadable = fields.unloadable != 0;
    facts_.thread_sanitizer = fields.thread_sanitizer != 0;
    facts_.standard_library = fields.standard_library;
    try {
      facts_.name = checked_name("patch", note.substr(sizeof fields));
    } catch (const Error& bad_name) {
      reject(fmt::format("{}; change the name in GRAFT_PLUGIN", bad_name.what()));
    }
  }

  void read_dynamic() {
    const auto dynamic = std::ranges::find(segments_, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
    if (dynamic == segments_.end()) damaged("it has no dynamic segment");
    const Elf64_Phdr& segment = *dynamic;
    std::vector<Elf64_Dyn> entries;
    do {
      entries.push_back(record<Elf64_Dyn>(contents(segment), entries.size() * sizeof(Elf64_Dyn)));
    } while (entries.back().d_tag != DT_NULL);
    // As for the C library, the last entry with a tag is the one that counts.
    std::array<std::size_t, DT_NUM> places{};
    places.fill(entries.size() - 1);
    entries.back().d_un.d_val = 0;
    for (std::size_t place = 0; const Elf64_Dyn& entry : entries) {
      if (entry.d_tag >= 0 && entry.d_tag < DT_NUM)
        places[static_cast<std::size_t>(entry.d_tag)] = place;
      if (entry.d_tag == DT_FLAGS_1) facts_.no_delete = (entry.d_un.d_val & DF_1_NODELETE) != 0;
      ++place;
    }
    const auto value_of = [&](std::size_t tag) { return entries[places[tag]].d_un.d_val; };

    strings_ = at_address(value_of(DT_STRTAB), value_of(DT_STRSZ));
    if (!strings_.ends_with('\0')) damaged("a name runs past the end of its table");
    facts_.string_table_address = value_of(DT_STRTAB);
    read_string_fields(entries, segment.p_offset);
    read_symbols(at_address(value_of(DT_SYMTAB), count_symbols(entries) * sizeof(Elf64_Sym)));

    if (value_of(DT_INIT_ARRAYSZ) == 0) return;
    facts_.initialisers = {
        .address = value_of(DT_INIT_ARRAY),
        .count = at_address(value_of(DT_INIT_ARRAY), value_of(DT_INIT_ARRAYSZ)).size() /
                 sizeof(Elf64_Addr),
        .size_offset = segment.p_offset + (places[DT_INIT_ARRAYSZ] * sizeof(Elf64_Dyn)) +
                       offsetof(Elf64_Dyn, d_un)};
  }

  [[nodiscard]] PluginFacts::StringField read_string_field(std::size_t file_offset) const {
    return {file_offset, &from_name(record<Elf64_Word>(bytes_, file_offset)).front()};
  }

  void read_string_fields(std::span<const Elf64_Dyn> entries, std::size_t file_offset) {
    file_offset += offsetof(Elf64_Dyn, d_un);
    const bool has_runpath = std::ranges::contains(entries, DT_RUNPATH, &Elf64_Dyn::d_tag);
    for (const Elf64_Dyn& entry : entries) {
      if (entry.d_tag == DT_NEEDED) {
        facts_.libraries.push_back(from_name(entry.d_un.d_val).data());
        facts_.library_fields.push_back(read_string_field(file_offset));
      } else if (entry.d_tag == DT_SONAME) {
        facts_.soname = read_string_field(file_offset);
      } else if (entry.d_tag == (has_runpath ? DT_RUNPATH : DT_RPATH)) {
        facts_.run_path = read_string_field(file_offset);
        facts_.is_rpath = !has_runpath;
      }
      file_offset += sizeof entry;
    }

    const auto versions = std::ranges::find(entries, DT_VERNEED, &Elf64_Dyn::d_tag);
    if (versions == entries.end()) return;
    // Each requirement is for one library, which also bounds a cycle in a damaged list.
    std::uint64_t address = versions->d_un.d_ptr;
    for (std::size_t index = 0; index < facts_.libraries.size(); ++index) {
      const std::string_view requirement = at_address(address, sizeof(Elf64_Verneed));
      facts_.library_fields.push_back(
          read_string_field(get_file_offset(requirement) + offsetof(Elf64_Verneed, vn_file)));
      if (record<Elf64_Verneed>(requirement).vn_next == 0) break;
      address += record<Elf64_Verneed>(requirement).vn_next;
    }
  }

  /// The number of dynamic symbols. A file with no section table has it only in its hash table.
  [[nodiscard]] std::size_t count_symbols(std::span<const Elf64_Dyn> entries) const {
    const auto section = std::ranges::find(sections_, Elf64_Word{SHT_DYNSYM}, &Elf64_Shdr::sh_type);
    if (section != sections_.end()) return section->sh_size / sizeof(Elf64_Sym);

    auto hash_table = std::ranges::find(entries, DT_HASH, &Elf64_Dyn::d_tag);
    const auto read_word = [&](std::uint64_t index) -> std::size_t {
      return record<Elf64_Word>(
          at_address(hash_table->d_un.d_ptr + (index * sizeof(Elf64_Word)), sizeof(Elf64_Word)));
    };
    if (hash_table != entries.end()) return read_word(1);
    hash_table = std::ranges::find(entries, DT_GNU_HASH, &Elf64_Dyn::d_tag);
    if (hash_table == entries.end()) damaged("it has no symbol hash table");

    // Four header words, a Bloom filter of 64-bit words, the buckets, and then one word for each
    // hashed symbol, whose lowest bit marks the end of a bucket's chain.
    const std::size_t first_hashed = read_word(1);
    const std::size_t buckets_start = 4 + (2 * read_word(2));
    const std::size_t chains_start = buckets_start + read_word(0);
    std::size_t last_index = 0;
    for (std::size_t index = buckets_start; index < chains_start; ++index)
      last_index = std::max(last_index, read_word(index));
    if (last_index < first_hashed) return first_hashed;
    while (read_word(chains_start + last_index - first_hashed) % 2 == 0) ++last_index;
    return last_index + 1;
  }

  void read_symbols(std::string_view symbols) {
    bool exports_entry = false;
    for (std::size_t at = 0; at < symbols.size(); at += sizeof(Elf64_Sym)) {
      const auto symbol = record<Elf64_Sym>(symbols, at);
      const std::string_view name = from_name(symbol.st_name);
      if (symbol.st_shndx == SHN_UNDEF) {
        facts_.has_thread_local_destructor |= name.starts_with("__cxa_thread_atexit");
        if (!has_note_) read_foreign_import(name);
        continue;
      }
      exports_entry |= name.starts_with(std::string_view{entry_symbol, sizeof entry_symbol});
      // Classes, protocols and their references are one per process, by symbol interposition.
      if (name.starts_with("._OBJC_") || name.starts_with(".objc_") || name.starts_with("__objc_"))
        continue;
      facts_.defined_symbols.push_back(get_file_offset(symbols) + at);
    }
    if (has_note_ && !exports_entry) {
      reject(fmt::format("it does not export {}; list that in its version script", entry_symbol));
    }
  }

  void read_foreign_import(std::string_view name) {
    const auto is = [name](std::string_view symbol) {
      return name.starts_with(symbol) && name[symbol.size()] == '\0';
    };
    facts_.is_foreign |= is(foreign_symbol_);
    facts_.thread_sanitizer |= is("__tsan_init");
  }

  std::string_view bytes_;
  std::string_view file_;
  std::string_view foreign_symbol_;
  Elf64_Ehdr header_{};
  std::vector<Elf64_Phdr> segments_;
  std::vector<Elf64_Shdr> sections_;
  std::string_view strings_;  // The dynamic string table, which ends in a null character.
  bool has_note_ = false;
  bool is_library_ = false;
  PluginFacts facts_;
};

}  // namespace

PluginFacts inspect_plugin(std::string_view bytes, std::string_view file,
                           std::string_view foreign_symbol) {
  if (front_end() != nullptr) foreign_symbol = front_end()->plugin_symbol();
  return Inspector{bytes, file, foreign_symbol}.run();
}

PluginFacts inspect_library(std::string_view bytes, std::string_view file) {
  return Inspector{bytes, file, objc_plugin_symbol}.run_on_library();
}

void check_compatible(const PluginFacts& facts, std::string_view file,
                      bool host_has_thread_sanitizer) {
  constexpr ErrorCode code = ErrorCode::incompatible_plugin;
  if (facts.abi != GRAFT_PLUGIN_ABI) {
    throw refusal(code, file,
                  "it was built for graft ABI {} and this program has ABI {}; rebuild it against "
                  "the program's graft",
                  facts.abi, GRAFT_PLUGIN_ABI);
  }
  if (facts.standard_library != GRAFT_NOTE_STANDARD_LIBRARY) {
    throw refusal(code, file,
                  "it was built for {} and graft for {}, whose strings differ; rebuild it to match",
                  standard_library_name(facts.standard_library),
                  standard_library_name(GRAFT_NOTE_STANDARD_LIBRARY));
  }
  if (facts.thread_sanitizer != host_has_thread_sanitizer) {
    throw refusal(code, file, "{}",
                  facts.thread_sanitizer
                      ? "it was built with ThreadSanitizer and this program was not; rebuild it "
                        "without -fsanitize=thread"
                      : "this program runs under ThreadSanitizer, which would give false reports "
                        "about a plugin built without it; rebuild it with -fsanitize=thread");
  }
}

std::string_view patch_name(const PluginFacts& facts, std::string_view file) noexcept {
  if (!facts.is_foreign) return facts.name;
  file.remove_prefix(file.rfind('/') + 1);
  return file.substr(0, file.find('.', 1));
}

std::vector<std::string> unmap_obstacles(const PluginFacts& facts) {
  if (facts.is_foreign) return {"its code may run outside any scope, so it is never unmapped"};
  std::vector<std::string> obstacles;
  if (!facts.unloadable) obstacles.emplace_back("it was not built UNLOADABLE");
  if (facts.no_delete) obstacles.emplace_back("it is marked NODELETE; link it without -z nodelete");
  if (facts.has_thread_local_destructor) {
    obstacles.emplace_back(
        "it has a thread_local with a destructor, which holds it while a thread that used the "
        "variable lives; keep that state in the host");
  }
  return obstacles;
}

std::string unmap_obstacle(const PluginFacts& facts) {
  const std::vector<std::string> obstacles = unmap_obstacles(facts);
  return obstacles.empty() ? "" : obstacles.front();
}

}  // namespace graft::detail
