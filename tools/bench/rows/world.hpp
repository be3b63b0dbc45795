// The objects and methods that the rows send to.
#pragma once

#include <fmt/format.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string_view>
#include <utility>
#include <vector>

#include <graft/graft.hpp>

#include "../programs/counter.hpp"
#include "../rows.hpp"

namespace graft::bench {

/// `count` selectors, interned together.
inline std::vector<Getter> getters(std::string_view family, std::size_t count) {
  std::vector<Getter> all;
  all.reserve(count);
  for (std::size_t index = 0; index < count; ++index)
    all.emplace_back(fmt::format("{}{}", family, index));
  return all;
}

/// Calls `visit(std::integral_constant<std::size_t, index>)`.
template <std::size_t Count, class Visit>
void with_constant(std::size_t index, Visit visit) {
  [&]<std::size_t... N>(std::index_sequence<N...>) {
    ((index == N ? visit(std::integral_constant<std::size_t, N>{}) : void()), ...);
  }(std::make_index_sequence<Count>{});
}

/// A body that runs `measure(state, world)` on a world that is built on first use, outside the
/// timing.
template <class World, class Measure, class... Args>
Body with_world(Measure measure, Args... args) {
  struct Lazy {
    std::once_flag built;
    std::unique_ptr<World> world;
  };
  return [lazy = std::make_shared<Lazy>(), measure, args...](benchmark::State& state) {
    std::call_once(lazy->built, [&] { lazy->world = std::make_unique<World>(args...); });
    std::invoke(measure, *lazy->world, state);
  };
}

/// Times `operation(index)` in batches, each inside one `Around`, and keeps the results alive.
template <class Around, class Operation>
[[gnu::noinline]] void time_batches(benchmark::State& state, std::int64_t batch,
                                    Operation operation) {
  while (state.KeepRunningBatch(batch)) {
    [[maybe_unused]] const Around around;
    long sum = 0;
    for (std::size_t index = 0, end = static_cast<std::size_t>(batch); index < end; ++index)
      sum += operation(index);
    opaque(sum);
  }
}

struct Nothing {};

inline constexpr std::int64_t request = 1024;  // Sends in one scope.

inline void time_sends(benchmark::State& state, Counter* object, const Getter& selector) {
  time_batches<Scope>(state, request,
                      [object, &selector](std::size_t) { return send(opaque(object), selector); });
}

/// The baseline of a send to one class.
void call_virtual(benchmark::State& state);

inline void await_frees() {
  if (!Runtime::quiesce(std::chrono::seconds{20})) throw std::runtime_error{"the frees are stuck"};
}

}  // namespace graft::bench
