// Running one send at a newer version than the request's.
#pragma once

#include <utility>

#include <graft/detail/thread_context.hpp>
#include <graft/export.hpp>

namespace graft::detail {

/// Sets `context.view`, and keeps the thread's own commits visible. The thread is in a scope that
/// protects `version`.
GRAFT_API void set_base_version(Version version) noexcept;

/// Advances the view of every runtime until the destructor restores it. A commit that the thread
/// makes in between stays visible afterwards.
class TemporaryView {
 public:
  TemporaryView() noexcept = default;
  explicit TemporaryView(Version version) noexcept { advance_to(version); }
  TemporaryView(TemporaryView&& other) noexcept
      : saved_version_(std::exchange(other.saved_version_, no_view)) {}
  TemporaryView& operator=(TemporaryView&&) = delete;

  ~TemporaryView() {
    if (saved_version_ != no_view) [[unlikely]]
      set_base_version(saved_version_);
  }

  /// Does nothing unless `version` is newer than `context.view`, so `no_view` has no effect.
  void advance_to(Version version) noexcept {
    if (version <= context.view) [[likely]]
      return;
    if (saved_version_ == no_view) saved_version_ = context.view;
    set_base_version(version);
  }

 private:
  Version saved_version_ = no_view;
};

}  // namespace graft::detail
