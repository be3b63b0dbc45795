// Models of the object runtime, through its public interface: cache fills, commits and objects.
#include <array>
#include <memory>
#include <string>
#include <utility>

#include <graft/concurrent.hpp>
#include <graft/graft.hpp>

#include "stress/model/check.hpp"

namespace graft::model {
namespace {

using concurrent::Atomic;
using concurrent::collect;
using enum std::memory_order;

struct Cart : Object {
  int items = 0;
};

const Selector<int()> price{"price"};
const std::array constants{Selector<int()>{"zero"}, Selector<int()>{"one"}, Selector<int()>{"two"}};

/// Edition n of the patch "sale" adds n to the price of Cart, its subclass Gift, and Ledger. Only
/// Cart's method calls `next`. Each reads state that is freed with the patch.
Patch sale(int edition) {
  Patch patch{"sale"};
  patch.extend<Cart>("Cart").override(price, [extra = std::make_shared<int>(edition)](
                                                 auto next, Cart&) { return next() + *extra; });
  patch.extend<Cart>("Ledger").override(
      price, [sum = std::make_shared<int>(100 + edition)](Cart&) { return *sum; });
  return patch;
}

/// Each commit after the set-up brings the next edition. Edition 0 is no sale at all.
class Shop {
 public:
  explicit Shop(int first_edition) {
    Patch patch{"shop"};
    auto cart = patch.define<Cart>("Cart").method(price, [](Cart&) { return 100; });
    for (int value = 0; const auto& selector : constants)
      cart.method(selector, [own = value++](Cart&) { return own; });
    patch.define<Cart>("Gift", "Cart");
    patch.define<Cart>("Ledger").method(price, [](Cart&) { return 100; });
    edition_zero_ = runtime.apply(std::move(patch));
    if (first_edition == 1) runtime.apply(sale(1));
    gift = runtime.make<Cart>("Gift");
    ledger = runtime.make<Cart>("Ledger");
    collect();
  }

  /// The caller is in a scope, as for the next three.
  [[nodiscard]] int edition() const { return static_cast<int>(current_view() - edition_zero_); }

  void check_prices() const {
    require(send(gift, price) == 100 + edition() && send(ledger, price) == 100 + edition(),
            "a send ran a method that is not its view's");
  }

  void check_search() const {
    const SearchResult found = search(class_of(*gift), price);
    require(found.call(gift, price) == 100 + edition() &&
                static_cast<bool>(found.next()) == (edition() > 0),
            "a search found methods that are not its view's");
  }

  void check_constant(int value) const {
    require(send(gift, constants.at(static_cast<std::size_t>(value))) == value,
            "a send ran another selector's method");
  }

  /// One request. It must see a commit that had returned before it began. That commit has cached
  /// Gift's price, so only a method that it did not change makes Gift fill a cache of its own.
  void serve() const {
    const Version returned = returned_.load(acquire);
    const Scope scope;
    require(current_view() >= returned, "a scope missed a commit that had returned");
    check_prices();
    check_constant(0);
    check_prices();
  }

  void commit(Change& change) { returned_.store(runtime.commit(std::move(change)), release); }

  /// Whatever the threads have left in the caches is right for the last edition.
  void check_settled(int last_edition) const {
    collect();
    require(concurrent::bytes_awaiting_free() == 0, "something retired is never freed");
    const Scope scope;
    require(edition() == last_edition, "a commit was lost");
    check_prices();
    check_search();
  }

  Runtime runtime;
  Ref<Cart> gift;
  Ref<Cart> ledger;

