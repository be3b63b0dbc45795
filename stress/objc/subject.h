// What the Objective-C scenarios run. It is a library that they open, since graft-objc starts to
// allocate as it loads, and the harness has to choose the allocator first.
#pragma once

// NOLINTBEGIN(modernize-*): this is C.
#include <stdbool.h>
#include <stdint.h>

/// The class's own -amount can be any number below this. A plugin's edition adds a multiple.
#define OWN_AMOUNTS 16

struct ObjcSubject {
  /// From an instance of a subclass, and its class.
  uint64_t (*amount)(void);
  uint64_t (*class_edition)(void);
  void (*set_own_amount)(uint64_t amount);
  bool (*apply)(const char* path);
  bool (*remove)(void);

  /// Each returns what it found wrong, or null. Threads share each slot.
  const char* (*share_object)(unsigned slot, void (*pause)(void));
  const char* (*use_object)(unsigned slot, void (*pause)(void));
  const char* (*finish)(void);
};

#define OBJECT_SLOTS 4
// NOLINTEND(modernize-*)
