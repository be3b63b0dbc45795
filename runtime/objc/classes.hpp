// Objective-C classes: what the front end keeps beside the core's, and how they get into the core.
//
// A class is *known* once it has an `info`, and *defined* once a commit has bound its records. A
// compiled one is defined with its image, or with its superclass's. One that is made at run time
// collects methods until it is registered or first used, and then needs a single commit.
#pragma once

#include <forward_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <graft/patch.hpp>

#include "runtime/objc/records.hpp"
#include "runtime/objc/tables.hpp"
#include "runtime/registry/class_node.hpp"

namespace graft::objc {

using core::Side;

struct Declared;

/// What a class or a category declares. Under the table lock.
struct Members {
  struct OfSide {
    std::forward_list<objc_method> methods;
    std::vector<objc_property_t> properties;
  };

  OfSide& of(Side side) noexcept { return side == Side::meta ? meta : instance; }
  [[nodiscard]] const OfSide& of(Side side) const noexcept {
    return side == Side::meta ? meta : instance;
  }

  OfSide instance;
  OfSide meta;
  std::vector<Protocol*> protocols;
};

/// A class and its metaclass share one. It is never freed.
struct ClassInfo : Members {
  // These do not change once the class is known.
  Class cls = nullptr;
  bool is_compiled = true;
  bool is_protocol_class = false;
  bool is_in_plugin = false;
  IMP construct = nullptr;  // For its own instance variables, as the next is.
  IMP destruct = nullptr;

  Atomic<bool> is_defined{false};
  Atomic<bool> is_disposed{false};
  Atomic<bool> has_static_instances{false};  // They have no header, and are not counted.
  Atomic<bool> was_initialized{false};
  Atomic<Version> initialized_by{0};  // The last commit of its +initialize, if that made one.
  Atomic<bool> is_layout_final{false};
  Atomic<std::uint8_t> log_alignment{0};
  Atomic<int> version{0};
  Atomic<Declared*> declared{nullptr};

  // Under the table lock.
  std::string core_name;  // Its name, unless another class had that first.
  std::vector<Ivar> ivars;
  long data_end = sizeof(objc_object);  // A subclass may use the padding after this.
  bool is_laid_out = false;
  bool is_registered = false;
};

inline bool is_meta(Class cls) noexcept {
  return is_cpp(cls) ? cls->node != nullptr && cls->node->side == Side::meta
                     : (cls->flags & objc_class::meta_flag) != 0;
}

inline Side side_of(Class cls) noexcept { return is_meta(cls) ? Side::meta : Side::instance; }

/// Null for a C++ class, and for one whose image has not been loaded.
inline ClassInfo* info_of(Class cls) noexcept {
  // Acquire pairs with make_known: the record and the info are complete.
  return cls == nullptr || is_cpp(cls) ? nullptr : cls->info.load(std::memory_order_acquire);
}

/// Such a class keeps its name, and has no methods.
inline bool is_disposed(Class cls) noexcept {
  const ClassInfo* info = info_of(cls);
  return info != nullptr && info->is_disposed.load(std::memory_order_relaxed);
}

inline Class record_of(const core::ClassNode& node) noexcept {
  return reinterpret_cast<Class>(node.record);
}

const core::ClassNode& define_on_first_use(Class cls);

/// The class in the core. Throws `unknown_class` if its superclass or its image is not loaded, and
/// `foreign_object` for what is no class.
inline const core::ClassNode& node_of(Class cls) {
  // Acquire pairs with mark_defined: the commit is published.
  const ClassInfo* info = info_of(cls);
  const bool is_ready = info != nullptr ? info->is_defined.load(std::memory_order_acquire)
                                        : is_cpp(cls) && cls->node != nullptr;
  return is_ready ? *cls->node : define_on_first_use(cls);
}

/// Moves the view of the thread's scope if it lacks what the +initialize of the class, or of a
/// superclass, committed on another thread. Returns whether it did.
bool catch_up_with_initialize(Class cls);

/// The class with that name in the core, which may be a C++ one, or Nil.
Class find_in_core(std::string_view name);

// The rest need the table lock.

/// A blank class or metaclass, which is never freed.
Class new_record(const char* name, std::uint64_t flags, std::size_t extra_bytes);

/// Gives a class and its metaclass an info.
ClassInfo& make_known(Class cls, bool is_compiled);

/// Points both records at their superclasses, and the metaclass at the root's.
void link_to_superclass(Class cls, Class superclass);

/// Adds a class's definition to a patch. Its superclass is defined, or comes earlier in the patch.
/// `beside` has the classes of its plugin.
core::ClassSpec& add_definition(Patch& patch, ClassInfo& info,
                                std::span<ClassInfo* const> beside = {});

/// After the commit.
void mark_defined(ClassInfo& info) noexcept;

/// Reserves the class's name, or gives it another in the core if that one is taken.
void claim_name(ClassInfo& info);

std::vector<Class> registered_classes();

/// Makes it known by name, if it has the name, and lists it.
void register_class(ClassInfo& info);

/// Null if none has that name.
ClassInfo* class_among(std::span<ClassInfo* const> classes, const char* name) noexcept;

/// The class that has claimed `name`, registered or not, or null.
ClassInfo* claimant_of(const char* name);

/// `base`, or `base` with a number, such that this front end has given no other patch that name.
std::string fresh_patch_name(std::string_view base);

}  // namespace graft::objc
