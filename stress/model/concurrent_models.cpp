// Models of graft::concurrent: the pointer array, epochs, holds, the reclaimer and the spread
// count.
#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <vector>

#include <graft/concurrent.hpp>
#include <graft/concurrent/hold.hpp>
#include <graft/concurrent/spread_count.hpp>

#include "stress/model/check.hpp"

namespace graft::model {
namespace {

using namespace concurrent;
using enum std::memory_order;

void require_all_freed() {
  collect();
  require(bytes_awaiting_free() == 0, "something retired is never freed");
}

/// An array of numbers. An appender writes its number first, so the array must publish that too.
class Numbers {
 public:
  /// Starts with 1 to `count`. The first block has room for four.
  explicit Numbers(int count) {
    start_reclaimer();
    for (int number = 1; number <= count; ++number) append(number);
  }

  void append(int number) {
    const auto place = static_cast<std::size_t>(number);
    cells_.at(place) = number;
    indices_.at(place) = array_.append(&cells_.at(place));
  }

  void remove(int number) {
    const auto is_it = [number](const int* entry) { return *entry == number; };
    require(array_.remove_if(is_it) == 1, "a removal missed its entry");
  }

  /// Oldest first, though it reads them newest first.
  [[nodiscard]] std::vector<int> read() const {
    std::vector<int> numbers;
    const Guard guard;
    for (const int* entry : array_.reverse()) {
      require(entry != nullptr, "an enumerator met an empty slot");
      numbers.insert(numbers.begin(), *entry);
    }
    return numbers;
  }

  /// With no removals: each of 1 to `count` is there once, where its append said.
  void require_appended(int count) const {
    const std::vector<int> numbers = read();
    require(std::ssize(numbers) == count, "an append was lost or doubled");
    for (int number = 1; number <= count; ++number) {
      require(numbers.at(indices_.at(static_cast<std::size_t>(number))) == number,
              "an entry is not at the index that its append returned");
    }
  }

  void require_began_with(const std::vector<int>& seen) const {
    const std::vector<int> numbers = read();
    require(std::ranges::mismatch(seen, numbers).in1 == seen.end(),
            "an enumerator saw what the array never held");
  }

 private:
  std::array<int, 16> cells_{};
  std::array<std::size_t, 16> indices_{};
  PointerArray<int> array_;
};

void append_against_enumerator(int before, Check check) {
  Numbers numbers{before};
  std::vector<int> seen;
  check.thread([&] { numbers.append(before + 1); })
      .thread([&] { numbers.append(before + 2); })
      .thread([&] { seen = numbers.read(); })
      .afterwards([&] {
        numbers.require_appended(before + 2);
        require(std::ssize(seen) >= before, "an enumerator missed an old entry");
        numbers.require_began_with(seen);
        require_all_freed();
      })
      .every_schedule(1)
      .random_schedules(2000)
      .run();
}

const Model first_block{"array.first_block", [] {
                          append_against_enumerator(0, Check{}.needs("UntypedArray::publish"));
                        }};
const Model in_place{
    "array.in_place",
    [] { append_against_enumerator(1, Check{}.needs("Block::claim").needs("Block::get")); }};
const Model growth{"array.growth",
                   [] { append_against_enumerator(3, Check{}.needs("UntypedArray::block")); }};

void free_outgrown_block() {
  Numbers numbers{4};
  Check{}
      .thread([&] {
        numbers.append(5);
        collect();
      })
      .thread([&] { require(numbers.read().size() >= 4, "an enumerator missed an old entry"); })
      .afterwards(require_all_freed)
      .every_schedule(1)
      .random_schedules(2000)
      .needs("~Pin")
      .run();
}
const Model outgrown{"array.outgrown_block", free_outgrown_block};

void remove_against_append() {
  Numbers numbers{3};
  Check{}
      .thread([&] { numbers.remove(1); })
      .thread([&] {
        numbers.append(4);
        numbers.append(5);
      })
      .thread([&] {
        numbers.remove(2);
        const std::vector<int> seen = numbers.read();
        require(std::ranges::is_sorted(seen) && !std::ranges::contains(seen, 2) &&
                    std::ranges::count(seen, 3) == 1,
                "a removal reordered or lost entries, or its entry came back");
      })
      .afterwards([&] {
        require(numbers.read() == std::vector{3, 4, 5}, "a removal or an append was lost");
        require_all_freed();
      })
      .random_schedules(3000)
      .needs("Block::claim")
      .run();
}
const Model removal{"array.removal", remove_against_append};

/// A pointer that writers swap and readers follow.
class Box {
 public:
  Box() { start_reclaimer(); }

  void read() const {
    const Guard guard;
    require(head_.load(acquire)->value == 1, "a reader saw a half-made node");
  }

  /// The node's value, and a hold in place of the guard under which it was found.
  struct Held {
    void read() const { require(*value == 1, "a holder saw a half-made node"); }

    const int* value;
    Hold hold;
  };

  [[nodiscard]] Held hold() const {
    const Guard guard;
    return {&head_.load(acquire)->value, Hold{}};
  }

  void replace() {
    Node* old = head_.exchange(new Node, acq_rel);
    retire(*old, sizeof *old);
  }

 private:
  struct Node final : Retirable {
    void reclaim() noexcept override { delete this; }
    int value = 1;
  };

