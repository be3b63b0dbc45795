// Loading executables and shared libraries.
//
// A library's classes and categories are applied as one commit, under the table lock, and their
// +load methods run after that. What lacks its superclass or its class waits for a later library.
// Threads that send outside any scope may be in a library's code at any time, so it is never
// unmapped.
//
// A plugin applies nothing as it loads. Its classes and categories become one patch each time that
// it is asked. Nobody counts the instances of those classes, so they are lasting ones of the
// core's.
#pragma once

#include <deque>
#include <vector>

#include <graft/patch.hpp>

#include "runtime/commit/hook_failure.hpp"
#include "runtime/objc/categories.hpp"

namespace graft::objc {

struct Library {
  // These do not change once it is loaded.
  bool is_plugin = false;
  std::deque<Category> categories;
  std::vector<ClassInfo*> classes;
  std::vector<const char*> preempted_classes;  // It defines them, and its code uses another's.

  bool has_run_loads = false;                   // A plugin's, under the table lock.
  std::vector<core::HookFailure> failed_loads;  // Likewise.
};

/// Lock-free. The loaded library that has that address, or null.
Library* library_at(const void* address) noexcept;

/// As the core's FrontEnd has them.
void expect_plugin(const void* link_map);
void build_plugin(const void* link_map, Patch& patch);

/// After each commit of its patch. Runs its +load methods the first time. If any threw, each call
/// throws NestedHookFailures, since they do not run again.
void finish_plugin(Library& plugin);

/// Applies the categories that were waiting for a class which has been registered, and runs their
/// +load. The caller holds no lock.
void apply_waiting_categories();

}  // namespace graft::objc
