#include "harness/oracle.hpp"

#include <chrono>
#include <thread>

#include "harness/process.hpp"

namespace graft::stress {
namespace {

constinit Counter living_canaries;

}  // namespace

void violation(std::string_view what) noexcept {
  const std::uint64_t earlier = board().violations.add();
  if (earlier < board().first_violations.size()) board().first_violations[earlier].set(what);
}

void await(std::string_view what, const std::function<bool()>& condition) {
  Lane* lane = own_lane;
  if (lane != nullptr) lane->awaited.set(what);
  while (board().violations.get() == 0 && !condition()) {
    std::this_thread::sleep_for(std::chrono::microseconds{200});
  }
  if (lane != nullptr) lane->awaited.set({});
}

Canary::Canary(Amount amount) noexcept : amount_(amount), seal_(~amount) { living_canaries.add(); }

Canary::~Canary() {
  if (seal_ != ~amount_) violation("an object or a method's captured state was destroyed twice");
  seal_ = amount_;
  living_canaries.subtract();
}

std::uint64_t Canary::living() noexcept { return living_canaries.get(); }

}  // namespace graft::stress
