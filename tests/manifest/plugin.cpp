// The plugin of the type tests. Its macros select a patch name and one changed type.
#define PLUGIN
#include "shop.hpp"

namespace shop {

/// The host does not have this type or the next two. Both patches send it.
struct Ticket {
#ifdef CHANGED_TICKET
  double number = 0;
#else
  long number = 0;
#endif
};

struct Note : graft::Object {
  Ticket ticket;
};

struct Totals {
#if defined(CHANGED_TOTALS) || defined(PEER)
  long count = 0;
  long cents = 0;
#else
  long cents = 0;
  long count = 0;
#endif
};

inline long plugins_counter = 0;  // NOLINT(misc-use-internal-linkage): the plugins share it.

namespace {

const graft::Selector<void(const Ticket&)> redeem{"redeem:"};
[[maybe_unused]] const long initializer_index = ++initializer_count;

Observation make_observation(Cart& /*self*/) {
  return {&request_id, &get_currency(), owner_name, &plugins_counter};
}

}  // namespace
}  // namespace shop

#ifdef PEER
GRAFT_PLUGIN("peer", patch) {
  patch.state<shop::Totals>("totals");
  patch.extend<shop::Cart>("Cart").method(shop::observe_from_peer, shop::make_observation);
}
#else
GRAFT_PLUGIN("first", patch) {
  using namespace shop;
  patch.state<Totals>("totals");
  patch.define<Note>("Note");
  patch.extend<Cart>("Cart")
      .method(observe, make_observation)
      .method(register_late, [](Cart& /*self*/) { get_late_registry().push_back(2); })
      .method(graft::Selector<graft::Ref<graft::Object>(graft::Class&)>{"makeNote:"},
              [](Cart& /*self*/, graft::Class& note) -> graft::Ref<graft::Object> {
                return graft::make<Note>(note);
              });
}
#endif
