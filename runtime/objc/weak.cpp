#include "runtime/objc/weak.hpp"

#include <objc/objc-arc.h>

#include <graft/weak.hpp>

#include "runtime/objc/lookup.hpp"
#include "runtime/objc/objects.hpp"
#include "runtime/objc/selectors.hpp"
#include "runtime/objc/traits.hpp"
#include "runtime/objects/side_record.hpp"
#include "runtime/support/brief_wait.hpp"

namespace graft::objc {
namespace {

/// What a variable holds.
class WeakWord {
 public:
  explicit WeakWord(id stored) noexcept : bits_(reinterpret_cast<std::uintptr_t>(stored)) {}

  /// Takes a hold, if the object has a header. Nil if it is being destroyed.
  static WeakWord holding(id object) {
    if (object == nullptr || is_tagged(object)) return WeakWord{object};
    if (!traits_of(isa_of(object)).has(Trait::header))
      return WeakWord{reinterpret_cast<id>(reinterpret_cast<std::uintptr_t>(object) | uncounted)};
    if (core::make_weak(core_object(object)) == nullptr) return WeakWord{nullptr};
    core::SideRecord::find(core_object(object))->defer_free();
    return WeakWord{object};
  }

  void let_go() const noexcept {
    if (has_hold()) core::drop_weak(core_object(object()));
  }

  [[nodiscard]] id stored() const noexcept { return reinterpret_cast<id>(bits_); }
  [[nodiscard]] id object() const noexcept {
    return is_tagged(stored()) ? stored() : reinterpret_cast<id>(bits_ & ~uncounted);
  }
  [[nodiscard]] bool has_hold() const noexcept {
    return bits_ != 0 && (bits_ & (tag_bits | uncounted)) == 0;
  }

 private:
  static constexpr std::uintptr_t uncounted = std::uintptr_t{1} << 63U;

  std::uintptr_t bits_;
};

/// Each acquire pairs with the release of the store that it reads: the object is as it was then.
WeakWord exchange(id* variable, WeakWord word) noexcept {
  return WeakWord{std::atomic_ref{*variable}.exchange(word.stored(), std::memory_order_acq_rel)};
}

/// For an object whose class may have its own -retain. The caller has raised the count in its
/// header, which keeps it whole meanwhile, and may or may not be its true count.
[[gnu::noinline]] id retain_as_its_class_does(id object) {
  const auto leave = [](objc_object* asked) {
    if (core::drop_reference(core_object(asked)))
      destroy(asked);  // Its release pairs with end_life.
  };
  std::unique_ptr<objc_object, decltype(leave)> raised{object, leave};
  if (!traits_of(isa_of(object)).has(Trait::sends_retain)) return raised.release();
  const core::TemporaryView view{get_temporary_version(isa_of(object))};
  if (const IMP imp = find_imp(isa_of(object), known.retain_weak_reference))
    return call<BOOL>(imp, object, known.retain_weak_reference) != NO ? object : nullptr;
  return send<id>(object, known.retain);
}

}  // namespace

void end_life(id object) {
  auto& references = references_of(object);
  const std::uint64_t before = references.fetch_or(core::dying, std::memory_order_relaxed);
  if ((before & core::weakly_referenced) == 0 || traits_of_object(object).has(Trait::runtime_count))
    return;
  // The count is one, plus the loads that are asking the object to retain itself. No more get in.
  core::wait_until(
      [&] { return (references.load(std::memory_order_acquire) & (core::dying - 1)) <= 1; });
}

}  // namespace graft::objc

using namespace graft::objc;

id objc_initWeak(id* variable, id value) {
  const WeakWord word = WeakWord::holding(value);
  *variable = word.stored();
  return word.object();
}

id objc_storeWeak(id* variable, id value) {
  const WeakWord word = WeakWord::holding(value);
  exchange(variable, word).let_go();
  return word.object();
}

id objc_loadWeakRetained(id* variable) {
  const graft::concurrent::detail::Pin pin;
  const std::atomic_ref shared{*variable};
  for (id stored = shared.load(std::memory_order_acquire);;) {
    const WeakWord word{stored};
    if (!word.has_hold()) return word.object();
    if (core::try_retain(core_object(word.object()))) [[likely]] {
      return known_traits_in_view(isa_of(stored)).lacks(Trait::sends_retain)
                 ? stored
                 : retain_as_its_class_does(stored);
    }
    // It is dead. If the variable has changed meanwhile, it may never have been nil.
    if (shared.compare_exchange_strong(stored, nullptr, std::memory_order_acq_rel,
                                       std::memory_order_acquire)) {
      word.let_go();
      return nullptr;
    }
  }
}

id objc_loadWeak(id* variable) { return objc_autorelease(objc_loadWeakRetained(variable)); }

void objc_copyWeak(id* fresh, id* source) {
  id object = objc_loadWeakRetained(source);
  objc_initWeak(fresh, object);
  objc_release(object);
}

void objc_moveWeak(id* fresh, id* source) { *fresh = exchange(source, WeakWord{nullptr}).stored(); }

void objc_destroyWeak(id* variable) { WeakWord{std::exchange(*variable, nullptr)}.let_go(); }

BOOL objc_delete_weak_refs(id object) {
  const Traits traits = traits_of_object(object);
  if (!traits.has(Trait::header)) return NO;
  if (!core::is_alive(references_of(object).load(std::memory_order_relaxed))) return YES;
  if (!traits.has(Trait::sends_retain)) return NO;
  end_life(object);
  return YES;
}
