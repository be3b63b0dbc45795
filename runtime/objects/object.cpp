// The life of an object: a header, its state, and a count on its class and on the code that made
// it.
#include <algorithm>
#include <cstdlib>
#include <new>

#include <graft/make.hpp>
#include <graft/ref.hpp>

#include "runtime/dispatch/initialization.hpp"
#include "runtime/dispatch/thread_view.hpp"
#include "runtime/objects/side_record.hpp"
#include "runtime/registry/class_node.hpp"
#include "runtime/registry/front_end.hpp"
#include "runtime/registry/leak_labels.hpp"
#include "runtime/registry/names.hpp"
#include "runtime/support/errors.hpp"

namespace graft {
namespace detail {
namespace {

[[gnu::noinline]] void check_instance_type(ClassPair& pair, const StateType& state, View view) {
  if (pair.is_removed_in(view)) {
    throw error(ErrorCode::unknown_class, "cannot make an instance of class {}: it was removed",
                quoted(pair.name()));
  }
  if (const auto reason = misfit_as_instance(state, pair.node(Side::instance), view)) {
    throw error(ErrorCode::state_mismatch, "cannot make an instance of class {}: {}",
                quoted(pair.name()), *reason);
  }
  pair.last_made_as.store(&state, std::memory_order_relaxed);  // Compared, never followed.
  // Release pairs with is_known_to_fit: whoever skips this function sees what the hooks did.
  if (initialize(pair))
    pair.initialized_in.store(view_with(pair).version(), std::memory_order_release);
}

const ObjectType& type_of(void* object) noexcept {
  // Whoever swapped in a side record has let go of the object since, or is this thread.
  return *(static_cast<ObjectHeader*>(object) - 1)->type.load(std::memory_order_relaxed);
}

// Making and destroying each have one straight path, which calls the default allocator by name. It
// branches on the type and does not compute with it, so that no address waits for those loads.

const concurrent::Allocator* const c_library = &concurrent::system_allocator();

/// Whether the object is a header and a body from `malloc`, made by code that is never unmapped.
/// With the leak checker on, none is.
bool is_plain(const ObjectType& type) noexcept {
  if (!type.is_ordinary || *type.code != nullptr) [[unlikely]]
    return false;
  return concurrent::detail::settled_allocator.load(std::memory_order_relaxed) == c_library;
}
static_assert(sizeof(ObjectHeader) <= concurrent::default_alignment);

[[gnu::always_inline]] inline void* start_object(void* header, const ObjectType& type,
                                                 ClassPair& pair) noexcept {
  auto* room = new (header) ObjectHeader{&type, 1} + 1;
  // The view has the class, so this scope opened before any removal closed the count.
  pair.instances().add_in_guard();
  return room;
}

bool is_known_to_fit(ClassPair& pair, const StateType& state, View view) noexcept {
  // Acquire pairs with the release in check_instance_type. A commit since then may have brought a
  // hook. A class is no newer than its `since`, so the view has it.
  const Version initialized = pair.initialized_in.load(std::memory_order_acquire);
  if (pair.is_removed_in(view) || pair.last_made_as.load(std::memory_order_relaxed) != &state)
      [[unlikely]]
    return false;
  return Access::since(pair).load(std::memory_order_relaxed) <=
         std::min(initialized, view.version());
}

[[gnu::noinline]] void* allocate_any(ClassPair& pair, const ObjectType& type,
                                     const StateType& state) {
  const TemporaryView temporary_view{get_temporary_version(pair)};
  const View view = view_with(pair);
  if (!is_known_to_fit(pair, state, view)) check_instance_type(pair, state, view);
  auto* block = static_cast<std::byte*>(concurrent::allocate(type.block_size, type.offset));
  void* room = start_object(block + type.offset - sizeof(ObjectHeader), type, pair);
  label_instance(room, pair);
  if (CodeUses* code = *type.code) code->add();
  return room;
}

// An instance's class record is its pair. Going there through the node would put two more loads
// before the count's store, which later loads may have to wait for.
concurrent::SpreadCount& instances_of(Class& isa) noexcept {
  return static_cast<ClassPair&>(isa).instances();
}

[[gnu::noinline]] void free_any(void* object, Class& isa) noexcept {
  const ObjectType& type = type_of(object);
  if (type.is_foreign) {  // It has no destructor here, and is not counted.
    front_end()->destroy(*static_cast<Object*>(object));
    return;
  }
  CodeUses* code = *type.code;
  const bool is_counted = !type.is_class;
  if (type.is_side_record) {
    SideRecord::outlive(*static_cast<Object*>(object));
  } else {
    concurrent::allocator().free(block_of(object, type));
  }
  if (is_counted) instances_of(isa).drop();
  if (code != nullptr) code->drop();
}

/// It has no view only if the thread could not register.
[[gnu::always_inline]] inline void destroy_and_free(Object& object, bool has_view) noexcept {
  Class& isa = *Access::isa(object);
  if (const auto destruct = type_of(&object).destruct) {
    auto& references = header_of(object).references;
    // So that a Ref which the destructor takes and drops does not end at zero, and a Weak is nil.
    references.store(dying, std::memory_order_relaxed);
    destruct(object);
    if (references.load(std::memory_order_acquire) != dying) [[unlikely]] {
      fatal(
          "a destructor kept or autoreleased a Ref to its own object, which is now gone; "
          "drop such a Ref before the destructor returns");
    }
  }
  // The destructor may have added a side record, or registered the thread.
  if (!has_view || !is_plain(type_of(&object))) [[unlikely]] {
    free_any(&object, isa);
    return;
  }
  instances_of(isa).drop_in_guard();
  std::free(&header_of(object));
}

[[gnu::noinline]] void destroy_in_new_scope(Object& object) noexcept {
  clean_up_in_scope([&object] { destroy_and_free(object, context.view != no_view); });
}

}  // namespace

void* allocate_object(Class& of, const ObjectType& type, const StateType& state) {
  auto& pair = static_cast<ClassPair&>(of);
  if (is_known_to_fit(pair, state, View::in_scope(pair.get_runtime_id())) && is_plain(type))
      [[likely]] {
    return start_object(concurrent::detail::or_bad_alloc(std::malloc(type.block_size)), type, pair);
  }
  return allocate_any(pair, type, state);
}

void deallocate_object(Class& of, void* room) noexcept { free_any(room, of); }

void destroy(Object& object) noexcept {
  if (context.view == no_view) [[unlikely]] {
    destroy_in_new_scope(object);
  } else {
    destroy_and_free(object, true);
  }
}

void throw_foreign_object() {
  throw Error{
      ErrorCode::foreign_object,
      "graft did not make this object, or it is still being constructed; get objects from make"};
}

}  // namespace detail

Class& class_of(const Object& object) {
  const detail::ClassNode* node = detail::Access::node(*detail::Access::isa(object));
  if (node == nullptr) detail::throw_foreign_object();
  return *node->pair;
}

}  // namespace graft
