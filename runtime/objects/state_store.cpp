#include "runtime/objects/state_store.hpp"

#include <algorithm>
#include <mutex>
#include <new>
#include <utility>

#include "concurrent/process/fork.hpp"
#include "runtime/registry/method_list.hpp"
#include "runtime/registry/view.hpp"

namespace graft::detail {
namespace {

// There is one collector at a time, so only a fork ever contends: the child must not inherit a list
// that is half relinked. Nothing else is locked or called under it.
constinit std::mutex relinking;

[[gnu::constructor(101)]] void hold_lists_across_fork() {
  concurrent::hold_across_fork<relinking>(concurrent::ForkStage::named_state);
}

}  // namespace

StateValue::StateValue(std::shared_ptr<StateStore> store, AttachmentList& holder, void* contents,
                       const ValueRecipe& recipe) noexcept
    : Attachment(store.get()),
      contents_(contents),
      store_(std::move(store)),
      holder_(&holder),
      destruct_(recipe.destruct),
      code_(recipe.code) {
  if (code_ != nullptr) code_->add();  // The caller is running that code.
}

void StateValue::end() noexcept {
  // It only picks who destroys the value. The object's count, or a grace period, has ordered every
  // use before either.
  if (ended_.exchange(true, std::memory_order_relaxed)) return;
  clean_up_in_scope([this] {
    destruct_(contents_);
    if (code_ != nullptr) code_->drop();
  });
}

void StateValue::discard() noexcept {
  {
    const std::scoped_lock lock{relinking};
    store_->enrol_arrivals();
    holder_->remove(*this);
    // In a forked child it is in no list, if the thread that was adding it did not come along.
    link_into(nullptr);
  }
  concurrent::retire(*this, sizeof(StateValue) + store_->size_);
}

void StateValue::reclaim() noexcept {
  end();
  this->~StateValue();
  concurrent::allocator().free(this);
}

class StateStore::Closer final : public concurrent::Retirable, public concurrent::Allocated {
 public:
  explicit Closer(std::shared_ptr<StateStore> store) noexcept : store_(std::move(store)) {}

  void close() noexcept {
    store_->open_.store(false, std::memory_order_relaxed);  // Published by the epoch.
    concurrent::retire(*this, sizeof(StateStore));
  }

 private:
  void reclaim() noexcept override {
    store_->sweep();
    delete this;
  }

  std::shared_ptr<StateStore> store_;
};

std::shared_ptr<StateStore> StateStore::open(std::size_t size, std::size_t alignment) {
  const auto store = make_counted<StateStore>(size, alignment);
  const std::shared_ptr<Closer> closer{new Closer{store}, [](Closer* last) { last->close(); },
                                       concurrent::StdAllocator<Closer>{}};
  return {closer, store.get()};
}

void* StateStore::make(const Object* object, const ValueRecipe& recipe) {
  AttachmentList& holder = object != nullptr ? SideRecord::of(*object).attachments : own_;
  const std::size_t offset = (sizeof(StateValue) + alignment_ - 1) & ~(alignment_ - 1);
  auto* block = static_cast<std::byte*>(
      concurrent::allocate(offset + size_, std::max(alignment_, alignof(StateValue))));
  try {
    recipe.construct(block + offset, recipe.constructor);
  } catch (...) {
    concurrent::allocator().free(block);
    throw;
  }

  auto* fresh = new (block) StateValue{shared_from_this(), holder, block + offset, recipe};
  auto& winner = static_cast<StateValue&>(holder.add(*fresh));
  if (&winner != fresh) {
    fresh->reclaim();
    return winner.contents();
  }
  fresh->next_dependant = arrivals_.load(std::memory_order_relaxed);
  // Release pairs with enrol_arrivals: the link is written.
  while (!arrivals_.compare_exchange_weak(fresh->next_dependant, fresh, std::memory_order_release,
                                          std::memory_order_relaxed)) {
  }
  return fresh->contents();
}

void StateStore::enrol_arrivals() noexcept {
  if (arrivals_.load(std::memory_order_relaxed) == nullptr) return;
  for (StateValue* rest = arrivals_.exchange(nullptr, std::memory_order_acquire);
       rest != nullptr;) {
    std::exchange(rest, rest->next_dependant)->link_into(&enrolled_);
  }
}

void StateStore::sweep() noexcept {
  {
    const std::scoped_lock lock{relinking};
    enrol_arrivals();
  }
  while (StateValue* value = enrolled_) {
    value->discard();
    // A patch's own value ends when it is freed, after every per-object value that may refer to it.
    if (value->holder_ != &own_) value->end();
  }
}

}  // namespace graft::detail
