#include "runtime/registry/selector_key.hpp"

#include <array>

#include <graft/concurrent/atomic.hpp>
#include <graft/selector.hpp>

#include "runtime/registry/names.hpp"
#include "runtime/support/errors.hpp"

namespace graft {
namespace detail {

/// Most names have one signature, so a name holds its first key, and only the others are in the
/// table themselves.
struct SelectorName : Interned {
  SelectorKey first_key;
  // It is set once, with a release that pairs with the acquire of whoever follows it.
  concurrent::Atomic<const SelectorKey*> first_key_with_method{nullptr};
};

namespace {

// The address of `names_made` is also the space of names.
constinit concurrent::Atomic<std::uint64_t> names_made{0};
constinit concurrent::Atomic<std::uint64_t> keys_made{0};

std::uint32_t next_id(concurrent::Atomic<std::uint64_t>& counter) {
  constexpr std::uint64_t limit = (vacant_key / sizeof(Entry)) - 1;
  const std::uint64_t id = counter.fetch_add(1, std::memory_order_relaxed) + 1;
  if (id > limit)
    throw error(ErrorCode::invalid_argument, "a process can have {} selectors at most", limit);
  return static_cast<std::uint32_t>(id);
}

/// `mangled` is the unqualified function type. Each combination of qualifiers has its own space.
const Signature& intern_signature(const char* mangled, Qualifiers qualifiers) {
  static constexpr std::array<std::string_view, 4> suffixes{"", " const", " noexcept",
                                                            " const noexcept"};
  const std::string_view& suffix =
      suffixes[(qualifiers.is_const ? 1U : 0U) + (qualifiers.is_noexcept ? 2U : 0U)];
  return intern<Signature>(&suffix, mangled, [&](Signature& signature) {
    signature.readable = demangled(mangled);
    signature.unqualified_length = signature.readable.size();
    signature.readable += suffix;
    signature.qualifiers = qualifiers;
  });
}

const SelectorKey& intern_selector(std::string_view name, const Signature& signature,
                                   bool is_foreign = false) {
  const auto check = [&] {
    if (!is_foreign || !name.empty()) checked_name("selector", name);
  };
  const auto complete = [&](SelectorKey& key, SelectorName& shared_name, NameId name_id) {
    key.shared_name = &shared_name;
    key.name_id = name_id;
    key.cache_key = next_id(keys_made) * CacheKey{sizeof(Entry)};
    key.is_foreign = is_foreign;
    key.has_method.store(is_foreign, std::memory_order_relaxed);  // It is no second signature.
  };
  auto& shared_name = intern<SelectorName>(&names_made, name, [&](SelectorName& fresh) {
    check();
    fresh.first_key.space = &signature;
    fresh.first_key.text = name;
    complete(fresh.first_key, fresh, next_id(names_made));
  });
  if (shared_name.first_key.space == &signature) return shared_name.first_key;
  return intern<SelectorKey>(&signature, name, [&](SelectorKey& fresh) {
    check();
    complete(fresh, shared_name, shared_name.first_key.name_id);
  });
}

}  // namespace

const SelectorKey* SelectorKey::note_method() const noexcept {
  if (has_method.load(std::memory_order_relaxed) ||
      has_method.exchange(true, std::memory_order_relaxed))
    return nullptr;
  const SelectorKey* first = nullptr;
  shared_name->first_key_with_method.compare_exchange_strong(first, this,
                                                             std::memory_order_acq_rel);
  return first;
}

const SelectorKey& intern_foreign_selector(std::string_view name, const char* language) {
  return intern_selector(name, intern_signature(language, {}), true);
}

const SelectorKey* find_selector(std::string_view name) noexcept {
  const auto* known = static_cast<const SelectorName*>(find_interned(&names_made, name));
  return known != nullptr ? &known->first_key : nullptr;
}

}  // namespace detail

AnySelector::AnySelector(std::string_view name, const std::type_info& unqualified_signature,
                         detail::Qualifiers qualifiers)
    : AnySelector(detail::intern_selector(
          name, detail::intern_signature(unqualified_signature.name(), qualifiers))) {}

AnySelector::AnySelector(const detail::SelectorKey& key) noexcept
    : key_(&key), cache_key_(key.cache_key) {}

void AnySelector::throw_unconstructed() {
  throw Error{ErrorCode::invalid_argument,
              "a selector was used before its constructor ran; define it in a header, ahead of "
              "the static initialiser that uses it"};
}

std::string_view AnySelector::name() const { return key().name(); }

std::string_view AnySelector::signature() const { return key().signature(); }

bool AnySelector::is_const() const { return key().get_qualifiers().is_const; }

}  // namespace graft
