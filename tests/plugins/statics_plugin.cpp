// A plugin with static variables and deferred actions, which reports when they run.
#include <memory>
#include <vector>

#include <graft/concurrent.hpp>

#include "statics.hpp"

namespace probe {
namespace {

// More steps than an unload has grace periods.
constexpr int chain_length = 40;

constinit Scenario scenario = Scenario::none;
constinit const EventHandler* event_handler = nullptr;

void report_event(std::string_view event) {
  if (event_handler != nullptr) (*event_handler)(event);
}

struct Table {
  ~Table() { report_event(name); }

  std::string_view name;
  std::vector<long> rows;
};

const Table& get_local_table() {
  static const Table table{"local", {2}};
  return table;
}

void defer_chain(int length) {
  graft::concurrent::defer([length] {
    if (length > 1) {
      defer_chain(length - 1);
    } else {
      static const Table late_table{"late", {}};
      report_event("deferred");
    }
  });
}

struct Chain final : graft::concurrent::Retirable {
  void reclaim() noexcept override {
    if (--remaining_steps > 0) {
      graft::concurrent::retire(*this, 0);
    } else {
      report_event("reclaimed");
      delete this;
    }
  }

  int remaining_steps = chain_length;
};

struct Sink final : graft::LogSink {
  ~Sink() override { report_event("sink"); }
  void write(graft::LogTopic /*topic*/, std::string_view /*line*/) noexcept override {}
};

struct Cleanup {
  ~Cleanup() {
    if (scenario == Scenario::defer_in_destructor) defer_chain(chain_length);
    if (scenario == Scenario::replace_log_sink_in_destructor) {
      graft::set_log_sink(std::make_shared<Sink>());
      graft::set_log_sink(nullptr);
    }
  }
};

const Table global_table{"global", {40}};
const Cleanup cleanup;

[[gnu::destructor]] void finalize_plugin() {
  if (scenario != Scenario::defer_in_finalizer) return;
  report_event("finalizer");
  defer_chain(chain_length);
}

void start(Gauge& /*self*/, Scenario new_scenario, const EventHandler* handler) {
  scenario = new_scenario;
  event_handler = handler;
  if (scenario == Scenario::defer_chain) defer_chain(chain_length);
  if (scenario == Scenario::retire_chain) graft::concurrent::retire(*new Chain, 0);
  if (scenario == Scenario::set_log_sink) graft::set_log_sink(std::make_shared<Sink>());
}

long read_tables(Gauge& /*self*/) { return global_table.rows.at(0) + get_local_table().rows.at(0); }

}  // namespace
}  // namespace probe

GRAFT_PLUGIN("statics", patch) {
  patch.extend<probe::Gauge>("Gauge")
      .override(probe::reading, probe::read_tables)
      .method(probe::start_scenario, probe::start);
}
