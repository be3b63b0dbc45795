#include "harness/history.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace graft::stress {

void History::State::apply(const Commit& commit) {
  sum += commit.amount - std::exchange(amounts[commit.subject], commit.amount);
  version = commit.version;
}

void History::add(std::size_t thread, const Read& read) {
  const std::uint64_t last = std::exchange(last_views_[thread], read.view);
  if (read.view < last) {
    breaches_.push_back(
        fmt::format("thread {} went back from version {} to {}", thread, last, read.view));
  }
  reads_.push_back({read, thread});
}

std::vector<std::string> History::check(Tick horizon) {
  std::ranges::sort(commits_, {}, &Commit::version);
  check_commits();
  check_reads(horizon);
  forget(horizon);
  return std::exchange(breaches_, {});
}

void History::check_commits() {
  std::uint64_t previous = forgotten_.version;
  Tick latest_begin = 0;
  for (const Commit& commit : commits_) {
    if (commit.version <= previous || commit.returned < latest_begin) {
      breaches_.push_back(
          fmt::format("a commit got version {}, which is taken or out of order", commit.version));
    }
    previous = commit.version;
    latest_begin = std::max(latest_begin, commit.began);
  }
}

void History::check_reads(Tick horizon) {
  // For a view that has the first n commits: its sum, and of the others the first to return.
  std::vector<Amount> sums{forgotten_.sum};
  State state = forgotten_;
  for (const Commit& commit : commits_) {
    state.apply(commit);
    sums.push_back(state.sum);
  }
  std::vector<Commit> missed = commits_;
  for (std::size_t n = missed.size(); n-- > 1;) {
    if (missed[n].returned < missed[n - 1].returned) missed[n - 1] = missed[n];
  }

  checked_reads_ += std::erase_if(reads_, [&](const ThreadRead& read) {
    if (read.ended > horizon) return false;
    const auto n = static_cast<std::size_t>(
        std::ranges::upper_bound(commits_, read.view, {}, &Commit::version) - commits_.begin());
    const std::uint64_t due = n < missed.size() && missed[n].returned <= read.began
                                  ? missed[n].version
                                  : forgotten_.version;
    if (read.view < due) {
      breaches_.push_back(
          fmt::format("thread {} saw version {}, though the commit of {} had returned before its "
                      "scope began",
                      read.thread, read.view, due));
    } else if (read.answer != sums[n]) {
      breaches_.push_back(fmt::format("thread {} got the answer {} in version {}, which has {}",
                                      read.thread, read.answer, read.view, sums[n]));
    }
    return true;
  });
}

// Every read to come must have a commit that returned by the horizon, and so all below it.
void History::forget(Tick horizon) {
  for (const Read& read : reads_) horizon = std::min(horizon, read.began);
  auto end = commits_.end();
  while (end != commits_.begin() && (end - 1)->returned > horizon) --end;
  std::for_each(commits_.begin(), end, [&](const Commit& commit) { forgotten_.apply(commit); });
  commits_.erase(commits_.begin(), end);
}

}  // namespace graft::stress
