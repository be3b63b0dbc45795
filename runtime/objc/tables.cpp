#include "runtime/objc/tables.hpp"

#include "concurrent/process/fork.hpp"
#include "runtime/registry/log_deferral.hpp"

namespace graft::objc {
namespace {

constinit core::LogDeferringMutex<> table_mutex;
GRAFT_FAST_TLS unsigned table_depth = 0;  // A forked child could not unlock a recursive mutex.

void lock_tables() {
  if (table_depth == 0) table_mutex.lock();
  ++table_depth;
}

void unlock_tables() noexcept {
  if (--table_depth == 0) table_mutex.unlock();
}

[[gnu::constructor(101)]] void hold_tables_across_fork() {
  concurrent::register_fork_handlers(concurrent::ForkStage::objc_tables,
                                     {lock_tables, unlock_tables, unlock_tables});
}

}  // namespace

TableLock::TableLock() { lock_tables(); }

TableLock::~TableLock() { unlock_tables(); }

const char* kept(const char* text) {
  static constinit Names<core::Interned> texts;
  return text != nullptr ? texts.intern(text).text.c_str() : nullptr;
}

}  // namespace graft::objc
