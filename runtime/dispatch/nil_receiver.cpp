// The nil receiver is versioned as a class's shape is: a commit puts a new setting in front, and
// retires the one before, which only older views go back to.
#include "runtime/dispatch/nil_receiver.hpp"

#include <memory>

#include <graft/concurrent/retire.hpp>
#include <graft/forwarding.hpp>

#include "runtime/dispatch/thread_view.hpp"

namespace graft {
namespace detail {
namespace {

struct Setting final : concurrent::Retirable, concurrent::Allocated {
  void reclaim() noexcept override { delete this; }

  Version since = 0;
  const Setting* previous = nullptr;
  Ref<Object> receiver;
};

constinit concurrent::Atomic<Setting*> newest{nullptr};

// The setting belongs to no runtime, so a view has it as a runtime of its own.
constexpr RuntimeId setting_id = &newest;

// So that the receiver is not taken for a leak. Threads that are still running then see none.
[[gnu::destructor]] void release_at_exit() {
  if (Setting* last = newest.exchange(nullptr, std::memory_order_acquire))
    concurrent::retire(*last, sizeof *last);
}

}  // namespace

Object* find_nil_receiver() noexcept {
  const View view = View::in_scope(setting_id);
  // Acquire pairs with set_nil_receiver: the setting is complete.
  const Setting* setting = newest.load(std::memory_order_acquire);
  while (setting != nullptr && setting->since > view.version()) setting = setting->previous;
  return setting != nullptr ? setting->receiver.get() : nullptr;
}

}  // namespace detail

Version set_nil_receiver(Ref<Object> receiver) {
  auto setting = std::make_unique<detail::Setting>();
  setting->receiver = std::move(receiver);

  detail::ViewUpdate view_update{detail::setting_id};
  const detail::CommitLock lock;
  const Version version = setting->since = detail::View::published(lock).version() + 1;
  setting->previous = detail::newest.load(std::memory_order_relaxed);
  detail::Setting* old = detail::newest.exchange(setting.release(), std::memory_order_release);
  view_update.publish_version(version, lock);
  if (old != nullptr) concurrent::retire(*old, sizeof *old);
  return version;
}

Ref<Object> nil_receiver() {
  return detail::in_scope([] { return Ref<Object>{detail::find_nil_receiver()}; });
}

}  // namespace graft
