// One thread forks while the others send, commit and free. The child must find one whole version,
// which goes into the parent's history, and be able to commit and free.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <system_error>

#include "scenarios/gauges.hpp"

namespace graft::stress::forks {
namespace {

// It watches a patch of its own, since a thread that did not come along may still own any other.
void commit_and_free(Gauges& gauges, Amount inherited) {
  const auto added = std::make_shared<Amount>(random_amount());
  Patch patch{"child"};
  patch.extend<Gauge>("Gauge").override(
      reading, [added](auto next, Gauge& /*self*/) { return next() + *added; });
  gauges.runtime.apply(std::move(patch));
  expect_equal(observe([&] { return gauges.answer(); }).answer, inherited + *added,
               "the reading after a forked child's commit");
  gauges.runtime.remove("child");
  expect(Runtime::quiesce(std::chrono::milliseconds::max()) && added.use_count() == 1,
         "a forked child did not free what it removed");
}

[[noreturn]] void be_child(Gauges& gauges, std::optional<Scope>& inherited_scope, Read& seen) {
  end_with_parent();
  run_guarded([&] {
    if (inherited_scope) {
      expect_equal(gauges.answer(), seen.answer, "the reading in a scope that a fork copied");
      inherited_scope.reset();
    }
    seen = observe([&] { return gauges.answer(); });
    commit_and_free(gauges, seen.answer);
  });
  count_sends();
  _exit(0);
}

void fork_once(Gauges& gauges, Worker& worker, Read& seen) {
  std::optional<Scope> scope;
  if (one_in(2)) {
    scope.emplace();
    seen.answer = gauges.answer();
  }
  count_sends();
  const Tick began = history_clock.get();
  const pid_t child = fork();
  if (child == 0) be_child(gauges, scope, seen);
  if (child < 0) throw std::system_error{errno, std::generic_category(), "cannot fork"};
  scope.reset();
  int status = -1;
  await("a forked child", [&] { return waitpid(child, &status, WNOHANG) != 0; });
  if (board().violations.get() != 0) return;
  if (expect(status == 0, "a forked child ended with wait status {:#x}", status)) {
    worker.record(Read{began, history_clock.get(), seen.view, seen.answer});
  }
}

void body(Run& run) {
  void* page =
      mmap(nullptr, sizeof(Read), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) throw std::bad_alloc{};
  Read& seen = *new (page) Read;
  Gauges gauges;
  run.race({{"fork", 1, [&](Worker& worker) { fork_once(gauges, worker, seen); }},
            gauges.bystanders(run.threads() - 1)});
  munmap(page, sizeof(Read));
}

const Scenario scenario{"fork", "forks while other threads send, commit and free", body};

}  // namespace
}  // namespace graft::stress::forks
