#include "runtime/objc/builtins.hpp"

#include <Block.h>
#include <objc/objc-arc.h>

#include <graft/objc.hpp>

#include "runtime/objc/blocks.hpp"
#include "runtime/objc/bridge.hpp"
#include "runtime/objc/ivars.hpp"
#include "runtime/objc/lookup.hpp"
#include "runtime/objc/selectors.hpp"

constinit objc_class _NSConcreteStackBlock{};
constinit objc_class _NSConcreteGlobalBlock{};
constinit objc_class _NSConcreteMallocBlock{};

namespace graft::objc {

constinit objc_class class_of_protocols{};
constinit objc_class literal_class{};

namespace {

constinit objc_class block_class{};
constinit objc_class releaser_class{};

id& target_of(id releaser) noexcept { return *static_cast<id*>(object_getIndexedIvars(releaser)); }

class Builtins {
 public:
  enum class Instances : std::uint8_t { allocated, not_allocated };

  /// A root gets the methods for counting.
  void add(objc_class& cls, const char* name, Instances instances, Class superclass = nullptr) {
    cls.name = name;
    cls.isa = new_record(name, objc_class::meta_flag, 0);
    link_to_superclass(&cls, superclass);
    ClassInfo& info = *infos_.emplace_back(&make_known(&cls, true));
    info.has_static_instances.store(instances == Instances::not_allocated,
                                    std::memory_order_relaxed);
    lay_out(info);
    claim_name(info);
    if (superclass != nullptr) return;
    method(known.arc_compliant, "v16@0:8", +[](id, SEL) {});
    method(known.retain, "@16@0:8", +[](id self, SEL) { return _objc_rootRetain(self); });
    method(known.release, "v16@0:8", +[](id self, SEL) { _objc_rootRelease(self); });
    method(known.autorelease, "@16@0:8", +[](id self, SEL) { return _objc_rootAutorelease(self); });
  }

  /// For the class that was added last.
  template <class Function>
  void method(SEL selector, const char* types, Function* function) {
    class_addMethod(infos_.back()->cls, selector, as_imp(function), types);
  }

  void define() {
    Patch patch{"Objective-C"};
    for (ClassInfo* info : infos_) add_definition(patch, *info);
    runtime().apply(std::move(patch));
    for (ClassInfo* info : infos_) {
      mark_defined(*info);
      register_class(*info);
    }
  }

 private:
  std::vector<ClassInfo*> infos_;
};

[[gnu::constructor(102)]] void define_builtins() {
  using Instances = Builtins::Instances;
  become_front_end();
  const TableLock lock;
  Builtins builtins;
  builtins.add(class_of_protocols, "Protocol", Instances::not_allocated);
  builtins.add(literal_class, "_GraftLiteralWithNoClass", Instances::not_allocated);

  builtins.add(releaser_class, "_GraftReleaser", Instances::allocated);
  builtins.method(
      known.dealloc, "v16@0:8", +[](id self, SEL) {
        objc_release(target_of(self));
        object_dispose(self);
      });

  builtins.add(block_class, "_NSBlock", Instances::not_allocated);
  builtins.method(known.copy, "@16@0:8", +[](id self, SEL) { return objc_retainBlock(self); });
  builtins.method(
      selector_named("copyWithZone:"), "@24@0:8^v16",
      +[](id self, SEL, void*) { return objc_retainBlock(self); });
  builtins.add(_NSConcreteStackBlock, "_NSConcreteStackBlock", Instances::not_allocated,
               &block_class);
  builtins.add(_NSConcreteGlobalBlock, "_NSConcreteGlobalBlock", Instances::not_allocated,
               &block_class);
  builtins.add(_NSConcreteMallocBlock, "_NSConcreteMallocBlock", Instances::allocated,
               &block_class);
  builtins.method(known.dealloc, "v16@0:8", +[](id self, SEL) { free_heap_block(self); });
  builtins.define();
}

}  // namespace

id make_releaser(id object) {
  id releaser = class_createInstance(&releaser_class, sizeof(id));
  target_of(releaser) = object;
  return releaser;
}

}  // namespace graft::objc
