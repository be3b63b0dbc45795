// When a plugin's static variables are destroyed.
//
// The C library would destroy them at exit before the host's, which are older and may still send to
// the plugin, and in dlclose just before it unmaps what their destructors have deferred. So graft
// redirects the plugin's calls of `__cxa_atexit`, and keeps each destructor in a stack of its own.
// The C library gets a placeholder, which pops one destructor and runs it, unless the process is
// exiting and the plugin is in use. Those that remain run after the host's.
//
// The record lock covers all members. No destructor runs under it.
#pragma once

#include <link.h>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "runtime/plugins/loader_lock.hpp"

namespace graft::detail {

class PluginStatics {
 public:
  PluginStatics(const PluginStatics&) = delete;
  PluginStatics& operator=(const PluginStatics&) = delete;

  /// Call it before the static initialisers run and before `destroy_statics`. Throws
  /// `plugin_failed` or std::bad_alloc.
  void track_statics(const link_map& library, std::string_view file, const LoaderLock& lock);

  /// Call it once the plugin is unmapped.
  void untrack_statics(const LoaderLock& lock) noexcept;

  /// Whether a live thread has yet to destroy one of the plugin's thread_local variables. The C
  /// library does not unmap the plugin until then.
  [[nodiscard]] bool has_thread_local_objects() const noexcept;

  /// Runs what dlclose would, and leaves the plugin mapped. A later call destroys the variables
  /// that were constructed meanwhile. Returns false, and runs nothing, once `exit` has reached the
  /// plugin.
  [[nodiscard]] bool destroy_statics(const LoaderLock& lock) noexcept;

  /// Runs at exit, after the host's static destructors.
  static void destroy_postponed_statics() noexcept;

 protected:
  PluginStatics() = default;
  ~PluginStatics() = default;

 private:
  using DestructorFunction = void (*)(void*);

  struct Destructor {
    DestructorFunction function = nullptr;
    void* object = nullptr;
  };

  enum class State : std::uint8_t {
    live,
    unloading,
    exiting,    // Each placeholder runs a destructor.
    postponed,  // The process is exiting, and the placeholders do nothing.
  };

  /// Whether a send, or the end of an object, may still run the plugin's code.
  [[nodiscard]] virtual bool is_in_use(const RecordLock& lock) const noexcept = 0;

  static PluginStatics* find_owner(void* dso_handle, const RecordLock& lock) noexcept;
  static int register_destructor(DestructorFunction function, void* object,
                                 void* dso_handle) noexcept;
  static int register_thread_destructor(DestructorFunction function, void* object,
                                        void* dso_handle) noexcept;
  static void run_placeholder(void* dso_handle) noexcept;
  static Destructor pop_postponed_destructor() noexcept;
  static void run_destructor(Destructor destructor) noexcept;
  Destructor pop_destructor(const RecordLock& lock) noexcept;

  const link_map* library_ = nullptr;
  void* dso_handle_ = nullptr;  // Null until the plugin registers a destructor.
  std::vector<Destructor> destructors_;
  std::size_t thread_local_count_ = 0;
  State state_ = State::live;
};

}  // namespace graft::detail
