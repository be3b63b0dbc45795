// The search that sends use, for a program to run itself.
//
//   auto result = graft::search(graft::class_of(*cart), total);
//   for (; result; result = result.next()) {
//     std::cout << result.method().patch << '\n';  // the winner, then each one under it
//   }
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include <graft/class.hpp>
#include <graft/detail/receiver.hpp>
#include <graft/detail/temporary_view.hpp>
#include <graft/export.hpp>
#include <graft/inheritance.hpp>
#include <graft/next.hpp>
#include <graft/ref.hpp>
#include <graft/selector.hpp>

namespace graft {
namespace detail {
struct SearchState;
}

/// A copy of the facts about one method. It stays good after the method has gone.
struct MethodInfo {
  std::string class_name;  ///< The class or protocol class whose list holds it.
  std::string selector;
  std::string signature;
  std::string patch;
  bool is_class_method = false;
  bool is_in_category = false;
  bool is_in_protocol = false;
  bool is_override = false;  ///< Otherwise it is new, and has the hidden-override-fatal bit.

  bool operator==(const MethodInfo&) const = default;
};

struct SearchOptions {
  bool class_methods = false;
  Inheritance inheritance{};
};

/// One step of a search. Apart from `kind`, it can be used while the thread's view is the one that
/// it was made in, and throws `no_scope` after that, or `unknown_class` once a removed class's last
/// instance has gone. Nothing here waits.
class GRAFT_API SearchResult {
 public:
  enum class Kind : std::uint8_t {
    found,
    not_found,
    conflict,  ///< `method` was added as new, and hides `hidden`.
  };

  [[nodiscard]] Kind kind() const noexcept { return kind_; }

  /// Whether there is a method: found, or a conflict.
  explicit operator bool() const noexcept { return kind_ != Kind::not_found; }

  /// Throws `unknown_selector` if nothing was found.
  [[nodiscard]] MethodInfo method() const;

  /// The method under this one. Throws `unknown_selector` if there is none.
  [[nodiscard]] MethodInfo hidden() const { return next().method(); }

  /// Resumes the search. Repeating it visits every overridden method once.
  [[nodiscard]] SearchResult next() const;

  /// This result if its method belongs to that patch, or else the first under it that does.
  [[nodiscard]] SearchResult from(std::string_view patch) const;

  /// Runs this very method; its `next` continues this search. The receiver is an instance of the
  /// class that was searched or of a subclass, or such a class itself for a class method. Throws
  /// `invalid_argument` for another, and `signature_mismatch` for another selector.
  template <class Result, class... Args, bool IsConst, class Receiver>
  Result call(Receiver&& receiver, const detail::TypedSelector<Result(Args...), IsConst>& selector,
              std::type_identity_t<Args>... args) const {
    // NOLINTNEXTLINE(readability-simplify-boolean-expr): IsConst is a template argument.
    static_assert(IsConst || !detail::ConstReceiver<Receiver>,
                  "a const receiver accepts only const selectors, as in Selector<long() const>");
    Object* self = detail::Receiver{std::forward<Receiver>(receiver)}.get();
    detail::TemporaryView call_view;
    const detail::OwnedChain chain = bind(self, selector, call_view);
    return detail::call<Result, Args...>({chain->imp, &chain->frame}, self,
                                         static_cast<Args&&>(args)...);
  }

 private:
  friend struct detail::SearchState;
  SearchResult() noexcept {}  // NOLINT(modernize-use-equals-default): that would zero the state.

  [[nodiscard]] detail::OwnedChain bind(const Object* receiver, const AnySelector& selector,
                                        detail::TemporaryView& call_view) const;

  alignas(void*) std::array<std::byte, 112> state_;
  Ref<Class> removed_class_;  // Null for one that is applied, which the view keeps.
  Kind kind_ = Kind::not_found;
};

/// Searches by the selector's name, whatever its signature, and without the cache. Throws
/// `no_scope` outside a scope, and `unknown_class` for a removed class that has no instance left. A
/// class that is newer than the view is searched, and its methods are called, at a version that has
/// it.
GRAFT_API SearchResult search(const Class& start, const AnySelector& selector,
                              SearchOptions options = {});

/// The name is not interned, so it may come from a client.
GRAFT_API SearchResult search(const Class& start, std::string_view name,
                              SearchOptions options = {});

}  // namespace graft
