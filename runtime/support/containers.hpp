// Containers and shared pointers whose memory comes from graft's allocator.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <utility>

#include <graft/concurrent/allocator.hpp>

namespace graft::detail {

using concurrent::String;
using concurrent::Vector;

template <class Key, class Value>
using Map =
    std::map<Key, Value, std::less<>, concurrent::StdAllocator<std::pair<const Key, Value>>>;

template <class T, class... Args>
std::shared_ptr<T> make_counted(Args&&... args) {
  return std::allocate_shared<T>(concurrent::StdAllocator<T>{}, std::forward<Args>(args)...);
}

}  // namespace graft::detail
