// The threads library and the kernel, as far as graft uses them.
#pragma once

namespace graft::model {

/// What the C library does for a thread that ends.
void run_key_destructors();

}  // namespace graft::model
