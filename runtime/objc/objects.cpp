#include "runtime/objc/objects.hpp"

#include <objc/objc-arc.h>

#include <graft/objc.hpp>

#include "runtime/objc/attachments.hpp"
#include "runtime/objc/bridge.hpp"
#include "runtime/objc/c_interface.hpp"
#include "runtime/objc/lookup.hpp"
#include "runtime/objc/selectors.hpp"
#include "runtime/objc/traits.hpp"
#include "runtime/objc/weak.hpp"
#include "runtime/objects/side_record.hpp"
#include "runtime/registry/leak_labels.hpp"

namespace graft::objc {
namespace {

constexpr core::CodeUses* never_unmapped = nullptr;

/// By the logarithm of the alignment.
constexpr auto object_types = [] {
  std::array<core::ObjectType, most_log_alignment + 1> types{};
  for (unsigned log = 0; log < types.size(); ++log) {
    const std::size_t offset = std::size_t{1} << std::max<unsigned>(log, least_log_alignment);
    types.at(log) = {0, offset, nullptr, &never_unmapped, false, true};
  }
  return types;
}();
static_assert(sizeof(core::ObjectHeader) == 1U << least_log_alignment);

const core::ObjectType& type_of(id object) noexcept {
  // Acquire pairs with SideRecord::of.
  return *core::header_of(core_object(object)).type.load(std::memory_order_acquire);
}

/// The variables of `cls`, and then of its superclasses.
void destruct(id object, Class cls) {
  for (; cls != nullptr; cls = class_getSuperclass(cls)) {
    if (const IMP imp = info_of(cls)->destruct) call<void>(imp, object, known.destruct);
  }
}

void construct(id object, Class cls) {
  Class superclass = class_getSuperclass(cls);
  if (superclass != nullptr) construct(object, superclass);
  try {
    if (const IMP imp = info_of(cls)->construct) call<id>(imp, object, known.construct);
  } catch (...) {
    destruct(object, superclass);
    throw;
  }
}

[[gnu::noinline]] void free_with_side_record(id object) {
  core::clean_up_in_scope([object] {
    end_attachments(object);  // While it still has its class, which their -dealloc may ask for.
    core::SideRecord::outlive(core_object(object));
  });
}

[[gnu::always_inline]] inline void free_instance(id object) {
  const core::ObjectType& type = type_of(object);
  if (type.is_side_record) [[unlikely]] {
    free_with_side_record(object);
  } else {
    concurrent::allocator().free(core::block_of(object, type));
  }
}

[[gnu::always_inline]] inline void dispose(id object, Traits traits) {
  if (traits.has(Trait::destructs)) [[unlikely]]
    destruct(object, isa_of(object));
  free_instance(object);
}

[[gnu::noinline]] void construct_or_free(id object, Class cls) {
  try {
    construct(object, cls);
  } catch (...) {
    references_of(object).store(core::dying, std::memory_order_relaxed);
    free_instance(object);
    throw;
  }
}

[[gnu::noinline]] id refuse_instance(Class cls) {
  warn(
      fmt::format("cannot create an instance of {:?}: it is a metaclass, a C++ class, the class of "
                  "literals or of blocks, or has been disposed of",
                  class_getName(cls)));
  return nullptr;
}

/// If so, it has run the class's +initialize, which may itself give the class another +alloc.
[[gnu::always_inline]] inline bool has_trivial_alloc(Class cls) {
  if (cls == nullptr || !traits_of(isa_of(cls)).has(Trait::trivial_alloc)) return false;
  find_imp(isa_of(cls), known.alloc);
  return traits_of(isa_of(cls)).has(Trait::trivial_alloc);
}

}  // namespace

void destroy(id object) {
  if (!type_of(object).is_foreign) [[unlikely]] {  // C++'s, or the leak checker's trap.
    core::destroy(core_object(object));
    return;
  }
  // So that a retain and a release in -dealloc do not end at zero, and a weak reference is nil.
  references_of(object).store(core::dying, std::memory_order_relaxed);
  // Not those that the caller had: another owner may have changed the class before it let go.
  const Traits traits = known_traits_in_view(isa_of(object));
  if (traits.has(Trait::trivial_dealloc)) {
    dispose(object, traits);
    return;
  }
  const core::TemporaryView view{get_temporary_version(isa_of(object))};
  if (const IMP dealloc = find_imp(isa_of(object), known.dealloc)) [[likely]] {
    renew_after_first_message(isa_of(object), traits);
    call<void>(dealloc, object, known.dealloc);
  } else {
    object_dispose(object);
  }
}

Ref<Object> from_id(const void* object) {
  id self = static_cast<id>(const_cast<void*>(object));
  if (self == nullptr) return nullptr;
  const Traits traits = traits_of_object(self);
  if (object_isClass(self) == NO &&
      (!traits.has(Trait::header) || traits.has(Trait::sends_retain))) {
    refuse(ErrorCode::foreign_object,
           "C++ cannot hold this {}: graft does not keep its count; wrap it in an ordinary object",
           object_getClassName(self));
  }
  return Ref<Object>{&as_receiver(self)};
}

void* to_id(const Object* object) noexcept {
  if (object == nullptr) return nullptr;
  const core::ClassNode* node = core::Access::node(*core::Access::isa(*object));
  if (node == nullptr || node->side == Side::instance) return const_cast<Object*>(object);
  return node->pair->node(Side::instance).record;
}

}  // namespace graft::objc

