#include "runtime/objc/selectors.hpp"

#include <bit>

#include "runtime/objc/c_interface.hpp"
#include "runtime/objc/tables.hpp"

namespace graft::objc {

SEL selector_named(const char* name, const char* types) {
  static constinit Names<SelectorRecord> selectors;
  const auto complete = [](SelectorRecord& fresh, const core::SelectorKey& key) {
    fresh.key = &key;
    fresh.selector = {key.cache_key, objc_selector::registered_mark, &fresh};
  };
  SelectorRecord& untyped = selectors.intern(name, [&](SelectorRecord& fresh) {
    complete(fresh, core::intern_foreign_selector(name, "Objective-C"));
  });
  if (types == nullptr) return &untyped.selector;
  return &core::intern<SelectorRecord>(&untyped, types, [&](SelectorRecord& fresh) {
            complete(fresh, *untyped.key);
            fresh.types = kept(types);
            // Release pairs with likely_types: the text is written.
            const char* earlier = nullptr;
            if (!untyped.only_types.compare_exchange_strong(
                    earlier, fresh.types, std::memory_order_release, std::memory_order_relaxed) &&
                earlier != fresh.types)
              untyped.only_types.store("", std::memory_order_release);
          }).selector;
}

const char* likely_types(SEL selector) noexcept {
  const SelectorRecord& record = get_selector_record(selector);
  const char* types =
      record.types != nullptr ? record.types : record.only_types.load(std::memory_order_acquire);
  return types != nullptr && *types != '\0' ? types : nullptr;
}

// NOLINTNEXTLINE(bugprone-exception-escape): the process ends either way.
void abort_on_unregistered_selector(SEL selector) noexcept {
  core::fatal(fmt::format("selector {:?} was used before its library's Objective-C was loaded; use "
                          "it from +load, or from a constructor with no priority",
                          std::bit_cast<compiled::Selector>(*selector).name)
                  .c_str());
}

[[gnu::init_priority(101)]] const KnownSelectors known;

}  // namespace graft::objc

using namespace graft::objc;

SEL sel_registerTypedName_np(const char* name, const char* types) {
  return name != nullptr ? or_zero([&] { return selector_named(name, types); }) : nullptr;
}

SEL sel_registerName(const char* name) { return sel_registerTypedName_np(name, nullptr); }

SEL sel_getUid(const char* name) { return sel_registerName(name); }

const char* sel_getName(SEL selector) {
  return selector != nullptr ? key_of(selector).text.c_str() : "<null selector>";
}

const char* sel_getType_np(SEL selector) {
  return selector != nullptr ? get_selector_record(selector).types : nullptr;
}

BOOL sel_isEqual(SEL one, SEL other) {
  return as_bool(one == other ||
                 (one != nullptr && other != nullptr && &key_of(one) == &key_of(other)));
}
