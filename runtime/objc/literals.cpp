#include "runtime/objc/literals.hpp"

#include <graft/objc.h>

#include <set>

#include "concurrent/immortal.hpp"
#include "runtime/objc/builtins.hpp"
#include "runtime/objc/classes.hpp"

namespace graft::objc {
namespace {

struct Literals {
  Class for_the_classless = &literal_class;
  std::vector<id> classless;
  std::set<Class> classes;  // Some may not be loaded yet.
};

Literals& literals() {
  static concurrent::Immortal<Literals> all;
  return all.value;
}

bool has_usual_name(Class cls) noexcept { return std::strcmp(cls->name, "NSConstantString") == 0; }

void note_class(Class cls) {
  if (!literals().classes.insert(cls).second) return;
  ClassInfo* info = info_of(cls);
  if (info == nullptr || info->has_static_instances.exchange(true, std::memory_order_relaxed))
    return;
  cls->traits.store(0, std::memory_order_relaxed);
}

}  // namespace

void load_literals(const compiled::Image& image) {
  for (compiled::String& literal : image.strings) {
    if (literal.text == nullptr) continue;
    if (literal.object.isa == nullptr) literal.object.isa = literals().for_the_classless;
    if (literal.object.isa == &literal_class) literals().classless.push_back(&literal.object);
    note_class(literal.object.isa);
  }
}

bool is_class_of_literals(Class cls) {
  return has_usual_name(cls) || literals().classes.contains(cls);
}

void offer_to_literals(Class cls) {
  if (literals().for_the_classless == &literal_class && has_usual_name(cls))
    graft_setConstantStringClass(cls);
}

}  // namespace graft::objc

using namespace graft::objc;

void graft_setConstantStringClass(Class cls) {
  const TableLock lock;
  if (info_of(cls) == nullptr || is_meta(cls)) return;
  note_class(cls);
  literals().for_the_classless = cls;
  for (id literal : std::exchange(literals().classless, {})) set_isa(literal, cls);
}
