// The process that runs one scenario.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "harness/board.hpp"

namespace graft::stress {

class Run;

/// Defining one at namespace scope adds it to the program.
struct Scenario {
  Scenario(std::string_view its_name, std::string_view its_summary, void (*its_body)(Run&));
  Scenario(const Scenario&) = delete;
  Scenario& operator=(const Scenario&) = delete;
  ~Scenario() = default;

  /// By name.
  static std::span<const Scenario* const> all();

  std::string_view name;
  std::string_view summary;
  void (*body)(Run&);
};

struct Settings {
  std::size_t threads = 0;
  double seconds = 0;
  std::uint64_t seed = 0;
};

/// Runs the scenario, and then checks that it left nothing behind. Once in a process.
void run_here(const Scenario& scenario, const Settings& settings, Board& shared);

Board& board() noexcept;

/// Null on threads that the harness did not start.
inline constinit thread_local Lane* own_lane = nullptr;

/// An exception that leaves `work` is a violation.
void run_guarded(const std::function<void()>& work) noexcept;

/// Makes the kernel end this process when the thread that started it ends.
void end_with_parent() noexcept;

}  // namespace graft::stress
