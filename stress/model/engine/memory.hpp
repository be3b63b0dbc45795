// The memory of the code under test, which each schedule starts from afresh.
//
// It is the data of graft's libraries and of the program, the set-up's stack frames, and a heap
// that reuses no address within a schedule. The engine and Relacy allocate from the C library
// instead.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace graft::model {

using Bytes = std::span<std::byte>;

/// Whose code is running.
enum class Mode : std::uint8_t { set_up, thread, engine };
inline constinit Mode mode = Mode::set_up;

class InMode {
 public:
  explicit InMode(Mode inner) noexcept : outer_(std::exchange(mode, inner)) {}
  InMode(const InMode&) = delete;
  InMode& operator=(const InMode&) = delete;
  ~InMode() { mode = outer_; }

 private:
  Mode outer_;
};

/// Relacy's threads take turns on one real thread, so each has a copy of the thread-local storage.
inline constexpr unsigned most_threads = 3;
inline constexpr unsigned set_up_thread = most_threads;

/// The memory as it is now.
class Snapshot {
 public:
  explicit Snapshot(Bytes set_up_frames);

  /// Each is aligned to a word.
  [[nodiscard]] std::vector<Bytes> regions() const;

  void restore();

  /// Puts that thread's own thread-local storage in place.
  void switch_to(unsigned thread);

 private:
  struct Saved {
    Bytes place;
    std::vector<std::byte> contents;
  };
  struct ThreadLocals {
    Saved of_set_up;
    std::vector<std::byte> initial;
    std::vector<std::vector<std::byte>> of_thread;
  };

  static Saved save(Bytes place) { return {place, {place.begin(), place.end()}}; }
  void add_modules();

  Saved heap_;
  std::vector<Saved> data_;
  std::vector<ThreadLocals> thread_locals_;
  unsigned thread_in_place_ = set_up_thread;
};

}  // namespace graft::model