  Atomic<Node*> head_{new Node};
};

// The reader registers on its first guard, and its second takes the inline path.
void read_against_free() {
  Box box;
  Check check;
  if (uses_membarrier()) check.needs("light_fence").needs("::membarrier");
  if (!uses_membarrier()) check.needs("register_and_pin").needs("add_record");
  check
      .thread([&] {
        box.replace();
        collect();
      })
      .thread([&] {
        box.read();
        box.read();
      })
      .afterwards(require_all_freed)
      .random_schedules(3000)
      .every_schedule(2)
      .needs("~Pin")
      .needs("oldest_pin")
      .run();
}
const Model reader{"epoch.reader", read_against_free};

void retire_on_another_thread() {
  Box box;
  Check{}
      .thread([&] {
        box.replace();
        box.replace();
      })
      .thread([] {
        collect();
        collect();
      })
      .thread([&] {
        box.read();
        box.read();
        unregister_thread();
        box.read();
      })
      .afterwards(require_all_freed)
      .random_schedules(4000)
      .needs("RetiredList::push")
      .needs("RetiredList::take_all")
      .run();
}
const Model three_roles{"epoch.writer_collector_reader", retire_on_another_thread};

void reuse_records() {
  const auto visit_twice = [] {
    register_thread();
    unregister_thread();
    const Guard guard;
  };
  Check{}
      .thread(visit_twice)
      .thread(visit_twice)
      .thread(visit_twice)
      .afterwards([] { require(registered_thread_count() == 0, "a thread kept its record"); })
      .random_schedules(5000)
      .needs("FreeList::get")
      .run();
}
const Model records{"epoch.thread_records", reuse_records};

void wake_background_thread() {
  Box box;
  Check{}
      .thread(be_background_thread)
      .thread([&] {
        box.replace();
        box.replace();
      })
      .thread([&] {
        box.read();
        collect();
      })
      .afterwards(
          [] { require(bytes_awaiting_free() == 0, "the background thread sleeps over work"); })
      .random_schedules(4000)
      .needs("Reclaimer::wake")
      .run();
}
const Model background{"epoch.background_thread", wake_background_thread};

void quiesce_against_collector() {
  Box box;
  bool is_freed = false;
  Check{}
      .thread(be_background_thread)
      .thread([&] {
        box.replace();
        defer([&] { defer([&] { is_freed = true; }); });
        require(quiesce(std::chrono::hours{24}) && is_freed, "quiesce returned before a free");
      })
      .thread([&] {
        box.read();
        collect();
      })
      .random_schedules(2000)
      .needs("~Pin")
      .run();
}
const Model quiescence{"epoch.quiesce", quiesce_against_collector};

// Were the holds scanned before the threads, this reader could slip from the second list to the
// first in between. A new record and a reused one reach the scan in different ways.
void hold_against_free(bool reuses_record) {
  Box box;
  Check check;
  if (reuses_record) box.hold().read();
  if (!reuses_record) check.every_schedule(2);
  check
      .thread([&] {
        box.replace();
        collect();
      })
      .thread([&] { box.hold().read(); })
      .afterwards(require_all_freed)
      .random_schedules(1000)
      .needs("~Pin")
      .needs("Hold::~Hold")
      .run();
}
const Model new_hold{"hold.new_record", [] { hold_against_free(false); }};
const Model reused_hold{"hold.reused_record", [] { hold_against_free(true); }};

void drop_copies_against_free() {
  Box box;
  std::optional<Box::Held> left{box.hold()};
  std::optional<Box::Held> right{left};
  const auto use_up = [&box](std::optional<Box::Held>& copy) {
    return [&box, &copy] {
      copy->read();
      copy.reset();
      box.hold().read();  // Perhaps in the record that the copies had.
    };
  };
  Check{}
      .thread([&] {
        box.replace();
        collect();
      })
      .thread(use_up(left))
      .thread(use_up(right))
      .afterwards(require_all_freed)
      .random_schedules(2000)
      .needs("Hold::~Hold")
      .run();
}
const Model hold_copies{"hold.copies", drop_copies_against_free};

struct Users final : SpreadCount {
  void on_zero() noexcept override { ++zeros; }
  int zeros = 0;
};

void close_against_users() {
  start_reclaimer();
  Users users;
  Atomic<bool> is_open{true};
  const auto use = [&] {
    {
      const Guard guard;
      if (!is_open.load(relaxed)) return;
      users.add();
    }
    require(users.zeros == 0, "the count reached zero under a user");
    const Guard guard;
    users.drop();
  };
  Check{}
      .thread([&] {
        is_open.store(false, relaxed);
        users.close();
        collect();
      })
      .thread(use)
      .thread(use)
      .afterwards([&] {
        collect();
        require(users.zeros == 1, "the count did not reach zero exactly once");
      })
      .random_schedules(3000)
      .needs("subtract_shared")
      .run();
}
const Model closing{"count.close", close_against_users};

/// One thread appends or removes, and is frozen. Two others append, past a growth, and read.
void append_past_frozen_thread(int before, bool removes) {
  Numbers numbers{before};
  const auto append_from = [&](int first) {
    return [&numbers, first] {
      await_freeze();
      for (int number = first; number < first + 3; ++number) {
        numbers.append(number);
        require(std::ranges::count(numbers.read(), number) == 1, "an append does not show");
      }
      collect();
    };
  };
  Check{}
      .thread([&] { removes ? numbers.remove(1) : numbers.append(before + 7); })
      .thread(append_from(before + 1))
      .thread(append_from(before + 4))
      .afterwards([&] {
        if (removes) {
          require(std::ssize(numbers.read()) == before + 5, "a removal or an append was lost");
        } else {
          numbers.require_appended(before + 7);
        }
        require_all_freed();
      })
      .freeze_first_thread()
      .needs("UntypedArray::publish")
      .run();
}

const Model frozen_append{"progress.append", [] { append_past_frozen_thread(1, false); }};
const Model frozen_growth{"progress.growing_append", [] { append_past_frozen_thread(4, false); }};
const Model frozen_removal{"progress.removal", [] { append_past_frozen_thread(3, true); }};

}  // namespace
}  // namespace graft::model
