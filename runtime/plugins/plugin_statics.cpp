#include "runtime/plugins/plugin_statics.hpp"

#include <cxxabi.h>
#include <dlfcn.h>

#include <algorithm>
#include <new>
#include <ranges>

#include <graft/concurrent/threads.hpp>

#include "concurrent/immortal.hpp"
#include "runtime/plugins/library_image.hpp"
#include "runtime/plugins/refusal.hpp"
#include "runtime/support/calls_by_abi.hpp"
#include "runtime/support/descriptor.hpp"

namespace graft::detail {
namespace {

constinit concurrent::Immortal<std::vector<PluginStatics*>> tracked_plugins;  // In load order.

bool has_other_registered_threads() noexcept {
  return concurrent::registered_thread_count() > (concurrent::is_thread_registered() ? 1U : 0U);
}

// The C library finalises this library after the program and after every library that links to it.
[[gnu::destructor]] void destroy_plugin_statics_at_exit() {
  PluginStatics::destroy_postponed_statics();
}

}  // namespace

void PluginStatics::track_statics(const link_map& library, std::string_view file,
                                  const LoaderLock& /*lock*/) {
  {
    // Reserved here, since `register_destructor` has no way to report a failed allocation.
    constexpr std::size_t initial_capacity = 32;
    const RecordLock lock;
    library_ = &library;
    destructors_.reserve(initial_capacity);
    tracked_plugins->push_back(this);
  }
  const auto redirect = [&](std::string_view symbol, auto replacement) {
    if (LibraryImage{library}.redirect_import(
            symbol, reinterpret_cast<LibraryImage::Function>(replacement))) {
      return;
    }
    throw refusal(ErrorCode::plugin_failed, file,
                  "cannot redirect its calls of {}: {}; allow mprotect on its relocations", symbol,
                  system_cause());
  };
  redirect("__cxa_atexit", &register_destructor);
  redirect("__cxa_thread_atexit", &register_thread_destructor);
  redirect("__cxa_thread_atexit_impl", &register_thread_destructor);  // With -static-libstdc++.
}

void PluginStatics::untrack_statics(const LoaderLock& /*lock*/) noexcept {
  const RecordLock lock;
  std::erase(tracked_plugins.value, this);
}

bool PluginStatics::has_thread_local_objects() const noexcept {
  const RecordLock lock;
  return thread_local_count_ != 0;
}

bool PluginStatics::destroy_statics(const LoaderLock& /*lock*/) noexcept {
  {
    const RecordLock lock;
    if (state_ != State::live && state_ != State::unloading) return false;
    state_ = State::unloading;
  }
  constexpr LibraryImage::Function do_nothing = [] {};
  const LibraryImage image{*library_};
  for (LibraryImage::Function& slot : image.get_finalizers() | std::views::reverse) {
    const LibraryImage::Function finalizer = slot;
    // A finaliser whose slot cannot be cleared is left to dlclose, so that it runs only once.
    if (finalizer != do_nothing && image.write_slot(slot, do_nothing)) finalizer();
  }
  void* dso_handle = [this] {
    const RecordLock lock;
    return dso_handle_;
  }();
  if (dso_handle != nullptr) abi::__cxa_finalize(dso_handle);
  return true;
}

void PluginStatics::destroy_postponed_statics() noexcept {
  for (Destructor next = pop_postponed_destructor(); next.function != nullptr;
       next = pop_postponed_destructor()) {
    run_destructor(next);
  }
}

PluginStatics* PluginStatics::find_owner(void* dso_handle, const RecordLock& /*lock*/) noexcept {
  dl_find_object found;  // NOLINT(cppcoreguidelines-pro-type-member-init): the call fills it in.
  if (_dl_find_object(dso_handle, &found) != 0) return nullptr;
  const auto owner =
      std::ranges::find_last(tracked_plugins.value, found.dlfo_link_map, &PluginStatics::library_);
  return owner.empty() ? nullptr : owner.front();
}

int PluginStatics::register_destructor(DestructorFunction function, void* object,
                                       void* dso_handle) noexcept {
  const RecordLock lock;
  PluginStatics* owner = find_owner(dso_handle, lock);
  if (owner == nullptr) return abi::__cxa_atexit(function, object, dso_handle);
  owner->dso_handle_ = dso_handle;
  try {
    owner->destructors_.push_back({function, object});
  } catch (const std::bad_alloc&) {
    return abi::__cxa_atexit(function, object, dso_handle);  // It runs, in the C library's order.
  }
  const int status = abi::__cxa_atexit(run_placeholder, dso_handle, dso_handle);
  if (status != 0) owner->destructors_.pop_back();
  return status;
}

int PluginStatics::register_thread_destructor(DestructorFunction function, void* object,
                                              void* dso_handle) noexcept {
  PluginStatics* owner = nullptr;
  {
    const RecordLock lock;
    owner = find_owner(dso_handle, lock);
    if (owner != nullptr) ++owner->thread_local_count_;
  }
  const auto decrement_count = [](void* statics) {
    const RecordLock lock;
    --static_cast<PluginStatics*>(statics)->thread_local_count_;
  };
  // Registered first, so it runs after `function`. The last argument names this library.
  if (owner != nullptr) abi::__cxa_thread_atexit(decrement_count, owner, &tracked_plugins);
  return abi::__cxa_thread_atexit(function, object, dso_handle);
}

void PluginStatics::run_placeholder(void* dso_handle) noexcept {
  Destructor next;
  {
    const RecordLock lock;
    PluginStatics* owner = find_owner(dso_handle, lock);
    if (owner == nullptr) return;
    if (owner->state_ == State::live)
      owner->state_ = owner->is_in_use(lock) ? State::postponed : State::exiting;
    if (owner->state_ != State::postponed) next = owner->pop_destructor(lock);
  }
  run_destructor(next);
}

PluginStatics::Destructor PluginStatics::pop_postponed_destructor() noexcept {
  const RecordLock lock;
  for (PluginStatics* plugin : tracked_plugins.value | std::views::reverse) {
    // Nothing stops another thread's sends, so a plugin that they can reach keeps its variables.
    if (plugin->state_ == State::postponed &&
        !(plugin->is_in_use(lock) && has_other_registered_threads())) {
      plugin->state_ = State::exiting;
    }
    if (plugin->state_ == State::exiting && !plugin->destructors_.empty())
      return plugin->pop_destructor(lock);
  }
  return {};
}

GRAFT_CALLS_BY_ABI void PluginStatics::run_destructor(Destructor destructor) noexcept {
  if (destructor.function != nullptr) destructor.function(destructor.object);
}

PluginStatics::Destructor PluginStatics::pop_destructor(const RecordLock& /*lock*/) noexcept {
  if (destructors_.empty()) return {};
  const Destructor last = destructors_.back();
  destructors_.pop_back();
  return last;
}

}  // namespace graft::detail
