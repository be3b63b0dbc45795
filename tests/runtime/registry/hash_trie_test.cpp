// The intern table's trie, with hashes that the tests choose.
#include "runtime/registry/hash_trie.hpp"

#include <gtest/gtest.h>

#include <array>
#include <numeric>
#include <vector>

#include "tests/support/allocator.hpp"
#include "tests/support/out_of_memory.hpp"

namespace graft::test {
namespace {

using Hash = std::uint64_t (*)(int);

std::uint64_t scattered(int key) { return static_cast<std::uint64_t>(key) * 0x9e3779b97f4a7c15; }
std::uint64_t in_one_bucket(int key) { return scattered(key) >> 8U; }
std::uint64_t all_ones(int /*key*/) { return ~std::uint64_t{0}; }
std::uint64_t zero(int /*key*/) { return 0; }  // Its tag is that of a slot that has none.

class Keys {
 public:
  explicit Keys(Hash hash) : hash_(hash) {}

  [[nodiscard]] const int* find(int key) const { return trie_.find(hash_(key), equal_to(key)); }
  const int* insert(const int& key) { return trie_.insert(hash_(key), equal_to(key), key); }

 private:
  struct EqualTo {
    bool operator()(int other) const { return other == key; }
    int key;
  };
  static EqualTo equal_to(int key) { return {key}; }

  detail::HashTrie<const int> trie_;
  Hash hash_;
};

std::vector<int> numbers_below(int count) {
  std::vector<int> numbers(static_cast<std::size_t>(count));
  std::ranges::iota(numbers, 0);
  return numbers;
}

/// Each count is enough for several levels.
constexpr std::array<std::pair<Hash, int>, 4> cases{
    {{scattered, 12'000}, {in_one_bucket, 400}, {all_ones, 250}, {zero, 250}}};

TEST(HashTrie, KeepsTheFirstRecordOfEachKeyAsItGrows) {
  for (const auto& [hash, count] : cases) {
    Keys keys{hash};
    const std::vector<int> records = numbers_below(count);
    for (const int& record : records) {
      ASSERT_EQ(keys.find(record), nullptr);
      ASSERT_EQ(keys.insert(record), &record);
    }
    for (const int& record : records) {
      const int twin = record;
      ASSERT_EQ(keys.insert(twin), &record);
      ASSERT_EQ(keys.find(record), &record);
    }
  }
}

TEST(HashTrie, ThreadsThatInsertTheSameKeysAgreeOnEachRecord) {
  for (const auto& [hash, count] : cases) {
    Keys keys{hash};
    std::array<std::vector<int>, 4> records;
    std::array<std::vector<const int*>, 4> winners;
    on_threads(4, [&, own_count = count](int thread) {
      const auto index = static_cast<std::size_t>(thread);
      records.at(index) = numbers_below(own_count);
      for (const int& record : records.at(index)) {
        const int* winner = keys.insert(record);
        ASSERT_EQ(*winner, record);
        ASSERT_EQ(keys.find(record), winner);
        winners.at(index).push_back(winner);
      }
    });
    for (const auto& seen : winners) EXPECT_TRUE(seen == winners[0]);
  }
}

TEST(HashTrie, AFailedGrowthChangesNothingAndCanBeTriedAgain) {
  const std::vector<int> records = numbers_below(30);
  if (blocks_from_new == 0) GTEST_SKIP() << "a sanitizer's `new` cannot be made to fail";
  expect_no_leak_at_any_failure([&](int index) {
    Keys keys{all_ones};
    std::size_t done = 0;
    const Work insert_the_rest = [&] {
      for (; done < records.size(); ++done) keys.insert(records[done]);
    };
    const bool failed = runs_out_of_memory(index, insert_the_rest);
    for (std::size_t at = 0; at < records.size(); ++at)
      EXPECT_EQ(keys.find(records[at]), at < done ? &records[at] : nullptr);
    insert_the_rest();
    for (const int& record : records) EXPECT_EQ(keys.find(record), &record);
    return failed;
  });
}

}  // namespace
}  // namespace graft::test
