// Questions to the dynamic loader about the libraries that it has loaded.
#pragma once

#include <dlfcn.h>

#include <memory>
#include <string>
#include <string_view>

#include "runtime/plugins/loader_lock.hpp"

namespace graft::detail {

inline constexpr int library_open_mode = RTLD_NOW | RTLD_LOCAL;

/// Returns the message of the calling thread's last loader call, and clears it.
std::string_view take_loader_error() noexcept;

/// Loads the library for the process lifetime. Returns false if that fails.
bool open_library(const char* name) noexcept;

/// Returns a new handle on a library that is loaded already, or null.
void* reopen_library(const char* name) noexcept;

/// The loaded library, if any, that the dynamic loader would use for a name or path. It needs the
/// loader lock for its lifetime: a fork during a search leaves the child a half-unmapped
/// ld.so.cache.
class LoadedLibrary {
 public:
  LoadedLibrary(const std::string& name, const LoaderLock& /*lock*/) noexcept
      : handle_(reopen_library(name.c_str()), &dlclose) {}

  [[nodiscard]] bool is_loaded() const noexcept { return handle_ != nullptr; }

  /// The canonical path of the mapped file. Empty if the kernel does not say.
  [[nodiscard]] std::string get_mapped_path() const;

  [[nodiscard]] bool has_build_id(std::string_view build_id) const noexcept;

 private:
  std::unique_ptr<void, int (*)(void*)> handle_;
};

}  // namespace graft::detail
