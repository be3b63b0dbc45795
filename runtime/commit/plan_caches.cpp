// The caches that a commit leaves in the classes that it affects.
//
// Subclasses that have none of the changed names answer those names as their superclass does. So
// the commit searches once, in the edited class, and gives one read-only cache of the answers to
// that class and to all such subclasses. Every other affected class gets the empty cache.

#include "runtime/commit/draft.hpp"
#include "runtime/dispatch/chain.hpp"
#include "runtime/dispatch/initialization.hpp"
#include "runtime/registry/log.hpp"
#include "runtime/registry/search.hpp"

namespace graft::detail {

void plan_caches(Draft& draft) {
  if (is_logged(LogTopic::search)) return;  // The trace shows the first send to each class.
  for (const auto& edit : draft.edits) {
    if (edit->followers == 0 || edit->changed_names.empty() ||
        !is_initialized(*edit->node->pair, draft.after())) {
      continue;
    }
    edit->answers = make_cache(edit->changed_names.size());
    for (const NameId name : edit->changed_names) {
      Search search{*edit->node, draft.after()};
      // A front end's threads may send with no view, and would find an answer before it is
      // published.
      if (const Found found = search.next(name); found && !found.method->key->is_foreign) {
        Answer answer = answer_with(found, *found.method->key, search);
        add_entry(edit->answers.get(), found.method->key->cache_key, answer);
      }
    }
  }
}

}  // namespace graft::detail
