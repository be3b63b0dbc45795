#include "runtime/objc/classes.hpp"

#include <objc/hooks.h>

#include <map>
#include <memory>
#include <new>

#include <graft/objc.hpp>

#include "concurrent/immortal.hpp"
#include "runtime/commit/amend.hpp"
#include "runtime/objc/c_interface.hpp"
#include "runtime/objc/categories.hpp"
#include "runtime/objc/declared.hpp"
#include "runtime/objc/ivars.hpp"
#include "runtime/objc/libraries.hpp"
#include "runtime/objc/literals.hpp"
#include "runtime/objc/lookup.hpp"
#include "runtime/objc/methods.hpp"
#include "runtime/objc/properties.hpp"
#include "runtime/objc/protocols.hpp"
#include "runtime/objc/selectors.hpp"
#include "runtime/registry/front_end.hpp"
#include "runtime/support/finally.hpp"

Class (*_objc_lookup_class)(const char*) = nullptr;

namespace graft::objc {
namespace {

struct ClassName : core::Interned {
  // Each release here pairs with the acquire of a look-up: the class is defined.
  Atomic<Class> registered{nullptr};
  Atomic<Class> aliased{nullptr};
  // Under the table lock.
  ClassInfo* claimant = nullptr;
  unsigned namesakes = 0;
};

constinit Names<ClassName> class_names;

struct ClassTables {
  std::vector<ClassInfo*> known;
  std::map<std::string, unsigned, std::less<>> patch_names;  // How often each was asked for.
};

ClassTables& class_tables() {
  static concurrent::Immortal<ClassTables> tables;
  return tables.value;
}

/// An empty commit, which empties the class's caches. No older view passes their check again.
void outdate_caches(Class cls) {
  core::ClassPair& pair = *cls->node->pair;
  core::amend(runtime(), [&](core::Amendments& amendments) {
    if (pair.is_removed_in(amendments.view)) return;
    for (const Side side : core::both_sides) amendments.own_list(pair.node(side));
  });
}

/// For a +initialize that has ended. If it has committed, each older view is brought to
/// catch_up_with_initialize.
void note_commits_since(Version before, ClassInfo& info) {
  if (current_view(runtime()) == before) return;
  outdate_caches(info.cls);
  // The core's release, as its hook ends, orders it for all who were waiting.
  info.initialized_by.store(current_view(runtime()), std::memory_order_relaxed);
}

/// Every class is sent +initialize, and runs its superclass's if it has none. The core calls this
/// again after an exception or an amendment, and in the child of a fork that interrupted it.
void initialize_class(Object* handle, const core::Frame* /*frame*/) {
  auto* cls = static_cast<Class>(to_id(handle));
  ClassInfo& info = *info_of(cls);
  if (info.was_initialized.load(std::memory_order_relaxed)) return;
  const core::Finally finish{[&] { info.was_initialized.store(true, std::memory_order_relaxed); }};
  Method method = find_method(isa_of(cls), known.initialize);
  const Version before = current_view(runtime());
  try {
    if (method != nullptr) call<void>(method_getImplementation(method), cls, known.initialize);
  } catch (...) {
    note_commits_since(before, info);
    throw;
  }
  note_commits_since(before, info);
}

std::string patch_name_of(const ClassInfo& info) { return "class " + info.core_name; }

void define_alone(ClassInfo& info) {
  Patch patch{patch_name_of(info)};
  add_definition(patch, info);
  runtime().apply(std::move(patch));
  mark_defined(info);
}

/// For a class that others can inherit from.
ClassInfo& superclass_info(Class superclass) {
  node_of(superclass);
  ClassInfo* info = info_of(superclass);
  if (info == nullptr || info->is_protocol_class || is_meta(superclass)) {
    refuse(ErrorCode::bad_hierarchy,
           "cannot inherit from {:?}: it is a C++ class, a protocol class or a metaclass",
           class_getName(superclass));
  }
  return *info;
}

/// Whether the committed class `cls` is applied in the view of the thread's open scope.
bool is_applied_in_scope(Class cls) noexcept {
  const core::View view = core::View::in_scope(cls->node->pair->get_runtime_id());
  if (cls->node->pair->born > view.version()) return false;
  const core::Shape& shape = cls->node->shape_in(view);
  return !shape.extras || !shape.extras->frozen_chain;
}

/// The plugin's class that has `name` in the view of the thread's open scope, or Nil.
Class find_plugin_class_in_scope(std::string_view name) {
  const TableLock lock;
  Class found = nullptr;
  core::between_commits([&](core::View) {  // A commit sets `node`.
    for (const ClassInfo* info : class_tables().known) {
      if (info->is_in_plugin && info->core_name == name && info->cls->node != nullptr &&
          is_applied_in_scope(info->cls)) {
        found = info->cls;
      }
    }
  });
  return found;
}

}  // namespace

std::vector<Class> registered_classes() {
  const TableLock lock;
  std::vector<Class> classes;
  for (const ClassInfo* info : class_tables().known) {
    if (info->is_in_plugin ? find_in_core(info->core_name) == info->cls : info->is_registered)
      classes.push_back(info->cls);
  }
  return classes;
}

Class new_record(const char* name, std::uint64_t flags, std::size_t extra_bytes) {
  if (extra_bytes > PTRDIFF_MAX) throw std::bad_alloc{};
  auto* cls =
      new (concurrent::detail::or_bad_alloc(std::calloc(1, sizeof(objc_class) + extra_bytes)))
          objc_class{};
  cls->name = name;
  cls->flags = flags;
  return cls;
}

Runtime& runtime() {
  static concurrent::Immortal<Runtime> only;
  return only.value;
}

const core::ClassNode& define_on_first_use(Class cls) {
  if (is_cpp(cls)) {
    refuse(ErrorCode::foreign_object,
           "this object was not made by graft, is still being constructed, or has been destroyed");
  }
  const TableLock lock;
  ClassInfo* info = info_of(cls);
  if (is_disposed(cls))
    refuse(ErrorCode::unknown_class, "class {:?} has been disposed of", cls->name);
  if (info == nullptr || !info->is_defined.load(std::memory_order_relaxed)) {
    bool is_committed = false;  // A plugin's commit is not made under the table lock.
    core::between_commits([&](core::View) { is_committed = cls->node != nullptr; });
    if (is_committed) {
      mark_defined(*info);
    } else if (info != nullptr && !info->is_compiled) {
      define_alone(*info);
    } else {
      refuse(ErrorCode::unknown_class,
             "class {:?} was used before it was loaded; load the library that has it, and the one "
             "with its superclass, first. A plugin's class is loaded when its patch is applied",
             cls->name);
    }
  }
  return *cls->node;
}

bool catch_up_with_initialize(Class cls) {
  const core::ClassPair& pair = *node_of(cls).pair;
  const Version version = core::view_with(pair).version();
  const ClassInfo* info = info_of(cls);
  while (info != nullptr && info->initialized_by.load(std::memory_order_relaxed) <= version)
    info = info_of(class_getSuperclass(info->cls));
  if (info == nullptr) return false;
  // It waits for the commit lock, as it would have if it had run that +initialize itself.
  core::between_commits([&](core::View newest_view) {
    core::ViewUpdate{pair.get_runtime_id()}.advance_to(newest_view);
  });
  return true;
}

Class find_in_core(std::string_view name) {
  auto* cls = static_cast<Class>(to_id(runtime().find_class(name).get()));
  const ClassInfo* info = info_of(cls);
  // Reapplying an earlier build gives its class the name in every view, even one that lacks it.
  if (info != nullptr && info->is_in_plugin && current_view() != core::no_view &&
      !is_applied_in_scope(cls)) [[unlikely]] {
    return find_plugin_class_in_scope(name);
  }
  return cls;
}

ClassInfo& make_known(Class cls, bool is_compiled) {
  auto info = std::make_unique<ClassInfo>();
  info->cls = cls;
  info->is_compiled = is_compiled;
  info->is_layout_final.store(is_compiled, std::memory_order_relaxed);
  for (Class side : {cls, cls->isa}) {
    add_compiled_methods(info->of(side_of(side)).methods, side->methods, side, nullptr,
                         is_meta(side));
    info->of(side_of(side)).properties = properties_in(side->properties);
  }
  info->construct = imp_among(info->instance.methods, known.construct);
  info->destruct = imp_among(info->instance.methods, known.destruct);
  info->has_static_instances.store(is_class_of_literals(cls), std::memory_order_relaxed);
  for_each_entry<objc_ivar>(cls->ivars, [&](objc_ivar& ivar) { info->ivars.push_back(&ivar); });
  info->protocols = protocols_in(cls->protocols);
  info->is_protocol_class = cls->superclass.load(std::memory_order_relaxed) == nullptr &&
                            info->ivars.empty() &&
                            std::ranges::any_of(info->protocols, [&](Protocol* protocol) {
                              return std::strcmp(protocol_getName(protocol), cls->name) == 0;
                            });

  class_tables().known.push_back(info.get());
  // Release pairs with info_of.
  for (Class side : {cls, cls->isa}) side->info.store(info.get(), std::memory_order_release);
  return *info.release();
}

void link_to_superclass(Class cls, Class superclass) {
  Class meta = isa_of(cls);
  set_isa(meta, superclass != nullptr ? isa_of(isa_of(superclass)) : meta);
  // Release pairs with class_getSuperclass.
  cls->superclass.store(superclass, std::memory_order_release);
  meta->superclass.store(superclass != nullptr ? isa_of(superclass) : cls,
                         std::memory_order_release);
}

core::ClassSpec& add_definition(Patch& patch, ClassInfo& info, std::span<ClassInfo* const> beside) {
  const ClassInfo* super = info_of(info.cls->superclass.load(std::memory_order_relaxed));
  core::ClassSpec& spec = core::define_foreign(
      patch, info.core_name, super != nullptr ? std::string_view{super->core_name} : "",
      info.is_protocol_class, core_record(info.cls), core_record(isa_of(info.cls)));
  for (const Side side : core::both_sides) {
    for (objc_method& method : info.of(side).methods) add_to_spec(spec, method);
  }
  for (const std::string_view name : protocol_classes_among(info.protocols, info.cls->name, beside))
    core::add_adoption(spec, name);
  if (info.is_protocol_class) return spec;
  core::add_method(
      spec, Side::instance, nullptr,
      {reinterpret_cast<core::Imp>(&initialize_class), core::flags_for(core::Role::on_initialize)});
  return spec;
}

void mark_defined(ClassInfo& info) noexcept {
  info.is_defined.store(true, std::memory_order_release);  // Pairs with node_of.
}

void claim_name(ClassInfo& info) {
  const char* name = info.cls->name;
  ClassName& entry = class_names.intern(name);
  if (entry.claimant == nullptr && find_in_core(name) == nullptr) {
    info.core_name = name;
    entry.claimant = &info;
  } else {
    info.core_name = fmt::format("{} #{}", name, ++entry.namesakes + 1);
  }
}

void register_class(ClassInfo& info) {
  info.is_registered = true;
  info.is_layout_final.store(true, std::memory_order_relaxed);
  ClassName& entry = class_names.intern(info.cls->name);
  if (entry.claimant == &info) entry.registered.store(info.cls, std::memory_order_release);
}

ClassInfo* class_among(std::span<ClassInfo* const> classes, const char* name) noexcept {
  const auto found = std::ranges::find_if(
      classes, [name](const ClassInfo* info) { return std::strcmp(info->cls->name, name) == 0; });
  return found != classes.end() ? *found : nullptr;
}

ClassInfo* claimant_of(const char* name) {
  const ClassName* entry = class_names.find(name);
  return entry != nullptr ? entry->claimant : nullptr;
}

std::string fresh_patch_name(std::string_view base) {
  const unsigned count = ++class_tables().patch_names[std::string{base}];
  return count == 1 ? std::string{base} : fmt::format("{} #{}", base, count);
}

}  // namespace graft::objc

