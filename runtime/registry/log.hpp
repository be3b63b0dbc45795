// Writing to the log.
#pragma once

#include <new>
#include <string_view>

#include <graft/concurrent/atomic.hpp>
#include <graft/log.hpp>

namespace graft::detail {

extern concurrent::Atomic<unsigned> logged_topics;

inline bool is_logged(LogTopic topic) noexcept {
  return (logged_topics.load(std::memory_order_relaxed) >> static_cast<unsigned>(topic) & 1U) != 0;
}

/// Reads topics as GRAFT_TRACE lists them, and warns of each word that is not one.
void turn_on_traces(std::string_view setting);

/// Throws std::bad_alloc.
GRAFT_API void write_log(LogTopic topic, std::string_view line);

/// Logs what `compose()` returns, for a topic that is on. A line is dropped when memory runs out,
/// since logging must not change what the caller does. The caller may hold any lock that
/// log_deferral.hpp covers.
template <class Compose>
void log_always(LogTopic topic, Compose compose) noexcept {
  try {
    write_log(topic, compose());
  } catch (const std::bad_alloc&) {
    return;
  }
}

/// The same, if the topic is on.
template <class Compose>
void log(LogTopic topic, Compose compose) noexcept {
  if (is_logged(topic)) [[unlikely]]
    log_always(topic, compose);
}

}  // namespace graft::detail
