#include "runtime/registry/front_end.hpp"

#include "runtime/registry/patch_spec.hpp"

namespace graft {

/// The state type of foreign classes. No C++ type derives from it, so none can be made as one.
struct ForeignInstance : Object {};

namespace detail {
namespace {
constinit concurrent::Atomic<FrontEnd*> only_front_end{nullptr};
}

// The release pairs with the acquire: the front end is constructed.
void set_front_end(FrontEnd& only) noexcept {
  only_front_end.store(&only, std::memory_order_release);
}

FrontEnd* front_end() noexcept { return only_front_end.load(std::memory_order_acquire); }

bool is_adaptable(const MethodList& list, const Method& method, const SelectorKey& selector) {
  return method.key->is_foreign != selector.is_foreign && front_end()->fits(list, method, selector);
}

ClassSpec& define_foreign(Patch& patch, std::string_view name, std::string_view superclass,
                          bool is_protocol, Class& record, Class& meta_record) {
  ClassSpec& spec = is_protocol ? patch.protocol(name).spec()
                                : patch.define<ForeignInstance>(name, superclass).spec();
  spec.foreign_records = {&record, &meta_record};
  return spec;
}

ClassSpec& extend_foreign(Patch& patch, std::string_view name) { return patch.extend(name).spec(); }

}  // namespace detail
}  // namespace graft
