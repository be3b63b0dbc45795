#include "runtime/plugins/mapping.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "concurrent/checker/hooks.hpp"
#include "concurrent/immortal.hpp"
#include "runtime/manifest/type_name.hpp"
#include "runtime/plugins/elf_rewriter.hpp"
#include "runtime/plugins/loaded_library.hpp"
#include "runtime/plugins/refusal.hpp"
#include "runtime/registry/front_end.hpp"

namespace graft::detail {
namespace {

/// Compares names only. dlopen would open the path, which for a copy in memory is stale.
bool is_listed_by_loader(const std::string& path) noexcept {
  const auto has_name = [](dl_phdr_info* library, std::size_t /*size*/, void* name) {
    return static_cast<int>(*static_cast<std::string_view*>(name) == library->dlpi_name);
  };
  std::string_view name = path;
  return dl_iterate_phdr(has_name, &name) != 0;
}

bool is_vacant(void* address) noexcept {
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(address) % getauxval(AT_PAGESZ);
  return msync(static_cast<char*>(address) - offset, 1, MS_ASYNC) != 0 && errno == ENOMEM;
}

/// A sanitizer's library ends the process when it finds that it was not there from the start.
void check_sanitizers(const PluginFacts& facts, std::string_view file, const LoaderLock& lock) {
  for (const std::string_view library : facts.libraries) {
    for (const char* prefix : {"libasan.so", "libtsan.so", "liblsan.so", "libclang_rt.asan"}) {
      if (!library.starts_with(prefix) || LoadedLibrary{std::string{library}, lock}.is_loaded())
        continue;
      throw refusal(ErrorCode::incompatible_plugin, file,
                    "it needs {}, which this program did not start with; build both with the same "
                    "compiler and -fsanitize options",
                    quoted(library));
    }
  }
}

Error link_failure(std::string_view file, std::string_view path) {
  constexpr std::string_view undefined = "undefined symbol: ";
  std::string_view cause = take_loader_error();
  if (cause.starts_with(fmt::format("{}: ", path))) cause.remove_prefix(path.size() + 2);
  if (cause.starts_with(undefined)) {
    return refusal(ErrorCode::incompatible_plugin, file,
                   "undefined symbol {}; link the plugin with the library that has it, or export "
                   "it from the program",
                   quoted(manifest::demangle_symbol(cause.substr(undefined.size()))));
  }
  return refusal(ErrorCode::incompatible_plugin, file,
                 "the dynamic loader says {}; check the libraries that it needs with ldd",
                 quoted(cause));
}

/// Maps the libraries that a file links to, and returns the paths of the private ones' copies.
///
/// Each is opened before the file that needs it, so that it binds to no symbol of that file: that
/// would keep a plugin mapped, and give its later builds the first one's code. A library that
/// cannot be opened alone is left to the file's own dlopen. Nothing counts the exceptions of
/// libraries, so they are never closed.
class LibraryMapper {
 public:
  LibraryMapper(std::string_view plugin_file, const LoaderLock& lock) noexcept
      : plugin_file_(plugin_file), lock_(&lock) {}

  LibraryPaths map_libraries(const Dependencies& dependencies) {
    for (const std::string& name : dependencies.shared_libraries) open_library(name.c_str());
    LibraryPaths paths;
    for (const PrivateLibrary& library : dependencies.private_libraries)
      paths.emplace(library.name, map_library(library));
    return paths;
  }

  /// Call it once the plugin is mapped, and with it every library.
  void confirm_deferred_libraries() noexcept {
    for (const auto& [hash, copy] : deferred_copies_) reopen_library(copy.path().c_str());
    for (auto& [hash, copy] : deferred_copies_) copy.close_descriptor();
    get_mapped_copies().merge(deferred_copies_);
  }

 private:
  using Copies = std::map<std::size_t, PrivateCopy>;  // By PrivateLibrary::hash.

  static Copies& get_mapped_copies() noexcept {
    static concurrent::Immortal<Copies> copies;  // Under the loader lock.
    return copies.value;
  }

