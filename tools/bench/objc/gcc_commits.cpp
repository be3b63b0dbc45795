// The baseline for commits in C++: the same work in GCC's Objective-C runtime.
#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <objc/message.h>
#include <objc/runtime.h>

#include <vector>

#include "work.h"

namespace graft::bench {
namespace {

// That runtime cannot remove a method, so each override takes a new selector from the root, and a
// hierarchy is left behind when they are used up. Making one gets slower each time, so runs share
// it.
constexpr std::size_t overrides = 256;
// Without the offsets it takes each use for a new signature.
constexpr const char* types = "q16@0:8";

long answer(id /*self*/, SEL /*selector*/) { return 1; }

IMP as_imp() { return reinterpret_cast<IMP>(reinterpret_cast<void (*)()>(&answer)); }

SEL selector(std::size_t index) {
  return sel_registerTypedName(fmt::format("get{}", index).c_str(), types);
}

::Class make_class(::Class superclass, std::size_t first_selector, std::size_t methods) {
  static std::size_t made = 0;
  ::Class fresh = objc_allocateClassPair(superclass, fmt::format("Class{}", made++).c_str(), 0);
  if (superclass == nullptr) class_addIvar(fresh, "isa", sizeof(::Class), 3, "#");
  for (std::size_t index = 0; index < methods; ++index)
    class_addMethod(fresh, selector(first_selector + index), as_imp(), types);
  objc_registerClassPair(fresh);
  return fresh;
}

void send_to_each(const std::vector<objc_object>& objects, SEL message) {
  for (const objc_object& object : objects) {
    id self = const_cast<id>(&object);
    const auto method = reinterpret_cast<void (*)()>(objc_msg_lookup(self, message));
    benchmark::DoNotOptimize(reinterpret_cast<decltype(&answer)>(method)(self, message));
  }
}

}  // namespace

/// Times adding an override to a class whose `subclasses` have all been sent to, and then `sends`
/// to each of them: the overridden message first, and then another.
WORK_EXPORT void override_in_gcc_objc(benchmark::State& state, std::size_t subclasses, int sends) {
  static ::Class base = nullptr;
  static std::vector<objc_object> objects(subclasses);
  for (static std::size_t round = 0; state.KeepRunning(); ++round) {
    state.PauseTiming();
    if (round % overrides == 0) {
      base = make_class(make_class(nullptr, 0, overrides), 0, 0);
      for (objc_object& object : objects) object.class_pointer = make_class(base, overrides, 1);
    }
    SEL message = selector(round % overrides);
    SEL own = selector(overrides);
    send_to_each(objects, message);
    state.ResumeTiming();
    class_addMethod(base, message, as_imp(), types);
    if (sends >= 1) send_to_each(objects, message);
    if (sends >= 2) send_to_each(objects, own);
  }
}

}  // namespace graft::bench
