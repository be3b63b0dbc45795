// Places where threads leave things for each other.
#pragma once

#include <cstddef>
#include <mutex>
#include <utility>
#include <vector>

#include "harness/chance.hpp"

namespace graft::stress {

template <class T>
class Shelf {
 public:
  explicit Shelf(std::size_t places) : places_(places) {}

  /// What was in that place ends on the calling thread, unless another has a copy.
  void put(std::size_t index, T thing) {
    const std::scoped_lock lock{places_[index].mutex};
    std::swap(places_[index].thing, thing);
  }

  T copy_any() {
    Place& place = places_[random_below(places_.size())];
    const std::scoped_lock lock{place.mutex};
    return place.thing;
  }

 private:
  struct Place {
    std::mutex mutex;
    T thing;
  };

  std::vector<Place> places_;
};

}  // namespace graft::stress
