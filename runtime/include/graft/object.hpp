// The base of every state type.
#pragma once

#include <cstddef>
#include <cstdint>

#include <graft/concurrent/atomic.hpp>
#include <graft/detail/code.hpp>
#include <graft/export.hpp>

namespace graft {

class Class;

namespace detail {
struct Access;

/// The class of every Object that graft did not make, or has not finished constructing.
GRAFT_API extern Class unmade_class;
}  // namespace detail

/// Derive a class's state from this, first and with no virtual functions. Only `make` gives an
/// object a class: a copy or a local variable is plain data, and sending to it is an error.
///
/// A plugin whose definition of a state type has another layout is rejected. To reject one after a
/// change of meaning alone, give the type a `static constexpr int layout_version` and raise it.
class GRAFT_API Object {
 public:
  constexpr Object() noexcept = default;
  constexpr Object(const Object& /*other*/) noexcept {}
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment,cert-oop54-cpp): it assigns nothing.
  constexpr Object& operator=(const Object& /*other*/) noexcept { return *this; }
  ~Object() = default;

 private:
  friend struct detail::Access;
  Class* isa_ = &detail::unmade_class;
};

namespace detail {

/// How to get rid of an object. Each shared library that makes a type has its own.
struct ObjectType {
  std::size_t block_size;
  std::size_t offset;                  // Of the object in its block, and the alignment of both.
  void (*destruct)(Object&) noexcept;  // Null if there is nothing to run.
  CodeUses* const* code;
  bool is_side_record = false;  // One object's own copy, with its weak references and named state.
  bool is_foreign = false;      // Another language's front end made the object, and destroys it.
  bool is_class = false;
  bool is_ordinary = false;  // None of those three, and not over-aligned.
};

// The two highest bits of a count. With either set, a Ref is never the sole owner.
inline constexpr std::uint64_t weakly_referenced = std::uint64_t{1} << 63U;
inline constexpr std::uint64_t dying = std::uint64_t{1} << 62U;  // From the destructor's start on.

constexpr bool is_alive(std::uint64_t count) noexcept {
  count &= ~weakly_referenced;
  return count != 0 && count < dying;
}

/// Lies just before each object.
struct ObjectHeader {
  concurrent::Atomic<const ObjectType*> type;
  concurrent::Atomic<std::uint64_t> references;
};

inline ObjectHeader& header_of(const Object& object) noexcept {
  return *reinterpret_cast<ObjectHeader*>(reinterpret_cast<std::uintptr_t>(&object) -
                                          sizeof(ObjectHeader));
}

/// What the allocator gave for an object of that type.
inline void* block_of(const void* object, const ObjectType& type) noexcept {
  return reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(object) - type.offset);
}

}  // namespace detail
}  // namespace graft
