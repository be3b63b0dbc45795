// The log sink runs under none of graft's locks. Each sink here waits for another thread that needs
// the lock under which the line was logged, so a failure is a deadlock. It also suspends its fiber,
// which aborts under such a lock.
#include <sys/wait.h>
#include <unistd.h>

#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <graft/fiber.hpp>
#include <graft/log.hpp>
#include <graft/plugin.hpp>

#include "tests/objc/harness.h"

// ARC would retain the result of the declaration in <objc/objc-arc.h>, and so send -retain again.
extern "C" void* retain_without_arc(void* object) __asm__("_objc_rootRetain");

namespace {

using Lines = std::vector<std::string>;

struct BlockingSink : graft::LogSink {
  void write(graft::LogTopic /*topic*/, std::string_view line) noexcept override {
    if (std::this_thread::get_id() != owner) return;
    lines.emplace_back(line);
    const graft::FiberSuspension suspension;
    std::thread{take_lock}.join();
  }

  std::thread::id owner = std::this_thread::get_id();
  std::function<void()> take_lock;
  Lines lines;
};

/// Returns the lines that `work` logs. For each, the sink waits for `take_lock` on another thread.
Lines collect_lines(const std::function<void()>& work, std::function<void()> take_lock) {
  const auto sink = std::make_shared<BlockingSink>();
  sink->take_lock = std::move(take_lock);
  graft::set_log_sink(sink);
  work();
  graft::set_log_sink(nullptr);
  sink->take_lock = nullptr;  // Releases what it captured; the sink itself is reclaimed later.
  return sink->lines;
}

/// A selector's name cannot contain a newline, and the warning quotes `text`.
void log_warning(const std::string& text) { sel_registerName((text + "\n").c_str()); }

bool is_warning_enabled = false;

void log_warning_once(const std::string& text) {
  if (std::exchange(is_warning_enabled, false)) log_warning(text);
}

struct LoggingCopy {
  LoggingCopy() = default;
  LoggingCopy(const LoggingCopy& /*other*/) { log_warning_once("copy"); }
  LoggingCopy& operator=(const LoggingCopy& /*other*/) = default;
  ~LoggingCopy() = default;
};

void* retain_and_log(void* self, SEL /*selector*/) {
  log_warning_once("retain");
  return retain_without_arc(self);
}

pid_t forked_process = -1;

}  // namespace

@interface LoggingOwner : Root
@property(atomic) LoggingCopy value;
@end

@implementation LoggingOwner
@end

@interface LoggingInitializer : Root
@end

@implementation LoggingInitializer
+ (void)initialize {
  log_warning("first");
  log_warning("second");
}
@end

@interface LoggingResolver : Root
@end

@implementation LoggingResolver
+ (BOOL)resolveInstanceMethod:(SEL)selector {
  log_warning(sel_getName(selector));
  return NO;
}
@end

@interface ForkingInitializer : Root
@end

@implementation ForkingInitializer
+ (void)initialize {
  log_warning("before fork");
  forked_process = fork();
}
@end

// NOLINTBEGIN(misc-use-anonymous-namespace,misc-const-correctness): the harness is C.

TEST(the_log_sink_does_not_run_under_the_runtime_lock) {
  Class cls = objc_allocateClassPair([Root class], "TracedClass", 0);
  graft_setCommitTrace(YES);
  const Lines lines = collect_lines([cls] { objc_registerClassPair(cls); },
                                    [] { CHECK(objc_getClassList(nullptr, 0) > 0); });
  graft_setCommitTrace(NO);
  CHECK(!lines.empty() && lines.front().contains("class TracedClass"));
  objc_disposeClassPair(cls);
}

TEST(the_log_sink_does_not_run_under_the_plugin_loader_lock) {
  const Lines lines = collect_lines([] { static_cast<void>(graft::load(library("warner"))); },
                                    [] { CHECK(!graft::loaded_plugins().empty()); });
  CHECK(lines.size() == 1 && lines.front().contains("initialiser"));
}

TEST(the_log_sink_gets_the_lines_of_a_class_initializer_in_order_after_it_returns) {
  const auto send_message = [] { CHECK([LoggingInitializer class] != Nil); };
  const Lines lines = collect_lines(send_message, send_message);
  CHECK(lines.size() == 2 && lines[0].contains("first") && lines[1].contains("second"));
}

TEST(the_log_sink_gets_the_lines_of_a_method_resolver_after_it_returns) {
  const Lines lines = collect_lines(
      [] { class_getInstanceMethod([LoggingResolver class], sel_registerName("unresolved")); },
      [] {});
  CHECK(lines.size() == 1 && lines.front().contains("unresolved"));
}

TEST(the_log_sink_does_not_run_under_the_lock_of_an_atomic_property) {
  LoggingOwner* owner = [LoggingOwner make];
  const auto read_property = [owner] { static_cast<void>([owner value]); };
  is_warning_enabled = true;
  const Lines lines = collect_lines(read_property, read_property);
  CHECK(lines.size() == 1 && lines.front().contains("copy"));
}

TEST(the_log_sink_does_not_run_under_the_lock_of_associated_objects) {
  Class cls = objc_allocateClassPair([Root class], "LoggingRetainer", 0);
  class_addMethod(cls, sel_registerName("retain"),
                  reinterpret_cast<IMP>(reinterpret_cast<void (*)()>(retain_and_log)), "@@:");
  objc_registerClassPair(cls);
  id owner = [Root make];
  static const char key = 0;
  objc_setAssociatedObject(owner, &key, [cls make], OBJC_ASSOCIATION_RETAIN);
  const auto read_value = [owner] { CHECK(objc_getAssociatedObject(owner, &key) != nil); };
  is_warning_enabled = true;
  const Lines lines = collect_lines(read_value, read_value);
  CHECK(lines.size() == 1 && lines.front().contains("retain"));
}

TEST(the_log_sink_of_a_forked_child_does_not_repeat_its_parent_s_deferred_lines) {
  const Lines lines = collect_lines([] { [ForkingInitializer class]; }, [] {});
  if (forked_process == 0) _exit(static_cast<int>(lines.size()));
  int status = -1;
  CHECK(waitpid(forked_process, &status, 0) == forked_process && status == 0);
  CHECK(lines.size() == 1 && lines.front().contains("before fork"));
}

// NOLINTEND(misc-use-anonymous-namespace,misc-const-correctness)
