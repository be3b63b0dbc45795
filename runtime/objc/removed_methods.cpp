#include "runtime/objc/removed_methods.hpp"

#include <unwind.h>

#include <algorithm>
#include <cstring>

#include "runtime/objc/categories.hpp"
#include "runtime/objc/libraries.hpp"
#include "runtime/objc/methods.hpp"

namespace graft::objc {
namespace {

struct CategoryMethod {
  IMP imp = nullptr;
  const Category* category = nullptr;
  Class holder = nullptr;
};

/// Takes no lock: the method lists of a loaded library's categories do not change.
CategoryMethod find_category_method(const Library& plugin, Class cls, SEL selector) {
  for (Class level = cls; level != nullptr; level = class_getSuperclass(level)) {
    for (const Category& category : plugin.categories) {
      if (std::strcmp(category.class_name, class_getName(level)) != 0) continue;
      if (const IMP imp = imp_among(category.of(side_of(level)).methods, selector))
        return {imp, &category, level};
    }
  }
  return {};
}

/// Searches the plugins on the calling thread's stack, innermost frame first.
CategoryMethod find_in_calling_plugins(Class cls, SEL selector) {
  CategoryMethod found;
  auto visit_frame = [&](_Unwind_Context* frame) {
    const Library* library = library_at(reinterpret_cast<const void*>(_Unwind_GetIP(frame)));
    if (library != nullptr && library->is_plugin)
      found = find_category_method(*library, cls, selector);
    return found.imp != nullptr ? _URC_NORMAL_STOP : _URC_NO_REASON;
  };
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* visitor) {
        return (*static_cast<decltype(visit_frame)*>(visitor))(frame);
      },
      &visit_frame);
  return found;
}

}  // namespace

IMP find_removed_method(Class cls, SEL selector) {
  const CategoryMethod method = find_in_calling_plugins(cls, selector);
  if (method.imp == nullptr) return nullptr;
  // A plugin that was never applied has no methods, and graft_setInheritance can hide applied ones.
  const TableLock lock;
  const bool is_removed = method.category->library->has_run_loads &&
                          !std::ranges::contains(members_of(method.holder, lock), method.category);
  return is_removed ? method.imp : nullptr;
}

}  // namespace graft::objc
