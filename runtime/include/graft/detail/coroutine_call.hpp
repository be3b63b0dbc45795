// What one call of a coroutine method owns. dispatch/coroutine_call.cpp has the protocol.
#pragma once

#include <cstddef>
#include <memory>
#include <tuple>

#include <graft/concurrent/allocator.hpp>
#include <graft/concurrent/atomic.hpp>
#include <graft/detail/cache_layout.hpp>
#include <graft/detail/code.hpp>
#include <graft/export.hpp>
#include <graft/method_lifetime.hpp>
#include <graft/ref.hpp>

namespace graft::detail {

class MethodSet;
struct RetainedMethods;

/// The method set that owns a coroutine method's closure.
using ClosureOwner = std::weak_ptr<const MethodSet>;

class GRAFT_API CoroutineCall : public concurrent::Allocated {
 public:
  CoroutineCall(const CoroutineCall&) = delete;
  CoroutineCall& operator=(const CoroutineCall&) = delete;
  virtual ~CoroutineCall();

  [[nodiscard]] Object* get_self() const noexcept { return self_.get(); }

  /// The method that `next` calls, on this thread and at once. Throws `no_next_method`.
  [[nodiscard]] Target prepare_next() const;

 protected:
  /// `next` is null unless the method takes it. The thread is in a scope. Throws std::bad_alloc.
  CoroutineCall(Object* self, const ClosureOwner& owner, const Link* next);

 private:
  friend class graft::MethodLifetime;

  concurrent::Atomic<std::size_t> reference_count_{1};
  Ref<Object> self_;
  std::unique_ptr<RetainedMethods> methods_;
};

template <class... Args>
class TypedCoroutineCall final : public CoroutineCall {
 public:
  TypedCoroutineCall(Object* self, const ClosureOwner& owner, const Link* next, Args&&... args)
      : CoroutineCall(self, owner, next), arguments(static_cast<Args&&>(args)...) {}

  std::tuple<Args...> arguments;  // The coroutine's reference parameters may refer to these.
};

/// Keeps a plugin mapped for the life of the process. The caller is running its code. Throws
/// std::bad_alloc.
GRAFT_API void retain_code_permanently(CodeUses& code);

[[nodiscard]] bool is_code_retained_permanently(const CodeUses& code) noexcept;

}  // namespace graft::detail
