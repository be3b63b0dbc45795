// Any text as GRAFT_TRACE: each topic in it is turned on, and each other word gets one warning.
#include <memory>
#include <sstream>
#include <string>

#include "runtime/registry/log.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace graft::fuzz {
namespace {

struct Warnings final : LogSink {
  void write(LogTopic topic, std::string_view line) noexcept override {
    require(topic == LogTopic::warning && !has_control_character(line), "a bad warning", line);
    ++count;
  }
  int count = 0;
};

Warnings& warnings() {
  static const auto sink = [] {
    auto made = std::make_shared<Warnings>();
    set_log_sink(made);
    return made;
  }();
  return *sink;
}

}  // namespace

void try_input(std::string_view input) {
  std::string spaced{input};
  std::ranges::replace(spaced, ',', ' ');
  std::istringstream words{spaced};
  bool has_search = false;
  bool has_commit = false;
  int unknown = 0;
  for (std::string word; std::getline(words, word, ' ');) {
    if (word == "search") {
      has_search = true;
    } else if (word == "commit") {
      has_commit = true;
    } else if (!word.empty() && word != "warning" && word != "audit") {
      ++unknown;
    }
  }

  warnings().count = 0;
  set_trace(LogTopic::search, false);
  set_trace(LogTopic::commit, false);
  detail::turn_on_traces(input);
  require(detail::is_logged(LogTopic::search) == has_search &&
              detail::is_logged(LogTopic::commit) == has_commit,
          "other topics are on than the setting names", input);
  require(warnings().count == unknown, "not one warning for each unknown word", input);
}

}  // namespace graft::fuzz
