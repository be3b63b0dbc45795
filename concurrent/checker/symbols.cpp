// libdw's own look-ups by address miss clang's code, which has no .debug_aranges and defines its
// functions inside their namespaces. So units and functions are searched here.
#include "concurrent/checker/symbols.hpp"

#include <cxxabi.h>
#include <dwarf.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <new>
#include <string_view>

namespace graft::concurrent::checker {
namespace {

// Not the standard search for separate debug files, which may ask a server.
constexpr Dwfl_Callbacks callbacks{.find_elf = nullptr,
                                   .find_debuginfo = dwfl_build_id_find_debuginfo,
                                   .section_address = nullptr,
                                   .debuginfo_path = nullptr};

bool is_method(std::string_view symbol) noexcept {
  return symbol.starts_with("_i_") || symbol.starts_with("_c_");
}

/// From clang's _i_Class_Category_selector_, which loses the difference between `:` and `_`.
std::string readable_method(std::string_view symbol) {
  const std::string_view rest = symbol.substr(3);
  const std::size_t first = rest.find_first_not_of('_');
  std::size_t class_end = rest.find("__", first);
  if (class_end >= rest.find_last_not_of('_')) class_end = rest.find('_', first);
  const std::size_t category_end = rest.find('_', std::min(class_end, rest.size()) + 1);
  if (category_end == std::string_view::npos) return std::string{symbol};
  const std::string_view category = rest.substr(class_end + 1, category_end - class_end - 1);
  std::string selector{rest.substr(category_end + 1)};
  if (selector.ends_with('_')) std::replace(selector.begin() + 1, selector.end(), '_', ':');
  return fmt::format("{}[{}{} {}]", symbol[1] == 'i' ? '-' : '+', rest.substr(0, class_end),
                     category.empty() ? "" : fmt::format("({})", category), selector);
}

std::string readable(const char* symbol) {
  if (symbol == nullptr) return {};
  if (is_method(symbol)) return readable_method(symbol);
  if (!std::string_view{symbol}.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> text{
      abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), &std::free};
  return text ? text.get() : symbol;
}

std::string name_of(Dwarf_Die& function) {
  Dwarf_Attribute found;
  const char* linked =
      dwarf_formstring(dwarf_attr_integrate(&function, DW_AT_linkage_name, &found));
  return readable(linked != nullptr ? linked : dwarf_diename(&function));
}

std::string place(const char* file, Dwarf_Word line) {
  if (file == nullptr) return {};
  return line != 0 ? fmt::format("{}:{}", file, line) : file;
}

std::string place_of_address(Dwarf_Die& unit, Dwarf_Addr address) {
  Dwarf_Line* row = dwarf_getsrc_die(&unit, address);
  int line = 0;
  if (dwarf_lineno(row, &line) != 0) return {};
  return place(dwarf_linesrc(row, nullptr, nullptr), static_cast<Dwarf_Word>(line));
}

std::string place_of_call(Dwarf_Die& unit, Dwarf_Die& inlined) {
  Dwarf_Attribute found;
  Dwarf_Word file = 0;
  Dwarf_Word line = 0;
  Dwarf_Files* files = nullptr;
  if (dwarf_formudata(dwarf_attr(&inlined, DW_AT_call_file, &found), &file) != 0 ||
      dwarf_formudata(dwarf_attr(&inlined, DW_AT_call_line, &found), &line) != 0 ||
      dwarf_getsrcfiles(&unit, &files, nullptr) != 0) {
    return {};
  }
  return place(dwarf_filesrc(files, file, nullptr, nullptr), line);
}

/// Moves `scope` to its child that covers `address`, if it has one.
bool descend(Dwarf_Die& scope, Dwarf_Addr address) {
  Dwarf_Die child;
  for (int end = dwarf_child(&scope, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    if (dwarf_haspc(&child, address) > 0) {
      scope = child;
      return true;
    }
  }
  return false;
}

void add_functions(Dwarf_Die& scope, std::vector<Dwarf_Die>& functions) {
  Dwarf_Die child;
  for (int end = dwarf_child(&scope, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    if (dwarf_tag(&child) == DW_TAG_subprogram &&
        (dwarf_hasattr(&child, DW_AT_low_pc) != 0 || dwarf_hasattr(&child, DW_AT_ranges) != 0)) {
      functions.push_back(child);
    }
    add_functions(child, functions);
  }
}

}  // namespace

SymbolFile::SymbolFile(const char* path) : session_(dwfl_begin(&callbacks), &dwfl_end) {
  if (!session_) throw std::bad_alloc{};
  module_ = dwfl_report_elf(session_.get(), path, path, -1, 0, true);
  dwfl_report_end(session_.get(), nullptr, nullptr);
}

std::vector<Call> SymbolFile::calls_at(std::uintptr_t address) {
  if (module_ == nullptr) return {Call{}};
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = dwfl_module_nextcu(module_, nullptr, &bias);
  while (unit != nullptr && dwarf_haspc(unit, address - bias) <= 0) {
    unit = dwfl_module_nextcu(module_, unit, &bias);
  }

  std::vector<Call> calls;
  std::string where;
  if (unit != nullptr) {
    where = place_of_address(*unit, address - bias);
    std::vector<Dwarf_Die> inlined = inlined_at(*unit, address - bias);
    for (; !inlined.empty(); inlined.pop_back()) {
      calls.push_back({name_of(inlined.back()), std::move(where)});
      where = place_of_call(*unit, inlined.back());
    }
  }
  calls.push_back({readable(dwfl_module_addrname(module_, address)), std::move(where)});
  return calls;
}

std::vector<Dwarf_Die>& SymbolFile::functions_of(Dwarf_Die& unit) {
  const auto [known, is_new] = functions_.try_emplace(dwarf_dieoffset(&unit));
  if (is_new) add_functions(unit, known->second);
  return known->second;
}

std::vector<Dwarf_Die> SymbolFile::inlined_at(Dwarf_Die& unit, Dwarf_Addr address) {
  std::vector<Dwarf_Die> outermost_first;
  for (Dwarf_Die scope : functions_of(unit)) {
    if (dwarf_haspc(&scope, address) <= 0) continue;
    while (descend(scope, address)) {
      if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine) outermost_first.push_back(scope);
    }
    break;
  }
  return outermost_first;
}

}  // namespace graft::concurrent::checker
