// Coroutine types such as a user would write, and the selectors that a test plugin implements.
#pragma once

#include <coroutine>
#include <exception>
#include <generator>
#include <memory>
#include <string>
#include <utility>

#include <graft/selector.hpp>

namespace graft::test {

/// Starts when it is awaited, or in `run_to_completion`.
template <class T>
class LazyTask {
 public:
  // NOLINTNEXTLINE(readability-identifier-naming): the language requires this name.
  struct promise_type {
    struct FinalAwaiter : std::suspend_always {
      [[nodiscard]] std::coroutine_handle<> await_suspend(
          std::coroutine_handle<> /*finished*/) const noexcept {
        return continuation;
      }
      std::coroutine_handle<> continuation;
    };

    LazyTask get_return_object() { return LazyTask{*this}; }
    std::suspend_always initial_suspend() noexcept { return {}; }
    FinalAwaiter final_suspend() noexcept { return {{}, continuation}; }
    void return_value(T result) { value = std::move(result); }
    void unhandled_exception() { std::terminate(); }

    T value{};
    std::coroutine_handle<> continuation = std::noop_coroutine();
  };

  [[nodiscard]] bool await_ready() const noexcept { return false; }
  std::coroutine_handle<> await_suspend(std::coroutine_handle<> continuation) noexcept {
    promise_->continuation = continuation;
    return Handle::from_promise(*promise_);
  }
  T await_resume() { return std::move(promise_->value); }

  T run_to_completion() {
    Handle::from_promise(*promise_).resume();
    return await_resume();
  }

 private:
  using Handle = std::coroutine_handle<promise_type>;
  struct DestroyFrame {
    void operator()(promise_type* promise) const { Handle::from_promise(*promise).destroy(); }
  };

  explicit LazyTask(promise_type& promise) : promise_(&promise) {}

  std::unique_ptr<promise_type, DestroyFrame> promise_;
};

/// Starts at once, and destroys its own frame when it ends. It cannot be wrapped.
struct DetachedTask {
  // NOLINTBEGIN(readability-*): the language names and calls these.
  struct promise_type {
    DetachedTask get_return_object() { return {}; }
    std::suspend_never initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
  // NOLINTEND(readability-*)
};

/// Suspends the awaiting coroutine, and stores its handle.
struct SuspendInto : std::suspend_always {
  explicit SuspendInto(std::coroutine_handle<>& handle) : destination(&handle) {}
  void await_suspend(std::coroutine_handle<> handle) const noexcept { *destination = handle; }
  std::coroutine_handle<>* destination;
};

const Selector<std::generator<std::string>()> list_labels{"list_labels"};
const Selector<LazyTask<std::string>()> fetch_label{"fetch_label"};

}  // namespace graft::test
