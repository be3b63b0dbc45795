#include "runtime/plugins/dependencies.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <optional>
#include <ranges>

#include <graft/plugin.hpp>

#include "runtime/plugins/loaded_library.hpp"
#include "runtime/plugins/read_file.hpp"
#include "runtime/plugins/refusal.hpp"
#include "runtime/support/arithmetic.hpp"
#include "runtime/support/cancellation.hpp"

namespace graft::detail {
namespace {

using SearchPath = std::vector<std::string>;

std::size_t combine_hashes(std::size_t first, std::size_t second) noexcept {
  return (first * golden_ratio) + second;
}

/// Symbolic links are resolved, as the control endpoint resolves them, so both agree on $ORIGIN.
std::filesystem::path resolve_path(const std::filesystem::path& path) {
  std::error_code failure;
  std::filesystem::path resolved = std::filesystem::canonical(path, failure);
  if (failure) resolved = std::filesystem::absolute(path, failure);
  return resolved;
}

std::string expand_origin(std::string_view text, const std::filesystem::path& file) {
  std::string expanded;
  while (!text.empty()) {
    const bool has_braces = text.starts_with("${ORIGIN}");
    const std::size_t length = has_braces ? sizeof "${ORIGIN}" - 1 : sizeof "$ORIGIN" - 1;
    const auto continues_token = [&] {
      return text.size() > length &&
             (std::isalnum(static_cast<unsigned char>(text[length])) != 0 || text[length] == '_');
    };
    if (has_braces || (text.starts_with("$ORIGIN") && !continues_token())) {
      expanded += resolve_path(file).parent_path().native();
      text.remove_prefix(length);
    } else {
      expanded += text.front();
      text.remove_prefix(1);
    }
  }
  return expanded;
}

SearchPath split_search_path(std::string_view text) {
  SearchPath directories;
  for (const auto entry : std::views::split(text, ':'))
    directories.emplace_back(entry.empty() ? "." : std::string_view{entry});
  return directories;
}

class DependencyResolver {
 public:
  /// Without `checks_loaded_libraries` it only reads files, and takes no lock.
  DependencyResolver(std::string_view plugin_file, bool checks_loaded_libraries) noexcept
      : plugin_file_(plugin_file), checks_loaded_libraries_(checks_loaded_libraries) {}

  /// `inherited` is the search path of the file that needs this one. The dynamic loader would have
  /// loaded that file's libraries first, and would reuse them by name.
  Dependencies resolve(const PluginFacts& facts, const std::filesystem::path& file,
                       const SearchPath& inherited) {
    Dependencies dependencies;
    SearchPath directories;
    for (const std::string& entry : split_search_path(facts.run_path.text)) {
      const std::string& directory = directories.emplace_back(expand_origin(entry, file));
      if (directory.contains(':')) continue;  // A run path has no way to quote its separator.
      dependencies.run_path += dependencies.run_path.empty() ? directory : ':' + directory;
    }
    if (const char* value = secure_getenv("LD_LIBRARY_PATH"); value != nullptr) {
      directories.insert_range(facts.is_rpath ? directories.end() : directories.begin(),
                               split_search_path(value));
    }
    directories.append_range(inherited);

    for (const std::string name : facts.libraries) {
      if (is_runtime_library(name)) continue;
      const std::optional<std::string> path = find_file(expand_origin(name, file), directories);
      if (!path) {
        // Only the dynamic loader can expand $LIB and $PLATFORM.
        if (!dependencies.run_path.contains('$')) dependencies.shared_libraries.push_back(name);
        continue;
      }
      if (check_if_loaded(name, *path)) continue;
      if (std::optional<PrivateLibrary> library = read_library(name, *path, directories)) {
        dependencies.hash = combine_hashes(dependencies.hash, library->hash);
        dependencies.private_libraries.push_back(std::move(*library));
      } else {
        dependencies.shared_libraries.push_back(*path);
      }
    }
    return dependencies;
  }

  [[nodiscard]] std::vector<std::string> list_found_files() const {
    std::vector<std::string> files;
    files.reserve(paths_.size());
    for (const auto& [name, path] : paths_) files.push_back(resolve_path(path));
    return files;
  }

 private:
  /// The first result for a name holds for the whole load.
  std::optional<std::string> find_file(const std::string& name, const SearchPath& directories) {
    if (const auto found = paths_.find(name); found != paths_.end()) return found->second;
    const SearchPath working_directory{"."};
    for (const std::string& directory : name.contains('/') ? working_directory : directories) {
      const std::filesystem::path path = std::filesystem::path{directory} / name;
      std::error_code failure;
      if (std::filesystem::is_regular_file(path, failure))
        return paths_[name] = std::filesystem::absolute(path, failure);
    }
    return std::nullopt;
  }