 private:
  Version edition_zero_ = 0;
  Atomic<Version> returned_{0};
};

void fill_together() {
  const Shop shop{1};
  const auto fill_from = [&shop](int first) {
    return [&shop, first] {
      const Scope scope;
      shop.check_constant(first);
      shop.check_prices();
      shop.check_constant((first + 1) % 3);
    };
  };
  Check{}
      .thread(fill_from(0))
      .thread(fill_from(1))
      .thread(fill_from(2))
      .afterwards([&] { shop.check_settled(1); })
      .random_schedules(3000)
      .needs("grow_cache")
      .needs("::publish(")
      .needs("probe")
      .needs("find_entry")
      .needs("read_cache")
      .run();
}
const Model fillers{"cache.fillers", fill_together};

void replace_under_requests(bool is_warm, Check check) {
  Shop shop{1};
  if (is_warm) shop.serve();
  Change change = Change{}.replace(sale(2));
  check
      .thread([&] {
        shop.commit(change);
        collect();
      })
      .thread([&] { shop.serve(); })
      .thread([&] {
        shop.serve();
        shop.serve();
      })
      .afterwards([&] { shop.check_settled(2); })
      .random_schedules(3000)
      .run();
}

const Model cold{"cache.fill_against_commit",
                 [] { replace_under_requests(false, Check{}.needs("take_cache")); }};
const Model warm{
    "commit.replace",
    [] { replace_under_requests(true, Check{}.needs("publish_version").needs("Scope::Scope")); }};

void append_under_searches() {
  Shop shop{0};
  Patch patch = sale(1);
  patch.define<Cart>("Coupon", "Gift");
  Change change = Change{}.apply(std::move(patch));
  const auto look = [&] {
    const Scope scope;
    shop.check_search();
    require(static_cast<bool>(shop.runtime.find_class("Coupon")) == (shop.edition() == 1),
            "a class is found in a view that lacks it, or is missing from one that has it");
    shop.check_prices();
  };
  Check{}
      .thread([&] {
        shop.commit(change);
        collect();
      })
      .thread(look)
      .thread(look)
      .afterwards([&] { shop.check_settled(1); })
      .random_schedules(3000)
      .needs("::install")
      .needs("shape_in")
      .needs("enter_namespace")
      .run();
}
const Model category{"commit.append", append_under_searches};

void replace_among_categories() {
  Shop shop{0};
  // With the sale in one commit, so that it is still edition 1. Cart then has an index with room.
  Change many;
  for (const char* name : {"a", "b", "c", "d"}) {
    Patch patch{name};
    patch.extend<Cart>("Cart");
    many.apply(std::move(patch));
  }
  shop.runtime.commit(std::move(many.apply(sale(1))));
  collect();
  Change change = Change{}.replace(sale(2));
  const auto look = [&] {
    const Scope scope;
    shop.check_search();
  };
  Check{}
      .thread([&] {
        shop.commit(change);
        collect();
      })
      .thread(look)
      .thread(look)
      .afterwards([&] { shop.check_settled(2); })
      .random_schedules(1000)
      .needs("ListIndex::add")
      .needs("cell_of")
      .run();
}
const Model indexed{"commit.index", replace_among_categories};

void commit_together() {
  Shop shop{0};
  const auto add_one = [](const std::string& name) {
    Patch patch{name};
    for (const char* class_name : {"Cart", "Ledger"})
      patch.extend<Cart>(class_name).override(price, [](auto next, Cart&) { return next() + 1; });
    return Change{}.apply(std::move(patch));
  };
  shop.serve();
  std::array changes{add_one("left"), add_one("right")};
  const auto commit_then_serve = [&shop](Change& change) {
    return [&shop, &change] {
      shop.commit(change);
      shop.serve();
    };
  };
  Check{}
      .thread(commit_then_serve(changes[0]))
      .thread(commit_then_serve(changes[1]))
      .thread([&] {
        shop.serve();
        collect();
      })
      .afterwards([&] { shop.check_settled(2); })
      .random_schedules(1000)
      .needs("publish_version")
      .run();
}
const Model writers{"commit.two_writers", commit_together};

void meet_newer_class() {
  Shop shop{0};
  Patch patch = sale(1);
  patch.define<Cart>("Coupon", "Gift");
  Change change = Change{}.apply(std::move(patch));
  Ref<Cart> coupon;
  Atomic<Cart*> handed_over{nullptr};
  Check{}
      .thread([&] {
        shop.commit(change);
        coupon = shop.runtime.make<Cart>("Coupon");
        handed_over.store(coupon.get(), release);
        collect();
      })
      .thread([&] {
        const Scope scope;
        shop.check_prices();
        if (Cart* newer = handed_over.load(acquire)) {
          const int edition = shop.edition();
          require(send(newer, price) == 101, "a send ran at a version that lacks its class");
          require(shop.edition() == edition, "a newer class moved the request's view");
        }
        shop.check_prices();
      })
      .afterwards([&] { shop.check_settled(1); })
      .every_schedule(1)
      .random_schedules(1000)
      .needs("~Pin")
      .run();
}
const Model newer_class{"commit.newer_class", meet_newer_class};

void remove_class_under_instances() {
  Shop shop{0};
  Patch patch{"boxes"};
  auto state = std::make_shared<int>(7);
  const std::weak_ptr<int> watched = state;
  patch.define<Cart>("Box", "Gift").override(price, [own = std::move(state)](Cart&) {
    return *own;
  });
  shop.runtime.apply(std::move(patch));
  Ref<Cart> box = shop.runtime.make<Cart>("Box");
  const auto use_up = [](Ref<Cart>& instance) {
    const Scope scope;
    require(send(instance, price) == 7, "an instance of a removed class lost its method");
    instance.reset();
  };
  Check{}
      .thread([&] {
        shop.runtime.remove("boxes");
        collect();
      })
      .thread([&] { use_up(box); })
      .thread([&] {
        Ref<Cart> made;
        if (const Scope scope; shop.runtime.find_class("Box"))
          made = shop.runtime.make<Cart>("Box");
        if (made) use_up(made);
      })
      .afterwards([&] {
        collect();
        require(watched.expired(), "a removed class outlives its last instance");
      })
      .random_schedules(2000)
      .needs("~Pin")
      .run();
}
const Model removed_class{"commit.class_removal", remove_class_under_instances};

struct Mortal : Object {
  explicit Mortal(int& counter) : deaths(&counter) {}
  Mortal(const Mortal&) = delete;
  Mortal& operator=(const Mortal&) = delete;
  ~Mortal() { ++*deaths; }
  int* deaths;
};

/// Makes mortals, and counts their deaths.
struct Mortals {
  Mortals() {
    Patch patch{"mortals"};
    patch.define<Mortal>("Mortal");
    runtime.apply(std::move(patch));
  }

