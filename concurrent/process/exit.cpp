// Handlers for the exit of the process.
#include <cxxabi.h>
#include <unistd.h>

#include <cstdlib>

#include <graft/concurrent/threads.hpp>

namespace graft::concurrent::detail {

bool at_process_exit(void (*handler)()) noexcept {
  static constinit char in_this_library = 0;
  // `exit` runs the calling thread's thread_local destructors before anything else.
  const auto call = [](void* function) { reinterpret_cast<void (*)()>(function)(); };
  if (gettid() == getpid())
    abi::__cxa_thread_atexit(call, reinterpret_cast<void*>(handler), &in_this_library);
  return std::atexit(handler) == 0;
}

}  // namespace graft::concurrent::detail
