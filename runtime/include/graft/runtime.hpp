// A namespace of classes and patches.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <graft/change.hpp>
#include <graft/class.hpp>
#include <graft/concurrent/retire.hpp>
#include <graft/export.hpp>
#include <graft/make.hpp>
#include <graft/patch.hpp>
#include <graft/ref.hpp>
#include <graft/scope.hpp>

namespace graft {

class Runtime;

namespace detail {
class Registry;
const Registry& registry_of(const Runtime& runtime) noexcept;
}  // namespace detail

/// Every member but the destructor may be called from any thread, inside a method too.
///
/// Commits queue behind each other and never wait for readers. Each is all or nothing: it returns
/// its version, or throws graft::Error or std::bad_alloc and changes nothing. A commit inside a
/// scope advances that scope's view of this runtime, and of no other.
class GRAFT_API Runtime {
 public:
  Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  /// Removes all patches, and frees what no scope or object still needs. Objects that outlive the
  /// runtime keep their methods, so a method that captures a Ref to an object which inherits that
  /// very method is a reference cycle. Remove its patch first. If the removal is refused, it logs a
  /// warning and leaves the patches applied.
  ~Runtime();

  /// Adds a patch, ranked above the others unless it declares otherwise.
  Version apply(Patch patch);

  /// Puts a patch in the place, and at the rank, of the one with its name. Classes that both define
  /// with one state type keep their identity, so live objects run the new methods. With another
  /// state type, which is refused while the old is in use, a class and its subclasses are new ones.
  Version replace(Patch patch);

  Version remove(std::string_view name);

  Version commit(Change change);

  /// Makes every check of a commit, and changes nothing. It queues with the commits.
  [[nodiscard]] DryRun dry_run(const Change& change) const;

  /// The names of the applied patches, lowest rank first. It queues with the commits.
  [[nodiscard]] std::vector<std::string> patches() const;

  /// The class of that name in the thread's view, or nil. It opens a scope if none is open.
  [[nodiscard]] Ref<Class> find_class(std::string_view name) const;

  /// As graft::make, with the class found by name. Throws `unknown_class`.
  template <class T, class... Args>
  GRAFT_LOCAL Ref<T> make(std::string_view class_name, Args&&... args) const {
    return detail::in_scope([&] {
      return detail::make_in_scope<T>(class_in_view(class_name), std::forward<Args>(args)...);
    });
  }

  /// Waits until all that commits have removed so far is freed, other than what objects, patches or
  /// exceptions in the caller's hands still need. Returns false once `timeout` has passed, if a
  /// destructor blocks or a scope is still open; concurrent::holders() names the scope. Throws
  /// `inside_scope` at once in a scope.
  static bool quiesce(std::chrono::milliseconds timeout);

 private:
  friend const detail::Registry& detail::registry_of(const Runtime& runtime) noexcept;

  [[nodiscard]] Class& class_in_view(std::string_view name) const;

  detail::Registry* registry_;
};

}  // namespace graft
