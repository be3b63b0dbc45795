// Descriptors that a forked child closes.
#pragma once

#include <functional>

#include "runtime/support/descriptor.hpp"

namespace graft::control {

using detail::Descriptor;

/// A descriptor that the child of a `fork` does not keep. With the listening socket, a child would
/// make a dead server look alive, and with a connection it would keep the client waiting.
class ParentOnly {
 public:
  /// `open` returns a descriptor, or -1 and leaves `errno` to the caller. It must not wait.
  explicit ParentOnly(const std::function<int()>& open);
  ParentOnly(const ParentOnly&) = delete;
  ParentOnly& operator=(const ParentOnly&) = delete;
  ~ParentOnly() { close(); }

  void close() noexcept;
  [[nodiscard]] int number() const noexcept { return descriptor_.number(); }

 private:
  Descriptor descriptor_;
};

}  // namespace graft::control