  Ref<Mortal> make() { return runtime.make<Mortal>("Mortal", deaths); }

  int deaths = 0;
  Runtime runtime;
};

void lock_against_last_release() {
  Mortals mortals;
  std::array<Ref<Mortal>, 3> owners;
  owners.fill(mortals.make());
  const auto weaken_then_lock = [](Ref<Mortal>& owner) {
    return [&owner] {
      const Weak<Mortal> weak = owner;
      owner.reset();
      if (const Ref<Mortal> alive = weak.lock())
        require(*alive->deaths == 0, "a weak reference gave a dead object");
    };
  };
  Check{}
      .thread([&] { owners[0].reset(); })
      .thread(weaken_then_lock(owners[1]))
      .thread(weaken_then_lock(owners[2]))
      .afterwards([&] { require(mortals.deaths == 1, "an object was not destroyed exactly once"); })
      .random_schedules(3000)
      .needs("drop_reference")
      .run();
}
const Model weak{"object.weak_against_last_release", lock_against_last_release};

void take_snapshot_against_commit() {
  Shop shop{1};
  Change change = Change{}.replace(sale(2));
  Check{}
      .thread([&] {
        shop.commit(change);
        collect();
      })
      .thread([&] {
        const Snapshot request = Snapshot::newest();
        const Scope scope{request};
        shop.check_prices();
      })
      .thread(collect)
      .afterwards([&] { shop.check_settled(2); })
      .random_schedules(1000)
      .needs("of_newest")
      .run();
}
const Model taken{"hold.snapshot_against_commit", take_snapshot_against_commit};

void resume_together() {
  Mortals mortals;
  const auto resume_twice = [&](Snapshot& own) {
    return [&] {
      for (int round = 0; round < 2; ++round) {
        const Scope scope{own};
        autorelease(mortals.make());
      }
      require(mortals.deaths == 0, "an object ended before its snapshot");
      const Snapshot last_use = std::move(own);
    };
  };
  Snapshot left = Snapshot::newest();
  Snapshot right = left;
  Check{}
      .thread(resume_twice(left))
      .thread(resume_twice(right))
      .afterwards([&] { require(mortals.deaths == 4, "a snapshot lost an object"); })
      .random_schedules(1000)
      .needs("ParkedPools::take")
      .needs("drop_user")
      .run();
}
const Model resumed{"hold.snapshot_pools", resume_together};

/// All that must go on past a frozen thread: scopes, snapshots, sends, fills, searches, makes and
/// appends. The first scope is open from before that thread starts.
void work_past_frozen_thread(const Shop& shop, concurrent::PointerArray<Cart>& carts) {
  {
    const Scope early;
    await_freeze();
    shop.check_prices();
    shop.check_search();
  }
  const Scope scope{Snapshot::newest()};
  shop.check_prices();
  shop.check_search();
  for (int value = 0; value < 3; ++value) shop.check_constant(value);
  require(send(shop.runtime.make<Cart>("Cart"), price) == 100 + shop.edition(), "a wrong price");
  for (int count = 0; count < 5; ++count) {
    require(carts.get(carts.append(shop.gift.get())) == shop.gift.get(), "an append was lost");
  }
}

/// The first thread is `frozen`. The third does `other_work` while it is.
void freeze(Shop& shop, int last_edition, Work frozen, const Work& other_work, Check check) {
  concurrent::PointerArray<Cart> carts;
  check.thread(std::move(frozen))
      .thread([&] { work_past_frozen_thread(shop, carts); })
      .thread([&] {
        await_freeze();
        other_work();
        shop.serve();
      })
      .afterwards([&] { shop.check_settled(last_edition); })
      .freeze_first_thread()
      .run();
}

void freeze_filler(bool commits_meanwhile) {
  Shop shop{1};
  Change change = Change{}.replace(sale(2));
  const auto fill = [&] {
    const Scope scope;
    shop.check_prices();
    for (int value = 0; value < 3; ++value) shop.check_constant(value);
  };
  const auto commit = [&] {
    shop.commit(change);
    collect();
  };
  freeze(shop, commits_meanwhile ? 2 : 1, fill, commits_meanwhile ? Work{commit} : Work{fill},
         Check{}.needs("grow_cache"));
}
const Model frozen_fill{"progress.fill", [] { freeze_filler(false); }};
const Model overtaken_fill{"progress.fill_overtaken_by_commit", [] { freeze_filler(true); }};

void freeze_committer(int first_edition) {
  Shop shop{first_edition};
  shop.serve();
  Change change = first_edition == 0 ? Change{}.apply(sale(1)) : Change{}.replace(sale(2));
  freeze(
      shop, first_edition + 1, [&] { shop.commit(change); }, collect, Check{}.needs("::install"));
}
const Model frozen_apply{"progress.commit_apply", [] { freeze_committer(0); }};
const Model frozen_replace{"progress.commit_replace", [] { freeze_committer(1); }};

void freeze_collector() {
  Shop shop{1};
  shop.serve();
  shop.runtime.replace(sale(2));
  Change change = Change{}.replace(sale(3));
  // This seals the set-up's garbage, so that the scope from before the freeze cannot hold it.
  static_cast<void>(concurrent::holders());
  concurrent::defer([] {});
  freeze(shop, 3, collect, [&] { shop.commit(change); }, Check{}.needs("publish_version"));
}
const Model frozen_reclaim{"progress.reclaim", freeze_collector};

}  // namespace
}  // namespace graft::model
