// graft-ld embeds a type manifest in each executable and shared library that links graft.
//
// It is installed under the names of the linkers, in a directory that graft's link flags give to
// the compiler with -B. That needs no build step of the user's, so it works through pkg-config too.
// It runs the real linker with a placeholder note, reads the output's DWARF, and writes the
// manifest into the note. If the manifest is larger than the note, it links once more.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <system_error>

#include "runtime/manifest/extract.hpp"
#include "runtime/manifest/manifest.hpp"
#include "runtime/support/arithmetic.hpp"
#include "tools/linker/link_command.hpp"
#include "tools/linker/placeholder.hpp"

namespace graft::linker {
namespace {

namespace fs = std::filesystem;

// A plugin's file is copied on each load, so its note starts small.
constexpr std::size_t library_capacity = std::size_t{16} << 10U;
constexpr std::size_t executable_capacity = std::size_t{256} << 10U;

void overwrite_file(const fs::path& path, std::string_view contents) {
  if (!(std::ofstream{path, std::ios::binary} << contents).flush())
    throw std::runtime_error{"cannot write " + path.string()};
}

class TemporaryDirectory {
 public:
  TemporaryDirectory() : path_(fs::canonical(fs::temp_directory_path()) / "graft-ld-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr)
      throw std::system_error{errno, std::generic_category(), "cannot create " + path_};
  }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  /// Returns the file's path.
  [[nodiscard]] std::string write_file(std::string_view name, std::string_view contents) const {
    const fs::path path = fs::path{path_} / name;
    overwrite_file(path, contents);
    return path;
  }

  [[nodiscard]] const std::string& get_path() const noexcept { return path_; }

 private:
  std::string path_;
};

/// What a linked file has, and what it should have.
struct Embedding {
  std::size_t offset = 0;
  std::size_t capacity = 0;  // 0 if a linker script has discarded the note.
  std::string manifest;
};

Embedding plan_embedding(const fs::path& file) {
  const auto module = manifest::ElfModule::open_file(file);
  const auto note = manifest::find_embedded(module.get_bytes());
  if (!note) return {};
  Embedding embedding{
      static_cast<std::size_t>(note->data() - module.get_bytes().data()), note->size(), {}};
  try {
    embedding.manifest = manifest::extract_manifest(module);
  } catch (const manifest::ManifestError& error) {
    // A program that loads no plugin needs no manifest, so this is an error only for a load.
    embedding.manifest = manifest::serialize_failure(error.what());
  }
  return embedding;
}

/// The previous build's manifest predicts the size, which saves a large program the second link.
std::size_t estimate_capacity(const LinkCommand& command) {
  const std::size_t minimum = command.is_shared_library ? library_capacity : executable_capacity;
  try {
    const auto previous = manifest::ElfModule::open_file(command.output_file);
    const auto note = manifest::find_embedded(previous.get_bytes());
    return std::max(minimum, note ? note->size() : 0);
  } catch (const manifest::ManifestError&) {
    return minimum;
  }
}

/// Returns the size of the note for a manifest. It depends on nothing else, so that a build is
/// reproducible, and it grows in steps, so that most edits do not change it.
std::size_t get_required_capacity(const LinkCommand& command, std::size_t manifest_size) noexcept {
  std::size_t capacity = command.is_shared_library ? library_capacity : executable_capacity;
  while (capacity < manifest_size) capacity = detail::round_up(capacity + (capacity / 2), 4);
  return capacity;
}

/// Erases the files of `directory` from the linker's `dependency_file`, both as prerequisites and
/// as targets. A build tool would find them missing, and link again in every build.
void erase_temporary_dependencies(const fs::path& dependency_file,
                                  const TemporaryDirectory& directory) {
  if (!fs::is_regular_file(dependency_file)) return;
  std::string rules = (std::ostringstream{} << std::ifstream{dependency_file}.rdbuf()).str();
  std::string escaped_path;  // As lld writes it. The other linkers escape nothing.
  for (const char character : directory.get_path()) {
    if (character == ' ' || character == '#') escaped_path += '\\';
    escaped_path.append(character == '$' ? 2 : 1, character);
  }
  for (const std::string& path : {directory.get_path(), escaped_path}) {
    for (std::size_t start = 0; (start = rules.find(path, start)) != std::string::npos;)
      rules.erase(start, rules.find_first_of(" \n", start + path.size()) - start);
  }
  overwrite_file(dependency_file, rules);
}

int link_with_manifest(const fs::path& linker, const LinkCommand& command) {
  const TemporaryDirectory directory;
  Embedding embedding;
  for (std::size_t capacity = estimate_capacity(command); embedding.capacity != capacity;
       capacity = get_required_capacity(command, embedding.manifest.size())) {
    std::vector<std::string> arguments = command.arguments;
    arguments.push_back(
        directory.write_file("graft-manifest.o", make_placeholder_object(capacity)));
    const int status = run_program(
        linker, {'@' + directory.write_file("arguments", format_response_file(arguments))});
    if (status != 0 || !fs::is_regular_file(command.output_file)) return status;
    embedding = plan_embedding(command.output_file);
    if (embedding.capacity != capacity) {
      throw std::runtime_error{
          "the linker script discards .note.graft.manifest; keep that section"};
    }
  }
  erase_temporary_dependencies(command.dependency_file, directory);
  std::fstream output{command.output_file, std::ios::binary | std::ios::in | std::ios::out};
  if (!(output.seekp(static_cast<std::streamoff>(embedding.offset)) << embedding.manifest).flush())
    throw std::runtime_error{"cannot write the type manifest to " + command.output_file.string()};
  output.close();
  if (command.strip_option.empty()) return 0;
  return run_program(find_program("strip"), {command.strip_option, "--", command.output_file});
}

}  // namespace
}  // namespace graft::linker

int main(int argc, char** argv) {
  using namespace graft::linker;
  try {
    const std::span arguments{argv, static_cast<std::size_t>(argc)};
    const fs::path linker = find_program(fs::path{arguments.front()}.filename());
    const LinkCommand command{arguments.subspan(1)};
    if (command.is_final_link) return link_with_manifest(linker, command);
    return run_program(linker, {std::from_range, arguments.subspan(1)});
  } catch (const std::exception& error) {
    fmt::print(stderr, "graft-ld: {}\n", error.what());
    return 1;
  }
}
