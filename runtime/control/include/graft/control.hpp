// Inspecting and patching a running program from a shell.
//
//   const graft::control::Endpoint control{runtime, "/run/shop/graft.sock", {"/srv/shop/plugins"}};
//
//   $ graft --socket /run/shop/graft.sock apply /srv/shop/plugins/sale.so
#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <vector>

#include <graft/export.hpp>
#include <graft/runtime.hpp>

namespace graft::control {

/// Plugins are loaded only from these directories and those beneath them.
using Directories = std::vector<std::filesystem::path>;

struct Limits {
  /// How long a client may take over sending its request, and again over reading the answer.
  std::chrono::milliseconds client_time = std::chrono::seconds{5};
  std::size_t connections = 64;

  std::size_t kept_versions = 8;                     ///< Earlier ones of each patch, for rollback.
  std::size_t kept_bytes = std::size_t{256} << 20U;  ///< Of all those together.
  std::size_t history = 10'000;  ///< The most changes that are listed, and versions that are kept.
};

/// Serves HTTP on a Unix socket, to the user that it was started by and to no other. It has threads
/// of its own, which sleep while no client is connected.
///
/// The child of a `fork` has neither the threads nor the socket, and may destroy its copy. `exit`
/// stops the endpoint, if it is still there.
class GRAFT_API Endpoint {
 public:
  /// The runtime must outlive it. Throws `socket_failed`, also if a server is listening there
  /// already; `unreadable_file` or `untrusted_file` for a directory; or `invalid_argument`.
  Endpoint(Runtime& runtime, const std::filesystem::path& socket,
           const Directories& plugin_directories, const Limits& limits = {});
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;

  /// Removes the socket, drops the clients, and waits for a load or commit that is under way. So
  /// code that the endpoint runs, such as a plugin's hook, must not call it.
  ~Endpoint();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

struct SyncOptions {
  bool force = false;  ///< Allows the sync to remove every applied plugin.
};

/// What `graft sync` does: one commit makes the runtime's plugins those of `directory`, whose links
/// may also lead into `others`. Call it at start-up, after applying the program's own patches. It
/// needs no endpoint. Returns the runtime's version, or throws as a load or a commit does, or
/// `force_required`.
GRAFT_API Version sync(Runtime& runtime, const std::filesystem::path& directory,
                       const Directories& others = {}, SyncOptions options = {});

}  // namespace graft::control
