// A front end runs another language on the core. Its classes, methods and objects are "foreign":
//
//   - A foreign class has records that the front end laid out, with Class's cache, version and node
//     in their places. The core does not count its instances.
//   - So a "lasting" one never dies: once removed it keeps its chain for good. Defining it again
//     with the same records revives it, and with others makes a new class.
//   - A foreign selector is a name alone, and its methods have the front end's calling convention.
//     They are unmarked: neither new nor overrides. Their closures are never destroyed.
//   - A foreign object has the core's header, and the front end destroys it.
#pragma once

#include <string>
#include <string_view>

#include <graft/class.hpp>
#include <graft/export.hpp>
#include <graft/patch.hpp>

#include "runtime/registry/method_list.hpp"

namespace graft::detail {

/// What a cache entry or a chain's link holds of a method.
struct Callable {
  Imp imp = nullptr;
  const void* closure = nullptr;
};

/// The core calls these from any thread, and the first five under the commit lock too.
class GRAFT_API FrontEnd {
 public:
  FrontEnd(const FrontEnd&) = delete;
  FrontEnd& operator=(const FrontEnd&) = delete;

  /// Whether `method` can be called as `selector`. Just one of the two is foreign.
  virtual bool fits(const MethodList& list, const Method& method, const SelectorKey& selector) = 0;

  /// Whether two foreign methods take and return their values alike, or one does not say.
  virtual bool agree(const MethodList& list, const Method& method, const MethodList& other_list,
                     const Method& other) = 0;

  /// That of a foreign method, for a message.
  virtual std::string signature_of(const MethodList& list, const Method& method) = 0;

  /// What calls a method that fits. It lasts as long as the process.
  virtual Callable adapt(const MethodList& list, const Method& method,
                         const SelectorKey& selector) = 0;

  /// Names another method that has this foreign one's code, and so needs its list. Empty if none.
  virtual std::string borrower_of(const MethodList& list, const Method& method) = 0;

  /// The last reference to a foreign object has gone.
  virtual void destroy(Object& object) noexcept = 0;

  /// A shared library that imports this symbol is a plugin of the front end's.
  [[nodiscard]] virtual std::string_view plugin_symbol() const noexcept = 0;

  /// `graft::load` is about to run the static initialisers of such a library, given as its
  /// link_map. They must apply nothing.
  virtual void expect_plugin(const void* library) = 0;

  virtual void build_plugin(const void* library, Patch& patch) = 0;

 protected:
  FrontEnd() = default;
  ~FrontEnd() = default;
};

/// A process has one at most, which is set before anything foreign exists, and never ends.
GRAFT_API void set_front_end(FrontEnd& only) noexcept;

/// Null if there is none.
GRAFT_API FrontEnd* front_end() noexcept;

/// Whether a method with another key can be called as `selector` all the same.
bool is_adaptable(const MethodList& list, const Method& method, const SelectorKey& selector);

inline bool is_callable_as(const MethodList& list, const Method& method,
                           const SelectorKey& selector) {
  return method.key == &selector || is_adaptable(list, method, selector);
}

/// For a method that `is_callable_as` that selector.
inline Callable callable(const MethodList& list, const Method& method,
                         const SelectorKey& selector) {
  if (method.key != &selector) [[unlikely]]
    return front_end()->adapt(list, method, selector);
  return {method.imp, list.set().closure_of(method)};
}

/// Defines a foreign class in `patch`. The commit binds the records to it, and they must then last
/// for good. `superclass` is empty for a root.
GRAFT_API ClassSpec& define_foreign(Patch& patch, std::string_view name,
                                    std::string_view superclass, bool is_protocol, Class& record,
                                    Class& meta_record);

GRAFT_API ClassSpec& extend_foreign(Patch& patch, std::string_view name);

}  // namespace graft::detail
