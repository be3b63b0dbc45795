// One thread accepts, and each connection gets a thread of its own. So a slow client, a slow plugin
// or a wait for old code holds up nobody else, and with no client there is nothing to wake up for.
//
// The acceptor owns the list of sessions until it has been joined. A session's thread touches only
// its own entry, and says under `mutex_` that it has ended. Only then does it close its socket.
#include "runtime/control/server.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <list>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <utility>

#include <graft/concurrent/threads.hpp>

#include "concurrent/immortal.hpp"
#include "concurrent/process/fork.hpp"
#include "concurrent/signals.hpp"
#include "runtime/control/api.hpp"
#include "runtime/control/connection.hpp"
#include "runtime/control/http.hpp"
#include "runtime/control/patcher.hpp"
#include "runtime/control/socket.hpp"
#include "runtime/support/errors.hpp"

namespace graft::control {
struct Session {
  explicit Session(int listener)
      : socket([listener] { return accept4(listener, nullptr, nullptr, SOCK_CLOEXEC); }) {}

  ParentOnly socket;
  Peer peer;
  std::thread thread;
  bool has_ended = false;
};

class Server::Threads {
 public:
  Threads(const std::filesystem::path& socket, const Limits& limits, Patcher& patcher)
      : limits_(limits), patcher_(&patcher), file_(socket) {
    try {
      stop_ = Descriptor{eventfd(0, EFD_CLOEXEC)};
      if (!stop_.is_open()) throw std::system_error{errno, std::generic_category()};
      const concurrent::SignalsBlocked blocked;
      acceptor_ = std::thread{[this] { accept_until_stopped(); }};
    } catch (const std::system_error& failure) {
      throw detail::error(ErrorCode::socket_failed, "cannot start serving {:?}: {}",
                          socket.native(), failure.what());
    }
  }
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;

  ~Threads() {
    stop_accepting();
    for (Session& session : sessions_) session.thread.join();
  }

  [[nodiscard]] bool is_from_before_fork() const noexcept { return process_ != getpid(); }

  /// The wait has a limit, since the thread that exits may be a session's, or hold what one needs.
  void stop_for_exit() noexcept {
    if (!stop_accepting()) return;
    std::unique_lock lock{mutex_};
    ended_.wait_for(lock, std::chrono::seconds{5},
                    [this] { return std::ranges::all_of(sessions_, &Session::has_ended); });
    lock.unlock();
    join_ended();
  }

 private:
  bool stop_accepting() noexcept {
    if (!acceptor_.joinable()) return false;
    eventfd_write(stop_.number(), 1);
    acceptor_.join();
    file_.remove();
    return true;
  }

  void accept_until_stopped() noexcept {
    pthread_setname_np(pthread_self(), "graft-control");
    constexpr int pause_milliseconds = 100;
    std::array<pollfd, 2> waits{{{stop_.number(), POLLIN, 0}, {file_.listener(), POLLIN, 0}}};
    for (;;) {
      poll(waits.data(), waits.size(), -1);
      if (waits[0].revents != 0) return;
      join_ended();
      // Out of descriptors or memory, the listener stays readable, and this would spin.
      if (!accept_one()) poll(waits.data(), 1, pause_milliseconds);
    }
  }

