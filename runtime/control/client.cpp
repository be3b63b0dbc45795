#include <graft/control/client.hpp>

#include <filesystem>
#include <system_error>

#include "runtime/control/connection.hpp"
#include "runtime/control/http.hpp"
#include "runtime/control/socket.hpp"
#include "runtime/registry/names.hpp"
#include "runtime/support/errors.hpp"

namespace graft::control {
namespace {

std::string_view advice_on_connecting(const std::string& socket, std::error_code cause) {
  std::error_code unknown;
  const std::filesystem::file_status status = std::filesystem::status(socket, unknown);
  if (exists(status) && !is_socket(status)) return "that is not a socket";
  if (cause == std::errc::permission_denied) return "run this as the server's user";
  return "check the path, and that the server is running";
}

}  // namespace

Reply request(const std::string& socket, std::string_view method, std::string_view path,
              const Parameters& parameters, std::chrono::milliseconds timeout) {
  std::error_code cause;
  const Descriptor connected = connect_to(socket, timeout, cause);
  if (cause) {
    throw detail::error(ErrorCode::socket_failed, "cannot connect to {:?}: {}; {}", socket,
                        cause.message(), advice_on_connecting(socket, cause));
  }
  Connection connection{connected.number()};
  connection.allow(timeout);
  return exchange(connection, method, path, parameters);
}

std::string printable(std::string_view text) { return detail::printable(text); }

}  // namespace graft::control