using namespace graft::objc;

Class objc_lookUpClass(const char* name) {
  if (name == nullptr) return nullptr;
  if (const ClassName* entry = class_names.find(name)) {
    if (Class cls = entry->registered.load(std::memory_order_acquire)) return cls;
    if (Class cls = entry->aliased.load(std::memory_order_acquire)) return cls;
  }
  Class cls = find_in_core(name);
  // A plugin's is never registered, and another compiled one only just after its commit.
  return cls != nullptr && (is_cpp(cls) || info_of(cls)->is_compiled) ? cls : nullptr;
}

id objc_getClass(const char* name) {
  Class cls = objc_lookUpClass(name);
  return cls != nullptr || name == nullptr || _objc_lookup_class == nullptr
             ? cls
             : _objc_lookup_class(name);
}

id objc_getMetaClass(const char* name) { return object_getClass(objc_getClass(name)); }

id objc_getRequiredClass(const char* name) {
  if (id cls = objc_getClass(name)) return cls;
  core::fatal(fmt::format("there is no class {:?}, which is required; load its library first",
                          name != nullptr ? name : "")
                  .c_str());
}

int objc_getClassList(Class* classes, int capacity) {
  const std::vector<Class> all = registered_classes();
  const int count = static_cast<int>(all.size());
  if (classes != nullptr) std::copy_n(all.begin(), std::clamp(capacity, 0, count), classes);
  return count;
}

