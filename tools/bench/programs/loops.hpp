// A patch whose code is built both into the benchmark and into plugins, to compare the two.
#pragma once

#include "counter.hpp"

namespace graft::bench {

/// Each does its operation `count` times.
struct Loops {
  using Loop = long (*)(Counter& object, long count);
  Loop send;
  Loop scope;
  Loop make;
};

inline const Selector<Loops()> loops{"loops"};

inline void define_looper(Patch& patch) {
  patch.define<Counter>("Looper").method(get, Get<0>{}).method(loops, [](Counter&) {
    Loops all{};
    all.send = [](Counter& object, long count) {
      const Scope scope;
      long sum = 0;
      while (count-- != 0) sum += send(object, get);
      return sum;
    };
    all.scope = [](Counter&, long count) {
      while (count-- != 0) {
        const Scope scope;
        asm volatile("" ::: "memory");
      }
      return 0L;
    };
    all.make = [](Counter& object, long count) {
      const Scope scope;
      long sum = 0;
      while (count-- != 0) sum += make<Counter>(class_of(object))->value;
      return sum;
    };
    return all;
  });
}

}  // namespace graft::bench
