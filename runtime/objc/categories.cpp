#include "runtime/objc/categories.hpp"

#include <graft/objc.h>

#include "runtime/objc/c_interface.hpp"
#include "runtime/objc/forwarding.hpp"
#include "runtime/objc/libraries.hpp"
#include "runtime/objc/lookup.hpp"
#include "runtime/objc/methods.hpp"
#include "runtime/objc/properties.hpp"
#include "runtime/objc/protocols.hpp"
#include "runtime/objc/selectors.hpp"
#include "runtime/registry/front_end.hpp"

namespace graft::objc {
namespace {

/// The on_load hook of each side's list. Its closure also says whose list that is.
void note_applied(Object* /*cls*/, const core::Frame* frame) {
  const core::MethodList& list = *frame->next->caller;
  auto* first = static_cast<Category*>(const_cast<void*>(frame->closure));
  for (Category* category = first; category != nullptr; category = category->next_in_list)
    (list.holder->side == Side::meta ? category->meta_place : category->instance_place).note(list);
  if (first->heads_plugin_list) finish_plugin(*first->library);
}

Category* first_category_in(const core::MethodList& list) noexcept {
  for (const core::Method& hook : list.with_role(core::Role::on_load)) {
    if (hook.imp == reinterpret_cast<core::Imp>(&note_applied))
      return static_cast<Category*>(const_cast<void*>(list.set().closure_of(hook)));
  }
  return nullptr;
}

/// A method, from its __PRETTY_FUNCTION__: as in "-[Cart total]" or "+[Cart(Sale) new]".
class Caller {
 public:
  /// One in a category is kept, by its address: its library is never unmapped.
  static Caller at(const char* text) {
    struct Record : core::Interned {
      Caller caller;
    };
    static constinit std::array<Atomic<const Caller*>, 64> recent{};
    const auto address = reinterpret_cast<std::uintptr_t>(text);
    Atomic<const Caller*>& guess = recent[(address ^ address >> 6U) % recent.size()];
    // Acquire pairs with the release below, and through it with the table: the record is complete.
    const Caller* last = guess.load(std::memory_order_acquire);
    if (last != nullptr && last->address_ == text) [[likely]]
      return *last;
    const Caller caller{text};
    if (caller.category_ != nullptr) {
      const auto fill = [&](Record& fresh) { fresh.caller = caller; };
      guess.store(&core::intern<Record>(&recent, as_text(text), fill).caller,
                  std::memory_order_release);
    }
    return caller;
  }

  Caller() = default;

  /// The next method of that name in the class's order. None if the caller has no place there.
  [[nodiscard]] core::Found overridden(const core::ClassNode& node, core::View view,
                                       core::NameId name) const {
    core::Search search{node, view};
    while (const core::Found found = search.next(name)) {
      if (!found.method->key->is_foreign) continue;
      const auto& method = record_in(*found.list, *found.method);
      if (method.category == category_ && method.is_class_method == is_class_method_ &&
          (category_ != nullptr || class_getName(method.holder) == class_name_)) {
        return search.next(name);
      }
    }
    if (category_ == nullptr) return {};
    search = core::Search{node, view};
    if ((is_class_method_ ? category_->meta_place : category_->instance_place).skip(search))
      return search.next(name);
    // It went before its hook had run, so its rank is not known. All categories are passed over.
    for (core::Search ahead = search; const core::MethodList* list = ahead.next_list();
         search = ahead) {
      if (!list->is_category && class_getName(record_of(*list->holder)) == class_name_)
        return search.next(name);
    }
    return {};
  }

 private:
  explicit Caller(const char* text) : address_(text) {
    const std::string_view whole = text;
    is_class_method_ = whole.starts_with('+');
    const std::string_view holder =
        whole.substr(0, whole.find(' ')).substr(std::min<std::size_t>(2, whole.find(' ')));
    class_name_ = holder.substr(0, holder.find('('));
    if (holder.ends_with(')') && class_name_.size() < holder.size())
      category_ = find_category(
          holder.substr(class_name_.size() + 1, holder.size() - class_name_.size() - 2));
  }

  [[nodiscard]] const Category* find_category(std::string_view name) const {
    const Library* library = name.empty() ? nullptr : library_at(address_);
    if (library == nullptr) return nullptr;
    const auto found = std::ranges::find_if(library->categories, [&](const Category& category) {
      return category.name == name && category.class_name == class_name_;
    });
    return found != library->categories.end() ? &*found : nullptr;
  }

