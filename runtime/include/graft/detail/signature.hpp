// The qualifiers of a selector's function type.
#pragma once

namespace graft::detail {

struct Qualifiers {
  bool is_const = false;
  bool is_noexcept = false;
};

/// Splits `Signature` into its qualifiers and `Unqualified`, the function type without them.
template <class Signature>
struct SignatureTraits {
  static_assert(false,
                "a selector needs a function type, optionally const and noexcept, as in "
                "Selector<long(int)> or Selector<long() const noexcept>");
};

template <class Result, class... Args, bool IsNoexcept>
struct SignatureTraits<Result(Args...) noexcept(IsNoexcept)> {
  using Unqualified = Result(Args...);
  static constexpr Qualifiers qualifiers{.is_const = false, .is_noexcept = IsNoexcept};
};

template <class Result, class... Args, bool IsNoexcept>
struct SignatureTraits<Result(Args...) const noexcept(IsNoexcept)> {
  using Unqualified = Result(Args...);
  static constexpr Qualifiers qualifiers{.is_const = true, .is_noexcept = IsNoexcept};
};

template <class Signature>
using UnqualifiedSignature = SignatureTraits<Signature>::Unqualified;

template <class Signature>
inline constexpr Qualifiers qualifiers_of = SignatureTraits<Signature>::qualifiers;

}  // namespace graft::detail
