// Admits REQUESTS_PER_SECOND from each client. Its counters and clocks are named state, so another
// build of this file takes them over.
#include <algorithm>
#include <atomic>
#include <chrono>

#include "client.hpp"

namespace limiter {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Clock::duration interval = Clock::duration{std::chrono::seconds{1}} / REQUESTS_PER_SECOND;
constexpr int burst = 20;

class Counters {
 public:
  void count(bool admitted) { ++(admitted ? admitted_ : refused_); }
  [[nodiscard]] Usage read() const { return {admitted_, refused_}; }

 private:
  std::atomic<long> admitted_{0};
  std::atomic<long> refused_{0};
};

/// A leaky bucket, kept as the time at which it will be empty.
class Bucket {
 public:
  bool admit() {
    const Clock::time_point now = Clock::now();
    Clock::time_point empty_at = empty_at_;
    while (empty_at - now < burst * interval) {
      if (empty_at_.compare_exchange_weak(empty_at, std::max(empty_at, now) + interval))
        return true;
    }
    return false;
  }

 private:
  std::atomic<Clock::time_point> empty_at_;
};

void limit(graft::Patch& patch) {
  const auto buckets = patch.object_state<Bucket>("bucket");
  const auto each = patch.object_state<Counters>("client's counters");
  const auto all = patch.state<Counters>("all counters");

  patch.extend<Client>("Client")
      .override(request,
                [buckets, each, all](auto next, Client& self) {
                  const bool admitted = buckets.get(self).admit();
                  each.get(self).count(admitted);
                  all.get().count(admitted);
                  return admitted && next();
                })
      .method(usage, [each](Client& self) { return each.get(self).read(); })
      .class_method(usage, [all](graft::Class&) { return all.get().read(); });
}

}  // namespace
}  // namespace limiter

GRAFT_PLUGIN("limiter", patch) { limiter::limit(patch); }
