#include "runtime/plugins/loaded_library.hpp"

#include <link.h>

#include <algorithm>
#include <span>

#include "runtime/plugins/mapped_files.hpp"

namespace graft::detail {
namespace {

const link_map& get_link_map(void* handle) noexcept {
  const link_map* map = nullptr;
  dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map));
  return *map;
}

}  // namespace

std::string_view take_loader_error() noexcept {
  const char* message = dlerror();  // NOLINT(concurrency-mt-unsafe): glibc keeps one per thread.
  return message != nullptr ? message : "";
}

bool open_library(const char* name) noexcept {
  if (dlopen(name, library_open_mode) != nullptr) return true;
  take_loader_error();
  return false;
}

void* reopen_library(const char* name) noexcept {
  void* handle = dlopen(name, library_open_mode | RTLD_NOLOAD);
  if (handle == nullptr) take_loader_error();
  return handle;
}

std::string LoadedLibrary::get_mapped_path() const {
  dl_find_object found{};
  if (_dl_find_object(get_link_map(handle_.get()).l_ld, &found) != 0) return {};
  const std::vector<MappedFile> files = read_mapped_files("/proc/thread-self/maps");
  const auto file = std::ranges::find(files, reinterpret_cast<std::uintptr_t>(found.dlfo_map_start),
                                      &MappedFile::start_address);
  return file != files.end() ? file->path : std::string{};
}

bool LoadedLibrary::has_build_id(std::string_view build_id) const noexcept {
  const Elf64_Phdr* segments = nullptr;
  const int segment_count = dlinfo(handle_.get(), RTLD_DI_PHDR, static_cast<void*>(&segments));
  if (build_id.empty() || segment_count <= 0) return false;
  const auto contains_build_id = [&](const Elf64_Phdr& segment) {
    const auto* notes =
        reinterpret_cast<const char*>(get_link_map(handle_.get()).l_addr + segment.p_vaddr);
    return segment.p_type == PT_NOTE &&
           std::string_view{notes, segment.p_filesz}.contains(build_id);
  };
  return std::ranges::any_of(std::span{segments, static_cast<std::size_t>(segment_count)},
                             contains_build_id);
}

}  // namespace graft::detail
