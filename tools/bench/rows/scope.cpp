// Entering and leaving a scope, against libcds's RCU.
#include <cds/init.h>
#include <cds/urcu/general_instant.h>

#include "world.hpp"

namespace graft::bench {
namespace {

using Rcu = cds::urcu::gc<cds::urcu::general_instant<>>;

/// Stands for the work inside, so that the compiler keeps both the entry and the exit.
template <class Section>
void time_sections(benchmark::State& state) {
  time_batches<Nothing>(state, 1024, [](std::size_t) {
    const Section section;
    asm volatile("" ::: "memory");
    return 0L;
  });
}

void time_resuming(benchmark::State& state) {
  const Snapshot request;
  time_batches<Nothing>(state, 1024, [&request](std::size_t) {
    const Scope scope{request};
    asm volatile("" ::: "memory");
    return 0L;
  });
}

void time_rcu(benchmark::State& state) {
  cds::Initialize();
  {
    const Rcu rcu;
    cds::threading::Manager::attachThread();
    time_sections<Rcu::scoped_lock>(state);
    cds::threading::Manager::detachThread();
  }
  cds::Terminate();
}

}  // namespace

void add_scope_rows(Rows& rows) {
  rows.push_back(
      {"scope, enter and leave", time_sections<Scope>, "libcds RCU", time_rcu, at_least(2)});
  rows.push_back({"scope, resume a snapshot", time_resuming, "libcds RCU", time_rcu, no_target()});
  rows.push_back({"scope, take and drop a snapshot", time_sections<Snapshot>, "libcds RCU",
                  time_rcu, no_target()});
}

}  // namespace graft::bench
