// Objective-C++, and calls between the two languages.
#include <sys/wait.h>
#include <unistd.h>

#include <exception>
#include <stdexcept>
#include <string>
#include <vector>

#include <graft/inspect.hpp>
#include <graft/objc.hpp>
#include <graft/plugin.hpp>
#include <graft/send.hpp>
#include <graft/statistics.hpp>
#include <graft/weak.hpp>

#include "tests/objc/cart.h"

@interface Meter : Root
@property std::string unit;
- (double)scale:(double)value by:(int)factor;
- (id)partner;
+ (long)count;
@end

@implementation Meter
- (double)scale:(double)value by:(int)factor {
  return value * factor;
}
- (long)widen:(signed char)narrow {
  return narrow;
}
- (id)partner {
  return nil;
}
+ (long)count {
  return self == [Meter class] ? 3 : -1;
}
@end

namespace {

using graft::Object;
using graft::objc::from_id;

const graft::Selector<double(double, int)> scale{"scale:by:"};
const graft::Selector<long()> count{"count"};
const graft::Selector<long()> total{"total"};
const graft::Selector<void*()> partner{"partner"};

graft::Runtime& runtime() { return graft::objc::runtime(); }

struct Tally : Object {
  long sum = 0;
  graft::Ref<Object> held;
};

void throw_through_finally(int& steps, void (^work)()) {
  @try {
    work();
  } @finally {
    ++steps;
  }
}

}  // namespace

// These checks misread the C harness, and pointers to Objective-C objects.
// NOLINTBEGIN(misc-use-anonymous-namespace,misc-const-correctness,misc-throw-by-value-*)

TEST(cpp_variables_are_constructed_and_destroyed) {
  Meter* meter = [Meter make];
  CHECK(meter.unit.empty());
  meter.unit = std::string(100, 'm');
  CHECK(meter.unit.size() == 100);
}

TEST(each_language_catches_the_other_s_exceptions) {
  int steps = 0;
  try {
    throw_through_finally(steps, ^{
      @throw [Meter make];
    });
  } catch (Cart* /*other*/) {
    steps = -100;
  } catch (Root* caught) {
    steps += object_getClass(caught) == [Meter class] ? 1 : 0;
  } @
  try {
    try {
      throw_through_finally(steps, ^{
        throw std::range_error{std::string(100, 'x')};
      });
    } catch (const std::range_error& error) {
      steps += std::string{error.what()}.size() == 100 ? 1 : 0;
    }
  } @catch (id /*anything*/) {
    steps = -100;
  }
  CHECK(steps == 4 && std::uncaught_exceptions() == 0 && !std::current_exception());
}

TEST(an_exception_ptr_keeps_the_thrown_object) {
  std::exception_ptr kept;
  @autoreleasepool {
    try {
      @throw [Meter make];
    } catch (const std::exception& thrown) {
      CHECK_TEXT(thrown.what(), "Meter");
      kept = std::current_exception();
    }
  }
  @try {
    std::rethrow_exception(kept);
  } @catch (Meter* meter) {
    CHECK([meter scale:1 by:2] == 2);
  }
}

TEST(cpp_sends_to_objective_c) {
  graft::Weak<Object> weak;
  {
    const graft::Scope scope;
    const graft::Ref<Object> meter = from_id((__bridge void*)[Meter new]);
    weak = meter;
    CHECK(graft::send(meter, scale, 1.5, 4) == 6);
    CHECK(graft::send(from_id((__bridge void*)[Meter class]), count) == 3);
    CHECK(graft::send(meter, graft::Selector<long(unsigned char)>{"widen:"}, 200) == -56);
    CHECK(graft::send(*graft::Ref<const Object>{meter},
                      graft::Selector<double(double, int) const>{"scale:by:"}, 1.5, 4) == 6);
    CHECK(throws_error("was sent as double (double, int) noexcept", ^{
      graft::send(meter, graft::Selector<double(double, int) noexcept>{"scale:by:"}, 1.5, 4);
    }));
    CHECK(throws_error("was sent as", ^{
      graft::send(meter, graft::Selector<int(int)>{"scale:by:"}, 1);
    }));
    CHECK(throws_error("does not keep its count", ^{
      from_id((__bridge void*)@"a literal of some length");
    }));
  }
  CHECK(weak.expired());
}

TEST(cpp_patches_an_objective_c_class) {
  Meter* meter = [Meter make];
  CHECK([meter scale:2 by:3] == 6);
  graft::Patch patch{"offset"};
  patch.extend("Meter")
      .override(scale, [](auto next, Object& /*self*/, double value,
                          int factor) { return next(value, factor) + 1; })
      .override(
          partner,
          [](Object& /*self*/) {
            return static_cast<void*>(graft::autorelease(from_id((__bridge void*)[Meter new])));
          })
      .class_override(count, [](auto next, graft::Class& self) {
        return next() + static_cast<long>(self.name().size());
      });
  runtime().apply(std::move(patch));
  CHECK([meter scale:2 by:3] == 7 && [Meter count] == 8 && [[meter partner] scale:1 by:1] == 2);

  using Scale = double (*)(id, SEL, double, int);
  const auto kept =
      reinterpret_cast<Scale>(class_getMethodImplementation([Meter class], @selector(scale:by:)));
  runtime().remove("offset");
  CHECK([meter scale:2 by:3] == 6 && kept(meter, @selector(scale:by:), 2, 3) == 6);

  CHECK(throws_error("give both one signature", ^{
    graft::Patch wrong{"wrong"};
    wrong.extend("Meter").override(graft::Selector<std::string()>{"partner"},
                                   [](Object& /*self*/) { return ""; });
    runtime().apply(std::move(wrong));
  }));
}

