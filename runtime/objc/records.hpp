// The records that clang lays out for -fobjc-runtime=gnustep-2.x, and those that graft adds.
//
// No library that has them is ever unmapped, so any of them may be pointed to for good.
#pragma once

#include <objc/runtime.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

#include <graft/class.hpp>
#include <graft/concurrent/atomic.hpp>
#include <graft/detail/thread_context.hpp>

#include "runtime/support/calls_by_abi.hpp"

namespace graft::objc {

using ::Class;  // Objective-C's, and not graft's.
using concurrent::Atomic;
namespace core = graft::detail;

struct Category;
struct ClassInfo;
struct SelectorRecord;

/// A list's entries follow its header, each `stride` bytes after the last.
template <class Entry, class List, class Visit>
void for_each_entry(List* list, Visit visit) {
  if (list == nullptr) return;
  auto* entry = reinterpret_cast<std::byte*>(list + 1);
  for (int left = list->count; left > 0; --left, entry += list->stride)
    visit(*reinterpret_cast<Entry*>(entry));
}

namespace compiled {

struct Selector {
  const char* name;
  const char* types;
};

struct Method {
  IMP imp;
  SEL selector;
  const char* types;
};

struct MethodList {
  MethodList* next;
  int count;
  std::size_t stride;
};

struct IvarList {
  int count;
  std::size_t stride;
};

struct PropertyList {
  int count;
  int stride;
  PropertyList* next;
};

struct DescriptionList {
  int count;
  int stride;
};

struct ProtocolList {
  ProtocolList* next;
  std::size_t count;
};

struct Protocol {
  objc_object object;  // The compiler leaves a version where its class will be.
  const char* name;
  ProtocolList* protocols;
  DescriptionList* methods[2][2];  // By whether they are optional, then whether of the class.
  PropertyList* properties[2][2];  // By whether they are of the class, then whether optional.
};

struct Category {
  const char* name;
  const char* class_name;
  MethodList* methods[2];  // By side, as the properties are.
  ProtocolList* protocols;
  PropertyList* properties[2];
};

struct Alias {
  const char* name;
  Class* reference;
};

struct String {
  objc_object object;
  std::uint32_t fields[4];
  const void* text;
};

/// Its elements may be blank: the compiler adds one to a section that would be empty.
template <class Element>
struct Section {
  [[nodiscard]] Element* begin() const noexcept { return first; }
  [[nodiscard]] Element* end() const noexcept { return past_last; }

  Element* first;
  Element* past_last;
};

/// What an executable or a shared library hands to `__objc_load`.
struct Image {
  std::uint64_t version;
  Section<Selector> selectors;
  Section<Class> classes;
  Section<Class> class_references;
  Section<Category> categories;
  Section<Protocol> protocols;
  Section<::Protocol*> protocol_references;
  Section<Alias> aliases;
  Section<String> strings;
};

}  // namespace compiled
}  // namespace graft::objc

// NOLINTBEGIN(readability-identifier-naming): the language names these.

/// Takes the place of a compiled::Selector when its image is loaded.
struct objc_selector {
  static constexpr std::uint32_t registered_mark = ~std::uint32_t{0};

  graft::detail::CacheKey key;
  std::uint32_t mark;  // Until then it is the upper half of a user-space address.
  const graft::objc::SelectorRecord* record;
};

/// A class or a metaclass. A C++ class's record is one too, as far as `node`, and has zeros where
/// the compiler's words would be.
struct objc_class : objc_object {
  static constexpr std::uint64_t meta_flag = 1;

  graft::objc::Atomic<Class> superclass;
  const char* name;
  graft::objc::Atomic<std::uint64_t> traits;  // See traits.hpp. The compiler leaves a zero.
  std::uint64_t flags;
  graft::objc::Atomic<long> instance_size;  // Until it is laid out, minus what it adds.
  graft::objc::compiled::IvarList* ivars;
  graft::objc::compiled::MethodList* methods;

  graft::objc::Atomic<graft::detail::Cache*> cache;  // Null until it is committed.
  graft::objc::Atomic<graft::Version> since;
  graft::detail::ClassNode* node;

  graft::objc::Atomic<graft::objc::ClassInfo*> info;  // Null until its image is loaded.
  void* unused;
  graft::objc::compiled::ProtocolList* protocols;
  void* also_unused[2];
  graft::objc::compiled::PropertyList* properties;
};

/// The closure of a method in the core's lists, which stays the same when its IMP is changed.
struct objc_method {
  graft::objc::Atomic<IMP> imp;  // The newest.
  SEL selector;
  const char* types;
  Class holder;  // Null in a category, which knows its class by name.
  const graft::objc::Category* category = nullptr;
  bool is_class_method = false;
  bool stands_for_cpp = false;  // No list has it. Under the table lock.
  IMP first_imp = nullptr;
  // Of a plugin's category: how many methods outside the plugin have `first_imp`, and the latest.
  // The commit lock covers that name, and each rise of the count.
  graft::objc::Atomic<unsigned> borrowers{0};
  const char* last_borrower = nullptr;
};

struct objc_ivar {
  enum class Ownership : std::uint8_t { none, strong, weak, unretained };

  [[nodiscard]] Ownership ownership() const noexcept { return static_cast<Ownership>(flags & 3U); }
  [[nodiscard]] unsigned log_alignment() const noexcept { return flags >> 3U & 63U; }

  const char* name;
  const char* types;
  int* offset;
  std::uint32_t size;
  std::uint32_t flags;
};

/// The compiler's go on with a type and two accessors.
struct objc_property {
  const char* name;
  const char* attributes;
};

// NOLINTEND(readability-identifier-naming)

namespace graft::objc {

inline constexpr std::uintptr_t tag_bits = 7;

inline BOOL as_bool(bool truth) noexcept { return truth ? YES : NO; }

inline bool is_tagged(id object) noexcept {
  return (reinterpret_cast<std::uintptr_t>(object) & tag_bits) != 0;
}

// Acquire pairs with set_isa: the class's record is complete.
inline Class isa_of(id object) noexcept {
  return std::atomic_ref{object->isa}.load(std::memory_order_acquire);
}

inline Class set_isa(id object, Class cls) noexcept {
  return std::atomic_ref{object->isa}.exchange(cls, std::memory_order_acq_rel);
}

/// Whether a class's `since` is after the thread's view. Less one, having no view is later than any
/// version.
inline bool is_too_new(Version since) noexcept { return since - 1 > core::context.view - 1; }

inline bool is_cpp(Class cls) noexcept { return cls->name == nullptr; }

inline graft::Class& core_record(Class cls) noexcept {
  return *reinterpret_cast<graft::Class*>(cls);
}

inline Object& core_object(id object) noexcept { return *reinterpret_cast<Object*>(object); }

}  // namespace graft::objc
