#include "runtime/plugins/host_modules.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <exception>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "concurrent/immortal.hpp"
#include "runtime/manifest/extract.hpp"
#include "runtime/plugins/library_image.hpp"
#include "runtime/plugins/loaded_library.hpp"
#include "runtime/plugins/plugin_types.hpp"

namespace graft::detail {
namespace {

/// A loaded module that links graft or has a manifest.
struct ModuleCandidate {
  std::string path;  // Empty for the executable.
  std::uintptr_t load_address;
  std::size_t tls_module_id;
  std::span<const Elf64_Phdr> segments;
  std::optional<std::string_view> embedded_manifest;
};

std::string_view view_segment(std::uintptr_t load_address, const Elf64_Phdr& segment) noexcept {
  return {reinterpret_cast<const char*>(load_address + segment.p_vaddr), segment.p_filesz};
}

std::optional<std::string_view> find_loaded_note(const dl_phdr_info& module, std::uint32_t type) {
  for (const Elf64_Phdr& segment : std::span{module.dlpi_phdr, module.dlpi_phnum}) {
    if (segment.p_type != PT_NOTE) continue;
    const std::string_view notes = view_segment(module.dlpi_addr, segment);
    if (const auto note = manifest::find_note(notes, segment.p_align, type)) return note;
  }
  return std::nullopt;
}

bool links_graft(const dl_phdr_info& module) noexcept {
  const std::span segments{module.dlpi_phdr, module.dlpi_phnum};
  const auto dynamic = std::ranges::find(segments, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
  if (dynamic == segments.end()) return false;
  link_map library{};
  library.l_addr = module.dlpi_addr;
  library.l_ld = reinterpret_cast<Elf64_Dyn*>(module.dlpi_addr + dynamic->p_vaddr);
  return LibraryImage{library}.needs_library("libgraft.so");
}

std::vector<ModuleCandidate> list_candidates() {
  constexpr std::uint32_t plugin_note_type = 1;
  std::vector<ModuleCandidate> candidates;
  for_each_loaded_module([&](const dl_phdr_info& module) {
    if (is_graft_library(module.dlpi_name) || find_loaded_note(module, plugin_note_type)) return;
    const auto embedded = find_loaded_note(module, manifest::note_type);
    if (!embedded && !links_graft(module)) return;
    candidates.push_back({module.dlpi_name,
                          module.dlpi_addr,
                          module.dlpi_tls_modid,
                          {module.dlpi_phdr, module.dlpi_phnum},
                          embedded});
  });
  return candidates;
}

/// Whether `file` has the module's segment table and notes, which include any build ID.
bool is_file_of(const ModuleCandidate& module, std::string_view file) noexcept {
  const auto is_in_file = [&](const Elf64_Phdr& segment) {
    return segment.p_type != PT_NOTE ||
           (segment.p_offset <= file.size() &&
            file.substr(segment.p_offset).starts_with(view_segment(module.load_address, segment)));
  };
  return file.contains(std::string_view{reinterpret_cast<const char*>(module.segments.data()),
                                        module.segments.size_bytes()}) &&
         std::ranges::all_of(module.segments, is_in_file);
}

std::string extract_from_file(const ModuleCandidate& module) {
  std::string path = module.path;
  if (path.empty()) {
    // A separate debug file is found beside the real path. The link also opens a deleted file.
    path = "/proc/thread-self/exe";
    std::error_code error;
    if (auto target = std::filesystem::canonical(path, error); !error) path = std::move(target);
  }
  const auto file = manifest::ElfModule::open_file(path);
  if (!is_file_of(module, file.get_bytes())) {
    throw manifest::ManifestError{
        "has no type manifest, and its file has changed since it was loaded; link it with the "
        "flags of graft's CMake target or pkg-config file"};
  }
  return manifest::extract_manifest(file);
}

/// For a module that was linked without graft-ld. Its DWARF is read once for the process.
std::string_view get_extracted_manifest(const ModuleCandidate& module, const LoaderLock& /*lock*/) {
  using Key = std::pair<std::uintptr_t, std::string>;
  static concurrent::Immortal<std::map<Key, std::string>> manifests;
  const Key key{module.load_address, module.path};
  const auto cached = manifests.value.find(key);
  if (cached != manifests.value.end()) return cached->second;
  return manifests.value.emplace(key, extract_from_file(module)).first->second;
}

/// Null if another thread has unloaded the library since it was listed.
std::shared_ptr<void> reopen_module(const ModuleCandidate& module) {
  void* opened = reopen_library(module.path.c_str());
  if (opened == nullptr) return nullptr;
  const std::shared_ptr<void> handle{opened, &dlclose};
  const link_map* map = nullptr;
  dlinfo(opened, RTLD_DI_LINKMAP, static_cast<void*>(&map));
  return map->l_addr == module.load_address ? handle : nullptr;
}

}  // namespace

std::vector<HostModule> find_host_modules(const std::function<bool(std::uintptr_t)>& is_plugin,
                                          std::string_view plugin_file, const LoaderLock& lock) {
  std::vector<HostModule> modules;
  for (const ModuleCandidate& module : list_candidates()) {
    const bool is_library = !module.path.empty();
    if (is_library && is_plugin(module.load_address)) continue;
    std::shared_ptr<void> handle = is_library ? reopen_module(module) : nullptr;
    if (is_library && !handle) continue;
    const std::string label = describe_host_module(module.path);
    try {
      const manifest::Manifest manifest{module.embedded_manifest
                                            ? *module.embedded_manifest
                                            : get_extracted_manifest(module, lock)};
      modules.push_back(
          {label, manifest, module.load_address, module.tls_module_id, std::move(handle)});
    } catch (const manifest::ManifestError& error) {
      throw make_unverifiable_error(plugin_file, label, error);
    }
  }
  return modules;
}

void for_each_loaded_module(const std::function<void(const dl_phdr_info&)>& visit) {
  struct Iteration {
    const std::function<void(const dl_phdr_info&)>* visit;
    std::exception_ptr failure;  // An exception must not unwind through the C library.
  } iteration{&visit, nullptr};
  const auto step = [](dl_phdr_info* module, std::size_t /*size*/, void* state) noexcept {
    Iteration& current = *static_cast<Iteration*>(state);
    try {
      (*current.visit)(*module);
      return 0;
    } catch (...) {
      current.failure = std::current_exception();
      return 1;
    }
  };
  dl_iterate_phdr(step, &iteration);
  if (iteration.failure) std::rethrow_exception(iteration.failure);
}

}  // namespace graft::detail