using namespace graft::objc;

id class_createInstance(Class cls, size_t extra_bytes) {
  if (cls == nullptr) return nullptr;
  const Traits traits = traits_of(cls);
  ClassInfo* info = info_of(cls);
  if (info == nullptr || !traits.has(Trait::header)) [[unlikely]]
    return refuse_instance(cls);
  if (!info->is_layout_final.load(std::memory_order_relaxed)) [[unlikely]] {
    const TableLock lock;
    info->is_layout_final.store(true, std::memory_order_relaxed);
  }
  if (extra_bytes > PTRDIFF_MAX) throw std::bad_alloc{};

  const core::ObjectType& type = object_types[info->log_alignment.load(std::memory_order_relaxed)];
  const std::size_t size =
      static_cast<std::size_t>(cls->instance_size.load(std::memory_order_relaxed)) + extra_bytes;
  auto* block =
      static_cast<std::byte*>(graft::concurrent::allocate(type.offset + size, type.offset));
  auto* header =
      new (block + type.offset - sizeof(core::ObjectHeader)) core::ObjectHeader{&type, 1};
  id object = static_cast<id>(std::memset(static_cast<void*>(header + 1), 0, size));
  object->isa = cls;
  core::label_instance(object, *cls->node->pair);
  if (traits.has(Trait::constructs)) [[unlikely]]
    construct_or_free(object, cls);
  return object;
}

id object_dispose(id object) {
  const Traits traits = traits_of_object(object);
  if (!traits.has(Trait::header)) return nullptr;
  if (!type_of(object).is_foreign) [[unlikely]] {
    core::fatal("object_dispose was given a C++ object, or one that has been freed already");
  }
  if (core::is_alive(references_of(object).load(std::memory_order_relaxed))) [[unlikely]]
    end_life(object);
  dispose(object, traits);
  return nullptr;
}

Class object_getClass(id object) { return object != nullptr ? class_of(object) : nullptr; }

Class object_setClass(id object, Class cls) {
  if (object == nullptr || is_tagged(object) || cls == nullptr) return nullptr;
  return or_zero([&] {
    node_of(cls);
    if (is_cpp(cls) || is_cpp(isa_of(object)) ||
        traits_of(cls).has(Trait::header) != traits_of_object(object).has(Trait::header)) {
      refuse(
          graft::ErrorCode::bad_hierarchy,
          "an instance of {:?} cannot become one of {:?}: one is C++, or is not allocated as the "
          "other is",
          object_getClassName(object), class_getName(cls));
    }
    return set_isa(object, cls);
  });
}

const char* object_getClassName(id object) { return class_getName(object_getClass(object)); }

BOOL object_isClass(id object) { return class_isMetaClass(object_getClass(object)); }

void* object_getIndexedIvars(id object) {
  if (object == nullptr || is_tagged(object)) return nullptr;
  return reinterpret_cast<std::byte*>(object) + class_getInstanceSize(isa_of(object));
}

// Clang calls these three in place of the messages.
extern "C" {

GRAFT_API id objc_alloc(Class cls) {
  return has_trivial_alloc(cls) ? class_createInstance(cls, 0) : send<id>(cls, known.alloc);
}

// NOLINTNEXTLINE(readability-identifier-naming)
GRAFT_API id objc_allocWithZone(Class cls) {
  return has_trivial_alloc(cls) ? class_createInstance(cls, 0)
                                : send<id>(cls, known.alloc_with_zone, static_cast<void*>(nullptr));
}

GRAFT_API id objc_alloc_init(Class cls) {
  id object = objc_alloc(cls);
  return traits_of_object(object).has(Trait::trivial_init) ? object : send<id>(object, known.init);
}
}