  bool accept_one() noexcept {
    try {
      std::list<Session> fresh;
      Session& session = fresh.emplace_back(file_.listener());
      if (session.socket.number() < 0) return errno == EAGAIN || errno == ECONNABORTED;
      try {
        start(session);
        sessions_.splice(sessions_.end(), fresh);
      } catch (const Rejection& rejection) {
        Connection connection{session.socket.number()};
        write_response(connection, response_for(rejection));
      }
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }

  void start(Session& session) {
    ucred peer{0, static_cast<uid_t>(-1), 0};
    socklen_t size = sizeof peer;
    getsockopt(session.socket.number(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
    session.peer = {peer.uid, peer.pid};
    if (peer.uid != owner_) {
      const std::string cause =
          fmt::format("only uid {} may connect; run this as that user", owner_);
      audit(session.peer, "refused: " + cause);
      throw Rejection{403, "not_owner", cause};
    }
    require_room();
    try {
      session.thread = std::thread{[this, &session] { run(session); }};
    } catch (const std::system_error&) {
      throw Rejection{503, "busy", "the server cannot start another thread; try again"};
    }
  }

  /// A thread that hangs in a plugin's code outlasts its client, and then takes no client's place.
  void require_room() {
    if (sessions_.size() < limits_.connections) return;
    const std::scoped_lock lock{mutex_};
    const auto clients = std::ranges::count_if(sessions_, [](const Session& session) {
      return !session.has_ended && Connection{session.socket.number()}.stays_for({});
    });
    if (std::cmp_greater_equal(clients, limits_.connections)) {
      throw Rejection{503, "busy",
                      fmt::format("{} clients are connected already; try again", clients)};
    }
    if (sessions_.size() / 2 >= limits_.connections) {
      throw Rejection{503, "busy",
                      fmt::format("{} requests have not finished; try again", sessions_.size())};
    }
  }

  void run(Session& session) noexcept {
    Connection connection{session.socket.number(), stop_.number()};
    try {
      serve(connection, session.peer);
    } catch (const std::bad_alloc&) {
      connection.finish();
    }
    {
      const std::scoped_lock lock{mutex_};
      session.has_ended = true;
    }
    ended_.notify_all();
    session.socket.close();  // Last, so that a client which sees it finds its place free.
  }

  void serve(Connection& connection, const Peer& peer) {
    const auto reply = [&](const Response& response, bool keep_alive) {
      connection.allow(limits_.client_time);
      return write_response(connection, response, keep_alive);
    };
    RequestReader requests{connection};
    try {
      do {
        connection.allow(limits_.client_time);
        const std::optional<Request> request = requests.next();
        if (!request) return;
        const Response response = answer(*patcher_, *request, peer, connection);
        // What was sent behind a request that failed may have counted on it.
        if (!reply(response, request->keeps_alive && response.status == 200)) return;
      } while (connection.stays_for({}));
    } catch (const Rejection& rejection) {
      if (!connection.stays_for({})) return;  // It has left, or the endpoint is stopping.
      const bool may_be_sending = !connection.has_timed_out();
      reply(response_for(rejection), false);
      if (may_be_sending) connection.finish();
    }
  }

  void join_ended() noexcept {
    sessions_.remove_if([this](Session& session) {
      if (const std::scoped_lock lock{mutex_}; !session.has_ended) return false;
      session.thread.join();
      return true;
    });
  }

  const Limits limits_;
  Patcher* patcher_;
  const uid_t owner_ = geteuid();
  const pid_t process_ = getpid();
  SocketFile file_;
  Descriptor stop_;
  std::list<Session> sessions_;
  std::mutex mutex_;
  std::condition_variable ended_;
  std::thread acceptor_;
};

namespace {

constinit std::mutex running_mutex;
concurrent::Immortal<std::set<Server::Threads*>> running;

// So that no request runs beside the static destructors, and no socket file is left behind.
void stop_servers_at_exit() {
  const std::scoped_lock lock{running_mutex};
  for (Server::Threads* threads : running.value) {
    if (!threads->is_from_before_fork()) threads->stop_for_exit();
  }
}

[[gnu::constructor(102)]] void hold_server_list_across_fork() {
  concurrent::hold_across_fork<running_mutex>(concurrent::ForkStage::control_servers);
}

}  // namespace

Server::Server(const std::filesystem::path& socket, const Limits& limits, Patcher& patcher) {
  // For each server, so that it comes before the destructors of all statics that exist by now.
  if (!concurrent::detail::at_process_exit(stop_servers_at_exit)) throw std::bad_alloc{};
  threads_ = std::make_unique<Threads>(socket, limits, patcher);
  const std::scoped_lock lock{running_mutex};
  running->insert(threads_.get());
}

Server::~Server() {
  if (threads_->is_from_before_fork()) {
    // Its threads are the parent's, so it can be neither stopped nor destroyed. `running` keeps it.
    [[maybe_unused]] const Threads* kept = threads_.release();
    return;
  }
  const std::scoped_lock lock{running_mutex};
  running->erase(threads_.get());
}

}  // namespace graft::control
