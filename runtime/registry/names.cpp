#include "runtime/registry/names.hpp"

#include <cxxabi.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>
#include <utility>

#include "runtime/support/errors.hpp"

namespace graft::detail {
namespace {

std::string with_usual_names(std::string type) {
  constexpr std::pair<std::string_view, std::string_view> names[] = {
      {"std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >",
       "std::string"},
      {"std::basic_string_view<char, std::char_traits<char> >", "std::string_view"}};
  for (const auto& [full, usual] : names) {
    for (auto at = type.find(full); at != std::string::npos; at = type.find(full, at)) {
      type.replace(at, full.size(), usual);
    }
  }
  return type;
}

}  // namespace

std::string_view checked_name(std::string_view kind, std::string_view name) {
  constexpr std::size_t longest = 4096;
  constexpr std::size_t shown = 40;
  if (name.empty()) throw error(ErrorCode::invalid_argument, "a {} needs a name", kind);
  if (name.size() > longest) {
    throw error(ErrorCode::invalid_argument,
                "the {} name that starts {} has {} bytes; the limit is {}", kind,
                quoted(name.substr(0, shown)), name.size(), longest);
  }
  if (std::ranges::any_of(name, [](unsigned char byte) { return byte < ' ' || byte == '\x7f'; })) {
    throw error(ErrorCode::invalid_argument, "the {} name {} holds a control character", kind,
                quoted(name));
  }
  return name;
}

std::string Quote::operator()(std::string_view text) { return fmt::format("{:?}", text); }

std::string printable(std::string_view text) {
  const std::string literal = quoted(text);
  std::string shown;
  for (std::size_t at = 1; at + 1 < literal.size(); ++at) {
    if (literal[at] == '\\' && (literal[at + 1] == '\\' || literal[at + 1] == '"')) ++at;
    shown += literal[at];
  }
  return shown;
}

std::string demangled(const char* mangled) {
  constexpr int out_of_memory = -1;
  int status = 0;
  const std::unique_ptr<char, decltype(&std::free)> text{
      abi::__cxa_demangle(mangled, nullptr, nullptr, &status), &std::free};
  if (status == out_of_memory) throw std::bad_alloc{};
  return text ? with_usual_names(text.get()) : mangled;
}

// The mangled name of a pointer is `P` and that of its pointee.
std::string tag_name(const std::type_info& tag) { return demangled(tag.name() + 1); }

}  // namespace graft::detail
