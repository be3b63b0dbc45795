#include "tests/objc/harness.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <print>
#include <string>
#include <thread>
#include <vector>

#include <graft/concurrent/retire.hpp>
#include <graft/error.hpp>
#include <graft/log.hpp>

namespace {

thread_local std::array<char, 4096> path;

struct Test {
  const char* name;
  void (*run)();
};

std::vector<Test>& tests() {
  static std::vector<Test> all;
  return all;
}

bool has(const std::string& whole, const char* text) {
  if (whole.contains(text)) return true;
  std::println(stderr, "expected {:?} in {:?}", text, whole);
  return false;
}

void run(const Test& test) {
  std::println(stderr, "{}", test.name);
  const long before = live_objects();
  @autoreleasepool {
    test.run();
  }
  CHECK(live_objects() == before);
}

}  // namespace

void add_test(const char* name, void (*run)()) { tests().push_back({name, run}); }

void fail(const char* file, int line, const char* condition) {
  std::println(stderr, "{}:{}: failed: {}", file, line, condition);
  _exit(1);
}

bool throws_error(const char* text, void (^work)()) {
  try {
    work();
  } catch (const graft::Error& error) {
    return has(error.what(), text);
  }
  return false;
}

bool warns(const char* text, void (^work)()) {
  struct Sink : graft::LogSink {
    void write(graft::LogTopic /*topic*/, std::string_view line) noexcept override {
      lines += line;
    }
    std::string lines;
  };
  const auto sink = std::make_shared<Sink>();
  graft::set_log_sink(sink);
  work();
  graft::set_log_sink(nullptr);
  return has(sink->lines, text);
}

bool aborts(const char* text, void (^work)()) {
  std::array<int, 2> ends{};
  CHECK(pipe(ends.data()) == 0);
  const pid_t child = fork();
  if (child == 0) {
    dup2(ends[1], STDERR_FILENO);
    work();
    _exit(0);
  }
  close(ends[1]);
  std::string output;
  for (char letter = 0; read(ends[0], &letter, 1) == 1;) output += letter;
  close(ends[0]);
  int status = 0;
  CHECK(waitpid(child, &status, 0) == child);
  return has(output, text) && WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT;
}

void on_threads(int count, void (^work)(int)) {
  pthread_barrier_t start;
  pthread_barrier_init(&start, nullptr, static_cast<unsigned>(count));
  std::vector<std::thread> threads(static_cast<std::size_t>(count));
  for (int index = 0; std::thread& thread : threads) {
    thread = std::thread{[&, own = index++] {
      pthread_barrier_wait(&start);
      work(own);
    }};
  }
  for (std::thread& thread : threads) thread.join();
  pthread_barrier_destroy(&start);
}

void settle() { CHECK(graft::concurrent::quiesce(std::chrono::minutes{1})); }

const char* library(const char* name) {
  std::snprintf(path.data(), path.size(), "%s/%s.so", LIBRARY_FOLDER, name);
  return path.data();
}

// Runs the tests whose names contain the argument, or all of them.
// NOLINTNEXTLINE(bugprone-exception-escape): that fails the test, as it should.
int main(int count, char** arguments) {
  int done = 0;
  for (const Test& test : tests()) {
    if (count > 1 && std::strstr(test.name, arguments[1]) == nullptr) continue;
    run(test);
    ++done;
  }
  std::println(stderr, "{} tests passed", done);
  return done != 0 ? 0 : 1;
}
