// What graft adds to Objective-C. As in <objc/runtime.h>, a function that is refused returns zero
// and logs why, and "copy" returns memory to `free`.
//
//   @implementation Cart (Sale)
//   - (long)total { return GRAFT_CALL_OVERRIDDEN(long (*)(id, SEL)) * 9 / 10; }
//   @end
#pragma once

// This is C, and the language has chosen its names.
// NOLINTBEGIN(bugprone-macro-parentheses,modernize-*,performance-enum-size,*-identifier-naming,*-reserved-identifier)

#include <objc/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

// Scopes.

typedef struct {
  void* words[16];
} graft_scope;

/// A graft::Scope: one view of the methods, and an autorelease pool. It must not be moved while it
/// is open, and is closed on the same thread, innermost first.
OBJC_EXPORT void graft_openScope(graft_scope* scope);
OBJC_EXPORT void graft_closeScope(graft_scope* scope);

/// Opens a scope until the enclosing block ends, by an exception too.
#define GRAFT_SCOPE(name)                                      \
  __attribute__((cleanup(graft_closeScope))) graft_scope name; \
  graft_openScope(&name)

/// The version that the thread's sends see, or 0 outside a scope.
OBJC_EXPORT uint64_t graft_currentView(void);

// Overrides.

/// The implementation under the calling method in `receiver`'s search order, or null. `caller` is
/// that method's own __PRETTY_FUNCTION__, whose address tells its library.
OBJC_EXPORT IMP graft_getOverridden(id receiver, SEL selector, const char* caller);

/// The same, but throws a graft::Error if there is none.
OBJC_EXPORT IMP graft_requireOverridden(id receiver, SEL selector, const char* caller);

/// In a method's body: the one that it overrides, as a function of that type.
#define GRAFT_OVERRIDDEN(type) \
  ((type)(void (*)(void))graft_requireOverridden(self, _cmd, __PRETTY_FUNCTION__))

/// Calls that with `self`, `_cmd` and these arguments. Before C23, -Wpedantic wants at least one.
#define GRAFT_CALL_OVERRIDDEN(type, ...) \
  GRAFT_OVERRIDDEN(type)(self, _cmd __VA_OPT__(, ) __VA_ARGS__)

/// With the bit set, a commit is refused if the method would hide another; this one too.
OBJC_EXPORT BOOL graft_setHiddenOverrideFatal(Method method, BOOL is_fatal);

// The search order.

/// Whether it is a root class with no instance variables that adopts the protocol of its own name.
/// A class that adopts that protocol inherits its methods.
OBJC_EXPORT BOOL graft_isProtocolClass(Class cls);

enum {
  GRAFT_INHERIT_CATEGORIES = 1,
  GRAFT_INHERIT_PROTOCOL_CLASSES = 2,
  GRAFT_INHERIT_PROTOCOL_CATEGORIES = 4,
  GRAFT_INHERIT_SUPERCLASS = 8,
  GRAFT_INHERIT_ALL = 15
};

/// What a search looks at besides the class's own methods, for the class and its metaclass.
OBJC_EXPORT unsigned graft_getInheritance(Class cls);
OBJC_EXPORT BOOL graft_setInheritance(Class cls, unsigned flags);

// Plugins.

/// Applies a library's categories as one commit, in place of the patch `name` if that is applied.
/// A null name is the file's, up to its first dot. A strict load refuses to override anything.
OBJC_EXPORT BOOL graft_applyPlugin(const char* path, const char* name, BOOL is_strict);
OBJC_EXPORT BOOL graft_removePatch(const char* name);

// Literals.

/// At file scope: lets a library with string literals be loaded before their class is.
#define GRAFT_LATE_CONSTANT_STRINGS __asm__(".weak ._OBJC_CLASS_NSConstantString")

/// Gives a class to the string literals that have none, now and in libraries that load later. A
/// class named NSConstantString needs no call.
OBJC_EXPORT void graft_setConstantStringClass(Class cls);

// Seeing inside.

OBJC_EXPORT void graft_setSearchTrace(BOOL on);
OBJC_EXPORT void graft_setCommitTrace(BOOL on);

/// The classes in Graphviz's DOT language: all of them for Nil, or else those around one.
OBJC_EXPORT char* graft_copyGraph(Class around);

/// Under GRAFT_CHECK_LEAKS=1, and outside a scope: a report of what has been allocated since `mark`
/// and is still there, which is empty if nothing is. `objects`, unless null, gets their number.
OBJC_EXPORT uint64_t graft_leakMark(void);
OBJC_EXPORT char* graft_copyLeakReport(uint64_t mark, size_t* objects);

#ifdef __cplusplus
}
#endif

// NOLINTEND(bugprone-macro-parentheses,modernize-*,performance-enum-size,*-identifier-naming,*-reserved-identifier)
