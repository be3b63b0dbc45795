#include "stress/model/engine/shadow.hpp"

#include <array>
#include <cstring>
#include <memory_resource>
#include <vector>

#include "stress/model/engine/relacy.hpp"
#include "stress/model/engine/schedule.hpp"
#include "stress/model/engine/trace.hpp"

namespace graft::model {
namespace {

constexpr std::size_t word_size = 8;

using Clocks = rl::var_data_impl<most_threads>;

/// An atomic object, from the first store to it in this schedule.
struct Location {
  Location(const AtomicAccess& access, Value initial, Location* older)
      : address(access.address), size(access.size), next(older) {
    const unsigned index = rl::ctx().threadx_->atomic_init(&history);
    std::ranges::fill(history.history_[index].first_seen_order_, ~rl::timestamp_t{0});
    values.at(index) = initial;
  }

  void* address;
  std::size_t size;
  Location* next;
  rl::atomic_data_impl<most_threads> history;
  std::array<Value, rl::atomic_history_size> values{};
};

struct Word {
  Word** slot;
  Word* older;
  Clocks whole;
  std::array<Clocks, word_size>* bytes = nullptr;  // Once a part of it has been accessed alone.
  Location* atomics = nullptr;
  bool is_freed = false;
};

struct Region {
  std::uintptr_t start;
  std::vector<Word*> words;
};

class Shadow {
 public:
  explicit Shadow(std::span<const Bytes> regions) {
    for (const Bytes region : regions) {
      regions_.push_back({reinterpret_cast<std::uintptr_t>(region.data()),
                          std::vector<Word*>(region.size() / word_size)});
    }
  }

  void clear() {
    for (; newest_ != nullptr; newest_ = newest_->older) *newest_->slot = nullptr;
    pool_.release();
    before_light.iteration_begin();
    before_heavy.iteration_begin();
  }

  /// Null for memory that is not watched.
  Word* word_at(std::uintptr_t address) {
    for (Region& region : regions_) {
      const std::size_t index = (address - region.start) / word_size;
      if (index >= region.words.size()) continue;
      Word*& slot = region.words[index];
      if (slot == nullptr) slot = newest_ = make<Word>(&slot, newest_, Clocks{});
      return slot;
    }
    return nullptr;
  }

  template <class T, class... Args>
  T* make(Args&&... args) {
    return new (pool_.allocate(sizeof(T), alignof(T))) T{std::forward<Args>(args)...};
  }

  rl::sync_var<most_threads> before_light;
  rl::sync_var<most_threads> before_heavy;

 private:
  std::vector<Region> regions_;
  std::vector<std::byte> room_ = std::vector<std::byte>(std::size_t{16} << 20U);
  std::pmr::monotonic_buffer_resource pool_{room_.data(), room_.size(),
                                            std::pmr::null_memory_resource()};
  Word* newest_ = nullptr;
};

Shadow* shadow = nullptr;

rl::thread_info_base& this_thread() { return *rl::ctx().threadx_; }

std::span<Clocks> clocks_of(Word& word, std::size_t offset, std::size_t size) {
  if (word.bytes == nullptr) {
    if (size == word_size) return {&word.whole, 1};
    word.bytes = shadow->make<std::array<Clocks, word_size>>();
    word.bytes->fill(word.whole);
  }
  return std::span{*word.bytes}.subspan(offset, size);
}

/// A plain write makes a new object of whatever atomic was there.
void forget_atomics(Word& word, std::uintptr_t start, std::size_t size) {
  for (Location** link = &word.atomics; *link != nullptr;) {
    if (reinterpret_cast<std::uintptr_t>((*link)->address) - start < size) {
      *link = (*link)->next;
    } else {
      link = &(*link)->next;
    }
  }
}

void touch_part(Access access, Word& word, std::uintptr_t start, std::size_t size,
                const void* caller) {
  static constexpr std::array names{"read", "write", "allocation", "free"};
  const Event event{names.at(static_cast<std::size_t>(access)), start, caller};
  trace_access(event, size);
  if (word.is_freed) fail("a use of freed memory", event);
  for (Clocks& clocks : clocks_of(word, start % word_size, size)) {
    const bool is_ordered = access == Access::read ? clocks.Clocks::load(this_thread())
                                                   : clocks.Clocks::store(this_thread());
    if (!is_ordered) fail("a data race", event);
  }
  if (access != Access::read) forget_atomics(word, start, size);
  word.is_freed = access == Access::free;
}

/// One atomic operation. It starts with a step, where other threads may run.
class Operation {
 public:
  explicit Operation(const AtomicAccess& access) : access_(access) {
    if (mode != Mode::thread) return;
    word_ = shadow->word_at(address());
    if (word_ == nullptr) return;
    step();
    // It races with the construction and the end of its object, as a read would.
    touch_part(Access::read, *word_, address(), access.size, access.caller);
  }

  [[nodiscard]] Value newest() const {
    Value value = 0;
    std::memcpy(&value, access_.address, access_.size);
    return value;
  }

  /// A failed compare-and-swap sees the newest value, and a load may see an older one.
  Value read(std::memory_order order, bool sees_newest) {
    Value value = newest();
    if (word_ == nullptr) return value;
    order = effective(order, access_.caller);
    if (Location* location = find()) {
      const unsigned index = read_index(location->history, order, sees_newest || !may_be_stale());
      if (index != location->history.current_index_ % rl::atomic_history_size) count_stale_load();
      value = location->values.at(index);
    }
    note(value == newest() ? "load" : "stale load", value, order);
    return value;
  }

