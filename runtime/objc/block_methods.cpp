#include "runtime/objc/block_methods.hpp"

#include <Block.h>
#include <objc/message.h>
#include <objc/objc-arc.h>

#include <map>
#include <set>

#include <graft/concurrent/retire.hpp>

#include "concurrent/checker/hooks.hpp"
#include "concurrent/immortal.hpp"
#include "runtime/objc/blocks.hpp"
#include "runtime/objc/c_interface.hpp"
#include "runtime/objc/forwarding.hpp"
#include "runtime/objc/lookup.hpp"
#include "runtime/objc/methods.hpp"
#include "runtime/objc/selectors.hpp"
#include "runtime/objc/thunk.hpp"

namespace graft::objc {
namespace {

/// The encoding does not show that a result is packed, over-aligned or a non-trivial C++ class. The
/// block's flags say whether it is returned by address.
std::vector<EncodedType> get_block_types(id block) {
  std::vector<EncodedType> types = method_types(_Block_signature(block));
  if ((static_cast<Block*>(block)->flags & Block::has_indirect_result) != 0 && !types.empty() &&
      types.front().is_one_of("{(")) {
    types.front().is_indirect = true;
  }
  return types;
}

class BlockThunk final : public Thunk, public concurrent::Retirable {
 public:
  explicit BlockThunk(id original)
      : Thunk(get_block_types(original)),
        owned_(static_cast<Block*>(_Block_copy(original))),
        offered_(owned_) {
    concurrent::checker::anchor(owned_);
  }

  // Under the table lock.
  [[nodiscard]] id block() const noexcept { return is_removed_ ? nullptr : owned_; }
  void add_former_method(Method method) { former_methods_.insert(method); }
  bool remove() noexcept {
    if (std::exchange(is_removed_, true)) return false;
    concurrent::retire(*this, 0);
    return true;
  }

 private:
  void reclaim() noexcept override {
    if (offered_.exchange(nullptr, std::memory_order_relaxed) != nullptr) {
      concurrent::retire(*this, 0);
    } else {
      concurrent::checker::anchor(owned_, -1);
      _Block_release(std::exchange(owned_, nullptr));
    }
  }

  void run(const Call& call) const override {
    const bool is_guarded = concurrent::is_guarded();
    Block* block = is_guarded ? offered_.load(std::memory_order_relaxed) : retained_block();
    const std::unique_ptr<Block, void (*)(const void*)> held{is_guarded ? nullptr : block,
                                                             &_Block_release};
    if (block != nullptr) [[likely]] {
      call.pass_on(block->invoke, block, call.self());
    } else {
      call.pass_on(successor(call.self(), call.selector()), call.self(), call.selector());
    }
  }

  /// The thread is not pinned during the call, in which it may sleep.
  [[nodiscard]] Block* retained_block() const {
    const concurrent::detail::Pin pin;
    return static_cast<Block*>(objc_retain(offered_.load(std::memory_order_relaxed)));
  }

  /// The message may have been for `super`, so it is sent anew only if its method has gone too.
  [[nodiscard]] IMP successor(id self, SEL selector) const {
    IMP next = with_view_of(class_of(self), [&](const core::ClassNode& node, core::View view) {
      const TableLock lock;
      core::Search search{node, view};
      while (const core::Found found = search.next(key_of(selector).name_id)) {
        if (former_methods_.contains(method_for(found))) return imp_for(found);
      }
      return IMP{};
    });
    if (next == nullptr) next = objc_msg_lookup(self, selector);
    if (next != imp()) return next;
    refuse(
        ErrorCode::unknown_selector,
        "{}: its block was given to imp_removeBlock; give the method another implementation first",
        describe(class_of(self), selector));
  }

  Block* owned_;
  Atomic<Block*> offered_;
  bool is_removed_ = false;
  std::set<Method> former_methods_;
};

using BlockThunks = std::map<IMP, std::unique_ptr<BlockThunk>>;

BlockThunks& block_thunks(const TableLock& /*lock*/) {
  static concurrent::Immortal<BlockThunks> thunks;
  return thunks.value;
}

BlockThunk* block_thunk_at(IMP imp, const TableLock& lock) {
  const auto place = block_thunks(lock).find(imp);
  return place != block_thunks(lock).end() ? place->second.get() : nullptr;
}

}  // namespace

void note_former_method(IMP imp, Method method, const TableLock& lock) {
  if (BlockThunk* thunk = block_thunk_at(imp, lock)) thunk->add_former_method(method);
}

}  // namespace graft::objc

using namespace graft::objc;

IMP imp_implementationWithBlock(id block) {
  if (block == nullptr) return nullptr;
  return or_zero([&] {
    if (_Block_signature(block) == nullptr)
      refuse(graft::ErrorCode::signature_mismatch, "a block with no signature cannot be a method");
    auto thunk = std::make_unique<BlockThunk>(block);
    const IMP imp = thunk->imp();
    block_thunks(TableLock{}).emplace(imp, std::move(thunk));
    return imp;
  });
}

id imp_getBlock(IMP imp) {
  const TableLock lock;
  const BlockThunk* thunk = block_thunk_at(imp, lock);
  return thunk != nullptr ? thunk->block() : nullptr;
}

BOOL imp_removeBlock(IMP imp) {
  {
    const TableLock lock;
    BlockThunk* thunk = block_thunk_at(imp, lock);
    if (thunk == nullptr || !thunk->remove()) return NO;
  }
  // It must not wait for another collector, which may need a lock that the caller holds.
  if (!graft::concurrent::is_guarded()) graft::concurrent::detail::collect_as_reader();
  return YES;
}
