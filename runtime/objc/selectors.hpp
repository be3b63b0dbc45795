// Selectors. All those with one name have one key of the core's, whatever their types.
#pragma once

#include "runtime/objc/records.hpp"
#include "runtime/registry/selector_key.hpp"

namespace graft::objc {

/// Its text is the name, or for a typed one the types.
struct SelectorRecord : core::Interned {
  objc_selector selector{};
  const core::SelectorKey* key = nullptr;
  const char* types = nullptr;
  // Of an untyped one: those that its name has been given, or empty if they differ.
  Atomic<const char*> only_types{nullptr};
};

/// Lock-free. `types` may be null. Throws `invalid_argument` for a bad name.
SEL selector_named(const char* name, const char* types = nullptr);

/// Its own, or else the only ones that its name has. Null if there are none, or several.
const char* likely_types(SEL selector) noexcept;

[[noreturn]] void abort_on_unregistered_selector(SEL selector) noexcept;

/// Aborts if the library that contains `selector` has not been loaded yet.
inline const SelectorRecord& get_selector_record(SEL selector) noexcept {
  if (selector->mark != objc_selector::registered_mark) [[unlikely]]
    abort_on_unregistered_selector(selector);
  return *selector->record;
}

inline const core::SelectorKey& key_of(SEL selector) noexcept {
  return *get_selector_record(selector).key;
}

/// Those that the runtime itself sends or looks for.
struct KnownSelectors {
  SEL alloc = selector_named("alloc");
  SEL alloc_with_zone = selector_named("allocWithZone:");
  SEL arc_compliant = selector_named("_ARCCompliantRetainRelease");
  SEL autorelease = selector_named("autorelease");
  SEL construct = selector_named(".cxx_construct");
  SEL copy = selector_named("copy");
  SEL dealloc = selector_named("dealloc");
  SEL destruct = selector_named(".cxx_destruct");
  SEL does_not_recognize = selector_named("doesNotRecognizeSelector:");
  SEL forwarding_target = selector_named("forwardingTargetForSelector:");
  SEL init = selector_named("init");
  SEL initialize = selector_named("initialize");
  SEL load = selector_named("load");
  SEL release = selector_named("release");
  SEL resolve_class_method = selector_named("resolveClassMethod:");
  SEL resolve_instance_method = selector_named("resolveInstanceMethod:");
  SEL retain = selector_named("retain");
  SEL retain_weak_reference = selector_named("retainWeakReference");
  SEL trivial_alloc_init = selector_named("_TrivialAllocInit");
  SEL trivial_dealloc = selector_named("_TrivialDealloc");
  SEL trivial_resolvers = selector_named("_TrivialResolvers");
};

extern const KnownSelectors known;

}  // namespace graft::objc
