// Each thread appends numbered entries to one array and removes its own oldest. So an enumerator
// must show, of each thread, one unbroken run, within the bounds that the thread has announced.
#include <algorithm>
#include <vector>

#include <graft/concurrent/pointer_array.hpp>

#include "harness/run.hpp"

namespace graft::stress::arrays {
namespace {

constexpr std::uint64_t most_entries_each = 24;

struct Entry : concurrent::Allocated {
  Entry(std::size_t thread, std::uint64_t place) : owner(thread), number(place) {}

  std::size_t owner;
  Canary number;
};

/// Each is a number that the thread's entries lie below.
struct Progress {
  Mark appended;
  Mark removing;
  Mark removed;
};

class Race {
 public:
  explicit Race(std::size_t threads) : progress_(threads) {}

  void append(std::size_t thread) {
    Progress& own = progress_[thread];
    const std::uint64_t number = own.appended.get();
    array_.append(new Entry{thread, number});
    own.appended.set(number + 1);
    if (number - own.removed.get() >= most_entries_each) {
      remove_below(thread, number + 1 - random_below(most_entries_each));
    }
  }

  void enumerate() const {
    const std::size_t thread = random_below(progress_.size());
    const Progress& theirs = progress_[thread];
    const std::uint64_t removed = theirs.removed.get();
    const std::uint64_t appended = theirs.appended.get();
    const concurrent::Guard guard;
    const auto entries = array_.reverse();
    const std::uint64_t removing = theirs.removing.get();
    maybe_pause();

    std::uint64_t end = 0;
    std::uint64_t first = 0;
    for (const Entry* entry : entries) {
      const std::uint64_t number = entry->number.get();
      if (entry->owner != thread) continue;
      if (end == 0) first = end = number + 1;
      expect_equal(number, --first, "the next entry of one thread");
    }
    if (end == 0) {
      expect(appended <= removing, "entries {} to {} are missing", removing, appended - 1);
    } else {
      expect(end >= appended, "entry {} is missing after its append returned", appended - 1);
      expect(first >= removed, "entry {} is there after its removal returned", first);
      expect(first <= removing, "entry {} is missing, and was not removed", first - 1);
    }
  }

  void empty() {
    for (std::size_t thread = 0; thread < progress_.size(); ++thread) {
      remove_below(thread, progress_[thread].appended.get());
    }
    expect_equal(array_.count(), 0, "the count after all removals");
  }

 private:
  void remove_below(std::size_t thread, std::uint64_t limit) {
    const auto is_old = [=](const Entry* entry) {
      return entry->owner == thread && entry->number.get() < limit;
    };
    Progress& own = progress_[thread];
    std::vector<Entry*> old;
    {
      const concurrent::Guard guard;
      std::ranges::copy_if(array_.forward(), std::back_inserter(old), is_old);
    }
    own.removing.set(limit);
    expect_equal(array_.remove_if(is_old), limit - own.removed.get(), "the count of a removal");
    own.removed.set(limit);
    const std::size_t bytes = old.size() * sizeof(Entry);
    concurrent::defer(
        [entries = std::move(old)] {
          for (const Entry* entry : entries) delete entry;
        },
        bytes);
    rest();
  }

  concurrent::PointerArray<Entry> array_;
  std::vector<Progress> progress_;
};

void body(Run& run) {
  Race race{run.threads()};
  run.race({{"append or read", run.threads(), [&](Worker& worker) {
               if (one_in(2)) race.append(worker.index());
               race.enumerate();
             }}});
  race.empty();
}

const Scenario scenario{"arrays", "appends and removals against reverse enumerators", body};

}  // namespace
}  // namespace graft::stress::arrays
