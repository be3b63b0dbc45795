#include "runtime/objc/methods.hpp"

#include <graft/objc.h>

#include <tuple>

#include <graft/objc.hpp>

#include "concurrent/immortal.hpp"
#include "runtime/commit/amend.hpp"
#include "runtime/objc/block_methods.hpp"
#include "runtime/objc/bridge.hpp"
#include "runtime/objc/c_interface.hpp"
#include "runtime/objc/categories.hpp"
#include "runtime/objc/encoding.hpp"
#include "runtime/objc/forwarding.hpp"
#include "runtime/objc/lookup.hpp"
#include "runtime/objc/selectors.hpp"
#include "runtime/objc/traits.hpp"

namespace graft::objc {
namespace {

core::MethodBinding binding_of(objc_method& method, IMP imp) noexcept {
  core::MethodBinding binding{reinterpret_cast<core::Imp>(imp), {}, &method};
  binding.flags.takes_any_self = true;
  return binding;
}

core::Callable callable_for(core::Found found) {
  if (!found) return {};
  if (found.method->key->is_foreign)
    return {found.method->imp, found.list->set().closure_of(*found.method)};
  return is_expressible(*found.method->key) ? bridge_to_cpp(*found.list, *found.method)
                                            : core::Callable{};
}

/// The first method of that name, and with that closure if one is given, in the class's own lists.
core::Found find_in_class(const core::ClassNode& node, core::View view, SEL selector,
                          Method wanted = nullptr) {
  const core::NameProbe probe{key_of(selector).name_id};
  for (const core::MethodList* list : node.shape_in(view).lists()) {
    const core::Method* method = list->find(probe);
    if (method != nullptr && (wanted == nullptr || list->set().closure_of(*method) == wanted))
      return {method, list};
  }
  return {};
}

/// For a C++ class, whose own lists are not the front end's to amend.
void add_as_category(Class cls, objc_method& method) {
  const core::ClassPair& pair = *node_of(cls).pair;
  if (runtime().find_class(pair.name()).get() != &pair) {
    refuse(ErrorCode::unknown_class, "cannot change {}: the class is not in graft::objc::runtime()",
           describe(cls, method.selector));
  }
  Patch patch{fresh_patch_name(describe(cls, method.selector))};
  add_to_spec(core::extend_foreign(patch, pair.name()), method);
  runtime().apply(std::move(patch));
}

std::forward_list<objc_method>& methods_added_to_cpp() {
  static concurrent::Immortal<std::forward_list<objc_method>> methods;
  return methods.value;
}

objc_method& add_record(std::forward_list<objc_method>& methods, IMP imp, SEL selector,
                        const char* types, Class holder, bool is_class_method) {
  objc_method& method = methods.emplace_front();
  method.imp.store(imp, std::memory_order_relaxed);
  method.first_imp = imp;
  method.selector = selector;
  method.types = types;
  method.holder = holder;
  method.is_class_method = is_class_method;
  return method;
}

/// Whether it still collects its methods. A plugin's may be committed at any moment.
bool is_uncommitted(const ClassInfo* info) noexcept {
  return info != nullptr && !info->is_defined.load(std::memory_order_relaxed) &&
         !info->is_in_plugin;
}

/// The class whose lists may have the method, or null if none is committed.
const core::ClassNode* node_with(objc_method& method) {
  if (method.stands_for_cpp) {  // From now on it is a method above that one, which calls it.
    add_as_category(method.holder, method);
    method.stands_for_cpp = false;
  }
  Class cls =
      method.holder != nullptr ? method.holder : find_in_core(method.category->core_class_name);
  if (cls == nullptr || is_uncommitted(info_of(cls))) return nullptr;
  return &node_of(cls).pair->node(method.is_class_method ? Side::meta : Side::instance);
}

/// The method's entry in the lists that `node` has in that view, if any.
core::Found find_applied(objc_method& method, const core::ClassNode* node, core::View view) {
  if (node == nullptr || node->pair->is_removed_in(view)) return {};
  return find_in_class(*node, view, method.selector, &method);
}

std::string full_name(const objc_method& method) {
  return core::describe_method(
      method.is_class_method ? Side::meta : Side::instance,
      method.category != nullptr ? method.category->class_name : class_getName(method.holder),
      sel_getName(method.selector));
}

struct EndLoan {
  void operator()(objc_method* lender) const noexcept {
    lender->borrowers.fetch_sub(1, std::memory_order_relaxed);
  }
};

/// It keeps the lender's plugin applied. Release it once the borrower has the implementation.
using Loan = std::unique_ptr<objc_method, EndLoan>;

/// For a method that is about to be given `imp`. The loan is counted under the commit lock, so a
/// removal of the plugin either sees it, or comes first and has this refused.
Loan borrow(const objc_method& borrower, IMP imp) {
  objc_method* lender = lender_of(imp, borrower);
  if (lender == nullptr) return nullptr;
  const Scope keeps_the_class;
  const core::ClassNode* node = node_with(*lender);
  const char* name = kept(full_name(borrower).c_str());
  core::between_commits([&](core::View newest) {
    if (!find_applied(*lender, node, newest)) {
      refuse(ErrorCode::unknown_patch,
             "{} cannot have the implementation of {}, which is a plugin's; apply that first", name,
             full_name(*lender));
    }
    lender->last_borrower = name;
    lender->borrowers.fetch_add(1, std::memory_order_relaxed);
  });
  return Loan{lender};
}

/// Adds the method unless the class has one of that name, and says whether it did.
bool add_method(Class cls, SEL selector, IMP imp, const char* types, const TableLock& /*lock*/) {
  ClassInfo* info = info_of(cls);
  auto& methods = info != nullptr ? info->of(side_of(cls)).methods : methods_added_to_cpp();
  std::forward_list<objc_method> fresh;
  objc_method& method = add_record(fresh, imp, selector, kept(types), cls, is_meta(cls));
  Loan loan = borrow(method, imp);
  bool is_new = false;
  if (is_uncommitted(info)) {
    is_new = imp_among(methods, selector) == nullptr;
  } else if (info != nullptr) {
    method.first_imp = nullptr;  // No marker was written with this method in mind.
    const core::ClassNode& node =
        with_view_of(cls, [](const auto& living, auto) { return std::cref(living); });
    core::amend(runtime(), [&](core::Amendments& amendments) {
      is_new = !find_in_class(node, amendments.view, selector);
      if (is_new) {
        amendments.set_method(node.shape_in(amendments.view).own(), key_of(selector),
                              binding_of(method, imp));
      } else if (current_view() != core::no_view &&
                 !find_in_class(node, core::view_with(*node.pair), selector)) {
        // Another thread's resolver was first, say. The caller counts on the method all the same.
        core::ViewUpdate{node.pair->get_runtime_id()}.advance_to(amendments.view);
      }
    });
  } else {
    is_new = with_view_of(
        cls, [&](const auto& node, auto view) { return !find_in_class(node, view, selector); });
    if (is_new) add_as_category(cls, method);
  }
  if (!is_new) return false;
  methods.splice_after(methods.before_begin(), fresh);
  std::ignore = loan.release();
  return true;
}

struct MethodEdit {
  Method method;
  IMP imp;
  std::optional<bool> is_fatal = std::nullopt;  // As it was, if not given.
};

/// One commit. A method that is not applied now changes for the next time that it is.
void edit_methods(std::initializer_list<MethodEdit> edits, const TableLock& lock) {
  const Scope keeps_the_classes;
  std::vector<const core::ClassNode*> nodes;
  std::vector<Loan> loans;
  for (const MethodEdit& edit : edits) {
    loans.push_back(borrow(*edit.method, edit.imp));
    nodes.push_back(node_with(*edit.method));
    note_former_method(method_getImplementation(edit.method), edit.method, lock);
  }
  core::amend(runtime(), [&](core::Amendments& amendments) {
    for (std::size_t index = 0; auto [method, imp, is_fatal] : edits) {
      const core::Found found = find_applied(*method, nodes[index++], amendments.view);
      if (!found) continue;
      core::MethodBinding binding = binding_of(*method, imp);
      binding.flags.hidden_override_fatal =
          is_fatal.value_or(bool{found.method->flags.hidden_override_fatal});
      amendments.set_method(*found.list, key_of(method->selector), binding);
    }
  });
  for (Loan& loan : loans) std::ignore = loan.release();
  // Release pairs with method_getImplementation: a thunk is complete.
  for (const MethodEdit& edit : edits)
    end_loan(*edit.method, edit.method->imp.exchange(edit.imp, std::memory_order_release));
}

/// Of the result at 0, and of each argument after that. Empty if there is none.
std::string_view type_at(Method method, std::size_t position) {
  const std::vector<EncodedType> types = method_types(method_getTypeEncoding(method));
  return position < types.size() && types[position].code != '\0' ? types[position].text : "";
}

void fill_buffer(std::string_view type, char* buffer, std::size_t size) noexcept {
  if (buffer == nullptr) return;
  std::fill_n(buffer, size, '\0');
  type.copy(buffer, size);
}

}  // namespace

void add_compiled_methods(std::forward_list<objc_method>& methods, compiled::MethodList* list,
                          Class holder, const Category* category, bool is_class_method) {
  for_each_entry<compiled::Method>(list, [&](const compiled::Method& method) {
    // The list's own types name the classes of objects, which few readers expect.
    add_record(methods, method.imp, method.selector, sel_getType_np(method.selector), holder,
               is_class_method)
        .category = category;
  });
}

IMP imp_among(const std::forward_list<objc_method>& methods, SEL selector) noexcept {
  const auto found = std::ranges::find(
      methods, selector->key, [](const objc_method& method) { return method.selector->key; });
  return found != methods.end() ? found->imp.load(std::memory_order_relaxed) : nullptr;
}

void add_to_spec(core::ClassSpec& spec, objc_method& method) {
  const AnySelector selector{key_of(method.selector)};
  core::add_method(spec, method.is_class_method ? Side::meta : Side::instance, &selector,
                   binding_of(method, method_getImplementation(&method)));
}

Method method_for(core::Found found) {
  return static_cast<Method>(const_cast<void*>(callable_for(found).closure));
}

IMP imp_for(core::Found found) { return reinterpret_cast<IMP>(callable_for(found).imp); }

namespace {

[[gnu::noinline]] Method method_further(Class cls, SEL selector) {
  // The traits come first. Those from after the search might tell of a +initialize that it missed.
  Class meta = is_meta(cls) ? cls : isa_of(cls);
  const Traits traits = traits_of(meta);
  if (traits.lacks(Trait::resolves)) return find_method(cls, selector);
  Method method = find_or_resolve<find_method>(cls, selector);
  renew_after_first_message(meta, traits);
  return method;
}

[[gnu::noinline]] BOOL responds_further(Class cls, SEL selector) {
  return as_bool(method_further(cls, selector) != nullptr);
}

}  // namespace
}  // namespace graft::objc

