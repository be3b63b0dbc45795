// Checking recorded commits and reads against each other.
//
// Each commit sets the amount of one subject, say a patch. A read answers the sum over all
// subjects, which starts at zero. Time is a logical clock that ticks as each commit begins and
// returns.
//
//   1. Commits have different versions, and one that began after another returned has the higher.
//   2. A read's view has every commit that had returned when the read began.
//   3. Its answer is the sum after exactly the commits up to its view.
//   4. One thread's views never go back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace graft::stress {

using Tick = std::uint64_t;
using Amount = std::uint64_t;

struct Commit {
  Tick began = 0;
  Tick returned = 0;
  std::uint64_t version = 0;
  std::size_t subject = 0;
  Amount amount = 0;
};

struct Read {
  Tick began = 0;
  Tick ended = 0;
  std::uint64_t view = 0;
  Amount answer = 0;
};

/// It forgets what no later read can be compared with, so a long run needs no more memory.
class History {
 public:
  void add(const Commit& commit) { commits_.push_back(commit); }

  /// In the order in which that thread made them.
  void add(std::size_t thread, const Read& read);

  /// Every commit still to be added begins after `horizon`, and every read at or after it. Judges
  /// the reads that had ended by then, and returns the breaches of the rules.
  std::vector<std::string> check(Tick horizon);

  [[nodiscard]] std::uint64_t checked_reads() const noexcept { return checked_reads_; }
  [[nodiscard]] std::size_t remembered() const noexcept { return commits_.size() + reads_.size(); }

 private:
  struct ThreadRead : Read {
    std::size_t thread;
  };

  /// The amounts after some version.
  struct State {
    void apply(const Commit& commit);

    std::map<std::size_t, Amount> amounts;
    Amount sum = 0;
    std::uint64_t version = 0;
  };

  void check_commits();
  void check_reads(Tick horizon);
  void forget(Tick horizon);

  State forgotten_;
  std::vector<Commit> commits_;
  std::vector<ThreadRead> reads_;
  std::map<std::size_t, std::uint64_t> last_views_;
  std::vector<std::string> breaches_;
  std::uint64_t checked_reads_ = 0;
};

}  // namespace graft::stress