Class* objc_copyClassList(unsigned* count) { return copy_list(registered_classes(), count); }

BOOL class_registerAlias_np(Class cls, const char* alias) {
  if (cls == nullptr || alias == nullptr) return NO;
  const TableLock lock;
  if (Class present = objc_lookUpClass(alias)) return as_bool(present == cls);
  class_names.intern(alias).aliased.store(cls, std::memory_order_release);
  return YES;
}

Class alias_getClass(const char* alias) {
  const ClassName* entry = alias != nullptr ? class_names.find(alias) : nullptr;
  return entry != nullptr ? entry->aliased.load(std::memory_order_acquire) : nullptr;
}

Class objc_allocateClassPair(Class superclass, const char* name, size_t extra_bytes) {
  return or_zero([&]() -> Class {
    const TableLock lock;
    if (name == nullptr || claimant_of(name) != nullptr || objc_lookUpClass(name) != nullptr)
      return nullptr;
    [[maybe_unused]] const graft::Patch checks_the_name{name};
    if (superclass != nullptr)
      superclass_info(superclass).is_layout_final.store(true, std::memory_order_relaxed);
    Class cls = new_record(kept(name), 0, extra_bytes);
    cls->isa = new_record(cls->name, objc_class::meta_flag, extra_bytes);
    link_to_superclass(cls, superclass);
    ClassInfo& info = make_known(cls, false);
    lay_out(info);
    claim_name(info);
    return cls;
  });
}

