// Compares the types that two modules share. docs/reference/type-check.md has the rules.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/manifest/manifest.hpp"

namespace graft::manifest {

/// One comparison of a plugin with another module. Each type is compared once, however many roots
/// lead to it. The manifests and `other_label` must outlive it.
class Comparison {
 public:
  /// `other_label` names the other module in a message, as in "the host". Types with one internal
  /// name and from different source files are unrelated, unless `other` is an earlier build of the
  /// same plugin.
  Comparison(const Manifest& plugin, const Manifest& other, std::string_view other_label,
             bool is_earlier_build = false);

  /// Compares the types that the plugin's `root` leads to, if the other module has that root too.
  void compare_common_root(Manifest::Index root);

  /// Compares all that a plugin can share with a module of its host.
  void compare_with_host();

  /// Empty if nothing differs. Otherwise the first few differences, as in
  /// `Quote::tax: offset 8 in the host, 0 in the plugin`.
  [[nodiscard]] std::string describe_differences() const;

 private:
  void compare_reachable(const Manifest& source, Manifest::Index root, bool includes_internal);
  void compare_definitions(std::string_view name);
  void compare_variable(const Manifest::Entry& variable, const Manifest::Entry& other);
  [[nodiscard]] std::vector<std::string> list_differences(std::string_view name,
                                                          const Manifest::Entry& ours,
                                                          const Manifest::Entry& theirs) const;

  const Manifest* plugin_;
  const Manifest* other_;
  std::string_view other_label_;
  bool is_earlier_build_;
  std::vector<bool> is_visited_in_plugin_;
  std::vector<bool> is_visited_in_other_;
  std::vector<std::string> differences_;
};

/// Returns the indexes of `root` and of all entries that it leads to, nearest first, but for those
/// that `is_visited` has. Adds them to it.
[[nodiscard]] std::vector<Manifest::Index> visit_reachable(const Manifest& manifest,
                                                           Manifest::Index root,
                                                           std::vector<bool>& is_visited);

}  // namespace graft::manifest
