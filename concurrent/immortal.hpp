// Process-wide state that outlives every static destructor.
#pragma once

namespace graft::concurrent {

/// Holds a T that is never destroyed: other threads and later destructors use graft during exit.
template <class T>
union Immortal {
  constexpr Immortal() : value() {}
  Immortal(const Immortal&) = delete;
  Immortal& operator=(const Immortal&) = delete;
  ~Immortal() {}  // NOLINT(modernize-use-equals-default): a defaulted one would be deleted.

  T* operator->() noexcept { return &value; }

  T value;
};

}  // namespace graft::concurrent
