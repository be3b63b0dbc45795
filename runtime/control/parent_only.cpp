#include "runtime/control/parent_only.hpp"

#include <mutex>
#include <set>

#include "concurrent/immortal.hpp"
#include "concurrent/process/fork.hpp"

namespace graft::control {
namespace {

// A descriptor is opened or closed in one step with its entry here, so no fork comes in between.
constinit std::mutex parent_only_mutex;
concurrent::Immortal<std::set<Descriptor*>> parent_only;

[[gnu::constructor(101)]] void close_descriptors_in_forked_child() {
  const auto in_child = [] {
    for (Descriptor* descriptor : parent_only.value) *descriptor = Descriptor{};
    parent_only_mutex.unlock();
  };
  concurrent::register_fork_handlers(
      concurrent::ForkStage::control_descriptors,
      {[] { parent_only_mutex.lock(); }, [] { parent_only_mutex.unlock(); }, in_child});
}

}  // namespace

ParentOnly::ParentOnly(const std::function<int()>& open) {
  const std::scoped_lock lock{parent_only_mutex};
  parent_only->insert(&descriptor_);
  descriptor_ = Descriptor{open()};
}

void ParentOnly::close() noexcept {
  const std::scoped_lock lock{parent_only_mutex};
  parent_only->erase(&descriptor_);
  descriptor_ = Descriptor{};
}

}  // namespace graft::control
