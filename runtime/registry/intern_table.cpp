#include "runtime/registry/intern_table.hpp"

#include <cstdint>
#include <functional>

#include "concurrent/immortal.hpp"
#include "runtime/registry/hash_trie.hpp"

namespace graft::detail {
namespace {

struct Identity {
  /// The product spreads one text in many spaces over the high bits.
  [[nodiscard]] std::uint64_t hash() const noexcept {
    return (std::hash<std::string_view>{}(text) + std::hash<const void*>{}(space)) *
           std::uint64_t{0x9e3779b97f4a7c15};
  }

  bool operator()(const Interned& record) const noexcept {
    return record.space == space && record.text == text;
  }

  const void* space;
  std::string_view text;
};

constinit concurrent::Immortal<HashTrie<Interned>> interned;

}  // namespace

Interned* find_interned(const void* space, std::string_view text) noexcept {
  const Identity identity{space, text};
  return interned->find(identity.hash(), identity);
}

Interned& insert_interned(const void* space, std::string_view text, Interned& fresh) {
  fresh.space = space;
  fresh.text = text;
  const Identity identity{space, text};
  return *interned->insert(identity.hash(), identity, fresh);
}

}  // namespace graft::detail
