// Running part of a test in another process. Expectations that fail there fail the test.
#pragma once

#include "tests/support/threads.hpp"

namespace graft::test {

/// Starts this program again, runs `work` and calls `exit`. Expects a clean end, with standard
/// error matching the regular expression `output`.
void in_fresh_process(const Work& work, const char* output = "");

/// The same, in a process that starts with that environment variable.
void in_fresh_process_with(const char* variable, const char* value, const Work& work,
                           const char* output = "");

/// Expects `work` to abort a fresh process, with a message that matches the regular expression.
void expect_abort(const Work& work, const char* message);

/// Runs `work` in the child of a plain `fork`.
void in_forked_child(const Work& work);

/// Repeats `work` on a thread that is still running when the process ends.
void keep_running(Work work);

}  // namespace graft::test
