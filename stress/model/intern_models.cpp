// Models of the intern table's trie. All keys have one hash, so the threads meet at each slot.
#include <array>

#include "runtime/registry/hash_trie.hpp"
#include "stress/model/check.hpp"

namespace graft::model {
namespace {

/// An inserter writes its record first, so the trie must publish that too.
class Keys {
 public:
  /// Starts with 1 to 6, which leaves one slot before the trie must grow.
  Keys() {
    for (int key = 1; key <= 6; ++key) insert(0, key);
  }

  void insert(std::size_t thread, int key) {
    Attempt& own = attempts_.at(static_cast<std::size_t>(key)).at(thread);
    own.record = key;
    own.winner = trie_.insert(hash, [key](int other) { return other == key; }, own.record);
    require(find(key) == own.winner, "an insertion does not show");
  }

  [[nodiscard]] const int* find(int key) const {
    return trie_.find(hash, [key](int other) { return other == key; });
  }

  void require_one_record_each() const {
    for (const auto& of_key : attempts_) {
      for (const Attempt& attempt : of_key) {
        require(attempt.winner == nullptr || attempt.winner == find(attempt.record),
                "a key was lost, or has two records");
      }
    }
  }

 private:
  static constexpr std::uint64_t hash = 0x9e3779b97f4a7c15;

  struct Attempt {
    int record = 0;
    const int* winner = nullptr;
  };

  detail::HashTrie<int> trie_;
  std::array<std::array<Attempt, 3>, 10> attempts_{};
};

/// Each thread inserts 7, 8 and 9, and starts at another of them.
void insert_together(bool freezes, Check check) {
  Keys keys;
  for (std::size_t thread = 0; thread < 3; ++thread) {
    check.thread([&keys, thread, freezes] {
      if (freezes && thread != 0) await_freeze();
      for (std::size_t step = 0; step < 3; ++step) {
        const int key = 7 + static_cast<int>((thread + step) % 3);
        if (keys.find(key) == nullptr) keys.insert(thread, key);
      }
    });
  }
  check.afterwards([&] { keys.require_one_record_each(); }).needs("offer").needs("follow").run();
}

const Model inserters{"intern.growth",
                      [] { insert_together(false, Check{}.random_schedules(3000)); }};
const Model frozen_inserter{"progress.intern",
                            [] { insert_together(true, Check{}.freeze_first_thread()); }};

}  // namespace
}  // namespace graft::model
