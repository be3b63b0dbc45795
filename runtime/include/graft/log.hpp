// Where graft's warnings and traces go.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include <graft/concurrent/code_uses.hpp>
#include <graft/export.hpp>

namespace graft {

enum class LogTopic : std::uint8_t {
  warning,  ///< Always on.
  search,   ///< A line for each search: a first send, and each step of the public search.
  commit,   ///< A line for each commit or refusal, and one for each method that it changes.
  audit,    ///< Always on. Who asked a running program for a change, and what came of it.
};

/// Gets one line, with no newline. It is called from any thread, under none of graft's locks, and
/// must not throw. What graft would log while the sink runs on that thread is dropped.
class GRAFT_API LogSink {
 public:
  LogSink() = default;
  LogSink(const LogSink&) = delete;
  LogSink& operator=(const LogSink&) = delete;
  virtual ~LogSink();

  virtual void write(LogTopic topic, std::string_view line) noexcept = 0;
};

/// Null restores the default, which writes to standard error. The sink that it replaces is released
/// once no thread is in it. A plugin that sets a sink stays mapped until then; omit `code`.
/// Throws std::bad_alloc.
GRAFT_API void set_log_sink(std::shared_ptr<LogSink> sink,
                            detail::CodeUses* code = detail::this_code);

/// Turns a trace on or off. GRAFT_TRACE=search,commit in the environment turns them on at start-up.
GRAFT_API void set_trace(LogTopic topic, bool on) noexcept;

}  // namespace graft
