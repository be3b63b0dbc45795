#include "tests/support/program.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <sstream>

namespace graft::test {
namespace {

std::vector<char*> pointers_to(Words& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

fs::path scratch_directory() {
  umask(S_IWGRP | S_IWOTH);
  std::string path = fs::temp_directory_path() / "graft-XXXXXX";
  checked(mkdtemp(path.data()) != nullptr ? 0 : -1, "mkdtemp");
  return fs::canonical(path);
}

std::string contents_of(const fs::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream{file}.rdbuf();
  return bytes.str();
}

void write_file(const fs::path& file, const std::string& bytes) { std::ofstream{file} << bytes; }

std::ostream& operator<<(std::ostream& stream, const Ended& ended) {
  return stream << "status " << ended.status << ", output:\n" << ended.out << ended.err;
}

testing::AssertionResult ends(const Ended& ended, int status, const Words& phrases) {
  if (ended.status != status) return testing::AssertionFailure() << ended;
  for (const std::string& phrase : phrases) {
    if ((ended.out + ended.err).contains(phrase)) continue;
    return testing::AssertionFailure() << "no '" << phrase << "' after " << ended;
  }
  return testing::AssertionSuccess();
}

Process::Process(Words arguments, const fs::path& directory, Words settings)
    : out_(memfd_create("out", MFD_CLOEXEC)), err_(memfd_create("err", MFD_CLOEXEC)) {
  for (const char* name : {"PATH", "TSAN_OPTIONS", "UBSAN_OPTIONS"}) {
    if (const char* value = secure_getenv(name)) {
      settings.push_back(std::string{name} + '=' + value);
    }
  }
  settings.emplace_back("ASAN_OPTIONS=exitcode=99");  // Its own, 1, is one of the command's.
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", 0, 0);
  posix_spawn_file_actions_adddup2(&actions, out_.number(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err_.number(), STDERR_FILENO);
  posix_spawn_file_actions_addchdir_np(&actions, directory.c_str());
  const int error = posix_spawnp(&id_, arguments.front().c_str(), &actions, nullptr,
                                 pointers_to(arguments).data(), pointers_to(settings).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error{error, std::generic_category(), arguments.front()};
}

Process::~Process() {
  if (id_ == 0) return;
  ::kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

Ended Process::wait() {
  int status = 0;
  checked(waitpid(std::exchange(id_, 0), &status, 0), "waitpid");
  const auto text = [](const detail::Descriptor& file) {
    return contents_of("/proc/self/fd/" + std::to_string(file.number()));
  };
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), text(out_), text(err_)};
}

Ended Process::kill() {
  if (id_ == 0) throw std::logic_error{"the process has ended already"};
  ::kill(id_, SIGKILL);
  return wait();
}

}  // namespace graft::test
