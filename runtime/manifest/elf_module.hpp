// An executable or shared library, opened for reading its symbols and its DWARF. The DWARF may be
// in a separate debug file, which is found by build ID or debug link.
#pragma once

#include <elfutils/libdwfl.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace graft::manifest {

struct Symbol {
  std::string_view name;
  std::uint64_t address;  ///< For a thread-local variable, its offset in the module's TLS block.
  std::uint64_t size;
  unsigned char type;     ///< One of STT_*.
  unsigned char binding;  ///< One of STB_*.
  bool is_defined;
  bool has_version = false;  ///< Set for dynamic symbols only.
};

class ElfModule {
 public:
  /// Both throw ManifestError unless the file is ELF. `path` also locates a separate debug file.
  [[nodiscard]] static ElfModule open_file(const std::string& path);
  [[nodiscard]] static ElfModule open_bytes(std::string_view bytes, const std::string& path);

  /// The whole file.
  [[nodiscard]] std::string_view get_bytes() const noexcept;

  /// Null if there is no debug information.
  [[nodiscard]] Dwarf* get_dwarf() const noexcept;

  /// Those of .symtab, or of .dynsym if the file is stripped.
  [[nodiscard]] std::vector<Symbol> read_symbols() const;
  [[nodiscard]] std::vector<Symbol> read_dynamic_symbols() const;

  /// Whether the address stays writable after relocation.
  [[nodiscard]] bool is_writable(std::uint64_t address) const noexcept;

  /// Whether it was linked with -Bsymbolic.
  [[nodiscard]] bool is_symbolic() const noexcept;

  /// Whether it links to a library whose name starts with `prefix`.
  [[nodiscard]] bool needs_library(std::string_view prefix) const noexcept;

  [[nodiscard]] bool is_shared_library() const noexcept;

 private:
  ElfModule();
  void finish_opening(Dwfl_Module* module);

  std::vector<char> bytes_;  // From `open_bytes`: libelf may write to the memory that it is given.
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
  Dwfl_Module* module_ = nullptr;
  Elf* elf_ = nullptr;
  std::vector<GElf_Phdr> segments_;
};

}  // namespace graft::manifest
