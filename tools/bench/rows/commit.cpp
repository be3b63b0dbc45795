// Commits: against GCC's Objective-C runtime.
#include "world.hpp"

namespace graft::bench {
namespace {

constexpr std::size_t subclasses = 1000;

/// What follows the override: a send of its selector to each subclass, and then one of another.
enum class Then : std::uint8_t { nothing, one_send, two_sends };

/// A root with a method, a class under it, and under that subclasses with a method each.
class WideHierarchy {
 public:
  explicit WideHierarchy(Then then) : then_(then) {
    Patch patch{"wide"};
    patch.define<Counter>("Root").method(get, Get<0>{});
    patch.define<Counter>("Base", "Root");
    for (std::size_t index = 0; index < subclasses; ++index) {
      patch.define<Counter>(fmt::format("Sub{}", index), "Base").method(own_, Get<0>{});
    }
    runtime_.apply(std::move(patch));
    for (std::size_t index = 0; index < subclasses; ++index)
      objects_.push_back(runtime_.make<Counter>(fmt::format("Sub{}", index)));
  }

  void override_base(benchmark::State& state) {
    for (warm(); state.KeepRunning();) {
      Patch patch{"override"};
      patch.extend<Counter>("Base").override(get, Get<1>{});
      runtime_.apply(std::move(patch));
      if (then_ != Then::nothing) send_to_each(get);
      if (then_ == Then::two_sends) send_to_each(own_);

      state.PauseTiming();
      runtime_.remove("override");
      await_frees();
      warm();
      state.ResumeTiming();
    }
  }

 private:
  void send_to_each(const Getter& selector) const {
    const Scope scope;
    for (const Ref<Counter>& object : objects_) opaque(send(object, selector));
  }

  /// Gives each subclass a cache of its own.
  void warm() const {
    send_to_each(own_);
    send_to_each(get);
  }

  Then then_;
  Getter own_{"own"};
  Runtime runtime_;
  std::vector<Ref<Counter>> objects_;
};

}  // namespace

void add_commit_rows(Rows& rows) {
  const auto wide = [](const char* name, Then then, Target target) {
    const auto in_gcc = [then](benchmark::State& state) {
      reinterpret_cast<void (*)(benchmark::State&, std::size_t, int)>(symbol_in(
          "gcc-commits", "override_in_gcc_objc"))(state, subclasses, static_cast<int>(then));
    };
    const Body ours = with_world<WideHierarchy>(&WideHierarchy::override_base, then);
    return Row{name, ours, "GCC libobjc", in_gcc, target, 1, 16};
  };
  rows.push_back(wide("commit, override over 1000 warm subclasses", Then::nothing, at_least(4)));
  rows.push_back(wide("commit, the same and a send to each", Then::one_send, at_least(2)));
  rows.push_back(
      wide("commit, the same and another message to each", Then::two_sends, no_target()));
}

}  // namespace graft::bench
