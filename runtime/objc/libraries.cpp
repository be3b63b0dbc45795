#include "runtime/objc/libraries.hpp"

#include <dlfcn.h>
#include <link.h>

#include <map>

#include <graft/objc.hpp>

#include "concurrent/immortal.hpp"
#include "runtime/objc/c_interface.hpp"
#include "runtime/objc/ivars.hpp"
#include "runtime/objc/literals.hpp"
#include "runtime/objc/lookup.hpp"
#include "runtime/objc/methods.hpp"
#include "runtime/objc/protocols.hpp"
#include "runtime/objc/selectors.hpp"
#include "runtime/registry/front_end.hpp"

namespace graft::objc {
namespace {

struct LibraryRecord : core::Interned, Library {
  Atomic<bool> is_loaded{false};  // Its release pairs with library_at.
};

constinit char library_space = 0;

LibraryRecord& library_for(const void* map) {
  return core::intern<LibraryRecord>(&library_space, as_text(map), [](LibraryRecord& /*fresh*/) {});
}

const link_map* link_map_at(const void* address) noexcept {
  dl_find_object found;  // NOLINT(cppcoreguidelines-pro-type-member-init): the call fills it in.
  return _dl_find_object(const_cast<void*>(address), &found) == 0 ? found.dlfo_link_map : nullptr;
}

/// Classes and categories that are committed together. A class comes after its superclass.
struct Batch {
  std::vector<ClassInfo*> classes;
  std::vector<Category*> categories;
};

Batch& waiting(const TableLock& /*lock*/) {
  static concurrent::Immortal<Batch> batch;
  return batch.value;
}

/// Lays the class out, after its superclasses, unless one of those is not loaded.
bool prepare(ClassInfo& info, std::vector<ClassInfo*>& prepared) {
  if (info.is_laid_out) return true;
  Class superclass = info.cls->superclass.load(std::memory_order_relaxed);
  if (superclass != nullptr &&
      (info_of(superclass) == nullptr || !prepare(*info_of(superclass), prepared)))
    return false;
  link_to_superclass(info.cls, superclass);
  lay_out(info);
  prepared.push_back(&info);
  return true;
}

/// Finds the category's class. False if that is not defined, and is not about to be.
bool bind(Category& category) {
  const ClassInfo* info = class_among(category.library->classes, category.class_name);
  if (info == nullptr) info = claimant_of(category.class_name);
  if (info == nullptr) return find_in_core(category.class_name) != nullptr;
  if (info->core_name.empty() || (!info->is_compiled && !info->is_registered)) return false;
  category.core_class_name = info->core_name;
  return true;
}

void commit(const Batch& batch, std::string_view file) {
  Change change;
  if (!batch.classes.empty()) {
    Patch patch{fresh_patch_name(file)};
    for (ClassInfo* info : batch.classes) add_definition(patch, *info);
    change.apply(std::move(patch));
  }
  for (Category* category : batch.categories) {
    Patch patch{fresh_patch_name(fmt::format("{}({})", category->class_name, category->name))};
    add_categories(patch, *category);
    change.apply(std::move(patch));
  }
  runtime().commit(std::move(change));
  for (ClassInfo* info : batch.classes) mark_defined(*info);
}

/// The dynamic loader cannot be told of a refusal. Then each part is tried alone, and those that
/// are refused again are logged and left out. Returns the rest.
Batch commit_what_fits(const Batch& batch, std::string_view file) {
  try {
    commit(batch, file);
    return batch;
  } catch (const Error& /*refusal*/) {
    Batch done;
    for (ClassInfo* info : batch.classes) {
      if (or_zero([&] { return commit({{info}, {}}, file), true; })) done.classes.push_back(info);
    }
    for (Category* category : batch.categories) {
      if (or_zero([&] { return commit({{}, {category}}, file), true; }))
        done.categories.push_back(category);
    }
    return done;
  }
}

void publish_classes(const std::vector<ClassInfo*>& classes) {
  for (ClassInfo* info : classes) register_class(*info);
  for (const ClassInfo* info : classes) {
    if (info->is_protocol_class) offer_to_earlier_adopters(*info);
    offer_to_literals(info->cls);
  }
}

void warn_of_second_class(std::string_view file, const char* name) {
  warn(fmt::format("{} defines class {:?} again; that name stays with the other, so rename one",
                   file, name));
}

/// Returns what it has applied.
Batch apply_waiting(std::string_view file, const TableLock& lock) {
  Batch ready;
  std::erase_if(waiting(lock).classes,
                [&](ClassInfo* info) { return prepare(*info, ready.classes); });
  for (ClassInfo* info : ready.classes) {
    claim_name(*info);
    if (claimant_of(info->cls->name) != info) warn_of_second_class(file, info->cls->name);
  }
  std::erase_if(waiting(lock).categories, [&](Category* category) {
    if (!bind(*category)) return false;
    ready.categories.push_back(category);
    return true;
  });
  if (ready.classes.empty() && ready.categories.empty()) return ready;
  ready = commit_what_fits(ready, file);
  publish_classes(ready.classes);
  return ready;
}

struct LoadMethod {
  IMP imp;
  Class cls;
  const char* category_name;  // Null for the class's own.
};

std::vector<LoadMethod> list_load_methods(const Batch& batch) {
  std::vector<LoadMethod> loads;
  const TableLock lock;
  for (const ClassInfo* info : batch.classes) {
    if (IMP imp = imp_among(info->meta.methods, known.load))
      loads.push_back({imp, info->cls, nullptr});
  }
  for (const Category* category : batch.categories) {
    // Another thread may have removed a plugin already.
    Class cls = category->load != nullptr ? find_in_core(category->core_class_name) : nullptr;
    if (cls != nullptr) loads.push_back({category->load, cls, category->name});
  }
  return loads;
}

void run_loads(const Batch& batch) {
  for (const LoadMethod& load : list_load_methods(batch))
    call<void>(load.imp, load.cls, known.load);
}

/// A +load that throws is added to `plugin.failed_loads`, and the others still run.
void run_plugin_loads(const Batch& batch, Library& plugin) {
  for (const LoadMethod& load : list_load_methods(batch)) {
    try {
      call<void>(load.imp, load.cls, known.load);
    } catch (...) {
      const std::string category =
          load.category_name != nullptr ? fmt::format("({})", load.category_name) : "";
      core::HookFailure failure{{},
                                fmt::format("+[{}{} load]", class_getName(load.cls), category),
                                core::describe_current_exception()};
      const TableLock lock;
      plugin.failed_loads.push_back(std::move(failure));
    }
  }
}

void read_image(const compiled::Image& image, const link_map* map, Library& library) {
  for (compiled::Selector& record : image.selectors) {
    if (record.name == nullptr) continue;
    const objc_selector registered = *selector_named(record.name, record.types);
    new (&record) objc_selector{registered};
  }
  load_protocols(image);
  for (Class cls : image.classes) {
    if (cls == nullptr) continue;
    if (link_map_at(isa_of(cls)) == map) {
      library.classes.push_back(&make_known(cls, true));
    } else {  // The dynamic loader has bound the entry to another library's class of that name.
      library.preempted_classes.push_back(cls->name);
    }
  }
  for (const compiled::Category& record : image.categories) {
    if (record.name != nullptr) library.categories.emplace_back(record, library);
  }
  load_literals(image);
  for (const compiled::Alias& alias : image.aliases) {
    if (alias.name != nullptr) class_registerAlias_np(*alias.reference, alias.name);
  }
}

/// Lays out its classes, and gathers its categories by class.
void arrange_plugin(Library& plugin) {
  std::vector<ClassInfo*> ordered;
  for (ClassInfo* info : plugin.classes) {
    info->is_in_plugin = true;
    info->core_name = info->cls->name;
    if (prepare(*info, ordered)) continue;
    refuse(ErrorCode::unknown_class, "the superclass of class {:?} is not loaded", info->cls->name);
  }
  plugin.classes = std::move(ordered);

  std::map<std::string_view, Category*> last_for_class;
  for (Category& category : plugin.categories) {
    Category* before = std::exchange(last_for_class[category.class_name], &category);
    if (before != nullptr) before->next_in_list = &category;
    category.heads_plugin_list = before == nullptr;
  }
}

/// The on_load hook of a plugin's first class.
void finish_from_class(Object* /*cls*/, const core::Frame* frame) {
  finish_plugin(*static_cast<Library*>(const_cast<void*>(frame->closure)));
}

std::string_view file_name_of(const link_map& map) noexcept {
  const std::string_view path = *map.l_name != '\0' ? map.l_name : program_invocation_name;
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return !name.empty() ? name : "program";
}

void load_image(const compiled::Image& image) {
  const link_map* map = link_map_at(&image);
  if (image.version != 0 || map == nullptr)
    core::fatal("this Objective-C was not compiled with -fobjc-runtime=gnustep-2.0 or 2.2");
  if (*map->l_name != '\0' &&
      dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) == nullptr)
    core::fatal(
        "an Objective-C library cannot be kept mapped; open it with dlopen, and not dlmopen");

