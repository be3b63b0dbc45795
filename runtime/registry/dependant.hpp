// Intrusive lists, such as that of a class's subclasses. Each is changed under a lock only.
#pragma once

#include <utility>

namespace graft::detail {

/// An element of an intrusive list of `Self`s, so that publishing a commit allocates nothing.
template <class Self>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): those that use it are aggregates.
struct Dependant {
  /// Moves to the list that starts at `head`, or out of all lists if that is null.
  void link_into(Self** head) noexcept {
    if (link_to_self != nullptr) {
      *link_to_self = next_dependant;
      if (next_dependant != nullptr) next_dependant->link_to_self = link_to_self;
    }
    link_to_self = head;
    next_dependant = head != nullptr ? std::exchange(*head, static_cast<Self*>(this)) : nullptr;
    if (next_dependant != nullptr) next_dependant->link_to_self = &next_dependant;
  }

  Self* next_dependant = nullptr;
  Self** link_to_self = nullptr;
};

}  // namespace graft::detail
