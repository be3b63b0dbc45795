// Message names, with their signatures.
#pragma once

#include <string_view>
#include <type_traits>
#include <typeinfo>

#include <graft/detail/cache_layout.hpp>
#include <graft/detail/signature.hpp>
#include <graft/detail/type_root.hpp>
#include <graft/export.hpp>

namespace graft {
namespace detail {
struct SelectorKey;
}

/// What all selectors have in common.
class GRAFT_API AnySelector {
 public:
  /// Valid for the life of the process.
  [[nodiscard]] std::string_view name() const;

  /// As in `long (int, double) const`. Valid for the life of the process.
  [[nodiscard]] std::string_view signature() const;

  /// Whether the signature is const, so that a const receiver accepts the selector.
  [[nodiscard]] bool is_const() const;

  bool operator==(const AnySelector&) const = default;

  [[nodiscard]] detail::CacheKey cache_key() const noexcept { return cache_key_; }

  /// Throws `invalid_argument` if a static initialiser uses the selector before its own has run.
  [[nodiscard]] const detail::SelectorKey& key() const {
    if (key_ == nullptr) [[unlikely]]
      throw_unconstructed();
    return *key_;
  }

  explicit AnySelector(const detail::SelectorKey& key) noexcept;

 protected:
  AnySelector(std::string_view name, const std::type_info& unqualified_signature,
              detail::Qualifiers qualifiers);

 private:
  [[noreturn]] static void throw_unconstructed();

  const detail::SelectorKey* key_;
  detail::CacheKey cache_key_;
};

namespace detail {

/// The base class from which `send` deduces a selector's result and parameter types.
template <class Unqualified, bool IsConst>
class TypedSelector : public AnySelector {
 protected:
  using AnySelector::AnySelector;
};

}  // namespace detail

/// `Signature` is a function type, such as `void(long)` or `long() const noexcept`.
///
///   - const: the method gets a const `self`. A const receiver accepts only const selectors.
///   - noexcept: the method must be noexcept. `send` still throws its own dispatch errors.
///
/// Selectors with the same name and signature, qualifiers included, are equal, in whichever library
/// or by whichever compiler they were made. Making one is lock-free, and its name is kept for the
/// life of the process. Throws `invalid_argument` for a name that is empty, over 4,096 bytes long,
/// or holds a control character; the names of classes and patches have the same rule.
template <class Signature>
class Selector : public detail::TypedSelector<detail::UnqualifiedSignature<Signature>,
                                              detail::qualifiers_of<Signature>.is_const> {
  using Unqualified = detail::UnqualifiedSignature<Signature>;

 public:
  explicit Selector(std::string_view name)
      : Selector::TypedSelector(name, typeid(Unqualified), detail::qualifiers_of<Signature>) {
    detail::mark_type_root<detail::TypeRole::signature, Unqualified>();
  }
};

}  // namespace graft
