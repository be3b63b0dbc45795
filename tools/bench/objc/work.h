// What graft-bench finds in a module. Each Objective-C runtime defines the same symbols, so the
// work for each is a module of its own, built from one source and loaded apart from the others.
#pragma once

#include <stdbool.h>  // NOLINT(modernize-deprecated-headers)

struct Work {
  const char* name;
  /// Does `count` operations, on the thread with that index.
  void (*run)(long count, int thread);
  /// Untimed, before each run. It may be null.
  void (*prepare)(void);  // NOLINT(modernize-redundant-void-arg): this is C too.
  long batch;             ///< The `count` of each run.
  int threads;
  long limit;     ///< Of operations in one repetition, if it leaves memory behind; or else 0.
  bool is_apart;  ///< It has no target, and is in no mean.
};

#ifdef __cplusplus
#define WORK_EXPORT extern "C" __attribute__((visibility("default")))
#else
#define WORK_EXPORT __attribute__((visibility("default")))
#endif

/// Called once, before the first run.
WORK_EXPORT void set_up_work(void);  // NOLINT(modernize-redundant-void-arg)

/// The list ends in one with no name.
WORK_EXPORT const struct Work* list_work(void);  // NOLINT(modernize-redundant-void-arg)

/// Makes the compiler compute a value, and forget what it knows of memory.
#define USE(value) __asm__ volatile("" : : "g"(value) : "memory")
