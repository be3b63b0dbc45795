// Call stacks, each kept once. A frame is a place in a file rather than an address, so it keeps its
// meaning after the library is unmapped and another takes its place.
#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <map>
#include <memory_resource>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "concurrent/checker/symbols.hpp"

namespace graft::concurrent::checker {

/// The calling thread's return addresses. Taking them needs no lock.
class Backtrace {
 public:
  static constexpr std::size_t depth = 64;

  /// Starts at the frame that `return_address` is in.
  explicit Backtrace(const void* return_address) noexcept;

  [[nodiscard]] std::span<void* const> addresses() const noexcept {
    return std::span{addresses_}.first(end_).subspan(first_);
  }

 private:
  std::array<void*, depth> addresses_{};
  std::size_t first_ = 0;
  std::size_t end_ = 0;
};

struct Library;

struct Frame {
  Library* library = nullptr;  // Null for code that is in no file.
  std::uintptr_t address = 0;

  auto operator<=>(const Frame&) const = default;
};

using Stack = std::pmr::vector<Frame>;

struct Library {
  std::pmr::string loaded_as;  // The dynamic loader's name for it.
  std::pmr::string path;
  std::pmr::map<std::uintptr_t, std::vector<Call>> calls;  // Empty until a report needs them.
  std::string name;                                        // The same.
};

/// Not thread-safe. Every member may throw std::bad_alloc.
class Stacks {
 public:
  explicit Stacks(std::pmr::memory_resource& memory) : memory_(&memory) {}

  /// `trace` is the calling thread's own, so its libraries are mapped.
  const Stack& intern(const Backtrace& trace);

  /// Looks up all known frames in that library now, and takes the next of its name for another.
  void keep_symbols_of(std::string_view path);

 private:
  Library& library_named(const char* loaded_as);

  std::pmr::memory_resource* memory_;
  std::pmr::list<Library> mapped_{memory_};
  std::pmr::list<Library> unmapped_{memory_};
  std::pmr::set<Stack> stacks_{memory_};
};

/// Turns stacks into text, and keeps their files open meanwhile. It needs the lock of their Stacks.
class StackPrinter {
 public:
  /// One indented line for each call, down to `main`.
  std::string lines(const Stack& stack);

  const std::vector<Call>& calls_at(Library& library, std::uintptr_t address);

 private:
  std::map<const Library*, SymbolFile> files_;
};

}  // namespace graft::concurrent::checker
