#include "runtime/control/figures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include <graft/concurrent/retire.hpp>
#include <graft/control/client.hpp>
#include <graft/plugin.hpp>
#include <graft/statistics.hpp>

#include "runtime/plugins/loader.hpp"

namespace graft::control {
namespace {

std::string label_value(std::string_view text) {
  std::string escaped;
  for (const char byte : printable(text)) {
    if (byte == '"' || byte == '\\') escaped += '\\';
    escaped += byte;
  }
  return escaped;
}

std::string heading(std::string_view metric, std::string_view help) {
  return fmt::format("# HELP graft_{0} {1}\n# TYPE graft_{0} {2}\n", metric, help,
                     metric.ends_with("_total") ? "counter" : "gauge");
}

}  // namespace

std::vector<Figure> read_figures(const History::Applied& applied) {
  using State = LoadedPlugin::State;
  const Statistics totals = statistics();
  const std::vector<concurrent::Holder> holders = concurrent::holders();
  const auto longest = static_cast<std::uint64_t>(
      holders.empty() ? 0 : holders.front().held_for / std::chrono::milliseconds{1});
  std::uint64_t threads = 0;
  std::uint64_t snapshots = 0;
  for (const concurrent::Holder& holder : holders) {
    threads += holder.snapshots == 0 ? 1 : 0;
    snapshots += holder.snapshots;
  }
  const std::vector<LoadedPlugin> plugins = detail::mapped_plugins();
  const auto mapped = [&](State state) {
    return static_cast<std::uint64_t>(std::ranges::count(plugins, state, &LoadedPlugin::state));
  };
  return {{"version", applied.version, "version", "The version of the runtime's latest commit."},
          {"patches", applied.patches.size(), "patches", "Patches that are applied."},
          {"commits", totals.commits, "commits_total", "Commits."},
          {"refused_commits", totals.refused_commits, "refused_commits_total",
           "Commits that were refused."},
          {"failed_load_hooks", totals.failed_load_hooks, "failed_load_hooks_total",
           "on_load hooks that threw."},
          {"view_moves", totals.view_moves, "view_moves_total",
           "Commits that advanced their own thread's open scope."},
          {"registered_threads", totals.registered_threads, "registered_threads",
           "Threads that are registered."},
          {"holding_threads", threads, "holding_threads", "Threads that hold back frees."},
          {"holding_snapshots", snapshots, "holding_snapshots", "Snapshots that hold back frees."},
          {"longest_hold_ms", longest, "longest_hold_seconds",
           "How long the oldest free that is held back has waited.", 1000},
          {"bytes_awaiting_free", totals.bytes_awaiting_free, "awaiting_free_bytes",
           "Memory that is retired and not yet freed."},
          {"pool_high_water_bytes", totals.pool_high_water_bytes, "pool_high_water_bytes",
           "The most that all autorelease pools have needed at once."},
          {"plugins_in_use", mapped(State::in_use), "plugins_in_use",
           "Mapped plugins that a patch or a scope needs."},
          {"plugins_draining", mapped(State::draining), "plugins_draining",
           "Mapped plugins that wait for their objects and exceptions to go."},
          {"plugins_resident", mapped(State::resident), "plugins_resident",
           "Plugins that nothing needs and that stay mapped."}};
}

std::string metrics(const History::Applied& applied) {
  std::string text;
  for (const Figure& figure : read_figures(applied)) {
    text += heading(figure.metric, figure.help);
    text += fmt::format("graft_{} {}\n", figure.metric,
                        static_cast<double>(figure.value) / figure.per_metric_unit);
  }
  text += heading("patch_info", "Each applied patch, with its rank and the hash of its file.");
  for (std::size_t rank = 0; const SharedRevision& patch : applied.patches) {
    text += fmt::format("graft_patch_info{{patch=\"{}\",rank=\"{}\",sha256=\"{}\"}} 1\n",
                        label_value(patch->name), ++rank, patch->sha256);
  }
  return text;
}

}  // namespace graft::control
