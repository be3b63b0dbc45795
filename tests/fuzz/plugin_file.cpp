// Any bytes as a plugin's file: a one-line refusal, or facts that lie within those bytes.
#include <elf.h>

#include <functional>
#include <string>

#include <graft/error.hpp>

#include "runtime/plugins/elf_rewriter.hpp"
#include "runtime/plugins/file_check.hpp"
#include "runtime/registry/front_end.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace graft::fuzz {
namespace {

constexpr std::size_t longest_message = 64 << 10;

bool lies_in(std::string_view whole, std::string_view part) {
  return part.empty() ||
         (std::less_equal{}(whole.data(), part.data()) &&
          std::less_equal{}(part.data() + part.size(), whole.data() + whole.size()));
}

void require_fit_for_a_log(std::string_view message) {
  require(!has_control_character(message), "a message is not one line of text", message);
  require(message.size() <= longest_message, "a message is too long", message.substr(0, 200));
}

void check_facts(const detail::PluginFacts& facts, std::string_view bytes) {
  require(lies_in(bytes, facts.name), "a name lies outside the file");
  for (const char* library : facts.libraries)
    require(lies_in(bytes, library), "a library's name lies outside the file");
  // The loader writes there, in its copy.
  require(facts.loaded_size <= bytes.size(), "the segments end outside the file");
  bytes = bytes.substr(0, facts.loaded_size);
  for (const std::size_t offset : facts.defined_symbols)
    require(offset + sizeof(Elf64_Sym) <= bytes.size(), "a symbol lies outside the segments");
  for (const auto& field : facts.library_fields)
    require(field.file_offset + sizeof(Elf64_Word) <= bytes.size(), "a field lies outside them");
  const auto& initialisers = facts.initialisers;
  require(initialisers.count == 0 || initialisers.size_offset <= bytes.size() - sizeof(Elf64_Xword),
          "the size of the initialisers lies outside the file");
  require(initialisers.count <= bytes.size() / sizeof(Elf64_Addr), "too many initialisers");
  require_fit_for_a_log(facts.name);
  require_fit_for_a_log(detail::unmap_obstacle(facts));
}

void check_rewritten_copy(const detail::PluginFacts& facts, std::string_view bytes) {
  detail::Dependencies dependencies;
  dependencies.run_path = "/directory";
  detail::LibraryPaths paths;
  if (!facts.libraries.empty()) paths.emplace(facts.libraries.front(), "/directory/library.so");
  const detail::CopyContent copy = detail::rewrite_plugin(bytes, 0, facts, dependencies, paths);
  require(copy.head.size() + copy.middle.size() == bytes.size(), "a copy moves the file's bytes");
}

}  // namespace

void try_input(std::string_view input) {
  require(detail::front_end() != nullptr, "the Objective-C library is not loaded");
  try {
    const detail::PluginFacts facts = detail::inspect_plugin(input, "file");
    check_facts(facts, input);
    detail::check_compatible(facts, "file");
    check_rewritten_copy(facts, input);
  } catch (const Error& refusal) {
    const std::string_view message = refusal.what();
    require(refusal.code() == ErrorCode::not_a_plugin ||
                refusal.code() == ErrorCode::incompatible_plugin,
            "a refusal has another code", message);
    require(message.starts_with("cannot load \"file\": "), "a refusal lacks the file", message);
    require_fit_for_a_log(message);
  }
}

}  // namespace graft::fuzz
