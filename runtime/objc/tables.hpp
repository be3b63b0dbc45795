// What the front end's tables have in common.
//
// Sends read none of them under a lock. One lock covers all writers, and the introspection that
// reads lists, but for declared.hpp's. It is taken under the dynamic loader's and the plugin
// loader's, and the commit lock is taken under it. No method runs under it.
#pragma once

#include <array>
#include <cstring>
#include <string_view>

#include "runtime/objc/records.hpp"
#include "runtime/registry/intern_table.hpp"

namespace graft::objc {

/// Recursive.
class TableLock {
 public:
  TableLock();
  TableLock(const TableLock&) = delete;
  TableLock& operator=(const TableLock&) = delete;
  ~TableLock();
};

/// Records by name, in the core's lock-free table.
template <class Record>
class Names {
 public:
  /// Most names are literals, so the address of one is a good guess at its record.
  Record* find(const char* name) noexcept {
    const auto address = reinterpret_cast<std::uintptr_t>(name);
    Atomic<Record*>& guess = guesses_[(address ^ address >> 8U) % guesses_.size()];
    // Acquire pairs with the release below, and through it with the table: the record is complete.
    Record* record = guess.load(std::memory_order_acquire);
    if (record != nullptr && std::strcmp(record->text.c_str(), name) == 0) return record;
    record = static_cast<Record*>(core::find_interned(this, name));
    if (record != nullptr) guess.store(record, std::memory_order_release);
    return record;
  }

  template <class Fill>
  Record& intern(const char* name, Fill fill) {
    Record* present = find(name);
    return present != nullptr ? *present : core::intern<Record>(this, name, fill);
  }

  Record& intern(const char* name) {
    return intern(name, [](Record& /*fresh*/) {});
  }

 private:
  std::array<Atomic<Record*>, 256> guesses_{};
};

/// A copy that lasts for good. Null stays null.
const char* kept(const char* text);

/// The bytes of a pointer, as the text of a record that is interned by address.
template <class Pointers>
std::string_view as_text(const Pointers& pointers) noexcept {
  return {reinterpret_cast<const char*>(&pointers), sizeof(Pointers[1])};
}

}  // namespace graft::objc
