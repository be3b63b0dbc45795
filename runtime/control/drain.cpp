#include "runtime/control/drain.hpp"

#include <algorithm>
#include <atomic>
#include <memory>

#include "runtime/control/connection.hpp"
#include "runtime/plugins/loader.hpp"

namespace graft::control {
namespace {

std::vector<LoadedPlugin> still_mapped(std::span<const SharedRevision> departed,
                                       const History& history) {
  std::vector<LoadedPlugin> plugins;
  for (const SharedRevision& old : departed) {
    if (!old->content) continue;
    const SharedRevision present = history.past_of(old->name).present;
    if (present && present->content == old->content) continue;  // It is the new code too.
    if (auto plugin = detail::mapped_copy(*old->content)) plugins.push_back(std::move(*plugin));
  }
  return plugins;
}

}  // namespace

Drain await_drain(std::span<const SharedRevision> departed, const History& history,
                  std::chrono::milliseconds timeout, const Connection& client) {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + timeout;

  // Unlike repeated calls of quiesce, this does not come to wait for the scopes of later commits.
  const auto scopes_ended = std::make_shared<std::atomic<bool>>(false);
  concurrent::defer([scopes_ended] { scopes_ended->store(true, std::memory_order_relaxed); });

  Drain drain;
  for (auto pause = 1ms;; pause = std::min(2 * pause, 100ms)) {
    Runtime::quiesce(0ms);  // Frees now what the reclaimer would get to later.
    drain.plugins = still_mapped(departed, history);
    drain.is_complete = scopes_ended->load(std::memory_order_relaxed) &&
                        std::ranges::all_of(drain.plugins, [](const LoadedPlugin& plugin) {
                          return plugin.state == LoadedPlugin::State::resident;
                        });
    if (drain.is_complete) return drain;
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    if (left <= 0ms || !client.stays_for(std::min(pause, left))) break;
  }
  drain.threads = concurrent::holders();
  return drain;
}

}  // namespace graft::control
