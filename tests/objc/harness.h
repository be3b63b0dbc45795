// A small harness and a root class, for tests that are built both with and without ARC.
#pragma once

#include <graft/objc.h>
#include <objc/blocks_runtime.h>
#include <objc/objc-arc.h>
#include <objc/runtime.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

void add_test(const char* name, void (*run)(void));  // NOLINT(modernize-*): this is C.
void fail(const char* file, int line, const char* condition) __attribute__((noreturn));

/// How many instances of Root there are.
long live_objects(void);

/// Whether `work` throws a graft::Error, or logs a warning, with `text` in it.
bool throws_error(const char* text, void (^work)(void));
bool warns(const char* text, void (^work)(void));

/// Whether `work`, in a forked child, aborts after writing `text` to standard error.
bool aborts(const char* text, void (^work)(void));

/// Runs `work` on so many threads, which start together, and waits for them.
void on_threads(int count, void (^work)(int index));

/// Waits for all that has been retired to be freed.
void settle(void);

/// The path of one of the test libraries.
const char* library(const char* name);

#ifdef __cplusplus
}
#endif

/// Each runs in a pool, and must leave as many instances of Root as there were.
#define TEST(name)                                                                     \
  static void name(void);                                                              \
  __attribute__((constructor)) static void add_##name(void) { add_test(#name, name); } \
  static void name(void)

#define CHECK(...) ((__VA_ARGS__) ? (void)0 : fail(__FILE__, __LINE__, #__VA_ARGS__))
#define CHECK_TEXT(text, expected) CHECK(strcmp(text, expected) == 0)

#ifdef __OBJC__

#if __has_feature(objc_arc)
#define AUTORELEASE(object) (object)
#define DROP(variable) ((variable) = nil)
#define SUPER_DEALLOC() ((void)0)
#define PRECISE __attribute__((objc_precise_lifetime))
#else
#define AUTORELEASE(object) [(object) autorelease]
#define DROP(variable) ([(variable) release], (variable) = nil)
#define SUPER_DEALLOC() [super dealloc]
#define PRECISE
#define __bridge  // NOLINT(bugprone-reserved-identifier): ARC's keyword.
#endif

OBJC_ROOT_CLASS
@interface Root {
  Class isa;
}
+ (instancetype)alloc;
+ (instancetype)new;
/// An instance that the pool owns.
+ (instancetype)make;
+ (Class)class;
- (instancetype)init;
- (id)copy;
- (void)dealloc;
#if !__has_feature(objc_arc)
- (instancetype)retain;
- (void)release;
- (instancetype)autorelease;
#endif
@end

@interface NSConstantString : Root {
 @public
  uint32_t fields[4];
  const char* text;
}
@end

#endif
