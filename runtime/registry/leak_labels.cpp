// A freed object lies in quarantine with one reference and a destructor that stops the program. So
// one release too many is caught as it happens, with no test in `release` itself. The object's
// class is freed after it, and so stays readable at least as long.
#include "runtime/registry/leak_labels.hpp"

#include <graft/make.hpp>
#include <graft/object.hpp>

namespace graft::detail {
namespace {

struct Freed : Object {
  ~Freed() { concurrent::checker::stop_at_use_of_freed("double release of", this); }
};

void set_trap(void* object) noexcept {
  ObjectHeader& header = *(static_cast<ObjectHeader*>(object) - 1);
  header.type = &object_type<Freed>;
  header.references.store(1, std::memory_order_relaxed);
}

}  // namespace

constinit const concurrent::checker::BlockKind instance_block{"instance of", true, set_trap};
constinit const concurrent::checker::BlockKind class_block{"class", false, set_trap};

}  // namespace graft::detail
