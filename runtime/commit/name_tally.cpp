#include "runtime/commit/name_tally.hpp"

#include <array>

namespace graft::detail {
namespace {

// Ids are consecutive, so only the pages in use take memory. Further names share these counts.
constinit std::array<std::int32_t, std::size_t{1} << 16U> lists_by_name{};

std::int32_t& tally_of(NameId name) noexcept { return lists_by_name[name % lists_by_name.size()]; }

void tally(const MethodList& list, std::int32_t step) noexcept {
  for (const Method& method : list.methods()) tally_of(method.name) += step;
}

void tally(const Draft& draft, std::int32_t step) noexcept {
  for (const auto& edit : draft.edits) {
    if (edit->own != nullptr) tally(*edit->own, step);
    for (const MethodList* list : edit->added) tally(*list, step);
    // The lists of a class that is revived stopped counting when it was removed.
    if (edit->node->pair->is_removed_in(draft.before())) continue;
    for (const MethodList* list : edit->dropped) tally(*list, -step);
  }
}

}  // namespace

void add_to_tally(const Draft& draft) noexcept { tally(draft, 1); }

void take_from_tally(const Draft& draft) noexcept { tally(draft, -1); }

bool is_in_one_list(NameId name, const CommitLock& /*lock*/) noexcept {
  return tally_of(name) == 1;
}

}  // namespace graft::detail
