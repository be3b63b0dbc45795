// Names for code addresses, from one ELF file's symbol table and debug information.
#pragma once

#include <elfutils/libdwfl.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace graft::concurrent::checker {

/// A function in progress. Either part is empty if the file does not have it.
struct Call {
  std::string function;
  std::string place;  // As in `shop.cpp:12`.
};

class SymbolFile {
 public:
  /// A file that cannot be read is one with no symbols.
  explicit SymbolFile(const char* path);

  /// The inlined functions at `address`, innermost first, then the function that holds them.
  /// `address` is as the file has it, before relocation.
  std::vector<Call> calls_at(std::uintptr_t address);

 private:
  std::vector<Dwarf_Die>& functions_of(Dwarf_Die& unit);
  std::vector<Dwarf_Die> inlined_at(Dwarf_Die& unit, Dwarf_Addr address);

  std::unique_ptr<Dwfl, decltype(&dwfl_end)> session_;
  Dwfl_Module* module_ = nullptr;
  std::map<Dwarf_Off, std::vector<Dwarf_Die>> functions_;
};

}  // namespace graft::concurrent::checker
