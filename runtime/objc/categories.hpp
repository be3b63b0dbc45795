// Compiled categories. Each is a patch of its own, but those of a plugin are one patch together.
#pragma once

#include <string>
#include <vector>

#include "runtime/objc/classes.hpp"
#include "runtime/objc/place.hpp"

namespace graft::objc {

struct Library;

/// It is never freed.
struct Category : Members {
  Category(const compiled::Category& record, Library& in);

  const char* name;
  const char* class_name;
  Library* library;
  IMP load = nullptr;  // Its +load, which is no method of its class.
  Place instance_place;
  Place meta_place;

  // A plugin's categories on one class share its lists.
  bool heads_plugin_list = false;
  Category* next_in_list = nullptr;

  std::string core_class_name;  // Under the table lock.
};

/// Adds a category, and those after it in its list, to a patch. Under the table lock.
void add_categories(Patch& patch, Category& first);

/// The method of a plugin's category that was compiled as `imp`, unless `borrower` is that plugin's
/// or its class has been disposed of. That code may well send the category's selectors, so the
/// plugin has to stay while `borrower` has it. Under the table lock, as the next is.
objc_method* lender_of(IMP imp, const objc_method& borrower);

/// For a method that no longer has that implementation.
void end_loan(const objc_method& borrower, IMP imp);

/// Those of the class's categories that are applied, highest rank first, and then its own. None
/// for Nil.
std::vector<Members*> members_of(Class cls, const TableLock& lock);

}  // namespace graft::objc
