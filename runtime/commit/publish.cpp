// Making a draft real.
//
// All that is installed carries the new version, which no view has yet, so readers pass over it.
// One store then publishes the version. What it replaced is retired after that store: a scope that
// pins later reads the new version, and one that pinned earlier holds the free back.
#include <algorithm>
#include <array>

#include <graft/concurrent/retire.hpp>

#include "runtime/commit/draft.hpp"
#include "runtime/commit/name_tally.hpp"
#include "runtime/dispatch/thread_view.hpp"
#include "runtime/registry/cache.hpp"
#include "runtime/registry/frozen.hpp"

namespace graft::detail {
namespace {

/// All that only older views can reach.
struct Garbage final : concurrent::Retirable, concurrent::Allocated {
  void reclaim() noexcept override { delete this; }

  Vector<std::unique_ptr<AppliedPatch>> patches;
  Vector<std::unique_ptr<const Shape>> shapes;
  Vector<OwnedCache> caches;
  Vector<Ref<ClassPair>> predecessors;
};

struct Removal {
  ClassPair* pair;
  std::array<std::unique_ptr<Shape>, 2> shapes;
};

Removal freeze(ClassPair& pair, Freezer& freezer, Version version) {
  Removal removal{&pair, {}};
  for (const Side side : both_sides) {
    std::shared_ptr<FrozenNode> frozen = freezer.freeze(pair.node(side));
    auto& shape = removal.shapes.at(static_cast<std::size_t>(side)) =
        std::make_unique<Shape>(frozen->shape.copy());
    shape->ensure_extras().frozen_chain = std::move(frozen);
    shape->since = version;
    shape->previous = pair.node(side).shape.load(std::memory_order_relaxed);
  }
  return removal;
}

/// The constructor allocates. After it nothing can fail.
class Publisher {
 public:
  explicit Publisher(Draft& draft) : draft_(draft) {
    Freezer freezer{draft.before()};
    for (ClassPair* pair : draft.removed_classes)
      removals_.push_back(freeze(*pair, freezer, draft.version));
    garbage_->patches.reserve(draft.departures.size());
    garbage_->shapes.reserve(draft.edits.size());  // A removed class is among the edited ones.
    garbage_->caches.reserve(draft.affected.size());
    garbage_->predecessors.reserve(draft.new_classes.size());
  }

  void run() noexcept {
    add_to_tally(draft_);
    for (const auto& edit : draft_.edits) {
      if (!edit->shape) continue;
      ClassNode* superclass = edit->shape->superclass;
      edit->node->link_into(superclass != nullptr ? &superclass->first_subclass : nullptr);
      if (edit->node->side == Side::instance) edit->node->pair->plain_names = edit->plain_names;
      install(*edit->node, std::move(edit->shape));
    }
    for (Removal& removal : removals_) remove(removal);
    replace_caches();
    for (const Ref<ClassPair>& pair : draft_.new_classes) {
      if (Ref<ClassPair> predecessor = pair->enter_namespace())
        garbage_->predecessors.push_back(std::move(predecessor));
    }
    for (ClassPair* pair : draft_.revived_classes) pair->revive();
    exchange_patches();

    view_update_.publish_version(draft_.version, draft_.lock);

    for (ClassPair* pair : draft_.removed_classes) {
      if (!pair->is_lasting) pair->instances().close();
    }
    if (bytes_ != 0 || !garbage_->predecessors.empty())
      concurrent::retire(*garbage_.release(), bytes_);
  }

 private:
  void install(ClassNode& node, std::unique_ptr<Shape> shape) noexcept {
    if (const Shape* old = shape->previous) {
      garbage_->shapes.emplace_back(old);
      bytes_ += sizeof(Shape) + (old->array != shape->array ? old->count * sizeof(void*) : 0);
      if (old->index() != nullptr && old->index() != shape->index())
        bytes_ += old->index()->bytes();
    }

    // Release pairs with shape_in: a reader that passes over this shape finds its fields written.
    node.shape.store(shape.release(), std::memory_order_release);
  }

  // Its cache stays right, since the frozen chain gives the same answers.
  void remove(Removal& removal) noexcept {
    for (const Side side : both_sides) {
      removal.pair->node(side).link_into(nullptr);
      install(removal.pair->node(side), std::move(removal.shapes[static_cast<std::size_t>(side)]));
    }
    removal.pair->mark_removed(draft_.version);
  }

  void replace_caches() noexcept {
    for (const auto& edit : draft_.edits) {
      // Its holders are the followers, the edited class, and the draft.
      if (edit->answers) share_cache(edit->answers.get(), edit->followers + 2);
    }
    const Vector<ClassNode*>& nodes = draft_.affected;
    for (std::size_t index = 0; index < nodes.size(); ++index) {
      // A swap waits for its line of memory, and lets no later load start meanwhile.
      constexpr std::size_t ahead = 4;
      if (index + ahead < nodes.size())
        __builtin_prefetch(&Access::since(*nodes[index + ahead]->record), 1);
      const ClassNode* node = nodes[index];
      Cache* answers =
          node->follows != 0 ? draft_.edits[node->follows - 1]->answers.get() : nullptr;
      replace_cache(*node->record, answers != nullptr ? answers : empty_cache());
    }
  }

  void replace_cache(Class& record, Cache* fresh) noexcept {
    Access::since(record).store(draft_.version, std::memory_order_relaxed);  // Before the swap.
    if (OwnedCache old = take_cache(Access::cache(record), fresh)) {
      // The classes that share a cache lie together.
      if (garbage_->caches.empty() || garbage_->caches.back() != old)
        bytes_ += cache_bytes(old.get());
      garbage_->caches.push_back(std::move(old));
    }
  }

  void exchange_patches() noexcept {
    for (const auto& place : draft_.old_ranks) draft_.registry.ranks.erase(place);
    for (Registry::PatchSlot* slot : draft_.departures) {
      const AppliedPatch& patch = **slot;
      bytes_ += sizeof(AppliedPatch);
      for (const auto& list : patch.lists) bytes_ += unlink_list(*list);
      (*slot)->link_into(nullptr);
      garbage_->patches.push_back(std::move(*slot));
    }
    for (Arrival& arrival : draft_.arrivals) {
      for (const auto& list : arrival.patch->lists) link_list(*list);
      arrival.patch->state.publish();
      arrival.patch->link_into(&draft_.registry.first_patch);
      *arrival.slot = std::move(arrival.patch);
    }
    draft_.departures.clear();
    draft_.new_ranks.clear();
  }

  Draft& draft_;
  ViewUpdate view_update_{draft_.registry.get_runtime_id()};
  Vector<Removal> removals_;
  std::unique_ptr<Garbage> garbage_ = std::make_unique<Garbage>();
  std::size_t bytes_ = 0;
};

}  // namespace

void publish(Draft& draft) { Publisher{draft}.run(); }

}  // namespace graft::detail
