// Methods, as the core's lists hold them: the IMP, with the objc_method as its closure.
#pragma once

#include <forward_list>

#include "runtime/objc/records.hpp"
#include "runtime/registry/patch_spec.hpp"
#include "runtime/registry/search.hpp"

namespace graft::objc {

inline const objc_method& record_in(const core::MethodList& list,
                                    const core::Method& method) noexcept {
  return *static_cast<const objc_method*>(list.set().closure_of(method));
}

/// One of `holder` and `category` is null.
void add_compiled_methods(std::forward_list<objc_method>& methods, compiled::MethodList* list,
                          Class holder, const Category* category, bool is_class_method);

/// Null if none has that name.
IMP imp_among(const std::forward_list<objc_method>& methods, SEL selector) noexcept;

void add_to_spec(core::ClassSpec& spec, objc_method& method);

// For what a search found. Both give null for nothing, and for a C++ method that Objective-C cannot
// call.
Method method_for(core::Found found);
IMP imp_for(core::Found found);

}  // namespace graft::objc
