// A program whose main thread ends with pthread_exit, which Google Test's own cannot do. Frees must
// go on in the background, and the background thread must not keep the process alive.
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <fstream>
#include <string>
#include <thread>

#include <graft/concurrent.hpp>

namespace {

// ThreadSanitizer cannot join the main thread.
bool is_main_a_zombie() {
  std::string status;
  std::getline(std::ifstream{"/proc/self/stat"}, status);
  return status.contains(") Z ");
}

void outlive_main() {
  while (!is_main_a_zombie()) std::this_thread::yield();
  for (int round = 0; round < 3; ++round) {
    std::atomic<pid_t> reclaiming_thread{0};
    {
      const graft::concurrent::Guard guard;
      graft::concurrent::defer([&] { reclaiming_thread = gettid(); });
    }
    while (reclaiming_thread == 0) std::this_thread::yield();
    if (reclaiming_thread == gettid()) {
      std::fputs("closing a guard ran a deferred action after the main thread had ended\n", stderr);
      _exit(1);
    }
  }
#ifdef GRAFT_THREAD_SANITIZER
  _exit(0);  // The sanitizer has a background thread of its own, which never ends.
#endif
}

}  // namespace

int main() {
  // Started here, it would also get one of main's thread_local destructors, and the C library
  // loses its record of those in pthread_exit.
  std::thread{graft::concurrent::start_reclaimer}.join();
  std::thread{outlive_main}.detach();
  pthread_exit(nullptr);
}
