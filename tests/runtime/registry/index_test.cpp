// Classes with enough categories to have an index of their lists, against a list of who has what.
#include <algorithm>
#include <random>

#include "tests/runtime/fixture.hpp"

namespace graft::test {
namespace {

constexpr std::size_t name_count = 40;

std::string name_of(std::size_t index) { return "indexed" + std::to_string(index); }

struct Category {
  std::string patch;
  std::vector<std::size_t> names;
};

/// The lowest rank first. Cart itself has the even names, and the categories override those.
using Stack = std::vector<Category>;

Sketch sketch_of(const Category& category) {
  Sketch sketch{category.patch};
  sketch.extend("Cart").method(Question{"only in " + category.patch});
  for (const std::size_t name : category.names) sketch.override(Question{name_of(name)});
  return sketch;
}

Names owners_found(const Class& start, std::string_view name) {
  Names owners;
  for (SearchResult result = search(start, name); result; result = result.next())
    owners.push_back(result.method().patch);
  return owners;
}

void expect_stack(const Class& start, const Stack& stack) {
  for (std::size_t name = 0; name < name_count; ++name) {
    Names expected;
    if (name % 2 == 0) expected.emplace_back("base");
    for (const Category& category : stack) {
      if (std::ranges::contains(category.names, name)) expected.push_back(category.patch);
    }
    std::ranges::reverse(expected);
    ASSERT_EQ(owners_found(start, name_of(name)), expected) << name_of(name);
  }
  for (const Category& category : stack)
    ASSERT_EQ(owners_found(start, "only in " + category.patch), Names{category.patch});
}

void expect_listed(const Runtime& runtime, const Stack& stack) {
  const ClassSnapshot cart = inspect(*runtime.find_class("Cart"));
  Names listed;
  for (const MethodListInfo& list : cart.instance_lists) listed.insert(listed.begin(), list.patch);
  Names expected{"base"};
  for (const Category& category : stack) expected.push_back(category.patch);
  EXPECT_EQ(listed, expected);
}

class ListIndex : public testing::Test {
 public:
  ListIndex() { runtime.apply(base("base")); }

  static Sketch base(const char* label) {
    Sketch sketch{"base", label};
    sketch.define("Cart");
    for (std::size_t name = 0; name < name_count; ++name) {
      const Question selector{name_of(name)};
      if (name % 2 == 0) sketch.method(selector);
    }
    return std::move(sketch.define("Gift", "Cart"));
  }

  /// Appends, inserts, replaces or removes a category.
  void change_at_random() {
    Category fresh{"patch" + std::to_string(++made_), {}};
    for (std::size_t name = 0; name < name_count; name += 2) {
      if (random_() % 8 == 0) fresh.names.push_back(name);
    }
    const auto choice = stack.empty() ? 0 : random_() % 5;
    if (!stack.empty() && random_() % 16 == 0) leave_a_draft_behind();
    if (choice < 2) {
      runtime.apply(sketch_of(stack.emplace_back(fresh)));
      return;
    }
    const auto place = stack.begin() + static_cast<std::ptrdiff_t>(random_() % stack.size());
    if (choice == 2) {
      runtime.apply(sketch_of(fresh).below(place->patch));
      stack.insert(place, fresh);
    } else if (choice == 3) {
      if (random_() % 2 == 0) place->names = fresh.names;
      runtime.replace(sketch_of(*place));
    } else {
      runtime.remove(place->patch);
      stack.erase(place);
    }
  }

  void leave_a_draft_behind() {
    Change change;
    if (random_() % 2 == 0) change.apply(sketch_of({"never", {0, 2}}));
    if (random_() % 2 == 0) change.remove(stack[random_() % stack.size()].patch);
    EXPECT_TRUE(runtime.dry_run(change).conflicts.empty());
  }

  /// Enough of them that the next few changes leave the array in place.
  void add_categories() {
    for (int count = 0; count < 24; ++count)
      runtime.apply(
          sketch_of(stack.emplace_back(Category{"filler" + std::to_string(++made_), {0}})));
  }

