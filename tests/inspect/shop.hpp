// The classes that these tests look into. docs/how-to/inspecting.svg is their graph.
#pragma once

#include <string>

#include <graft/inspect.hpp>
#include <graft/runtime.hpp>

struct Cart : graft::Object {
  long cents = 1000;
};

namespace graft::test {

inline const Selector<long()> total{"total"};
inline const Selector<long()> id{"id"};
inline const Selector<long()> tax{"tax"};
inline const Selector<int()> capacity{"capacity"};
inline const Selector<void()> audit{"audit"};

inline constexpr auto zero = [](Object& /*self*/) { return 0L; };

/// Applies "shop", with Model, Cart, GiftCart, Priced and Taxed; "sale", which overrides Cart's
/// `total`; and "audit", which makes Model adopt Audited.
void apply_shop(Runtime& runtime);

/// A category that overrides Cart's `total`, and calls `next`.
Patch discount(std::string_view name);

}  // namespace graft::test
