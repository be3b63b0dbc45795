// Small programs, right and wrong, for the checking allocator. Usage: leaks-subject NAME
//
// Run it in its own directory. Each function that a test looks for in a stack does some work after
// its last call, so that no compiler makes that call a jump.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <map>
#include <memory>
#include <memory_resource>
#include <mutex>
#include <string_view>
#include <thread>

#include <graft/graft.hpp>

// NOLINTBEGIN(concurrency-mt-unsafe): `exit` is under test.
namespace {

namespace concurrent = graft::concurrent;
using graft::Ref;
using graft::Runtime;
using namespace std::chrono_literals;

struct Cart : graft::Object {
  long cents = 0;
  Ref<Cart> other;
};

struct alignas(256) Wide : graft::Object {
  concurrent::Vector<int> items = concurrent::Vector<int>(1000);
};

const graft::Selector<long()> total{"total"};

std::atomic<int> steps{0};

void define_shop(Runtime& runtime) {
  graft::Patch patch{"shop"};
  patch.define<Cart>("Cart").method(total, [](Cart& self) { return self.cents; });
  patch.define<Cart>("Gift");
  patch.define<Wide>("Wide \"é\"");
  runtime.apply(std::move(patch));
}

struct Shop : Runtime {
  Shop() { define_shop(*this); }
  [[nodiscard]] Ref<Cart> cart() const { return make<Cart>("Cart"); }

  /// A patch whose method holds an object of that class.
  [[nodiscard]] graft::Patch sale(std::string_view gift_class = "Gift") const {
    graft::Patch patch{"sale"};
    patch.extend<Cart>("Cart").override(
        total, [gift = make<Cart>(gift_class)](auto next, Cart&) { return next() + gift->cents; });
    return patch;
  }

