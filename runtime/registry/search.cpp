#include "runtime/registry/search.hpp"

#include <fmt/format.h>

#include "runtime/registry/log.hpp"
#include "runtime/registry/names.hpp"

namespace graft::detail {

Found Search::walk_to(NameId name) {
  const NameProbe probe{name};
  for (;;) {
    if (const Found found = next_in_level(probe)) return found;
    if (!enter_superclass()) return {};
  }
}

bool Search::enter_adopted() {
  if (!allows(*level_, &Inheritance::protocol_classes)) return false;
  for (const auto protocols = level_->protocol_classes(); protocols_done_ < protocols.size();) {
    const ClassNode* protocol = protocols[protocols_done_++];
    if (counts_higher_up(protocol)) continue;
    lists_ = lists_of(protocol->shape_in(view_), &Inheritance::protocol_categories);
    return true;
  }
  return false;
}

bool Search::counts_higher_up(const ClassNode* protocol) const {
  for (const Shape* level = level_; const ClassNode* superclass = superclass_of(*level);) {
    level = &superclass->shape_in(view_);
    if (allows(*level, &Inheritance::protocol_classes) && level->has_protocol(*protocol))
      return true;
  }
  return false;
}

bool Search::skip_to(const ClassNode* holder) {
  for (Search ahead = *this; !ahead.lists_.empty() || ahead.advance(); ahead.lists_.skip_all()) {
    if ((*ahead.lists_)->holder == holder) {
      *this = ahead;
      return true;
    }
  }
  return false;
}

void Search::skip_past(const MethodList& list, Search earlier) {
  if (skip_to(list.holder)) {
    while (!lists_.empty() && !(*lists_)->is_under(list)) ++lists_;
    return;
  }
  if (earlier.skip_to(list.holder)) {
    while (earlier.advance()) {
      if (skip_to((*earlier.lists_)->holder)) return;
    }
  }
  while (next_list() != nullptr) lists_.skip_all();
}

void trace_search(const ClassNode& receiver, std::string_view name, Found found) noexcept {
  log(LogTopic::search, [&] {
    if (!found) return fmt::format("{}: not found", receiver.describe(name));
    const ClassNode& holder = *found.list->holder;
    return fmt::format("{}: found in {}{} {}, from {}", receiver.describe(name),
                       found.list->is_category ? "a category of " : "", holder.pair->kind(),
                       quoted(holder.pair->name()), found.list->owner->describe());
  });
}

}  // namespace graft::detail
