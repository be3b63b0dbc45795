// Which files the endpoint may load.
#pragma once

#include <sys/types.h>

#include <ctime>
#include <filesystem>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include <graft/concurrent/allocator.hpp>
#include <graft/control.hpp>

#include "runtime/support/descriptor.hpp"

namespace graft::control {

/// A path must lead into one of the host's directories. From that directory down to the file, each
/// must belong to this user or root, and be writable by nobody else. Every call throws
/// `untrusted_file` if not, `unreadable_file`, or `invalid_argument` for a relative path.
class PluginDirectories {
 public:
  /// Relative ones start from the working directory as it is now. Their links are followed anew on
  /// each call, so that one of them can be a link to the current release.
  explicit PluginDirectories(const Directories& named);

  struct File {
    std::string path;  ///< With no link or `..` left in it.
    concurrent::String bytes;
  };

  [[nodiscard]] File read(const std::string& path) const;

  struct Opened {
    std::filesystem::path path;
    detail::Descriptor file;
  };

  /// Differs once the file that a name leads to is written or replaced.
  using Stamp = std::tuple<dev_t, ino_t, off_t, std::time_t, long>;

  /// The names are sorted by their bytes, whatever the locale.
  struct Listing {
    Opened directory;
    std::map<std::string, Stamp> plugins;  ///< All that is named *.so, not hidden and no directory.
    std::vector<std::string> skipped;
  };

  [[nodiscard]] Listing list(const std::string& path) const;

  /// From the directory that was listed, whatever its path has come to mean.
  [[nodiscard]] File read(const Listing& listing, const std::string& name) const;

 private:
  [[nodiscard]] Opened open_trusted(const std::string& path, int flags) const;

  std::vector<std::string> named_;
};

}  // namespace graft::control
