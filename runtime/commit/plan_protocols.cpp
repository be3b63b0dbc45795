// Each class's protocol classes in search order, those that they adopt in turn included.
#include <algorithm>
#include <ranges>
#include <set>

#include "runtime/commit/draft.hpp"
#include "runtime/registry/names.hpp"
#include "runtime/support/errors.hpp"

namespace graft::detail {
namespace {

class ProtocolPlanner {
 public:
  explicit ProtocolPlanner(Draft& draft) noexcept : draft_(draft) {}

  void run() {
    for (const auto& edit : draft_.edits) order(*edit->node, 1);
  }

 private:
  std::span<ClassNode* const> order(ClassNode& node, std::size_t depth) {
    Edit* edit = draft_.edit_of(node);
    if (edit != nullptr && edit->shape && edit->protocols == Edit::Protocols::outdated) {
      edit->protocols = Edit::Protocols::being_ordered;
      reorder(*edit->shape, depth);
      edit->protocols = Edit::Protocols::right;
    }
    return node.shape_in(draft_.after()).protocol_classes();
  }

  // Built from the far end, where a protocol that comes up twice has its place.
  void reorder(Shape& shape, std::size_t depth) {
    Vector<ClassNode*> protocols;
    std::set<ClassNode*, std::less<>, concurrent::StdAllocator<ClassNode*>> seen;
    const auto add = [&](ClassNode* protocol) {
      if (seen.insert(protocol).second) protocols.push_back(protocol);
    };
    Vector<const MethodList*> adopters;
    for (const MethodList* list : shape.lists()) {
      if (!list->adoptions().empty()) adopters.push_back(list);
    }
    for (; !adopters.empty(); adopters.pop_back()) {
      for (const Adoption& adoption : adopters.back()->adoptions()) {
        require_no_cycle(adoption, depth);
        for (ClassNode* inherited : order(*adoption.protocol, depth + 1) | std::views::reverse)
          add(inherited);
        add(adoption.protocol);
        require_within_limit(adoption, seen.size());
      }
    }
    std::ranges::reverse(protocols);
    if (!std::ranges::equal(protocols, shape.protocol_classes()) && shape.previous != nullptr) {
      draft_.changed.all = true;
    }
    shape.ensure_extras().protocols = std::move(protocols);
  }

  void require_no_cycle(const Adoption& adoption, std::size_t depth) const {
    const Edit* adopted = draft_.edit_of(*adoption.protocol);
    if (adopted != nullptr && adopted->protocols == Edit::Protocols::being_ordered) {
      refuse(adoption, "it would come to adopt itself");
    }
    require_within_limit(adoption, depth);
  }

  static void require_within_limit(const Adoption& adoption, std::size_t protocols) {
    if (protocols > most_protocols)
      refuse(adoption, fmt::format("a class can have {} protocols at most", most_protocols));
  }

  [[noreturn]] static void refuse(const Adoption& adoption, std::string_view reason) {
    const ClassPair& adopter = *adoption.list->holder->pair;
    throw error(ErrorCode::bad_hierarchy, "{}: {} {} cannot adopt protocol {}: {}",
                adoption.list->owner->describe(), adopter.kind(), quoted(adopter.name()),
                quoted(adoption.protocol->pair->name()), reason);
  }

  Draft& draft_;
};

}  // namespace

void plan_protocols(Draft& draft) { ProtocolPlanner{draft}.run(); }

}  // namespace graft::detail