using namespace graft::objc;

Method class_getInstanceMethod(Class cls, SEL selector) {
  if (cls == nullptr || selector == nullptr) return nullptr;
  Method method = read_nearby<method_of>(cls, selector);
  return method != nullptr ? method : method_further(cls, selector);
}

Method class_getClassMethod(Class cls, SEL selector) {
  return class_getInstanceMethod(cls == nullptr || is_meta(cls) ? cls : isa_of(cls), selector);
}

BOOL class_respondsToSelector(Class cls, SEL selector) {
  if (cls == nullptr || selector == nullptr) return NO;
  return read_nearby<imp_of>(cls, selector) != nullptr ? YES : responds_further(cls, selector);
}

IMP class_getMethodImplementation(Class cls, SEL selector) {
  if (cls == nullptr || selector == nullptr || is_disposed(cls)) return nullptr;
  const IMP imp = find_or_resolve<find_imp>(cls, selector);
  return imp != nullptr ? imp : forwarding_imp(cls, selector);
}

IMP class_getMethodImplementation_stret(Class cls, SEL selector) {
  return class_getMethodImplementation(cls, selector);
}

Method* class_copyMethodList(Class cls, unsigned* count) {
  std::vector<Method> methods;
  if (cls == nullptr || is_disposed(cls)) return copy_list(methods, count);
  with_view_of(cls, [&](const core::ClassNode& node, core::View view) {
    for (const core::MethodList* list : node.shape_in(view).lists()) {
      for (const core::Method& method : list->methods()) {
        if (Method found = method_for({&method, list})) methods.push_back(found);
      }
    }
  });
  return copy_list(methods, count);
}

