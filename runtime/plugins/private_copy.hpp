// The file that a plugin or a private library is mapped from.
//
// It is a read-only file in the cache directory, named by its content hash, where debuggers and
// profilers find it during and after the process. With no usable directory it is a sealed file in
// memory. Neither needs a descriptor once it is mapped.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "runtime/plugins/elf_rewriter.hpp"
#include "runtime/plugins/loader_lock.hpp"
#include "runtime/support/descriptor.hpp"

namespace graft::detail {

/// No process evicts the file while this object exists.
class PrivateCopy {
 public:
  /// Reuses an equal copy, or writes one. Its name starts like that of `source_file`. Throws
  /// `plugin_failed`, with a message that names `plugin_file`.
  static PrivateCopy create(const CopyContent& content, std::string_view source_file,
                            std::string_view plugin_file, const LoaderLock& lock);

  /// For dlopen. No other mapped file has had this path.
  [[nodiscard]] const std::string& path() const noexcept { return path_; }

  [[nodiscard]] bool is_in_cache() const noexcept { return lock_page_ != nullptr; }

  /// Call it once dlopen has opened `path`.
  void close_descriptor() noexcept { memory_file_ = Descriptor{}; }

 private:
  struct UnmapPage {
    void operator()(void* page) const noexcept;
  };

  static PrivateCopy create_in_directory(const CopyContent& content, const std::string& stem,
                                         const std::string& directory);
  static PrivateCopy create_in_memory(const CopyContent& content, const std::string& stem);

  std::string path_;
  // A flock belongs to the open file description, which a mapping keeps alive with no descriptor.
  std::unique_ptr<void, UnmapPage> lock_page_;
  Descriptor memory_file_;
};

}  // namespace graft::detail
