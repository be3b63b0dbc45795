// The slow path of a send: search, check, and fill the cache.
#include "runtime/dispatch/resolve.hpp"

#include <graft/send.hpp>

#include "runtime/dispatch/chain.hpp"
#include "runtime/dispatch/initialization.hpp"
#include "runtime/dispatch/thread_view.hpp"
#include "runtime/registry/cache.hpp"
#include "runtime/registry/log.hpp"
#include "runtime/registry/names.hpp"
#include "runtime/registry/search.hpp"
#include "runtime/support/errors.hpp"

namespace graft::detail {
namespace {

Cache* current_cache(Class& record, View view) noexcept {
  const auto [cache, since] = read_cache(record);
  return view.version() < since ? nullptr : cache;
}

/// The one that `cache_for` gives once the hooks are done, if there is one, the class lives, and
/// the base version is enough to find it.
const Cache* known_cache(Class& record) noexcept {
  const auto [cache, since] = read_cache(record);
  if (context.view >= since) [[likely]]
    return cache;
  if (since == never || context.own_commit_offset != 0) return nullptr;
  return find_private_cache(&record, context.view);
}

struct Place {
  CacheSlot* slot;
  Cache* cache;
};

Place private_place(const void* owner, View view) {
  CacheSlot& slot = private_cache(owner, view);
  return {&slot, slot.load(std::memory_order_relaxed)};
}

/// The cache that is right for `view`. While the class's hooks are running that is one of the
/// thread's own, which no send looks at before it has asked about the hooks.
Place cache_for(const ClassNode& receiver, View view, bool hooks_are_done) {
  if (!hooks_are_done) return private_place(&receiver, view);
  Cache* shared = current_cache(*receiver.record, view);
  return shared != nullptr ? Place{&Access::cache(*receiver.record), shared}
                           : private_place(receiver.record, view);
}

Target fill(const ClassNode& receiver, const SelectorKey& selector, View view,
            bool hooks_are_done) {
  Search search{receiver, view};
  const Found found = search.next(selector.name_id);
  if (found) require_signature(receiver, selector, found);
  Answer answer = found ? answer_with(found, selector, search) : Answer{};
  for (;;) {
    const Place place = cache_for(receiver, view, hooks_are_done);
    if (const auto added = add_entry(place.cache, selector.cache_key, answer)) return *added;
    grow_cache(*place.slot, place.cache);
  }
}

[[gnu::noinline]] Target resolve_uncached(const Object& receiver, const SelectorKey& selector,
                                          bool has_looked) {
  require_scope(selector.name());
  const ClassNode& node = node_of(receiver, selector.name());
  // The caller resolves again inside a TemporaryView, which has to last until the method returns.
  if (get_temporary_version(*node.pair) != no_view) return {};
  for (;; has_looked = false) {
    const View view = view_of_living(node);
    if (!has_looked) {
      if (const auto known = find_entry(cache_for(node, view, true).cache, selector.cache_key))
        return *known;
    }
    const bool hooks_are_done = initialize(*node.pair);
    if (!hooks_are_done) {
      const Cache* cache = cache_for(node, view_with(*node.pair), false).cache;
      if (const auto known = find_entry(cache, selector.cache_key)) return *known;
    }
    if (is_logged(LogTopic::search)) [[unlikely]] {
      trace_search(node, selector.name(),
                   Search{node, view_with(*node.pair)}.next(selector.name_id));
    }
    // A hook or the log sink may have committed, and then the question is a new one.
    if (view_with(*node.pair).version() == view.version())
      return fill(node, selector, view, hooks_are_done);
  }
}

[[gnu::noinline]] Target resolve_miss(const Object& receiver, const AnySelector& selector,
                                      const Cache* cache) {
  if (cache != nullptr) {
    if (const auto known = find_entry(cache, selector.cache_key())) return *known;
  }
  return resolve_uncached(receiver, selector.key(), cache != nullptr);
}

}  // namespace

const ClassNode& node_of(const Object& receiver, std::string_view selector) {
  if (const ClassNode* node = Access::node(*Access::isa(receiver))) return *node;
  throw error(ErrorCode::foreign_object,
              "{} was sent to an object that graft did not make, or that is still being "
              "constructed; get objects from make",
              quoted(selector));
}

void throw_dead(const ClassNode& node) {
  throw error(ErrorCode::unknown_class,
              "class {} was removed and has no instance left, so it has no methods",
              quoted(node.pair->name()));
}

Target resolve(const Object* receiver, const AnySelector& selector) {
  if (receiver == nullptr) return {};
  const Cache* cache = known_cache(*Access::isa(*receiver));
  if (cache != nullptr) [[likely]] {
    if (const Target near = find_beside(cache, selector.cache_key()); near.imp != nullptr)
        [[likely]]
      return near;
  }
  return resolve_miss(*receiver, selector, cache);
}

}  // namespace graft::detail