  Batch applied;
  {
    const TableLock lock;
    LibraryRecord& library = library_for(map);
    if (library.is_loaded.load(std::memory_order_relaxed)) return;
    read_image(image, map, library);
    if (library.is_plugin) arrange_plugin(library);
    library.is_loaded.store(true, std::memory_order_release);
    if (library.is_plugin) return;
    for (const char* name : library.preempted_classes)
      warn_of_second_class(file_name_of(*map), name);
    Batch& later = waiting(lock);
    later.classes.append_range(library.classes);
    for (Category& category : library.categories) later.categories.push_back(&category);
    applied = apply_waiting(file_name_of(*map), lock);
  }
  run_loads(applied);
}

}  // namespace

Library* library_at(const void* address) noexcept {
  const link_map* map = link_map_at(address);
  auto* library = static_cast<LibraryRecord*>(core::find_interned(&library_space, as_text(map)));
  return library != nullptr && library->is_loaded.load(std::memory_order_acquire) ? library
                                                                                  : nullptr;
}

void expect_plugin(const void* link_map) {
  const TableLock lock;
  library_for(link_map).is_plugin = true;
}

void build_plugin(const void* link_map, Patch& patch) {
  const TableLock lock;
  Library& plugin = library_for(link_map);
  if (!plugin.preempted_classes.empty()) {
    refuse(ErrorCode::duplicate_class,
           "class {:?} is already defined by the program or one of its libraries; rename it, or "
           "use a category",
           plugin.preempted_classes.front());
  }
  for (ClassInfo* info : plugin.classes) {
    core::ClassSpec& spec = add_definition(patch, *info, plugin.classes);
    spec.is_lasting = true;
    if (info != plugin.classes.front()) continue;
    core::add_method(spec, Side::instance, nullptr,
                     {reinterpret_cast<core::Imp>(&finish_from_class),
                      core::flags_for(core::Role::on_load), &plugin});
  }
  for (Category& category : plugin.categories) {
    if (category.heads_plugin_list) add_categories(patch, category);
  }
}

void finish_plugin(Library& plugin) {
  Batch loaded{plugin.classes, {}};
  bool is_first_time = false;
  {
    const TableLock lock;
    is_first_time = !std::exchange(plugin.has_run_loads, true);
    for (ClassInfo* info : plugin.classes) {
      mark_defined(*info);
      offer_to_literals(info->cls);
    }
    for (Category& category : plugin.categories) loaded.categories.push_back(&category);
  }
  if (is_first_time) run_plugin_loads(loaded, plugin);
  if (!plugin.classes.empty()) apply_waiting_categories();
  const TableLock lock;
  if (!plugin.failed_loads.empty()) throw core::NestedHookFailures{plugin.failed_loads};
}

void apply_waiting_categories() {
  const Batch applied = apply_waiting("Objective-C", TableLock{});
  if (!applied.categories.empty()) run_loads(applied);
}

}  // namespace graft::objc

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): clang names it.
extern "C" GRAFT_API void __objc_load(const graft::objc::compiled::Image* image) {
  graft::objc::load_image(*image);
}
