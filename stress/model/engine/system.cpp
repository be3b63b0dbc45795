#include "stress/model/engine/system.hpp"

#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <utility>

#include "stress/model/engine/schedule.hpp"
#include "stress/model/engine/shadow.hpp"
#include "stress/model/engine/stand_in.hpp"

namespace graft::model {
namespace {

using Destructor = void (*)(void*);

constexpr pthread_key_t most_keys = 16;
constinit std::array<Destructor, most_keys> key_destructors{};
constinit pthread_key_t keys_made = 0;
GRAFT_FAST_TLS std::array<void*, most_keys> key_values{};

constinit void* (*background_body)(void*) = nullptr;

/// Outside a model's threads there is nobody to wait for.
bool steps(const char* what, const void* address, const void* caller) {
  if (mode != Mode::thread) return false;
  step();
  trace_atomic({what, reinterpret_cast<std::uintptr_t>(address), caller}, 0,
               std::memory_order_acq_rel);
  return true;
}

int let_others_run() {
  if (mode == Mode::thread) yield();
  return 0;
}

}  // namespace

void run_key_destructors() {
  for (bool has_run = true; std::exchange(has_run, false);) {
    for (pthread_key_t key = 0; key < keys_made; ++key) {
      void* value = std::exchange(key_values.at(key), nullptr);
      if (value == nullptr || key_destructors.at(key) == nullptr) continue;
      key_destructors.at(key)(value);
      has_run = true;
    }
  }
}

void be_background_thread() {
  require(background_body != nullptr, "the set-up started no background thread");
  background_body(nullptr);
}

GRAFT_STAND_IN(int, pthread_key_create, (pthread_key_t * key, Destructor destructor)) {
  if (keys_made == most_keys) return EAGAIN;
  *key = keys_made++;
  key_destructors.at(*key) = destructor;
  return 0;
}

GRAFT_STAND_IN(int, pthread_key_delete, (pthread_key_t key)) {
  key_destructors.at(key) = nullptr;
  return 0;
}

GRAFT_STAND_IN(int, pthread_setspecific, (pthread_key_t key, void* value)) {
  key_values.at(key) = value;
  return 0;
}

GRAFT_STAND_IN(void*, pthread_getspecific, (pthread_key_t key)) { return key_values.at(key); }

// The thread runs only in a model that gives it one of its own.
GRAFT_STAND_IN(int, pthread_create,
               (pthread_t*, const pthread_attr_t*, void* (*body)(void*), void*)) {
  background_body = body;
  return 0;
}

GRAFT_STAND_IN(int, pthread_mutex_lock, (pthread_mutex_t * mutex)) {
  if (steps("lock", mutex, GRAFT_CALLER)) wait({mutex, 1});
  return 0;
}

GRAFT_STAND_IN(int, pthread_mutex_trylock, (pthread_mutex_t * mutex)) {
  return !steps("try to lock", mutex, GRAFT_CALLER) || try_wait({mutex, 1}) ? 0 : EBUSY;
}

GRAFT_STAND_IN(int, pthread_mutex_unlock, (pthread_mutex_t * mutex)) {
  if (steps("unlock", mutex, GRAFT_CALLER)) post({mutex, 1});
  return 0;
}

GRAFT_STAND_IN(int, sem_post, (sem_t * semaphore)) {
  if (steps("post", semaphore, GRAFT_CALLER)) post({semaphore, 0});
  return 0;
}

GRAFT_STAND_IN(int, sem_wait, (sem_t * semaphore)) {
  if (steps("wait", semaphore, GRAFT_CALLER)) wait({semaphore, 0});
  return 0;
}

// Any time may run out at once.
GRAFT_STAND_IN(int, sem_clockwait, (sem_t * semaphore, clockid_t, const timespec*)) {
  let_others_run();
  if (try_wait({semaphore, 0})) return 0;
  errno = ETIMEDOUT;
  return -1;
}

GRAFT_STAND_IN(int, nanosleep, (const timespec*, timespec*)) { return let_others_run(); }

GRAFT_STAND_IN(int, sched_yield, ()) { return let_others_run(); }

GRAFT_STAND_IN(long, syscall, (long number)) {
  if (number != SYS_membarrier) {
    require(mode != Mode::thread, "a system call that the engine does not model");
    errno = ENOSYS;
    return -1;
  }
  heavy_fence(GRAFT_CALLER);
  return 0;
}

}  // namespace graft::model
