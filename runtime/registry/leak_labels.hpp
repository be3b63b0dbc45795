// Tells the checking allocator which blocks are objects, and of which class.
#pragma once

#include <graft/class.hpp>

#include "concurrent/checker/hooks.hpp"

namespace graft::detail {

GRAFT_API extern const concurrent::checker::BlockKind instance_block;
extern const concurrent::checker::BlockKind class_block;

/// `room` is where the instance is, or is about to be constructed.
inline void label_instance(void* room, const Class& of) noexcept {
  if (concurrent::checker::is_on) [[unlikely]] {
    concurrent::checker::set_label({&instance_block, of.name(), room});
  }
}

inline void label_class(Class& record) noexcept {
  if (concurrent::checker::is_on) [[unlikely]] {
    concurrent::checker::set_label({&class_block, record.name(), &record});
  }
}

}  // namespace graft::detail
