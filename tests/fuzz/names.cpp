// Any text as the name of a patch, a class and a selector, and as an argument. It is refused by the
// stated rule or works throughout, and it stays text in messages and in the graph.
#include <string>

#include <graft/graft.hpp>

#include "runtime/registry/names.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace graft::fuzz {
namespace {

void check_quoted(std::string_view input) {
  const std::string text = detail::quoted(input);
  require(!has_control_character(text), "quoted text is not one line", text);
  std::size_t at = 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2U : 1U;
  require(text.starts_with('"') && at + 1 == text.size(), "quoted text leaves its quotes", text);
}

/// The characters that give a DOT file and its labels their structure.
std::string markup_of(std::string dot) {
  constexpr std::string_view line_break = "<br/>";
  for (std::size_t at = 0; (at = dot.find(line_break, at)) != std::string::npos;)
    dot.erase(at, line_break.size());
  std::erase_if(dot, [](char byte) { return !std::string_view{"<>\"\n"}.contains(byte); });
  return dot;
}

/// Uses `name` for all that has a name, and returns the markup of the graph.
std::string use_everywhere(std::string_view name) {
  Runtime runtime;
  const Selector<std::string(std::string_view)> echo{name};
  Patch patch{name};
  patch.define(name).method(echo, [](Object&, std::string_view text) { return std::string{text}; });
  runtime.apply(std::move(patch));

  const Scope scope;
  const Ref<Object> object = runtime.make<Object>(name);
  require(class_of(*object).name() == name && runtime.patches().at(0) == name, "a name changed",
          name);
  require(send_by_name(object, name, {name}).as<std::string>() == name, "an argument changed",
          name);
  require(std::ranges::count(explain(class_of(*object), name).text(), '\n') == 2,
          "an explanation has other lines than its heading and the method", name);
  return markup_of(graph(runtime, name));
}

}  // namespace

void try_input(std::string_view input) {
  static const std::string plain_markup = use_everywhere("plain");
  check_quoted(input);
  const bool is_valid = !input.empty() && input.size() <= 4096 && !has_control_character(input);
  try {
    require(use_everywhere(detail::checked_name("class", input)) == plain_markup,
            "a name changes the structure of the graph", input);
    require(is_valid, "a bad name is accepted", input);
  } catch (const Error& refusal) {
    require(!is_valid && refusal.code() == ErrorCode::invalid_argument, "a wrong refusal",
            refusal.what());
    require(!has_control_character(refusal.what()), "a refusal is not one line", refusal.what());
  }
}

}  // namespace graft::fuzz
