#include "stress/model/engine/trace.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include <graft/export.hpp>

#include "concurrent/checker/symbols.hpp"
#include "stress/model/engine/memory.hpp"
#include "stress/model/engine/schedule.hpp"

namespace graft::model {
namespace {

using concurrent::checker::Call;
using concurrent::checker::SymbolFile;

constexpr std::size_t lines_shown = 60;

GRAFT_FAST_TLS std::array<const void*, 256> callers{};
GRAFT_FAST_TLS std::size_t depth = 0;

constinit std::string_view weakened;
constinit std::uintptr_t failed_address = 0;
constinit std::optional<std::vector<std::string>> story;

/// The functions at a return address, innermost first, without the standard library's.
const std::vector<Call>& calls_at(const void* caller) {
  static std::unordered_map<const void*, std::vector<Call>> known;
  static std::map<const link_map*, SymbolFile> files;
  const auto [place, is_new] = known.try_emplace(caller);
  Dl_info info{};
  void* found = nullptr;
  if (is_new && dladdr1(caller, &info, &found, RTLD_DL_LINKMAP) != 0) {
    const auto* module = static_cast<const link_map*>(found);
    const char* path = *module->l_name != '\0' ? module->l_name : "/proc/self/exe";
    place->second =
        files.try_emplace(module, path)
            .first->second.calls_at(reinterpret_cast<std::uintptr_t>(caller) - module->l_addr - 1);
    std::erase_if(place->second, [](const Call& call) {
      return call.place.empty() || call.place.contains("/c++/");
    });
  }
  return place->second;
}

const Call& site_of(const void* caller) {
  static const Call unknown;
  for (std::size_t outer = std::min(depth, callers.size()); calls_at(caller).empty();) {
    if (outer == 0) return unknown;
    caller = callers.at(--outer);
  }
  return calls_at(caller).front();
}

std::string describe(const Call& call) {
  const std::string_view place = call.place;
  return fmt::format("{} {:.90}", place.substr(place.rfind('/') + 1), call.function);
}

void tell(const Event& event, std::string_view details) {
  if (!story) return;
  story->push_back(fmt::format("thread {}: {} at {:#x}{}, {}", running_thread(), event.what,
                               event.address, details, describe(site_of(event.caller))));
}

}  // namespace

void enter_function(const void* caller) noexcept {
  if (depth < callers.size()) callers[depth] = caller;
  ++depth;
}

void leave_function() noexcept { --depth; }

void weaken(std::string_view site) { weakened = site; }

std::memory_order effective(std::memory_order order, const void* caller) {
  if (weakened.empty() || order == std::memory_order_relaxed) return order;
  const InMode engine{Mode::engine};
  const Call& site = site_of(caller);
  const bool matches = site.function.contains(weakened) || site.place.ends_with(weakened);
  return matches ? std::memory_order_relaxed : order;
}

void start_story() { story.emplace(); }

void trace_atomic(const Event& event, std::uint64_t value, std::memory_order order) {
  static constexpr std::array names{"relaxed", "consume", "acquire",
                                    "release", "acq_rel", "seq_cst"};
  if (!story) return;
  const InMode engine{Mode::engine};
  tell(event, fmt::format(" of {:#x}, {}", value, names.at(static_cast<std::size_t>(order))));
}

void trace_access(const Event& event, std::size_t size) {
  if (!story || failed_address - event.address >= size) return;
  const InMode engine{Mode::engine};
  tell(event, " (the address that fails)");
}

void trace_failure(const Event& event) {
  failed_address = event.address;
  if (!story) return;
  story->push_back(fmt::format("thread {} fails here:", running_thread()));
  const auto add_frames = [&lines = *story](const void* caller) {
    for (const Call& call : calls_at(caller)) lines.push_back("  " + describe(call));
  };
  add_frames(event.caller);
  for (std::size_t outer = std::min(depth, callers.size()); outer > 0; --outer) {
    add_frames(callers.at(outer - 1));
  }
}

std::string end_story() {
  const auto lines = std::exchange(story, std::nullopt).value_or(std::vector<std::string>{});
  std::string text;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    if (index + lines_shown >= lines.size() || lines[index].contains("that fails"))
      text += fmt::format("  {:4} {}\n", index, lines[index]);
  }
  return text;
}

}  // namespace graft::model
