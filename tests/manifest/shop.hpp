// What the host of the type tests shares with plugin.cpp.
#pragma once

#include <string>
#include <vector>

#include <graft/graft.hpp>

namespace shop {

#ifdef CHANGED_QUOTE
struct Quote {
  long tax;
  long net;
};
#else
struct Quote {
  long net;
  long tax;
};
#endif

struct Cart : graft::Object {
  std::vector<Quote> quotes;
};

/// The static initialiser of each plugin increments it.
inline long initializer_count = 0;

inline thread_local long request_id = 0;

inline std::string& get_currency() {
  static std::string currency(20, 'E');
  return currency;
}

/// The host uses it only after a plugin has.
inline std::vector<long>& get_late_registry() {
  static std::vector<long>& registry = *new std::vector<long>{1};
  return registry;
}

#ifdef PLUGIN
inline const std::string owner_name = "the plugin's own constant";
#else
inline const std::string owner_name = "the host's constant";
#endif

/// The addresses and values that a plugin's code sees.
struct Observation {
  const long* request_id;
  const std::string* currency;
  std::string owner_name;
  const long* plugins_counter;  ///< An inline variable that the host lacks.
};

const graft::Selector<Observation()> observe{"observe"};
const graft::Selector<Observation()> observe_from_peer{"observeFromPeer"};
const graft::Selector<void()> register_late{"registerLate"};

}  // namespace shop