  void write(Value value, std::memory_order order, bool reads_too) {
    if (word_ != nullptr) {
      order = effective(order, access_.caller);
      Location* location = find();
      if (location == nullptr) {
        location = word_->atomics = shadow->make<Location>(access_, newest(), word_->atomics);
      }
      const unsigned index = reads_too ? modify_index(location->history, order)
                                       : write_index(location->history, order);
      std::memcpy(&(location->values.at(index) = 0), &value, access_.size);
      note(reads_too ? "read-modify-write" : "store", value, order);
    }
    std::memcpy(access_.address, &value, access_.size);
  }

 private:
  using Order = std::memory_order;

  [[nodiscard]] std::uintptr_t address() const {
    return reinterpret_cast<std::uintptr_t>(access_.address);
  }

  void note(const char* what, Value value, Order order) const {
    trace_atomic({what, address(), access_.caller}, value, order);
  }

  [[nodiscard]] Location* find() const {
    Location* found = word_->atomics;
    while (found != nullptr && found->address != access_.address) found = found->next;
    if (found != nullptr && found->size != access_.size) fail("one atomic has two sizes");
    return found;
  }

  static unsigned read_index(rl::atomic_data& data, Order order, bool sees_newest) {
    const InMode engine{Mode::engine};  // Relacy records its choice.
    auto& thread = this_thread();
    if (order == Order::relaxed) {
      return sees_newest ? thread.atomic_load_relaxed_rmw(&data)
                         : thread.atomic_load_relaxed(&data);
    }
    if (order == Order::seq_cst) {
      return sees_newest ? thread.atomic_load_seq_cst_rmw(&data)
                         : thread.atomic_load_seq_cst(&data);
    }
    return sees_newest ? thread.atomic_load_acquire_rmw(&data) : thread.atomic_load_acquire(&data);
  }

  static unsigned write_index(rl::atomic_data& data, Order order) {
    if (order == Order::relaxed) return this_thread().atomic_store_relaxed(&data);
    if (order == Order::release) return this_thread().atomic_store_release(&data);
    return this_thread().atomic_store_seq_cst(&data);
  }

  static unsigned modify_index(rl::atomic_data& data, Order order) {
    bool is_aba = false;
    if (order == Order::relaxed) return this_thread().atomic_rmw_relaxed(&data, is_aba);
    if (order == Order::release) return this_thread().atomic_rmw_release(&data, is_aba);
    if (order == Order::acq_rel) return this_thread().atomic_rmw_acq_rel(&data, is_aba);
    if (order == Order::seq_cst) return this_thread().atomic_rmw_seq_cst(&data, is_aba);
    return this_thread().atomic_rmw_acquire(&data, is_aba);
  }

  AtomicAccess access_;
  Word* word_ = nullptr;
};

/// Returns the order that the fence has, which is relaxed where there is nothing to model.
std::memory_order start_fence(const char* what, std::memory_order order, const void* caller) {
  if (mode != Mode::thread) return std::memory_order_relaxed;
  step();
  order = effective(order, caller);
  trace_atomic({what, 0, caller}, 0, order);
  return order;
}

}  // namespace

void shadow_regions(std::span<const Bytes> regions) { shadow = new Shadow{regions}; }

void clear_shadow() { shadow->clear(); }

void touch(Access access, const void* address, std::size_t size, const void* caller) {
  if (mode != Mode::thread) return;
  auto start = reinterpret_cast<std::uintptr_t>(address);
  for (const std::uintptr_t end = start + size; start < end;) {
    Word* word = shadow->word_at(start);
    if (word == nullptr) return;
    const std::size_t part = std::min(end - start, word_size - (start % word_size));
    touch_part(access, *word, start, part, caller);
    start += part;
  }
}

Value load(const AtomicAccess& access, std::memory_order order) {
  return Operation{access}.read(order, false);
}

void store(const AtomicAccess& access, Value value, std::memory_order order) {
  Operation{access}.write(value, order, false);
}

Value modify(const AtomicAccess& access, Value (*combine)(Value, Value), Value operand,
             std::memory_order order) {
  Operation operation{access};
  const Value old = operation.newest();
  operation.write(combine(old, operand), order, true);
  return old;
}

Value compare_exchange(const AtomicAccess& access, Value expected, Value desired,
                       std::memory_order success, std::memory_order failure) {
  Operation operation{access};
  if (operation.newest() != expected) return operation.read(failure, true);
  operation.write(desired, success, true);
  return expected;
}

void thread_fence(std::memory_order order, const void* caller) {
  order = start_fence("fence", order, caller);
  if (order == std::memory_order_relaxed) return;
  auto& thread = static_cast<rl::thread_info<most_threads>&>(this_thread());
  if (order != std::memory_order_release) thread.atomic_thread_fence_acquire();
  if (order == std::memory_order_seq_cst) {
    thread.atomic_thread_fence_seq_cst(rl::ctx().seq_cst_fence_order_);
  }
  if (order >= std::memory_order_release) thread.atomic_thread_fence_release();
}

void light_fence(const void* caller) {
  if (start_fence("light fence", std::memory_order_seq_cst, caller) != std::memory_order_seq_cst)
    return;
  shadow->before_light.release(&this_thread());
  shadow->before_heavy.acquire(&this_thread());
}

void heavy_fence(const void* caller) {
  if (start_fence("membarrier", std::memory_order_seq_cst, caller) != std::memory_order_seq_cst)
    return;
  shadow->before_heavy.release(&this_thread());
  shadow->before_light.acquire(&this_thread());
}

}  // namespace graft::model
