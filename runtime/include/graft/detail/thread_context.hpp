// What the inline paths keep for each thread.
#pragma once

#include <cstddef>
#include <cstdint>

#include <graft/concurrent/atomic.hpp>
#include <graft/export.hpp>

namespace graft {

/// Commits are numbered by one clock for the whole process.
using Version = std::uint64_t;

class Object;

namespace detail {

inline constexpr Version no_view = 0;
inline constexpr Version never = UINT64_MAX;

class PrivateCaches;
struct OwnCommit;

/// Identifies a runtime in a view. It is compared, and never dereferenced.
using RuntimeId = const void*;

struct ThreadContext {
  // The base version: dispatch/thread_view.hpp has the rest of a view. It is below every class's
  // version outside a scope, so that no send hits.
  Version view = no_view;
  PrivateCaches* private_caches = nullptr;

  std::size_t pool_size = 0;     // Objects in all of the thread's pools together.
  std::size_t pool_room = 0;     // In all of their pages together.
  Object** pool_page = nullptr;  // The top one. All below it are full.

  const OwnCommit* own_commits = nullptr;  // The request's own commits, newest first.
  Version own_commit_offset = 0;           // The newest one's version minus `view`, if positive.
  Version temporary_version = no_view;     // Last used for a class that was newer than the view.
};

inline constexpr std::size_t pool_page_size = 512;

struct PoolPage;
struct SnapshotState;

/// All of a thread's pools, or of one scope's in a snapshot.
struct PoolStack {
  PoolPage* top;
  std::size_t size;
  std::size_t room;
};

/// What a thread had before a scope resumed a snapshot on it.
struct SetAside {
  SnapshotState* snapshot;
  Version view;
  const OwnCommit* own_commits;
  PrivateCaches* private_caches;
  PoolStack pool;
};

GRAFT_API extern GRAFT_FAST_TLS ThreadContext context;

/// The newest version at which the thread sees any runtime. Each of its commits increases it.
inline Version get_newest_visible_version() noexcept {
  return context.view + context.own_commit_offset;
}

/// The place of the thread's pooled object number `index`, which is in the top page.
inline Object*& pool_slot(std::size_t index) noexcept {
  return context.pool_page[index % pool_page_size];
}

/// The version of the newest commit.
GRAFT_API extern concurrent::Atomic<Version> published_version;

}  // namespace detail
}  // namespace graft
