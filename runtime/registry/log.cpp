#include "runtime/registry/log.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include <graft/concurrent/guard.hpp>
#include <graft/concurrent/retire.hpp>
#include <graft/detail/code.hpp>

#include "runtime/registry/log_deferral.hpp"
#include "runtime/registry/names.hpp"

namespace graft {
namespace detail {

constexpr unsigned always_logged =
    1U << static_cast<unsigned>(LogTopic::warning) | 1U << static_cast<unsigned>(LogTopic::audit);

constinit concurrent::Atomic<unsigned> logged_topics{always_logged};
GRAFT_FAST_TLS LogDeferralState log_deferral_state;
GRAFT_FAST_TLS bool is_in_sink = false;

struct DeferredLogLines {
  struct Line {
    LogTopic topic;
    std::string text;
    pid_t process_id;  // A forked child inherits the queue, and must not repeat its parent's lines.
  };
  std::vector<Line> queue;
};

namespace {

constexpr std::array<std::string_view, 4> topic_names{"warning", "search", "commit", "audit"};

// Not from graft's allocator, which a host may choose after its sink.
struct HostSink final : concurrent::Retirable {
  void reclaim() noexcept override {
    sink = nullptr;
    if (code != nullptr) code->drop();
    delete this;
  }
  std::shared_ptr<LogSink> sink;
  CodeUses* code = nullptr;
};

constinit concurrent::Atomic<HostSink*> host_sink{nullptr};

[[gnu::constructor]] void read_trace_setting() {
  if (const char* setting = secure_getenv("GRAFT_TRACE")) turn_on_traces(setting);
}

void defer_line(LogTopic topic, std::string_view line) {
  DeferredLogLines*& lines = log_deferral_state.lines;
  if (lines == nullptr) lines = new DeferredLogLines;
  lines->queue.push_back({topic, std::string{line}, getpid()});
}

}  // namespace

void turn_on_traces(std::string_view setting) {
  while (!setting.empty()) {
    const std::string_view word = setting.substr(0, setting.find_first_of(", "));
    setting.remove_prefix(std::min(word.size() + 1, setting.size()));
    if (const auto* known = std::ranges::find(topic_names, word); known != topic_names.end()) {
      set_trace(static_cast<LogTopic>(known - topic_names.begin()), true);
    } else if (!word.empty()) {
      log(LogTopic::warning, [&] {
        return fmt::format("GRAFT_TRACE has no topic {}; the topics are search and commit",
                           quoted(word));
      });
    }
  }
}

void write_log(LogTopic topic, std::string_view line) {
  if (is_in_sink) return;
  const concurrent::Guard guard;
  // Acquire pairs with set_log_sink: the sink is fully constructed.
  if (const HostSink* host = host_sink.load(std::memory_order_acquire)) {
    if (log_deferral_state.depth != 0) {
      defer_line(topic, line);
      return;
    }
    is_in_sink = true;
    host->sink->write(topic, line);
    is_in_sink = false;
    return;
  }
  // Never deferred, so that the line survives a crash or a hang under the lock.
  // One system call, so that lines do not mix and a reader takes no lock of the C library's.
  const std::string text =
      fmt::format("graft: {}: {}\n", topic_names.at(static_cast<std::size_t>(topic)), line);
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, text.data(), text.size());
}

void flush_deferred_log() noexcept {
  // Detached first, since the sink may take and release locks itself.
  const std::unique_ptr<DeferredLogLines> lines{std::exchange(log_deferral_state.lines, nullptr)};
  for (const DeferredLogLines::Line& line : lines->queue) {
    if (line.process_id == getpid())
      log_always(line.topic, [&line] { return std::string_view{line.text}; });
  }
}

}  // namespace detail

LogSink::~LogSink() = default;

void set_log_sink(std::shared_ptr<LogSink> sink, detail::CodeUses* code) {
  detail::HostSink* fresh = sink ? new detail::HostSink : nullptr;
  if (fresh != nullptr) {
    fresh->sink = std::move(sink);
    fresh->code = code;
    if (code != nullptr) code->add();
  }
  // Release pairs with write_log. Acquire pairs with the call that installed the old one.
  if (detail::HostSink* old = detail::host_sink.exchange(fresh, std::memory_order_acq_rel)) {
    concurrent::retire(*old, sizeof *old);
  }
}

void set_trace(LogTopic topic, bool on) noexcept {
  const unsigned bit = 1U << static_cast<unsigned>(topic);
  if (on || (bit & detail::always_logged) != 0) {
    detail::logged_topics.fetch_or(bit, std::memory_order_relaxed);
  } else {
    detail::logged_topics.fetch_and(~bit, std::memory_order_relaxed);
  }
}

}  // namespace graft
