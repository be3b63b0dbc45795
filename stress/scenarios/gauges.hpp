// The class that most scenarios send to, while a patch on it is replaced.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include <graft/runtime.hpp>

#include "harness/run.hpp"

namespace graft::stress {

/// The state of the class "Gauge", and of its subclasses. "Dial" overrides the reading, and
/// "Needle" only inherits it, so that it shares the cache that a commit leaves.
struct Gauge : Object {
  explicit Gauge(Amount amount = 0) : own(amount) {}

  Canary own;
};

/// The sum of what the patches add, which starts at zero.
inline const Selector<Amount()> reading{"reading"};

/// The instance's `own` amount.
inline const Selector<Amount()> own_amount{"ownAmount"};

/// Expires when the version of the patch "level" that answered is freed.
inline const Selector<std::weak_ptr<const Canary>()> level_state{"levelState"};

/// A patch whose category on Gauge adds `amount` to the reading.
Patch layer(std::string_view name, Amount amount);

class Gauges {
 public:
  Gauges();

  /// Replaces the patch "level", which is subject 0 of the history.
  Version change(Worker& worker);

  /// In a scope: the reading, on which many sends to all three classes must agree.
  [[nodiscard]] Amount answer() const;

  void read(Worker& worker) const;

  /// The run's writers, each calling `change`.
  Role writers(const Run& run);

  /// The other threads of a scenario that has no writers: mostly `read`, at times `change`.
  Role bystanders(std::size_t threads);

  Runtime runtime;
  Ref<Gauge> gauge;
  Ref<Gauge> dial;
  Ref<Gauge> needle;
};

}  // namespace graft::stress
