#include "runtime/registry/class_node.hpp"

#include <graft/make.hpp>

#include "runtime/registry/cache.hpp"
#include "runtime/registry/leak_labels.hpp"

namespace graft {
namespace detail {

constinit Class unmade_class = Access::blank_record();

namespace {
// A cache's address is no constant expression. This runs before any code that could send.
[[gnu::constructor(101)]] void give_unmade_class_a_cache() noexcept {
  Access::cache(unmade_class).store(empty_cache(), std::memory_order_relaxed);
}
}  // namespace

std::string ClassNode::describe(std::string_view selector) const {
  return describe_method(side, pair->name(), selector);
}

bool ClassNode::inherits_from(const ClassPair& ancestor, View view) const noexcept {
  const ClassNode* level = this;
  while (level != nullptr && level->pair != &ancestor) level = level->shape_in(view).superclass;
  return level != nullptr;
}

ClassPair* ClassName::class_in(View view) const noexcept {
  // Acquire pairs with enter_namespace: the class is complete.
  ClassPair* pair = newest.load(std::memory_order_acquire);
  while (pair != nullptr && pair->born > view.version()) pair = pair->predecessor_;
  return pair != nullptr && !pair->is_removed_in(view) ? pair : nullptr;
}

Ref<ClassPair> ClassPair::make(ClassName& name, const StateType& state, bool is_protocol,
                               Version born) {
  static_assert(alignof(ClassPair) <= sizeof(ObjectHeader));
  static constexpr ObjectType type{.block_size = sizeof(ObjectHeader) + sizeof(ClassPair),
                                   .offset = sizeof(ObjectHeader),
                                   .destruct = &destruct<ClassPair>,
                                   .code = &this_code,
                                   .is_class = true};
  auto* header = new (concurrent::allocate(type.block_size)) ObjectHeader{&type, 1};
  try {
    return {Adopt{}, new (header + 1) ClassPair{name, state, is_protocol, born}};
  } catch (...) {
    concurrent::allocator().free(header);
    throw;
  }
}

ClassPair::ClassPair(ClassName& name, const StateType& state_type, bool as_protocol,
                     Version born_in)
    : state(state_type), born(born_in), is_protocol(as_protocol), name_(name) {
  Access::set_isa(*this, meta_record_);
  instance_.record = this;
  meta_.record = &meta_record_;
  meta_.side = Side::meta;
  for (ClassNode* side : {&instance_, &meta_}) {
    side->pair = this;
    Access::set_node(*side->record, *side);
    Access::cache(*side->record).store(empty_cache(), std::memory_order_relaxed);
  }
  label_class(*this);
}

// The caches last as long as the record, for a front end's sends, which may have no view.
ClassPair::~ClassPair() {
  for (const ClassNode* side : {&instance_, &meta_}) take_cache(Access::cache(*side->record));
}

Ref<ClassPair> ClassPair::enter_namespace() noexcept {
  retain(*this);
  if (instance_.record != this) {  // Another language's records, which last for good.
    for (ClassNode* side : {&instance_, &meta_}) {
      Access::set_node(*side->record, *side);
      concurrent::checker::root(&Access::cache(*side->record));
    }
  }
  // If the predecessor dies now, this commit's guard keeps it until the reference below is taken.
  predecessor_ = name_.newest.load(std::memory_order_relaxed);
  // Release pairs with class_in.
  name_.newest.store(this, std::memory_order_release);
  if (predecessor_ != nullptr) retain(*predecessor_);
  return {Adopt{}, predecessor_};
}

void ClassPair::revive() noexcept {
  removed_.store(never, std::memory_order_relaxed);
  name_.newest.store(this, std::memory_order_release);  // As in enter_namespace.
}

void ClassPair::Life::on_zero() noexcept {
  // These are unlinks, and the epoch publishes them.
  ClassPair& pair = *burial_.pair;
  ClassPair* expected = &pair;
  pair.name_.newest.compare_exchange_strong(expected, nullptr, std::memory_order_relaxed);
  for (ClassNode* side : {&pair.instance_, &pair.meta_}) {
    Access::since(*side->record).store(never, std::memory_order_relaxed);
  }
  concurrent::retire(burial_, sizeof(ClassPair));
}

void ClassPair::Life::Burial::reclaim() noexcept {
  const Ref<ClassPair> last_use{Adopt{}, pair};
  for (ClassNode* side : {&pair->instance_, &pair->meta_}) {
    delete side->shape.exchange(nullptr, std::memory_order_relaxed);
  }
}

std::optional<std::string> misfit_as_instance(const StateType& type, const ClassNode& of, View view,
                                              Version checked_after) {
  if (of.pair->is_protocol) return "it is a protocol; adopt it in a class";
  // Each level, since a subclass's state type may know its bases by name only.
  for (const ClassNode* level = &of; level != nullptr; level = level->shape_in(view).superclass) {
    if (&level->pair->state == &type && level->pair->born > checked_after) break;
    if (auto reason = misfit(type, "this code's", level->pair->state, "the class's")) return reason;
  }
  return std::nullopt;
}

}  // namespace detail

std::string_view Class::name() const noexcept { return node_->pair->name_.text; }

}  // namespace graft
