#include "runtime/registry/registry.hpp"

#include <algorithm>
#include <array>

#include "concurrent/immortal.hpp"
#include "concurrent/recycler.hpp"
#include "runtime/registry/intern_table.hpp"

namespace graft::detail {

/// The space in which a runtime interns its class names. Spaces are reused, so making and
/// destroying runtimes does not grow the table.
struct NameSpace : concurrent::Recyclable {};

namespace {

concurrent::Immortal<concurrent::Recycler<NameSpace>> spaces;

NameSpace* take_space() {
  NameSpace* spare = spaces->reuse();
  return spare != nullptr ? spare : &concurrent::Recycler<NameSpace>::make();
}

// The names that this thread found last. They are never freed, so one that matches is right.
GRAFT_FAST_TLS std::array<const ClassName*, 16> recent_names{};

/// A far cheaper hash than the table's. A collision only costs a look in that.
const ClassName*& recent_place(std::string_view name) noexcept {
  const auto at = [name](std::size_t index) { return static_cast<unsigned char>(name[index]); };
  const std::size_t mixed = name.size() + at(0) + (at(name.size() / 2) * std::size_t{3}) +
                            (at(name.size() - 1) * std::size_t{5});
  return recent_names[mixed % recent_names.size()];
}

}  // namespace

Registry::Registry() : space_(take_space()) {}

Registry::~Registry() { spaces->give_back(*space_); }

ClassPair* Registry::find_class(std::string_view name, View view) const noexcept {
  if (name.empty()) return nullptr;
  const ClassName*& recent = recent_place(name);
  const ClassName* known = recent;
  if (known == nullptr || known->space != space_ || known->text != name) [[unlikely]] {
    known = static_cast<const ClassName*>(find_interned(space_, name));
    if (known == nullptr) return nullptr;
    recent = known;
  }
  return known->class_in(view);
}

ClassName& Registry::class_name(std::string_view name) {
  return intern<ClassName>(space_, name, [](ClassName& /*fresh*/) {});
}

Registry::PatchSlot& Registry::patch_slot(const std::string& name, const CommitLock& /*lock*/) {
  PatchTable::accessor place;
  patches_.insert(place, name);

  return place->second;
}

void Registry::drop_if_empty(const std::string& name, const CommitLock& /*lock*/) noexcept {
  PatchTable::accessor place;
  if (patches_.find(place, name) && !place->second) patches_.erase(place);
}

Vector<const AppliedPatch*> Registry::patches(const CommitLock& /*lock*/) const {
  Vector<const AppliedPatch*> applied;
  for (const AppliedPatch* patch = first_patch; patch != nullptr; patch = patch->next_dependant)
    applied.push_back(patch);
  std::ranges::sort(applied, {},
                    [](const AppliedPatch* patch) -> const Rank& { return patch->owner->rank; });
  return applied;
}

}  // namespace graft::detail
