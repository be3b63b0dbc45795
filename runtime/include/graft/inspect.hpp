// Seeing into a runtime: snapshots, questions about an object, explanations and graphs.
//
//   std::cout << graft::explain(graft::class_of(*cart), total).text();
//   std::ofstream{"shop.dot"} << graft::graph(runtime);
//
// Every result is a copy, which stays good after what it describes has gone. Each call may be made
// from any thread while others commit, in a scope or not, and runs no method or hook.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <graft/class.hpp>
#include <graft/detail/receiver.hpp>
#include <graft/export.hpp>
#include <graft/inheritance.hpp>
#include <graft/search.hpp>
#include <graft/selector.hpp>

namespace graft {

class Runtime;

/// One side of a class's or protocol's own methods, or of a category.
struct MethodListInfo {
  std::string class_name;
  std::string patch;
  bool is_category = false;
  std::vector<MethodInfo> methods;  ///< Sorted by selector.

  bool operator==(const MethodListInfo&) const = default;
};

/// A class or a protocol, without what it inherits.
struct ClassInfo {
  std::string name;
  std::string superclass;  ///< Empty for a root or a protocol.
  std::string patch;       ///< The one that defines it.
  std::string state_type;
  bool is_protocol = false;
  Inheritance inheritance{};
  std::vector<std::string> protocols;    ///< Those that it or its categories adopt, the last first.
  std::vector<MethodInfo> requirements;  ///< A protocol's, of both sides.
  std::vector<MethodListInfo> instance_lists;  ///< Categories, highest rank first; then its own.
  std::vector<MethodListInfo> class_lists;

  bool operator==(const ClassInfo&) const = default;
};

/// A class or a protocol, with every list that a send to it searches, in that order.
struct ClassSnapshot : ClassInfo {
  Version version = 0;
  bool is_removed = false;  ///< Then this is the chain that its remaining instances keep.
  std::vector<MethodListInfo> instance_order;
  /// It ends in the root's instance lists, with just the methods that take any object.
  std::vector<MethodListInfo> class_order;
};

struct PatchInfo {
  std::string name;
  std::string file;                     ///< A plugin's, or else empty.
  std::vector<std::string> classes;     ///< The classes and protocols that it defines, sorted.
  std::vector<std::string> categories;  ///< Those that it extends, sorted.

  bool operator==(const PatchInfo&) const = default;
};

struct RuntimeSnapshot {
  Version version = 0;
  std::vector<PatchInfo> patches;    ///< Lowest rank first.
  std::vector<ClassInfo> classes;    ///< Sorted by name.
  std::vector<ClassInfo> protocols;  ///< The same.
};

/// As of the newest commit, whatever the thread's view. It queues with the commits, and holds them
/// up only while it lists the patches.
[[nodiscard]] GRAFT_API RuntimeSnapshot inspect(const Runtime& runtime);

/// The runtime in Graphviz's DOT language; it queues as `inspect` does. With `around`, only that
/// class or protocol, all that inherit from it, and all that these inherit from. Throws
/// `unknown_class` if there is none of that name.
[[nodiscard]] GRAFT_API std::string graph(const Runtime& runtime, std::string_view around = {});

// The rest use the thread's view, take no lock, and open a scope if none is open. As a send does,
// they throw `unknown_class` for a removed class with no instance left, and `foreign_object` for an
// object that graft did not make.

[[nodiscard]] GRAFT_API ClassSnapshot inspect(const Class& subject);

/// Whether a send would find a method with this name and signature: a class method, if the receiver
/// is a class. Forwarding does not count, and nil responds to nothing.
[[nodiscard]] GRAFT_API bool responds_to(detail::Receiver receiver, const AnySelector& selector);

/// With any signature. The name is not interned, so it may come from a client.
[[nodiscard]] GRAFT_API bool responds_to(detail::Receiver receiver, std::string_view name);

[[nodiscard]] GRAFT_API bool instances_respond_to(const Class& subject,
                                                  const AnySelector& selector);
[[nodiscard]] GRAFT_API bool instances_respond_to(const Class& subject, std::string_view name);

/// Whether the receiver is `ancestor`, a subclass of it, or an instance of either, whatever the
/// inheritance flags. False for nil. Throws `bad_hierarchy` if `ancestor` is a protocol.
[[nodiscard]] GRAFT_API bool is_kind_of(detail::Receiver receiver, const Class& ancestor);

/// Whether the receiver's class or a superclass adopts `protocol`, directly or through another
/// protocol, whatever the inheritance flags. A protocol conforms to itself, and nil to nothing.
/// Throws `bad_hierarchy` if `protocol` is a class.
[[nodiscard]] GRAFT_API bool conforms_to(detail::Receiver receiver, const Class& protocol);

/// What a send would run.
struct GRAFT_API Explanation {
  struct Step : MethodInfo {
    std::string file;         ///< Of its patch, if that is a plugin.
    bool takes_next = false;  ///< Without it, the method cannot call the one under it.
  };

  /// A heading and a line for each method. Each ends in a newline.
  [[nodiscard]] std::string text() const;

  std::string class_name;
  std::string selector;
  std::string signature;  ///< The one that was asked about, or empty for a name.
  bool is_class_method = false;
  bool is_forwarded = false;  ///< There is no method, and the class has a forwarding one.
  Version version = 0;
  std::vector<Step> methods;  ///< The winner, then each one under it.
};

[[nodiscard]] GRAFT_API Explanation explain(const Class& start, const AnySelector& selector,
                                            SearchOptions options = {});

/// The name is not interned. Throws `invalid_argument` if no selector could have it.
[[nodiscard]] GRAFT_API Explanation explain(const Class& start, std::string_view name,
                                            SearchOptions options = {});

}  // namespace graft
