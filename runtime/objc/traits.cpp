#include "runtime/objc/traits.hpp"

#include "runtime/dispatch/initialization.hpp"
#include "runtime/objc/lookup.hpp"
#include "runtime/objc/methods.hpp"
#include "runtime/objc/selectors.hpp"
#include "runtime/registry/search.hpp"

namespace graft::objc {
namespace {

/// A class says by a method of a special name that others, in the same list or under it, only do
/// what the runtime would.
class Promise {
 public:
  Promise(const core::ClassNode& node, core::View view, SEL name)
      : view_(view), list_(core::Search{node, view}.next(key_of(name).name_id).list) {}

  explicit operator bool() const noexcept { return list_ != nullptr; }

  /// Whether `node` has a method of that name which this does not cover.
  [[nodiscard]] bool leaves_out(const core::ClassNode& node, SEL selector) const {
    core::Search search{node, view_};
    const core::Found found = core::Search{search}.next(key_of(selector).name_id);
    if (!found) return false;
    if (list_ == nullptr || !found.method->key->is_foreign ||
        imp_for(found) != method_for(found)->first_imp)
      return true;
    for (;;) {
      const core::MethodList* list = search.next_list();
      // Not the list itself, since a marker speaks for both sides of its class.
      if (list->holder->pair == list_->holder->pair && list->owner == list_->owner &&
          list->is_category == list_->is_category)
        return false;
      if (list == found.list) return true;
    }
  }

 private:
  core::View view_;
  const core::MethodList* list_;
};

void add_counting(Traits& traits, const core::ClassNode& node, core::View view) {
  const Promise promise{node, view, known.arc_compliant};
  traits.set(Trait::sends_retain,
             promise.leaves_out(node, known.retain) || promise.leaves_out(node, known.release));
  traits.set(Trait::sends_autorelease, promise.leaves_out(node, known.autorelease));
  // An override is taken to call the root's in the end, unless it also answers for weak references.
  traits.set(Trait::runtime_count,
             !traits.has(Trait::sends_retain) ||
                 (promise && !promise.leaves_out(node, known.retain_weak_reference)));
}

void add_triviality(Traits& traits, const core::ClassNode& node, core::View view) {
  const Promise promise{node.pair->node(Side::meta), view, known.trivial_alloc_init};
  if (!promise) return;
  if (node.side == Side::meta) {
    traits.set(Trait::trivial_alloc, !promise.leaves_out(node, known.alloc) &&
                                         !promise.leaves_out(node, known.alloc_with_zone));
  } else if (!traits.has(Trait::uninitialized)) {
    traits.set(Trait::trivial_init, !promise.leaves_out(node, known.init));
  }
}

bool resolves(Traits traits, const core::ClassNode& meta, core::View view) {
  const Promise promise{meta, view, known.trivial_resolvers};
  return (promise && traits.has(Trait::uninitialized)) ||
         promise.leaves_out(meta, known.resolve_instance_method) ||
         promise.leaves_out(meta, known.resolve_class_method);
}

Traits traits_in(Class cls, const core::ClassNode& node, core::View view) {
  Traits traits;
  traits.set(Trait::worked_out);
  traits.set(Trait::uninitialized, !core::is_initialized(*node.pair, view));
  traits.set(Trait::own_protocol_classes, !node.shape_in(view).protocol_classes().empty());
  for (const core::ClassNode* level = &node; level != nullptr;) {
    const core::Shape& shape = level->shape_in(view);
    traits.set(Trait::protocol_classes, !shape.protocol_classes().empty());
    if (const ClassInfo* info = info_of(record_of(*level))) {
      traits.set(Trait::constructs, info->construct != nullptr);
      traits.set(Trait::destructs, info->destruct != nullptr);
    }
    level = shape.superclass;
  }
  const ClassInfo* info = info_of(cls);
  if (info != nullptr) add_triviality(traits, node, view);
  if (node.side == Side::meta) traits.set(Trait::resolves, resolves(traits, node, view));
  if (node.side == Side::meta ||
      (info != nullptr && info->has_static_instances.load(std::memory_order_relaxed)))
    return traits;
  traits.set(Trait::header);
  if (info != nullptr) {
    add_counting(traits, node, view);
    const Promise promise{node, view, known.trivial_dealloc};
    traits.set(Trait::trivial_dealloc, promise && !traits.has(Trait::uninitialized) &&
                                           !promise.leaves_out(node, known.dealloc));
  } else {
    traits.set(Trait::runtime_count);
  }
  return traits;
}

}  // namespace

Traits work_out_traits(Class cls) {
  // A literal whose class has yet to come is retained and released like any other.
  const ClassInfo* info = info_of(cls);
  if (is_disposed(cls)) return Traits{};
  if (!is_cpp(cls) &&
      (info == nullptr || (info->is_compiled && !info->is_defined.load(std::memory_order_relaxed) &&
                           info->has_static_instances.load(std::memory_order_relaxed))))
    return Traits{};
  return with_view_of(cls, [cls](const core::ClassNode& node, core::View view) {
    // If the view has this commit, and is published, it has no later one that affects the class.
    const Version since = cls->since.load(std::memory_order_relaxed);
    const Traits traits = traits_in(cls, node, view);
    if (since <= view.version())
      cls->traits.store(since << Traits::width | traits.bits(), std::memory_order_release);
    return traits;
  });
}

}  // namespace graft::objc
