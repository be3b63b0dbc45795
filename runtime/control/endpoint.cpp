#include <graft/control.hpp>

#include "runtime/control/patcher.hpp"
#include "runtime/control/server.hpp"

namespace graft::control {

struct Endpoint::Parts {
  Parts(Runtime& runtime, const std::filesystem::path& socket, const Directories& directories,
        const Limits& limits)
      : patcher(runtime, directories, limits), server(socket, limits, patcher) {}

  Patcher patcher;
  Server server;
};

Endpoint::Endpoint(Runtime& runtime, const std::filesystem::path& socket,
                   const Directories& plugin_directories, const Limits& limits) {
  if (limits.connections == 0 || limits.client_time.count() <= 0) {
    throw Error{ErrorCode::invalid_argument,
                "no client could use the endpoint; set connections and client_time above zero"};
  }
  parts_ = std::make_unique<Parts>(runtime, socket, plugin_directories, limits);
}

Endpoint::~Endpoint() = default;

Version sync(Runtime& runtime, const std::filesystem::path& directory, const Directories& others,
             SyncOptions options) {
  Directories all = others;
  all.push_back(directory);
  Patcher patcher{runtime, all, {}};
  Terms terms;
  terms.is_forced = options.force;
  return patcher.sync(std::filesystem::absolute(directory), terms).version;
}

}  // namespace graft::control