  /// Returns whether the process has loaded the library itself. Throws if that is another build.
  [[nodiscard]] bool check_if_loaded(const std::string& name, const std::string& path) const {
    if (!checks_loaded_libraries_) return false;
    const LoaderLock lock;
    const auto check_spelling = [&](const std::string& spelling) {
      const LoadedLibrary loaded{spelling, lock};
      if (loaded.is_loaded()) check_same_build(loaded, name, path);
      return loaded.is_loaded();
    };
    return check_spelling(name) || check_spelling(path);
  }

  /// Returns nothing for a library that must be shared with the process.
  std::optional<PrivateLibrary> read_library(const std::string& name, const std::string& path,
                                             const SearchPath& directories) {
    if (const auto found = libraries_.find(name); found != libraries_.end()) return found->second;
    if (std::ranges::contains(ancestors_, name)) {
      throw refusal(ErrorCode::incompatible_plugin, plugin_file_,
                    "its libraries {} and {} depend on each other; link them as one library",
                    quoted(name), quoted(ancestors_.back()));
    }
    if (is_too_large(path)) return std::nullopt;
    const std::shared_ptr<LibraryFile> file = read_library_file(name, path);
    if (file->facts.is_foreign) return std::nullopt;  // Its classes can be defined only once.

    ancestors_.push_back(name);
    file->dependencies = resolve(file->facts, path, directories);
    ancestors_.pop_back();
    return libraries_[name] = {name, hash_content(file->bytes, file->dependencies), file};
  }

  static bool is_too_large(const std::string& path) {
    std::error_code failure;
    return std::filesystem::file_size(path, failure) > max_plugin_bytes && !failure;
  }

  [[nodiscard]] std::shared_ptr<LibraryFile> read_library_file(const std::string& name,
                                                               const std::string& path) const {
    const auto file = std::make_shared<LibraryFile>();
    try {
      file->bytes = read_plugin_file(path);
      file->facts = inspect_library(file->bytes, path);
    } catch (const Error& failure) {
      throw refusal(ErrorCode::incompatible_plugin, plugin_file_, "its library {} is unusable: {}",
                    quoted(name), failure.what());
    }
    return file;
  }

  void check_same_build(const LoadedLibrary& loaded, const std::string& name,
                        const std::string& path) const {
    const std::string mapped_path = loaded.get_mapped_path();
    std::error_code failure;
    if (std::filesystem::equivalent(mapped_path, path, failure)) return;
    if (!is_too_large(path)) {
      const std::shared_ptr<LibraryFile> file = read_library_file(name, path);
      if (loaded.has_build_id(file->facts.build_id)) return;
      if (std::filesystem::file_size(mapped_path, failure) == file->bytes.size() &&
          read_plugin_file(mapped_path) == file->bytes) {
        return;
      }
    }
    throw refusal(ErrorCode::incompatible_plugin, plugin_file_,
                  "it needs {} from {}, and the program has loaded another build from {}, which "
                  "cannot be replaced; restart the program, or give the new library another soname",
                  quoted(name), quoted(path), quoted(mapped_path));
  }

  std::string_view plugin_file_;
  bool checks_loaded_libraries_;
  std::map<std::string, std::string> paths_;
  std::map<std::string, PrivateLibrary> libraries_;
  std::vector<std::string> ancestors_;  // The libraries whose dependencies are being resolved.
};

}  // namespace

bool is_runtime_library(std::string_view name) noexcept {
  constexpr std::array prefixes{"libgraft.",
                                "libgraft-concurrent.",
                                "libgraft-control.",
                                "libgraft-objc.",
                                "libgraft-foundation.",
                                "libstdc++.",
                                "libgcc_s.",
                                "libatomic.",
                                "libc.so",
                                "libm.so",
                                "ld-linux",
                                "libclang_rt.",
                                "libasan.",
                                "liblsan.",
                                "libtsan.",
                                "libubsan."};
  return std::ranges::any_of(prefixes,
                             [&](const char* prefix) { return name.starts_with(prefix); });
}

Dependencies find_dependencies(const PluginFacts& facts, std::string_view file) {
  const CancellationGuard cancellation_guard;
  return DependencyResolver{file, true}.resolve(facts, file, {});
}

std::vector<std::string> list_library_files(const PluginFacts& facts, std::string_view file) {
  const CancellationGuard cancellation_guard;
  DependencyResolver resolver{file, false};
  resolver.resolve(facts, file, {});
  return resolver.list_found_files();
}

std::size_t hash_content(std::string_view bytes, const Dependencies& dependencies) noexcept {
  return combine_hashes(dependencies.hash, std::hash<std::string_view>{}(bytes));
}

}  // namespace graft::detail
