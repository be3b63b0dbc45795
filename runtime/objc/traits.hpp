// What follows from a class's methods for all of its instances.
//
// It is kept in the class's record, with the `since` that it was worked out for. A commit that
// affects the class changes that, and the next to ask works it out again. No pin is needed to read.
// A scope that lacks that commit works out its own each time, since traits decide which methods
// run.
#pragma once

#include <cstdint>

#include "runtime/objc/records.hpp"

namespace graft::objc {

enum class Trait : std::uint8_t {
  worked_out,
  uninitialized,  // So no message is skipped, since that would skip +initialize too.
  header,         // The instances have one.
  runtime_count,  // They have a header, and the count in it is the true one.
  sends_retain,   // The class has its own -retain or -release.
  sends_autorelease,
  constructs,  // Some instance variables need code to be constructed.
  destructs,
  protocol_classes,  // The class or a superclass has adopted some.
  own_protocol_classes,
  resolves,         // A metaclass has a resolver that may add a method.
  trivial_alloc,    // A metaclass's +alloc only creates an instance.
  trivial_init,     // -init does nothing.
  trivial_dealloc,  // -dealloc only disposes of the instance.
};

class Traits {
 public:
  static constexpr unsigned width = 14;

  explicit Traits(std::uint16_t bits = 0) noexcept : bits_(bits) {}

  void set(Trait trait, bool is_on = true) noexcept {
    if (is_on) bits_ |= bit(trait);
  }
  [[nodiscard]] bool has(Trait trait) const noexcept { return (bits_ & bit(trait)) != 0; }

  /// False if they are not known.
  [[nodiscard]] bool lacks(Trait trait) const noexcept {
    return (bits_ & (bit(trait) | bit(Trait::worked_out))) == bit(Trait::worked_out);
  }

  [[nodiscard]] std::uint16_t bits() const noexcept { return bits_; }

 private:
  static constexpr std::uint16_t bit(Trait trait) noexcept {
    return static_cast<std::uint16_t>(1U << static_cast<unsigned>(trait));
  }

  std::uint16_t bits_;
};

/// None at all if they have to be worked out.
[[gnu::always_inline]] inline Traits known_traits_in_view(Class cls) noexcept {
  // Acquire pairs with work_out_traits: the class is defined.
  const std::uint64_t word = cls->traits.load(std::memory_order_acquire);
  const Version since = cls->since.load(std::memory_order_relaxed);
  if (word >> Traits::width != since || is_too_new(since)) [[unlikely]]
    return Traits{};
  return Traits{static_cast<std::uint16_t>(word % (1U << Traits::width))};
}

Traits work_out_traits(Class cls);

[[gnu::always_inline]] inline Traits traits_of(Class cls) {
  const Traits traits = known_traits_in_view(cls);
  if (traits.has(Trait::worked_out)) [[likely]]
    return traits;
  return work_out_traits(cls);
}

/// The end of +initialize is no commit, and so outdates nothing by itself.
inline void renew_after_first_message(Class cls, Traits before) {
  if (before.has(Trait::uninitialized)) [[unlikely]]
    work_out_traits(cls);
}

/// For any `id`, nil and tagged pointers too.
[[gnu::always_inline]] inline Traits traits_of_object(id object) {
  if (object == nullptr || is_tagged(object)) [[unlikely]]
    return Traits{};
  return traits_of(isa_of(object));
}

}  // namespace graft::objc