void objc_registerClassPair(Class cls) {
  or_zero([&] {
    const TableLock lock;
    ClassInfo* info = info_of(cls);
    if (info == nullptr) return;
    node_of(cls);
    register_class(*info);
  });
  apply_waiting_categories();
}

void objc_disposeClassPair(Class cls) {
  or_zero([&] {
    const TableLock lock;
    ClassInfo* info = info_of(cls);
    if (cls == nullptr) return;
    if (info == nullptr || info->is_compiled || claimant_of(cls->name) != info) {
      refuse(graft::ErrorCode::invalid_argument,
             "cannot dispose of class {:?}: it is not from objc_allocateClassPair, or has gone "
             "already",
             class_getName(cls));
    }
    if (info->is_defined.load(std::memory_order_relaxed)) {
      outdate_caches(cls);  // The removal leaves them as they are.
      runtime().remove(patch_name_of(*info));
    }
    ClassName& entry = class_names.intern(cls->name);
    entry.claimant = nullptr;
    entry.registered.store(nullptr, std::memory_order_relaxed);
    for (const Side side : core::both_sides) {
      for (objc_method& method : info->of(side).methods)
        end_loan(method, method_getImplementation(&method));
    }
    forget_declared(*info, lock);
    info->is_registered = false;
    info->is_disposed.store(true, std::memory_order_relaxed);
    info->is_defined.store(false, std::memory_order_relaxed);
    info->cls->traits.store(0, std::memory_order_relaxed);
  });
}

const char* class_getName(Class cls) {
  if (cls == nullptr) return "nil";
  // An interned name ends in a null character.
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage)
  return is_cpp(cls) ? node_of(cls).pair->name().data() : cls->name;
}

BOOL class_isMetaClass(Class cls) { return as_bool(cls != nullptr && is_meta(cls)); }

Class class_getSuperclass(Class cls) {
  if (cls == nullptr) return nullptr;
  if (!is_cpp(cls)) return cls->superclass.load(std::memory_order_acquire);
  return with_view_of(cls, [](const core::ClassNode& node, core::View view) {
    const core::ClassNode* super = node.shape_in(view).superclass;
    return super != nullptr ? record_of(*super) : nullptr;
  });
}

Class class_setSuperclass(Class cls, Class superclass) {
  Class before = or_zero([&]() -> Class {
    if (cls == nullptr || superclass == nullptr) return nullptr;
    const TableLock lock;
    const ClassInfo& info = superclass_info(cls);
    const ClassInfo& super = superclass_info(superclass);
    Class old = class_getSuperclass(cls);
    Class level = superclass;
    while (level != nullptr && level != cls) level = class_getSuperclass(level);
    if (old == nullptr || level == cls || !fits_under(info, super)) {
      refuse(graft::ErrorCode::bad_hierarchy,
             "class {:?} cannot move under {:?}: it is a root, it would inherit from itself, or "
             "their instance variables would overlap",
             cls->name, superclass->name);
    }
    core::amend(runtime(), [&](core::Amendments& amendments) {
      for (const Side side : core::both_sides) {
        amendments.own_list(cls->node->pair->node(side)).superclass =
            &superclass->node->pair->node(side);
      }
    });
    link_to_superclass(cls, superclass);
    return old;
  });
  if (before != nullptr && info_of(cls)->was_initialized.load(std::memory_order_relaxed))
    find_imp(isa_of(superclass), known.initialize);
  return before;
}

int class_getVersion(Class cls) {
  const ClassInfo* info = info_of(cls);
  return info != nullptr ? info->version.load(std::memory_order_relaxed) : 0;
}

void class_setVersion(Class cls, int version) {
  if (ClassInfo* info = info_of(cls)) info->version.store(version, std::memory_order_relaxed);
}