BOOL class_addMethod(Class cls, SEL selector, IMP imp, const char* types) {
  if (cls == nullptr || selector == nullptr || imp == nullptr || is_disposed(cls)) return NO;
  return or_zero([&] { return as_bool(add_method(cls, selector, imp, types, TableLock{})); });
}

IMP class_replaceMethod(Class cls, SEL selector, IMP imp, const char* types) {
  if (cls == nullptr || selector == nullptr || imp == nullptr || is_disposed(cls)) return nullptr;
  return or_zero([&]() -> IMP {
    const TableLock lock;
    if (add_method(cls, selector, imp, types, lock)) return nullptr;
    const core::ClassNode& node = node_of(cls);
    Method present = nullptr;
    // At the newest commit, which the thread's scope may not have.
    core::between_commits(
        [&](core::View newest) { present = method_for(find_in_class(node, newest, selector)); });
    return method_setImplementation(present, imp);
  });
}

SEL method_getName(Method method) { return method != nullptr ? method->selector : nullptr; }

const char* method_getTypeEncoding(Method method) {
  return method != nullptr ? method->types : nullptr;
}

IMP method_getImplementation(Method method) {
  return method != nullptr ? method->imp.load(std::memory_order_acquire) : nullptr;
}

IMP method_setImplementation(Method method, IMP imp) {
  if (method == nullptr || imp == nullptr) return nullptr;
  return or_zero([&] {
    const TableLock lock;
    const IMP old = method_getImplementation(method);
    edit_methods({{method, imp}}, lock);
    return old;
  });
}