TEST(objective_c_sends_to_cpp_and_patches_it) {
  graft::Patch patch{"tally"};
  patch.define<Tally>("Tally").method(total, [](Tally& self) { return self.sum; });
  runtime().apply(std::move(patch));
  auto tally = runtime().make<Tally>("Tally", 5, from_id((__bridge void*)[Meter new]));
  Cart* object = (__bridge id)graft::objc::to_id(tally.get());
  CHECK([object total] == 5 && object_getClass(object) == objc_lookUpClass("Tally"));

  using Total = long (*)(id, SEL);
  __block Total original = nullptr;
  const IMP doubled = imp_implementationWithBlock(^(id self) {
    return 2 * original(self, @selector(total));
  });
  original = reinterpret_cast<Total>(
      class_replaceMethod(object_getClass(object), @selector(total), doubled, "q@:"));
  const graft::Scope scope;
  CHECK([object total] == 10 && graft::send(tally, total) == 10);
}

TEST(objective_c_sends_to_a_const_noexcept_cpp_method) {
  graft::Patch patch{"qualified"};
  patch.define<Tally>("QualifiedTally")
      .method(graft::Selector<long() const noexcept>{"total"},
              [](const Tally& self) noexcept { return self.sum; });
  runtime().apply(std::move(patch));
  const auto tally = runtime().make<Tally>("QualifiedTally", 7, nullptr);
  Cart* object = (__bridge id)graft::objc::to_id(tally.get());
  CHECK([object total] == 7);
}

TEST(super_reaches_the_protocol_classes_of_a_cpp_class) {
  graft::Patch patch{"voices"};
  patch.define<Tally>("Quiet").method(total, [](Tally& /*self*/) { return 1L; });
  patch.protocol("Tuneful").override(total, [](Object& /*self*/) { return 2L; });
  patch.define<Tally>("Loud", "Quiet").adopt("Tuneful");
  runtime().apply(std::move(patch));
  const auto loud = runtime().make<Tally>("Loud");
  objc_super above{(__bridge id)graft::objc::to_id(loud.get()), objc_lookUpClass("Quiet")};
  const auto imp =
      reinterpret_cast<long (*)(id, SEL)>(objc_msg_lookup_super(&above, @selector(total)));
  CHECK(imp(above.receiver, @selector(total)) == 2);
}

TEST(an_explanation_lets_any_objective_c_method_reach_the_next) {
  runtime().apply(graft::load(library("rival")));
  const std::string text = graft::explain(*runtime().find_class("Cart"), "total").text();
  CHECK(text.contains("next    -[Cart total] in the class"));
  runtime().remove("rival");
}

TEST(a_dry_run_lists_a_plugin_s_overrides_and_changes_nothing) {
  const graft::Version before = runtime().commit({});
  const graft::DryRun run =
      runtime().dry_run(graft::Change{}.apply(graft::load(library("unused"))));
  CHECK(run.conflicts.empty() && run.unmarked_overrides.size() == 3 && run.methods.size() == 6);
  CHECK(run.unmarked_overrides.back().contains(
      "unused.so\") overrides +[Cart limit] from patch \"objc-"));
  CHECK(runtime().commit({}) == before && [[Cart make] total] == 1);
}

TEST(a_plugin_s_classes_come_and_go_in_its_own_commit) {
  const auto helper = [] { return graft::objc::to_id(runtime().find_class("Helper").get()); };
  const std::vector<std::string> patches = runtime().patches();
  graft::Version version = runtime().apply(graft::load(library("sale.2")));
  void* first = helper();
  for (const char* file : {"sale.3", "sale.2"}) {
    CHECK(runtime().replace(graft::load(library(file))) == ++version);
    CHECK(runtime().commit({}) == version);
    CHECK(helper() == (__bridge void*)object_getClass([[Cart make] helper]));
  }
  runtime().commit(graft::Change{}.remove("sale").apply(graft::load(library("sale.2"))));
  CHECK(helper() == first && runtime().patches().size() == patches.size() + 1);
  runtime().remove("sale");
  CHECK(helper() == nullptr && runtime().patches() == patches);
}

TEST(a_refused_amendment_is_counted) {
  Class heir = objc_allocateClassPair([Meter class], "MeterHeir", 0);
  objc_registerClassPair(heir);
  const IMP imp = class_getMethodImplementation(heir, @selector(partner));
  CHECK(class_addMethod(heir, @selector(partner), imp, "@@:"));
  const std::uint64_t before = graft::statistics().refused_commits;
  CHECK(warns("-[MeterHeir partner] would hide", ^{
    graft_setHiddenOverrideFatal(class_getInstanceMethod(heir, @selector(partner)), YES);
  }));
  CHECK(graft::statistics().refused_commits == before + 1);
  objc_disposeClassPair(heir);
}

TEST(a_runtime_whose_plugin_cannot_go_is_destroyed_with_a_warning) {
  const pid_t child = fork();  // Since the patches stay for good.
  if (child == 0) {
    runtime().apply(graft::load(library("swizzler")));
    CHECK(warns("its patches stay applied", ^{
      graft::Runtime own;
      graft::Patch shop{"shop"};
      shop.define("Cart");
      own.apply(std::move(shop));
      own.apply(graft::load(library("swizzler")));
    }));
    _exit(0);
  }
  int status = 0;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

// NOLINTEND(misc-use-anonymous-namespace,misc-const-correctness,misc-throw-by-value-*)
