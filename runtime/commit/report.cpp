#include "runtime/commit/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <exception>
#include <iterator>
#include <map>
#include <string_view>
#include <tuple>

#include "runtime/dispatch/initialization.hpp"
#include "runtime/registry/log.hpp"
#include "runtime/registry/names.hpp"

namespace graft::detail {
namespace {

constinit concurrent::Atomic<std::uint64_t> failed_hook_count{0};

/// Protocols first, then superclasses before subclasses, and a class before its categories.
auto load_order(const MethodList& list, View view) {
  std::size_t depth = 0;
  for (const ClassNode* level = list.holder; level != nullptr;
       level = level->shape_in(view).superclass)
    ++depth;
  return std::make_tuple(!list.holder->pair->is_protocol, depth, list.is_category,
                         std::cref(list.owner->rank), list.holder->pair->name());
}

void report_failed_hook(const MethodList& list, const HookFailure& failure) noexcept {
  failed_hook_count.fetch_add(1, std::memory_order_relaxed);
  log(LogTopic::warning, [&] {
    return fmt::format("{}: {} threw {}; the patch stays applied", list.owner->describe(),
                       failure.hook, quoted(failure.cause));
  });
}

/// Appends its failures to `failed_hooks`. Throws std::bad_alloc if it cannot record one.
void run_load_hook(const MethodList& list, std::vector<HookFailure>& failed_hooks) {
  try {
    const Scope scope;
    run_hook(list, list.with_role(Role::on_load).front());
  } catch (const NestedHookFailures& nested) {
    for (HookFailure failure : nested.failures) {
      failure.patch = list.owner->name;
      // Each of a binding's hooks in one patch throws the same failures.
      if (!std::ranges::contains(failed_hooks, failure))
        report_failed_hook(list, failed_hooks.emplace_back(std::move(failure)));
    }
  } catch (...) {
    failed_hooks.push_back({std::string{list.owner->name},
                            fmt::format("the on_load hook of {} {}", list.holder->pair->kind(),
                                        quoted(list.holder->pair->name())),
                            describe_current_exception()});
    report_failed_hook(list, failed_hooks.back());
  }
}

void warn_of_second_signature(const MethodList& list, const Method& method) noexcept {
  const SelectorKey* first = method.key->note_method();
  if (first == nullptr) return;
  log(LogTopic::warning, [&] {
    return fmt::format(
        "{}: {} is {}, and another method of that name was added as {}; a send must use the "
        "signature of its receiver's",
        list.owner->describe(), list.describe(method), method.key->signature(), first->signature());
  });
}

}  // namespace

std::vector<MethodChange> changed_methods(const Draft& draft) {
  using Kind = MethodChange::Kind;
  std::map<std::tuple<std::string_view, std::string_view, Side, std::string_view>, Kind> kinds;
  const auto note = [&](const AppliedPatch& patch, Kind kind) {
    for (const auto& list : patch.lists) {
      for (const Method& method : list->methods()) {
        const auto [place, is_new] = kinds.try_emplace(
            {list->holder->pair->name(), method.key->name(), list->holder->side, patch.owner->name},
            kind);
        if (!is_new && place->second != kind) place->second = Kind::replaced;
      }
    }
  };
  for (const Registry::PatchSlot* departure : draft.departures) note(**departure, Kind::removed);
  for (const Arrival& arrival : draft.arrivals) note(*arrival.patch, Kind::added);

  std::vector<MethodChange> changes;
  for (const auto& [method, kind] : kinds) {
    const auto& [class_name, selector, side, patch] = method;
    changes.push_back({kind, std::string{class_name}, side == Side::meta, std::string{selector},
                       std::string{patch}});
  }
  return changes;
}

std::vector<std::string> unmarked_overrides(const Draft& draft) {
  std::vector<std::string> lines;
  for (const Arrival& arrival : draft.arrivals)
    std::ranges::move(unmarked_overrides(draft, arrival), std::back_inserter(lines));
  return lines;
}

std::vector<StateName> list_destroyed_state(const Draft& draft) {
  std::vector<StateName> destroyed;
  const auto add_dropped_state = [&](const AppliedPatch& old_patch, const PatchSpec* replacement) {
    for (const std::string_view name : old_patch.state.get_names()) {
      if (replacement == nullptr || !replacement->named_state.contains(String{name}))
        destroyed.push_back({std::string{old_patch.owner->name}, std::string{name}});
    }
  };
  for (const Registry::PatchSlot* slot : draft.departures) {
    if ((*slot)->owner->fate == Owner::Fate::removed) add_dropped_state(**slot, nullptr);
  }
  for (const Arrival& arrival : draft.arrivals) {
    const AppliedPatch* old_patch = arrival.slot->get();
    if (old_patch != nullptr && old_patch->owner->fate == Owner::Fate::replaced)
      add_dropped_state(*old_patch, arrival.spec);
  }
  std::ranges::sort(destroyed, {},
                    [](const StateName& state) { return std::tie(state.patch, state.name); });
  return destroyed;
}

std::string describe_current_exception() {
  try {
    throw;
  } catch (const std::exception& exception) {
    return exception.what();
  } catch (...) {
    return "something that is not a std::exception";
  }
}

std::string describe(const Change& change) {
  constexpr std::array verbs{"apply", "replace", "remove"};
  std::string text;
  for (const Change::Step& step : change.steps()) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ",
                        verbs.at(static_cast<std::size_t>(step.action)), quoted(step.name));
  }
  return text.empty() ? "an empty change" : text;
}

void Aftermath::gather(const Draft& draft) {
  for (const Arrival& arrival : draft.arrivals) {
    for (const auto& list : arrival.patch->lists) {
      if (!list->with_role(Role::on_load).empty()) with_load_hooks_.push_back(list.get());
      for (const Method& method : list->methods()) {
        if (!method.key->has_method.load(std::memory_order_relaxed))
          first_with_signature_.emplace_back(list.get(), &method);
      }
    }
  }
  std::ranges::sort(with_load_hooks_, [&](const MethodList* one, const MethodList* other) {
    return load_order(*one, draft.after()) < load_order(*other, draft.after());
  });
  if (!is_logged(LogTopic::commit)) return;
  traced_ = changed_methods(draft);
  traced_overrides_ = unmarked_overrides(draft);
}

std::vector<HookFailure> Aftermath::deliver(const Change& change, Version version) noexcept {
  log(LogTopic::commit, [&] { return fmt::format("version {}: {}", version, describe(change)); });
  for (const MethodChange& method : traced_) {
    log(LogTopic::commit, [&] {
      constexpr std::array verbs{"adds", "replaces", "removes"};
      return fmt::format("version {}: {} {} from patch {}", version,
                         verbs.at(static_cast<std::size_t>(method.kind)),
                         describe_method(method.is_class_method ? Side::meta : Side::instance,
                                         method.class_name, method.selector),
                         quoted(method.patch));
    });
  }
  for (const std::string& line : traced_overrides_)
    log(LogTopic::commit, [&] { return fmt::format("version {}: {}", version, line); });
  for (const auto& [list, method] : first_with_signature_) warn_of_second_signature(*list, *method);
  std::vector<HookFailure> failed_hooks;
  for (const MethodList* list : with_load_hooks_) {
    try {
      run_load_hook(*list, failed_hooks);
    } catch (const std::bad_alloc&) {
      failed_hook_count.fetch_add(1, std::memory_order_relaxed);  // It cannot be described.
    }
  }
  return failed_hooks;
}

std::uint64_t failed_load_hooks() noexcept {
  return failed_hook_count.load(std::memory_order_relaxed);
}

}  // namespace graft::detail