void method_exchangeImplementations(Method one, Method other) {
  if (one == nullptr || other == nullptr) return;
  or_zero([&] {
    const TableLock lock;
    edit_methods({{one, method_getImplementation(other)}, {other, method_getImplementation(one)}},
                 lock);
  });
}

BOOL graft_setHiddenOverrideFatal(Method method, BOOL is_fatal) {
  if (method == nullptr) return NO;
  return or_zero([&] {
    const TableLock lock;
    edit_methods({{method, method_getImplementation(method), is_fatal != NO}}, lock);
    return YES;
  });
}

unsigned method_getNumberOfArguments(Method method) {
  const std::size_t count = method_types(method_getTypeEncoding(method)).size();
  return count != 0 ? static_cast<unsigned>(count - 1) : 0;
}

char* method_copyReturnType(Method method) {
  const std::string_view type = type_at(method, 0);
  return type.empty() ? nullptr : copy_text(type);
}

char* method_copyArgumentType(Method method, unsigned index) {
  const std::string_view type = type_at(method, std::size_t{index} + 1);
  return type.empty() ? nullptr : copy_text(type);
}

void method_getReturnType(Method method, char* buffer, size_t size) {
  fill_buffer(type_at(method, 0), buffer, size);
}

void method_getArgumentType(Method method, unsigned index, char* buffer, size_t size) {
  fill_buffer(type_at(method, std::size_t{index} + 1), buffer, size);
}
