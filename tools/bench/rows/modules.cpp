// The rows of Objective-C and of Foundation, against each peer that was built. See objc/work.h.
#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <mutex>
#include <stdexcept>

#include "../objc/work.h"
#include "../rows.hpp"

namespace graft::bench {
namespace {

class Module {
 public:
  /// It has no work if it was not built.
  explicit Module(const char* name) : name_(name) {
    auto* list = reinterpret_cast<decltype(&list_work)>(symbol_in(name, "list_work"));
    if (list == nullptr) return;
    for (const Work* next = list(); next->name != nullptr; ++next) work.push_back(*next);
  }

  [[nodiscard]] Body body_of(const Work& one) const {
    return [one, name = name_, is_set_up = is_set_up_](benchmark::State& state) {
      std::call_once(*is_set_up, reinterpret_cast<void (*)()>(symbol_in(name, "set_up_work")));
      while (state.KeepRunningBatch(one.batch)) {
        if (one.prepare != nullptr) {
          state.PauseTiming();
          one.prepare();
          state.ResumeTiming();
        }
        one.run(one.batch, state.thread_index());
      }
    };
  }

  std::vector<Work> work;

 private:
  const char* name_;
  std::shared_ptr<std::once_flag> is_set_up_ = std::make_shared<std::once_flag>();
};

struct Peer {
  const char* module;
  const char* group;
  const char* name;
  Target target;
  Target for_mean;
};

void add_against(Rows& rows, const Module& ours, const Peer& peer) {
  const Module other{peer.module};
  for (const Work& theirs : other.work) {
    const auto work = std::ranges::find(ours.work, std::string_view{theirs.name}, &Work::name);
    if (work == ours.work.end()) continue;
    Row row{fmt::format("{}, {}", peer.group, work->name),
            ours.body_of(*work),
            peer.name,
            other.body_of(theirs),
            peer.target,
            work->threads,
            work->limit};
    if (work->is_apart) {
      row.target = no_target();
    } else {
      row.for_mean = peer.for_mean;
    }
    rows.push_back(std::move(row));
  }
}

}  // namespace

void* symbol_in(std::string_view module, const char* name) {
  const std::string path = fmt::format("{}/objc/bench-{}.so", BENCH_FOLDER, module);
  if (!std::filesystem::exists(path)) return nullptr;
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error{dlerror()};  // NOLINT(concurrency-mt-unsafe)
  return dlsym(library, name);
}

void add_objc_rows(Rows& rows) {
  const Module runtime{"graft"};
  add_against(rows, runtime, {"libobjc2", "objc", "libobjc2", at_least(1), at_least(2.5)});
  add_against(rows, runtime, {"gcc", "objc-gcc", "GCC libobjc", no_target(), no_target()});

  const Module bridge{"bridge"};
  for (std::size_t index = 1; index < bridge.work.size(); ++index) {
    rows.push_back({fmt::format("bridge, {}", bridge.work[index].name),
                    bridge.body_of(bridge.work[index]), bridge.work.front().name,
                    bridge.body_of(bridge.work.front()), no_target()});
  }
}

void add_foundation_rows(Rows& rows) {
  const Module foundation{"foundation"};
  add_against(rows, foundation,
              {"gnustep", "foundation", "GNUstep Base", at_least(2), at_least(2)});
  add_against(rows, foundation,
              {"plain", "foundation-c", "snprintf, std::string", no_target(), no_target()});
}

}  // namespace graft::bench
