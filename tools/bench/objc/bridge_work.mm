// Calls between C++ and Objective-C, and to overridden methods. The first is the others' baseline.
#include <graft/objc.h>
#include <objc/runtime.h>

#include <array>

#include <graft/graft.hpp>
#include <graft/objc.hpp>

#include "work.h"

OBJC_ROOT_CLASS
@interface Bridged {
  ::Class isa;
}
@end

@implementation Bridged
- (long)plain {
  return 1;
}
- (long)underCpp {
  return 1;
}
- (long)underCategory {
  return 1;
}
@end

@interface Bridged (Patched)
- (long)inCpp;
@end

@implementation Bridged (Layer)
- (long)underCategory {
  return GRAFT_CALL_OVERRIDDEN(long (*)(id, SEL)) + 1;
}
@end

namespace {

using Getter = graft::Selector<long()>;

Bridged* bridged = nullptr;

template <auto Operation>
void repeat(long count, int /*thread*/) {
  const graft::Scope scope;
  for (long index = 0; index < count; ++index) USE(Operation());
}

long send_from_cpp() {
  static const Getter plain{"plain"};
  static const graft::Ref<graft::Object> object = graft::objc::from_id(bridged);
  return graft::send(object, plain);
}

}  // namespace

void set_up_work() {
  bridged = class_createInstance(objc_lookUpClass("Bridged"), 0);
  graft::Patch patch{"bridge"};
  patch.extend("Bridged")
      .method(Getter{"inCpp"}, [](graft::Object& /*self*/) { return 1L; })
      .override(Getter{"underCpp"}, [](auto next, graft::Object& /*self*/) { return next() + 1; });
  graft::objc::runtime().apply(std::move(patch));
}

const Work* list_work() {
  const auto work = [](const char* name, void (*run)(long, int)) {
    return Work{name, run, nullptr, 1024, 1, 0, true};
  };
  static const std::array all{
      work("an Objective-C send", repeat<[] { return [bridged plain]; }>),
      work("C++ to Objective-C", repeat<send_from_cpp>),
      work("Objective-C to C++", repeat<[] { return [bridged inCpp]; }>),
      work("the same, and its next back", repeat<[] { return [bridged underCpp]; }>),
      work("GRAFT_CALL_OVERRIDDEN", repeat<[] { return [bridged underCategory]; }>),
      Work{}};
  return all.data();
}