  const void* address_ = nullptr;
  std::string_view class_name_;
  const Category* category_ = nullptr;
  bool is_class_method_ = false;
};

}  // namespace

Category::Category(const compiled::Category& record, Library& in)
    : name(record.name), class_name(record.class_name), library(&in), core_class_name(class_name) {
  for (const Side side : core::both_sides) {
    const bool is_meta_side = side == Side::meta;
    add_compiled_methods(of(side).methods, record.methods[is_meta_side ? 1 : 0], nullptr, this,
                         is_meta_side);
    of(side).properties = properties_in(record.properties[is_meta_side ? 1 : 0]);
  }
  protocols = protocols_in(record.protocols);
  load = imp_among(meta.methods, known.load);
  meta.methods.remove_if(
      [](const objc_method& method) { return method.selector->key == known.load->key; });
}

void add_categories(Patch& patch, Category& first) {
  core::ClassSpec& spec = core::extend_foreign(patch, first.core_class_name);
  for (Category* category = &first; category != nullptr; category = category->next_in_list) {
    for (const Side side : core::both_sides) {
      for (objc_method& method : category->of(side).methods) add_to_spec(spec, method);
    }
    for (const std::string_view name :
         protocol_classes_among(category->protocols, first.class_name, first.library->classes))
      core::add_adoption(spec, name);
  }
  for (const Side side : core::both_sides) {
    if (side == Side::meta && !spec.meta) continue;
    core::add_method(
        spec, side, nullptr,
        {reinterpret_cast<core::Imp>(&note_applied), core::flags_for(core::Role::on_load), &first});
  }
}

objc_method* lender_of(IMP imp, const objc_method& borrower) {
  Library* library = imp != nullptr ? library_at(reinterpret_cast<const void*>(imp)) : nullptr;
  if (library == nullptr || !library->is_plugin || is_disposed(borrower.holder)) return nullptr;
  if (borrower.category != nullptr
          ? borrower.category->library == library
          : std::ranges::contains(library->classes, info_of(borrower.holder)))
    return nullptr;
  for (Category& category : library->categories) {
    for (const Side side : core::both_sides) {
      auto& methods = category.of(side).methods;
      if (const auto found = std::ranges::find(methods, imp, &objc_method::first_imp);
          found != methods.end())
        return &*found;
    }
  }
  return nullptr;
}

void end_loan(const objc_method& borrower, IMP imp) {
  if (objc_method* lender = lender_of(imp, borrower))
    lender->borrowers.fetch_sub(1, std::memory_order_relaxed);
}

std::vector<Members*> members_of(Class cls, const TableLock& /*lock*/) {
  std::vector<Members*> members;
  ClassInfo* info = info_of(cls);
  const bool is_defined = info != nullptr ? info->is_defined.load(std::memory_order_relaxed)
                                          : cls != nullptr && is_cpp(cls);
  if (is_defined) {
    core::in_scope([&] {
      // It may die at any time. The scope keeps the shapes of one that had not yet.
      if (cls->since.load(std::memory_order_relaxed) == core::never) return;
      core::ClassPair& pair = *node_of(cls).pair;
      const core::Shape& shape = pair.node(Side::instance).shape_in(core::view_with(pair));
      for (const core::MethodList* list : shape.lists()) {
        for (Category* category = first_category_in(*list); category != nullptr;
             category = category->next_in_list)
          members.push_back(category);
      }
    });
  }
  if (info != nullptr) members.push_back(info);
  return members;
}

}  // namespace graft::objc

using namespace graft::objc;

IMP graft_getOverridden(id receiver, SEL selector, const char* caller) {
  Class cls = object_getClass(receiver);
  if (cls == nullptr || selector == nullptr || caller == nullptr) return nullptr;
  return with_view_of(cls, [&](const core::ClassNode& node, core::View view) -> IMP {
    return imp_for(Caller::at(caller).overridden(node, view, key_of(selector).name_id));
  });
}

IMP graft_requireOverridden(id receiver, SEL selector, const char* caller) {
  if (const IMP imp = graft_getOverridden(receiver, selector, caller)) return imp;
  refuse(graft::ErrorCode::no_next_method,
         "{} called the method that it overrides, but for a {} nothing is under it",
         caller != nullptr ? caller : sel_getName(selector), object_getClassName(receiver));
}