  Runtime runtime;
  Stack stack;

 private:
  std::mt19937 random_{7};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the history is meant to repeat.
  int made_ = 0;
};

TEST_F(ListIndex, FindsEachMethodInOldAndNewViewsAsCategoriesComeAndGo) {
  const Ref<Class> gift = runtime.find_class("Gift");
  for (int round = 0; round < 40 && !HasFailure(); ++round) {
    const Scope scope;
    const Stack before = stack;
    on_other_thread([&] {
      for (int step = 0; step < 3; ++step) change_at_random();
      const Scope newer;
      expect_stack(*gift, stack);
      expect_listed(runtime, stack);
    });
    expect_stack(*gift, before);
  }
  EXPECT_GT(stack.size(), 20U);
}

TEST_F(ListIndex, GivesEachScopeOneViewWhileCommitsWriteIt) {
  add_categories();
  const Ref<Class> gift = runtime.find_class("Gift");
  const BusyThread reader{[&] {
    const Scope scope;
    const Names owners = owners_found(*gift, name_of(0));
    EXPECT_EQ(owners.back(), "base");
    for (const std::string& owner : owners) {
      if (owner == "base") continue;
      EXPECT_EQ(owners_found(*gift, "only in " + owner), Names{owner});
    }
    EXPECT_EQ(owners_found(*gift, name_of(0)), owners);
  }};
  for (int round = 0; round < 10; ++round) {
    for (int step = 0; step < 10; ++step) change_at_random();
    reader.await_round();
  }
}

TEST_F(ListIndex, DroppedListIsFreedWithNoLaterCommit) {
  const auto state = std::make_shared<int>();
  add_categories();
  runtime.apply(Sketch{"held"}.extend("Cart").override(Question{name_of(0)}, [state] {}));
  runtime.apply(Sketch{"empty"}.extend("Cart"));
  add_categories();
  runtime.remove("held");
  runtime.remove("empty");
  free_retired();
  EXPECT_EQ(state.use_count(), 1);
  expect_listed(runtime, stack);
  const Scope scope;
  expect_stack(*runtime.find_class("Gift"), stack);
}

TEST_F(ListIndex, RemovedSubclassKeepsWhatItsSuperclassDropsLater) {
  add_categories();
  runtime.apply(Sketch{"boxes"}.define("Box", "Cart"));
  const Ref<Cart> box = runtime.make<Cart>("Box");
  const Stack before = stack;
  runtime.commit(Change{}.remove("boxes").remove(stack.back().patch));
  stack.pop_back();
  for (int step = 0; step < 10; ++step) change_at_random();
  free_retired();
  const Scope scope;
  expect_stack(class_of(*box), before);
}

TEST_F(ListIndex, ReplaceWithTheSameNamesLeavesAnOldScopeItsMethods) {
  const auto taxes = [](const char* label) {
    return std::move(Sketch{"taxes", label}.extend("Cart").method(tax));
  };
  runtime.apply(taxes("old"));
  add_categories();
  runtime.apply(Sketch{"duty"}.extend("Cart").override(tax));
  const Ref<Cart> gift = runtime.make<Cart>("Gift");
  {
    const Scope scope;
    on_other_thread([&] {
      runtime.replace(taxes("new"));
      EXPECT_EQ(ask(gift, tax), "duty-Cart new-Cart");
    });
    EXPECT_EQ(ask(gift, tax), "duty-Cart old-Cart");
  }
  EXPECT_TRUE(runtime.dry_run(Change{}.replace(taxes("never"))).conflicts.empty());
  runtime.replace(base("fixed"));
  runtime.remove("duty");
  free_retired();
  EXPECT_EQ(ask(gift, tax), "new-Cart");
  EXPECT_EQ(ask(gift, Question{name_of(2)}), "fixed-Cart");
}

TEST_F(ListIndex, OverridesAreCheckedAcrossManyLists) {
  runtime.apply(Sketch{"taxes"}.extend("Cart").method(tax));
  add_categories();
  runtime.apply(Sketch{"duty"}.extend("Cart").override(tax));
  add_categories();
  EXPECT_ERROR(runtime.remove("taxes"), nothing_to_override, "duty", "taxes");
  EXPECT_ERROR(runtime.apply(Sketch{"over"}.extend("Cart").method(tax)), accidental_override,
               "over", "duty");
  EXPECT_ERROR(runtime.apply(Sketch{"under"}.below("taxes").extend("Cart").method(tax)),
               accidental_override, "under", "taxes");
  runtime.remove("duty");
  runtime.remove("taxes");
  EXPECT_ERROR(runtime.apply(Sketch{"duty"}.extend("Cart").override(tax)), nothing_to_override,
               "duty");
  runtime.apply(Sketch{"over"}.extend("Cart").method(tax));
  EXPECT_EQ(ask(runtime.make<Cart>("Gift"), tax), "over-Cart");
}

TEST_F(ListIndex, CommitThrowsTheFirstConflictOfItsDryRun) {
  add_categories();
  for (std::size_t extra = 0; extra < 30; ++extra) {
    Sketch high{"high"};
    high.extend("Cart").method(Question{name_of(4)});
    for (std::size_t count = 0; count < extra; ++count)
      high.method(Question{"extra" + std::to_string(count)});
    Change change;
    change.remove(stack.front().patch)
        .apply(Sketch{"low"}.extend("Cart").method(Question{name_of(2)}))
        .apply(std::move(high));
    const std::string first = runtime.dry_run(change).conflicts.at(0).what();
    EXPECT_ERROR(runtime.commit(std::move(change)), accidental_override, first);
    runtime.replace(sketch_of(stack.back()));  // So that the next dry run finds no draft before it.
  }
}

TEST_F(ListIndex, ReplacedIndexCountsAsAwaitingAFree) {
  add_categories();
  EXPECT_TRUE(runtime.dry_run(Change{}.remove(stack.front().patch)).conflicts.empty());
  free_retired();
  const auto replace_held_back = [&] {
    const Scope holds_back;
    const std::size_t before = concurrent::bytes_awaiting_free();
    runtime.replace(sketch_of(stack.back()));
    return concurrent::bytes_awaiting_free() - before;
  };
  const std::size_t with_new_index = replace_held_back();
  free_retired();
  constexpr std::size_t methods = 48;
  EXPECT_GT(with_new_index, replace_held_back() + (methods * 4 * sizeof(void*)));
}

TEST_F(ListIndex, ResultGoesOnInALaterScopeAfterADryRunHasMovedTheLists) {
  const Question shared{name_of(0)};
  const Ref<Class> cart = runtime.find_class("Cart");
  for (std::size_t count = 1; count < 10; ++count) {
    runtime.apply(Sketch{"layer" + std::to_string(count)}.extend("Cart").override(shared));
    SearchResult result = [&] {
      const Scope scope;
      return search(*cart, shared);
    }();
    Change many;
    for (std::size_t extra = 0; extra < 64; ++extra)
      many.apply(Sketch{"extra" + std::to_string(extra)}.extend("Cart").override(shared));
    EXPECT_TRUE(runtime.dry_run(many).conflicts.empty());
    free_retired();

    const Scope scope;
    std::size_t found = 0;
    for (; result; result = result.next()) ++found;
    EXPECT_EQ(found, count + 1);
  }
}

TEST(SearchResults, ForARemovedClassLastAsLongAsAnInstance) {
  Shop shop;
  shop.runtime.remove("shop");
  const SearchResult result = [&] {
    const Scope scope;
    return search(class_of(*shop.cart), total);
  }();
  free_retired();
  {
    const Scope scope;
    EXPECT_EQ(result.method().patch, "shop");
  }
  shop.cart = nullptr;
  shop.gift = nullptr;
  free_retired();
  const Scope scope;
  EXPECT_ERROR(result.method(), unknown_class, "Cart");
}

}  // namespace
}  // namespace graft::test
