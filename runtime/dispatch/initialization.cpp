// Each definition of a class runs its on_initialize hook until that has once returned.
//
// The mutex covers who runs which hook and who waits for which; no hook runs under it. A thread
// that needs a hook which another is running waits, unless that thread is waiting for it in turn,
// directly or through others. So the waits never form a cycle. If a hook throws, its sender gets
// the exception, and the next message, or a waiting one, tries again.
#include "runtime/dispatch/initialization.hpp"

#include <condition_variable>
#include <memory>
#include <mutex>
#include <ranges>

#include "concurrent/immortal.hpp"
#include "concurrent/process/fork.hpp"
#include "runtime/registry/dependant.hpp"
#include "runtime/registry/log_deferral.hpp"
#include "runtime/support/finally.hpp"
#include "runtime/support/no_fiber_switch.hpp"

namespace graft::detail {
namespace {

GRAFT_FAST_TLS const MethodList* awaited = nullptr;  // Others read it too, under the mutex.

struct Running : Dependant<Running> {
  const MethodList* list = nullptr;
  const MethodList* const* runner_awaits = &awaited;  // This also tells the threads apart.
};

class Initializers {
 public:
  Initializers();

  /// Returns whether the hook has now run.
  bool run_or_wait(const MethodList& list) {
    const LogDeferral log_deferral;  // Other senders wait for the hook, as for a lock.
    std::unique_lock lock{mutex_};
    while (const Running* running = find(&list)) {
      if (leads_to_this_thread(running)) return false;
      awaited = &list;
      finished_.wait(lock);
      awaited = nullptr;
    }
    if (!list.awaits_initialization.load(std::memory_order_relaxed)) return true;

    const NoFiberSwitch no_fiber_switch;
    Running running{{}, &list};
    running.link_into(&first_);
    lock.unlock();
    const Finally finish{[&] {
      const std::scoped_lock relock{mutex_};
      running.link_into(nullptr);
      finished_.notify_all();
    }};
    run_hook(list, list.with_role(Role::on_initialize).front());
    // Release pairs with the acquire in `initialize`.
    list.awaits_initialization.store(false, std::memory_order_release);
    return true;
  }

 private:
  /// A list that was amended while its hook runs is still the same definition.
  [[nodiscard]] const Running* find(const MethodList* list) const noexcept {
    const Running* running = list != nullptr ? first_ : nullptr;
    while (running != nullptr &&
           (running->list->holder != list->holder || running->list->owner != list->owner))
      running = running->next_dependant;
    return running;
  }

  [[nodiscard]] bool leads_to_this_thread(const Running* running) const noexcept {
    while (running != nullptr && running->runner_awaits != &awaited)
      running = find(*running->runner_awaits);
    return running != nullptr;
  }

  // A hook that another thread was running is run again, as if it had thrown.
  void become_forked_child() noexcept {
    for (Running* rest = first_; rest != nullptr;) {
      Running* running = std::exchange(rest, rest->next_dependant);
      if (running->runner_awaits != &awaited) running->link_into(nullptr);
    }
    std::construct_at(&finished_);  // The old one counts waiters that no longer exist.
    mutex_.unlock();
  }

  std::mutex mutex_;
  std::condition_variable finished_;
  Running* first_ = nullptr;
};

[[gnu::init_priority(101)]] concurrent::Immortal<Initializers> initializers;

Initializers::Initializers() {
  concurrent::register_fork_handlers(
      concurrent::ForkStage::class_initializers,
      {[] { initializers->mutex_.lock(); }, [] { initializers->mutex_.unlock(); },
       [] { initializers->become_forked_child(); }});
}

}  // namespace

void run_hook(const MethodList& list, const Method& hook) {
  const Link end{{}, nullptr, &list};  // It tells a front end's hook which list it is in.
  const Frame frame{list.set().closure_of(hook), &end};
  call<void>({hook.imp, &frame}, list.holder->pair);
}

bool run_initializers(ClassPair& pair) {
  for (;;) {
    const View view = view_with(pair);
    Vector<const MethodList*> chain;
    for (const ClassNode* level = &pair.node(Side::instance); level != nullptr;) {
      const Shape& shape = level->shape_in(view);
      if (awaits_initialization(shape)) chain.push_back(&shape.own());
      level = shape.superclass;
    }
    bool all_done = true;
    for (const MethodList* list : chain | std::views::reverse)
      all_done = initializers->run_or_wait(*list) && all_done;
    // A hook that commits may have given the class another definition.
    if (view_with(pair).version() == view.version()) return all_done;
  }
}

}  // namespace graft::detail
