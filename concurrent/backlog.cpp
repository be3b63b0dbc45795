#include "concurrent/backlog.hpp"

#include <algorithm>
#include <new>

#include "concurrent/epoch.hpp"

namespace graft::concurrent::detail {
namespace {
constexpr Epoch no_origin = UINT64_MAX;
}

Epoch Backlog::seal() noexcept {
  const std::scoped_lock lock{mutex_};
  seal_locked(incoming_, std::exchange(unsealed_origin_, std::nullopt).value_or(no_origin));
  return global_epoch.load(std::memory_order_relaxed);
}

void Backlog::seal(RetiredList& consequences, Epoch origin) noexcept {
  const std::scoped_lock lock{mutex_};
  seal_locked(consequences, origin);
}

void Backlog::seal_locked(RetiredList& list, Epoch origin) noexcept {
  if (list.empty()) return;
  // Set before the list is emptied, so that `empty` is never true in between.
  has_batches_.store(true, std::memory_order_seq_cst);
  Batch batch;
  batch.first = list.take_all(batch.bytes);
  batch.epoch = advance_epoch();
  batch.origin = std::min(origin, batch.epoch);
  batch.sealed_at = std::chrono::steady_clock::now();
  if (!front_) {
    front_ = batch;  // So the oldest batch can be freed however short memory is.
    return;
  }
  try {
    queue_.push(batch);
    ++queued_;
  } catch (const std::bad_alloc&) {
    // The queue refuses further pushes until it is cleared. What it held is sealed again later.
    const std::optional<Batch> oldest = std::exchange(front_, batch);
    unseal_locked();
    front_ = oldest;
  }
}

std::optional<Batch> Backlog::take_expired(Epoch limit) noexcept {
  const std::scoped_lock lock{mutex_};
  if (!front_ || front_->epoch >= limit) return std::nullopt;
  if (front_->epoch >= expired_below_) expired_below_ = oldest_pin();
  if (front_->epoch >= expired_below_) return std::nullopt;

  const Batch expired = *front_;
  pop_front();
  if (!front_) has_batches_.store(false, std::memory_order_relaxed);
  return expired;
}

void Backlog::pop_front() noexcept {
  front_.reset();
  if (queued_ > 0) {
    --queued_;
    queue_.try_pop(front_.emplace());
  } else {
    queue_.clear();  // Gives up its last pages, and lets it take pushes again after a failed one.
  }
}

bool Backlog::holds_origin_before(Epoch epoch) noexcept {
  const std::scoped_lock lock{mutex_};
  const auto is_before = [epoch](const Batch& batch) { return batch.origin < epoch; };
  return unsealed_origin_.value_or(no_origin) < epoch || (front_ && is_before(*front_)) ||
         std::any_of(queue_.unsafe_begin(), queue_.unsafe_end(), is_before);
}

std::vector<Batch> Backlog::batches() {
  const std::scoped_lock lock{mutex_};
  std::vector<Batch> all;
  if (front_) all.push_back(*front_);
  all.insert(all.end(), queue_.unsafe_begin(), queue_.unsafe_end());
  return all;
}

void Backlog::unseal_locked() noexcept {
  for (; front_; pop_front()) {
    incoming_.push_all(front_->first);
    unsealed_origin_ = std::min(unsealed_origin_.value_or(no_origin), front_->origin);
  }
}

}  // namespace graft::concurrent::detail
