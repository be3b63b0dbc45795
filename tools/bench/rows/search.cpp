// The uncached search, against a binary search of each list.
#include <algorithm>
#include <random>
#include <ranges>

#include "world.hpp"

namespace graft::bench {
namespace {

/// A class whose own list and categories have 20 methods each. A hit is any of them, at random.
class Categories {
 public:
  Categories(std::size_t categories, bool hit) : lists_(categories + 1) {
    std::mt19937 random{1};
    std::vector<Getter> all = getters("search", 2 * lists_.size() * methods);
    std::ranges::shuffle(all, random);
    for (std::size_t index = 0; index < lists_.size(); ++index) {
      Patch patch{fmt::format("list{}", index)};
      auto builder =
          index == 0 ? patch.define<Counter>("Searched") : patch.extend<Counter>("Searched");
      for (const Getter& selector : std::span{all}.subspan(index * methods, methods)) {
        builder.method(selector, Get<0>{});
        lists_[index].push_back({selector.cache_key(), &selector});
      }
      std::ranges::sort(lists_[index], {}, &Method::id);
      runtime_.apply(std::move(patch));
    }
    class_ = runtime_.find_class("Searched");
    const std::size_t half = all.size() / 2;
    for (std::int64_t count = 0; count < queries; ++count)
      wanted_.push_back(all[(random() % half) + (hit ? 0 : half)]);
  }

  void search_graft(benchmark::State& state) {
    time_batches<Scope>(state, queries, [this](std::size_t index) {
      return search(*class_, wanted_[index]) ? 1 : 0;
    });
  }

  void search_each_list(benchmark::State& state) {
    time_batches<Nothing>(state, queries, [this](std::size_t index) {
      const std::uint32_t id = wanted_[index].cache_key();
      const auto holds = [id](const auto& list) {
        return std::ranges::binary_search(list, id, {}, &Method::id);
      };
      return std::ranges::any_of(std::views::reverse(lists_), holds) ? 1 : 0;
    });
  }

 private:
  static constexpr std::size_t methods = 20;
  static constexpr std::int64_t queries = 1 << 16;  // Too many for the branch predictor to learn.

  struct Method {
    std::uint32_t id;
    const void* payload;  // Never followed.
  };

  Runtime runtime_;
  Ref<Class> class_;
  std::vector<std::vector<Method>> lists_;
  std::vector<Getter> wanted_;
};

}  // namespace

void add_search_rows(Rows& rows) {
  for (const auto& [categories, target] : {std::pair{8UL, 2.0}, {64UL, 4.0}}) {
    for (const bool hit : {true, false}) {
      rows.push_back({fmt::format("search, {} categories, {}", categories, hit ? "hit" : "miss"),
                      with_world<Categories>(&Categories::search_graft, categories, hit),
                      "binary search of each",
                      with_world<Categories>(&Categories::search_each_list, categories, hit),
                      at_least(target)});
    }
  }
}

}  // namespace graft::bench