  void serve() const {
    const graft::Scope scope{*this};
    graft::send(cart(), total);
    graft::send(graft::autorelease(cart()), total);
  }
};

[[gnu::noinline]] void* get_block(std::size_t size) {
  void* block = concurrent::allocate(size);
  ++steps;
  return block;
}

[[gnu::noinline]] void free_first(void* block) {
  concurrent::allocator().free(block);
  ++steps;
}

[[gnu::noinline]] void free_again(void* block) {
  concurrent::allocator().free(block);
  steps += 2;
}

[[gnu::always_inline]] inline void inlined_helper(const Shop& shop) {
  shop.cart().detach()->cents = 1;
}

[[gnu::noinline]] void forget_cart(const Shop& shop) {
  std::cout << "line " << __LINE__ + 1 << '\n';
  inlined_helper(shop);
  ++steps;
}

void unload(Runtime& runtime, const char* file) {
  runtime.apply(graft::load(file));
  runtime.remove("loser");
  if (!Runtime::quiesce(60s) || !graft::loaded_plugins().empty()) std::abort();
}

/// Repeats `work` on a thread that is never joined.
template <class Work>
void keep_running(Work work) {
  const int before = steps;
  std::thread{[work] {
    work();
    ++steps;
    for (;;) work();
  }}.detach();
  while (steps == before) std::this_thread::yield();
}

/// Prints the exit status of a child that runs `work` and calls `exit`.
template <class Work>
void in_child(Work work) {
  std::cout.flush();
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    work();
    std::exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  std::cout << "child " << (WIFEXITED(status) ? WEXITSTATUS(status) : -1) << '\n';
}

struct CountingAllocator final : concurrent::Allocator {
  void* allocate(std::size_t size, std::size_t alignment) noexcept override {
    ++allocated;
    return concurrent::system_allocator().allocate(size, alignment);
  }
  void free(void* block) noexcept override {
    ++freed;
    concurrent::system_allocator().free(block);
  }
  std::atomic<int> allocated{0};
  std::atomic<int> freed{0};
};

CountingAllocator& count_allocations() {
  auto& counter = *new CountingAllocator;
  concurrent::set_allocator(counter);
  return counter;
}

// Correct programs.

void tidy() {
  Shop shop;
  shop.apply(shop.sale());
  std::thread{[&] { shop.serve(); }}.join();
  shop.replace(shop.sale());
  shop.serve();
  graft::autorelease(shop.cart());  // Into the main thread's free pool.
  concurrent::allocator().free_deferred(get_block(0), 0);
  concurrent::allocator().free(concurrent::allocator().reallocate(get_block(8), 8, 99, 8));
}

void statics() {
  static Ref<Cart> outlives_runtime;
  static const Shop shop;
  static const Ref<Cart> cart = shop.cart();
  outlives_runtime = shop.cart();
  shop.serve();
}

void exit_with_live_runtime() {
  Shop shop;
  shop.apply(shop.sale());
  shop.serve();
  std::exit(0);
}

void exit_inside_scope() {
  Shop shop;
  shop.apply(shop.sale());
  const graft::Scope scope{shop};
  std::thread{[&] { shop.remove("sale"); }}.join();
  graft::send(graft::autorelease(shop.cart()), total);
  std::exit(0);
}

void exit_with_busy_threads() {
  Shop shop;
  shop.apply(shop.sale());
  keep_running([&] { shop.serve(); });
  keep_running([&] { shop.replace(shop.sale()); });
  std::exit(0);
}

void exit_with_parked_scope() {
  Shop shop;
  shop.apply(shop.sale());
  std::thread{[&] {
    const graft::Scope scope{shop};
    graft::autorelease(shop.cart());
    ++steps;
    for (;;) pause();
  }}.detach();
  while (steps == 0) std::this_thread::yield();
  shop.remove("sale");
  std::exit(0);
}

void resident_plugin() {
  Runtime runtime;
  runtime.apply(graft::load("leaks-resident.so"));
}

// Leaks.

void lose_block() { get_block(1234); }

void lose_object() { forget_cart(Shop{}); }

void lose_wide_object() { Shop{}.make<Wide>("Wide \"é\"").detach()->items[0] = 1; }

void lose_class() { std::cout << Shop{}.find_class("Cart").detach()->name(); }

void lose_cycle() {
  const Shop shop;
  const Ref<Cart> cart = shop.cart();
  cart->other = shop.cart();
  cart->other->other = cart;
}

void lose_cycle_through_class() {
  Shop shop;
  shop.apply(shop.sale("Cart"));
}

graft::Patch category(const std::string& name, auto method) {
  graft::Patch patch{name};
  patch.extend<Cart>("Cart").method(graft::Selector<long()>{name}, std::move(method));
  return patch;
}

graft::Patch filler(const std::string& name) {
  return category(name, [](Cart&) { return 0L; });
}

/// One that outlasts the check. The top one of its many categories holds an instance of a subclass.
Shop& shop_with_holder() {
  static Shop* const lasting = new Shop;
  for (int count = 0; count < 24; ++count) lasting->apply(filler("filler" + std::to_string(count)));
  graft::Patch heir{"heir"};
  heir.define<Cart>("Heir", "Cart");
  lasting->apply(std::move(heir));
  lasting->apply(
      category("holder", [held = lasting->make<Cart>("Heir")](Cart&) { return held->cents; }));
  return *lasting;
}

void lose_cycle_through_dropped_category() {
  shop_with_holder().commit(graft::Change{}.remove("heir").remove("holder"));
}

void lose_cycle_through_moved_category() {
  Shop& shop = shop_with_holder();
  graft::Patch low = filler("low");
  low.below("holder");
  shop.apply(std::move(low));
  shop.apply(filler("top"));
  shop.commit(graft::Change{}.remove("heir").replace(filler("holder")));
}

void lose_many() {
  for (std::size_t count = 0; count < 30'000; ++count) get_block(10 + (count % 3));
  lose_block();
}

void lose_and_exit() {
  Shop shop;
  shop.apply(shop.sale());
  forget_cart(shop);
  std::exit(0);
}

void lose_among_busy_threads() {
  const Shop shop;
  keep_running([&] { shop.serve(); });
  forget_cart(shop);
  std::exit(0);
}

void lose_behind_a_full_vector() {
  struct Packed final : concurrent::Allocator {
    void* allocate(std::size_t size, std::size_t alignment) noexcept override {
      const std::scoped_lock lock{mutex};
      return arena.allocate(size, alignment);
    }
    void free(void* /*block*/) noexcept override {}
    std::mutex mutex;
    std::pmr::monotonic_buffer_resource arena{std::size_t{1} << 20U};
  };
  concurrent::set_allocator(*new Packed);
  Shop shop;
  concurrent::Vector<long> full(2);
  get_block(1234);
  graft::Patch patch{"holder"};
  patch.extend<Cart>("Cart").override(total, [full = std::move(full)](Cart&) { return full[0]; });
  shop.apply(std::move(patch));
  std::exit(0);
}

void lose_and_fail() {
  lose_block();
  std::exit(7);
}

void lose_with_buffered_output() {
  std::ios::sync_with_stdio(false);
  std::cout << "stream\n";
  std::fputs("file\n", fdopen(dup(STDOUT_FILENO), "w"));
  std::fputs("stdio\n", stdout);
  lose_block();
}

void lose_while_input_is_locked() {
  keep_running([] { flockfile(stdin), std::this_thread::sleep_for(10ms); });
  lose_block();
}

void lose_in_plugins() {
  Runtime runtime;
  unload(runtime, "leaks-first.so");
  unload(runtime, "leaks-bare.so");
}

void lose_in_mapped_plugin() {
  Runtime runtime;
  runtime.apply(graft::load("leaks-first.so"));
  std::exit(0);
}

void lose_in_child() {
  const Shop shop;
  const Ref<Cart> parents = shop.cart();
  in_child([&] { shop.serve(); });
  in_child(lose_block);
}

// The other thread stays out of malloc, whose sanitizer versions a fork can leave locked.
void fork_while_ledger_is_busy() {
  const Shop shop;
  keep_running(concurrent::leak_mark);
  for (int round = 0; round < 10; ++round) in_child([&] { free_first(get_block(8)), _exit(0); });
}

void own_allocator() {
  const CountingAllocator& counter = count_allocations();
  void* small = get_block(1);
  free_first(small);
  std::cout << counter.allocated << ' ' << counter.freed << '\n';
  free_first(get_block(std::size_t{64} << 20U));
  std::cout << counter.allocated << ' ' << counter.freed << '\n';
  lose_block();
}

void on_request() {
  Shop shop;
  const Ref<Cart> older = shop.cart();
  const concurrent::LeakMark mark = concurrent::leak_mark();
  shop.apply(shop.sale());
  shop.replace(shop.sale());
  shop.serve();
  std::cout << "served " << concurrent::find_leaks(mark).blocks << '\n';
  const Ref<Cart> newer = shop.cart();
  const concurrent::LeakReport report = concurrent::find_leaks(mark);
  std::cout << "held " << report.blocks << ' ' << report.objects << ' ' << report.bytes << '\n'
            << "ever " << concurrent::find_leaks().objects << '\n'
            << report.text;
}

void refused_request() {
  std::cout << "checking " << concurrent::is_checking_leaks() << '\n';
  try {
    const concurrent::Guard guard;
    std::cout << concurrent::find_leaks().text;
  } catch (const graft::Error& error) {
    std::cout << error.what();
  }
}

// Bad frees.

void* free_and_then(int others) {
  void* block = get_block(40);
  free_first(block);
  for (int count = 0; count < others; ++count) concurrent::allocator().free(get_block(40));
  return block;
}

void double_free() {
  void* block = free_and_then(65'535);
  get_block(40);  // Without a quarantine, this would have the same address.
  free_again(block);
}

void double_free_after_quarantine() { free_again(free_and_then(65'536)); }

void foreign_free() { free_again(std::make_unique<int>().get()); }

void inner_free() { free_again(static_cast<char*>(get_block(40)) + 8); }

void free_behind_its_back() {
  struct OneBlock final : concurrent::Allocator {
    void* allocate(std::size_t /*size*/, std::size_t /*alignment*/) noexcept override {
      return &room;
    }
    void free(void* /*block*/) noexcept override {}
    std::max_align_t room{};
  };
  auto& arena = *new OneBlock;
  concurrent::set_allocator(arena);
  arena.free(get_block(8));
  get_block(8);
}

void double_release() {
  const Shop shop;
  Ref<Cart> cart = shop.cart();
  const Ref<Cart> impostor{graft::detail::Adopt{}, cart.get()};
  cart.reset();
  std::cout << "released once\n";
}

}  // namespace
// NOLINTEND(concurrency-mt-unsafe)

int main(int argc, char** argv) {
#define PROGRAM(name) \
  {                   \
    #name, name       \
  }
  static const std::map<std::string_view, void (*)()> programs{
      PROGRAM(tidy),
      PROGRAM(statics),
      PROGRAM(exit_with_live_runtime),
      PROGRAM(exit_inside_scope),
      PROGRAM(exit_with_busy_threads),
      PROGRAM(exit_with_parked_scope),
      PROGRAM(resident_plugin),
      PROGRAM(lose_block),
      PROGRAM(lose_object),
      PROGRAM(lose_wide_object),
      PROGRAM(lose_class),
      PROGRAM(lose_cycle),
      PROGRAM(lose_cycle_through_class),
      PROGRAM(lose_cycle_through_dropped_category),
      PROGRAM(lose_cycle_through_moved_category),
      PROGRAM(lose_many),
      PROGRAM(lose_and_exit),
      PROGRAM(lose_among_busy_threads),
      PROGRAM(lose_behind_a_full_vector),
      PROGRAM(lose_and_fail),
      PROGRAM(lose_with_buffered_output),
      PROGRAM(lose_while_input_is_locked),
      PROGRAM(lose_in_plugins),
      PROGRAM(lose_in_mapped_plugin),
      PROGRAM(lose_in_child),
      PROGRAM(fork_while_ledger_is_busy),
      PROGRAM(own_allocator),
      PROGRAM(on_request),
      PROGRAM(refused_request),
      PROGRAM(double_free),
      PROGRAM(double_free_after_quarantine),
      PROGRAM(foreign_free),
      PROGRAM(inner_free),
      PROGRAM(free_behind_its_back),
      PROGRAM(double_release)};
  if (argc != 2 || !programs.contains(argv[1])) return 2;
  alarm(100);  // One that hangs does not outlive its test.
  programs.at(argv[1])();
  return 0;
}
