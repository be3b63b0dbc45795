#include <graft/runtime.hpp>

#include <new>

#include <graft/concurrent/retire.hpp>
#include <graft/concurrent/threads.hpp>
#include <graft/statistics.hpp>

#include "runtime/commit/commit.hpp"
#include "runtime/commit/report.hpp"
#include "runtime/dispatch/thread_view.hpp"
#include "runtime/inspect/graph_file.hpp"
#include "runtime/objects/pool.hpp"
#include "runtime/plugins/loader_lock.hpp"
#include "runtime/registry/log.hpp"
#include "runtime/registry/names.hpp"
#include "runtime/registry/registry.hpp"
#include "runtime/support/errors.hpp"

namespace graft {
namespace {

detail::Registry* make_registry() {
  // Here, so that no reader is ever the one to do it. Exit handlers run in the reverse order.
  concurrent::start_reclaimer();
  detail::drain_free_pool_at_exit();
  return new detail::Registry;
}

detail::View get_view(const Runtime& runtime) noexcept {
  return detail::View::in_scope(detail::get_runtime_id(runtime));
}

}  // namespace

const detail::Registry& detail::registry_of(const Runtime& runtime) noexcept {
  return *runtime.registry_;
}

detail::RuntimeId detail::get_runtime_id(const Runtime& runtime) noexcept {
  return registry_of(runtime).get_runtime_id();
}

Version current_view(const Runtime& runtime) noexcept { return get_view(runtime).version(); }

Runtime::Runtime() : registry_(make_registry()) { detail::add_to_graph_file(*registry_); }

Runtime::~Runtime() {
  if (const detail::CommitLock lock; !registry_->watchers.empty()) {
    detail::fatal("a runtime was destroyed before its control endpoint; destroy that first");
  }
  detail::draw_before_destruction(*registry_);
  try {
    Change everything;
    for (const std::string& name : patches()) everything.remove(name);
    commit(std::move(everything));
  } catch (const std::bad_alloc&) {
    return;  // The patches stay applied, which is safe for the objects that are left.
  } catch (const Error& refusal) {
    detail::log(LogTopic::warning, [&] {
      return fmt::format("a runtime was destroyed, and its patches stay applied: {}",
                         refusal.what());
    });
    return;
  }
  concurrent::retire(*registry_, sizeof(detail::Registry));
  concurrent::collect();
}

Version Runtime::apply(Patch patch) { return commit(Change{}.apply(std::move(patch))); }

Version Runtime::replace(Patch patch) { return commit(Change{}.replace(std::move(patch))); }

Version Runtime::remove(std::string_view name) { return commit(Change{}.remove(name)); }

Version Runtime::commit(Change change) {
  const Change consumed = std::move(change);  // So that it is gone when this returns.
  return detail::commit(*registry_, consumed);
}

DryRun Runtime::dry_run(const Change& change) const { return detail::dry_run(*registry_, change); }

std::vector<std::string> Runtime::patches() const {
  std::vector<std::string> names;
  const detail::CommitLock lock;
  for (const detail::AppliedPatch* patch : registry_->patches(lock))
    names.emplace_back(patch->owner->name);
  return names;
}

Ref<Class> Runtime::find_class(std::string_view name) const {
  return detail::in_scope([&] { return Ref<Class>{registry_->find_class(name, get_view(*this))}; });
}

Class& Runtime::class_in_view(std::string_view name) const {
  if (detail::ClassPair* found = registry_->find_class(name, get_view(*this))) return *found;
  throw detail::error(ErrorCode::unknown_class,
                      "there is no class {} in this scope's view; check the name, or apply the "
                      "patch that defines it first",
                      detail::quoted(detail::checked_name("class", name)));
}

bool Runtime::quiesce(std::chrono::milliseconds timeout) {
  return detail::quiesce_with_loader(timeout);
}

Statistics statistics() noexcept {
  const Version version = detail::published_version.load(std::memory_order_relaxed);
  return {.version = version,
          .commits = version - 1,
          .refused_commits = detail::refused_commits(),
          .failed_load_hooks = detail::failed_load_hooks(),
          .view_moves = detail::view_moves(),
          .registered_threads = concurrent::registered_thread_count(),
          .bytes_awaiting_free = concurrent::bytes_awaiting_free(),
          .pool_high_water_bytes = detail::pool_page_bytes()};
}

}  // namespace graft