  std::string map_library(const PrivateLibrary& library) {
    for (const Copies* copies : {&get_mapped_copies(), &deferred_copies_}) {
      if (const auto found = copies->find(library.hash); found != copies->end())
        return found->second.path();
    }
    const LibraryFile& file = *library.file;
    check_sanitizers(file.facts, plugin_file_, *lock_);
    const CopyContent content = rewrite_library(
        file.bytes, library.hash, file.facts, file.dependencies, map_libraries(file.dependencies));
    PrivateCopy& copy = deferred_copies_[library.hash] =
        PrivateCopy::create(content, library.name, plugin_file_, *lock_);
    if (open_library(copy.path().c_str())) {
      copy.close_descriptor();
      get_mapped_copies().insert(deferred_copies_.extract(library.hash));
    }
    return map_library(library);
  }

  std::string_view plugin_file_;
  const LoaderLock* lock_;
  Copies deferred_copies_;
};

}  // namespace

void Mapping::map(std::string_view bytes, std::size_t hash, const PluginFacts& facts,
                  Dependencies& dependencies, std::string_view file, const LoaderLock& lock) {
  check_sanitizers(facts, file, lock);
  LibraryMapper mapper{file, lock};
  CopyContent content =
      rewrite_plugin(bytes, hash, facts, dependencies, mapper.map_libraries(dependencies));
  // Objective-C's compiler names its methods.
  if (!facts.is_foreign) reserve_method_names(content, bytes);
  PrivateCopy copy = PrivateCopy::create(content, file, file, lock);
  void* handle = dlopen(copy.path().c_str(), library_open_mode);
  if (handle == nullptr) throw link_failure(file, copy.path());
  copy.close_descriptor();
  mapper.confirm_deferred_libraries();
  void* entry = facts.is_foreign ? nullptr : dlsym(handle, entry_symbol);
  if (entry == nullptr && !facts.is_foreign) {
    dlclose(handle);
    throw refusal(ErrorCode::not_a_plugin, file, "it does not export {}", entry_symbol);
  }
  for (const char* library : facts.libraries) {
    if (!is_runtime_library(library) &&
        !std::ranges::contains(dependencies.private_libraries, library, &PrivateLibrary::name)) {
      reopen_library(library);  // In case only the plugin's dlopen could load it.
    }
  }
  for (PrivateLibrary& library : dependencies.private_libraries) library.file = nullptr;
  if (entry != nullptr) entry_ = reinterpret_cast<PluginEntry (*)() noexcept>(entry)();
  handle_ = handle;
  copy_ = std::move(copy);
  needs_method_names_.store(copy_.is_in_cache() && content.padding_size != 0,
                            std::memory_order_relaxed);
}

void Mapping::name_methods(std::string_view bytes, const PatchSpec& patch) {
  if (needs_method_names_.exchange(false, std::memory_order_relaxed))
    write_method_names(copy_.path(), bytes, library()->l_addr, patch);
}

const link_map* Mapping::library() const noexcept {
  const link_map* found = nullptr;
  dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&found));
  return found;
}

void Mapping::run_initialisers(const PluginFacts& facts, const LoaderLock& /*lock*/) const {
  using Initialiser = void (*)();
  if (facts.is_foreign) front_end()->expect_plugin(library());
  const auto* first =
      reinterpret_cast<const Initialiser*>(library()->l_addr + facts.initialisers.address);
  for (const Initialiser initialiser : std::span{first, facts.initialisers.count}) initialiser();
}

bool Mapping::unmap(const LoaderLock& /*lock*/) noexcept {
  void* inside = library()->l_ld;
  dlclose(handle_);
  handle_ = nullptr;
  // Asking the C library takes two passes over all libraries, and mostly there is no need.
  if (!is_vacant(inside) && is_listed_by_loader(copy_.path())) {
    handle_ = reopen_library(copy_.path().c_str());
    if (handle_ != nullptr) return false;
  }
  concurrent::checker::library_unmapped(copy_.path().c_str());
  copy_ = PrivateCopy{};
  return true;
}

}  // namespace graft::detail
