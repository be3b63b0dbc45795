// A host with a control endpoint in a scratch directory, and the real command to drive it.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <graft/control.hpp>
#include <graft/control/client.hpp>

#include "runtime/support/descriptor.hpp"
#include "tests/control/scripted.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/program.hpp"
#include "tests/support/threads.hpp"

namespace graft::test {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

/// The bytes of a plugin. See scripted.cpp for the script, which by default is the name.
std::string plugin_bytes(const std::string& name, const std::string& script = {});

/// The offset of the patch's name in `plugin_bytes`. The note's other fields end there.
std::size_t get_patch_name_offset();

/// A patch of the host's own that overrides `trail`.
Patch own_layer(const std::string& name);

/// A connection that sends exactly the bytes it is given.
class RawClient {
 public:
  explicit RawClient(const fs::path& socket);

  /// Stops quietly if the server has closed.
  void send(std::string_view bytes) const;
  void finish_sending() const;
  [[nodiscard]] std::string read_all() const;

  [[nodiscard]] int descriptor() const noexcept { return socket_.number(); }

 private:
  detail::Descriptor socket_;
};

/// Binds a new socket to that path.
detail::Descriptor bound_socket(const fs::path& path);

/// A runtime whose patch "shop" defines Cart, and answers `trail` with "shop".
struct Host {
  Host();

  /// What a cart answers now.
  [[nodiscard]] std::string ask() const;

  Runtime runtime;
};

class ControlTest : public testing::Test, public Host {
 protected:
  ControlTest();
  ~ControlTest() override;

  /// Starts the endpoint anew. Unless a test sets it, a client has all the time that it needs.
  void restart(control::Limits limits = patient());
  static control::Limits patient() { return {.client_time = std::chrono::seconds{100}}; }

  /// Writes plugins/FILE, and returns that relative path.
  std::string put(const std::string& file, const std::string& name,
                  const std::string& script = {}) const;

  /// The command, in `root` and with GRAFT_SOCKET set.
  [[nodiscard]] Process start(Words arguments) const;
  Ended graft(Words arguments) const { return start(std::move(arguments)).wait(); }

  /// Runs the command, and expects it to succeed.
  void must(Words arguments) const;

  /// What the jq filter makes of the JSON, on one line.
  [[nodiscard]] std::string jq(const std::string& filter, const std::string& json) const;

  /// The same, of the command's output with --json.
  [[nodiscard]] std::string query(Words arguments, const std::string& filter) const;

  /// For a test that needs more requests than there is time to start processes for.
  control::Reply post(const char* path, const control::Parameters& parameters) const;

  /// The latest commit's, in the whole process.
  static std::string version() { return std::to_string(statistics().version); }

  /// All of graft's log so far.
  [[nodiscard]] std::string log() const;
  [[nodiscard]] bool logs(const std::string& phrase) const;

  /// Has each plugin's entry point call `hook` with its label.
  static void on_entry(std::function<void(const std::string&)> hook);

  const fs::path root;
  const fs::path plugins = root / "plugins";
  const fs::path socket = root / "graft.sock";
  std::optional<control::Endpoint> endpoint;

 private:
  class Log;
  std::shared_ptr<Log> log_;
};

}  // namespace graft::test
