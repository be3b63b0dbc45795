// The endpoint's answers as JSON. Only api.cpp includes it, since it is slow to compile.
#pragma once

#include <fmt/chrono.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <set>

#include <graft/control/client.hpp>
#include <graft/inspect.hpp>

#include "runtime/control/drain.hpp"
#include "runtime/control/patcher.hpp"

namespace graft::control {

using Json = nlohmann::json;

/// JSON cannot hold a name that is not UTF-8, so such a one gets escapes like \xff.
inline Json text(std::string_view bytes) {
  Json string(bytes);
  if (std::ranges::all_of(bytes, [](unsigned char byte) { return byte < 0x80; })) return string;
  return string.dump(-1, ' ', false, Json::error_handler_t::ignore) ==
                 string.dump(-1, ' ', false, Json::error_handler_t::replace)
             ? string
             : Json(printable(bytes));
}

inline Json text_or_null(std::string_view bytes) { return bytes.empty() ? Json{} : text(bytes); }

template <class Items, class Convert>
Json array_of(const Items& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

template <class Visit>
void for_each_list(const ClassInfo& info, Visit visit) {
  std::ranges::for_each(info.instance_lists, visit);
  std::ranges::for_each(info.class_lists, visit);
}

inline Json step_json(const Step& step) {
  return {{"action", step.action},
          {"patch", text(step.patch)},
          {"file", text_or_null(step.file)},
          {"sha256", text_or_null(step.sha256)}};
}

inline Json commit_json(const Commit& commit, Json changes) {
  const std::tm time = fmt::gmtime(std::chrono::system_clock::to_time_t(commit.time));
  Json peer;
  if (commit.peer) peer = {{"uid", commit.peer->user}, {"pid", commit.peer->process}};
  return {{"version", commit.version},
          {"time", fmt::format("{:%FT%TZ}", time)},
          {"command", commit.command},
          {"peer", std::move(peer)},
          {"changes", std::move(changes)}};
}

/// Adds the `destroyed_state` and `failed_hooks` of a Commit or an Outcome to `body`: those of the
/// patch named `patch`, or else all.
template <class Source>
void add_side_effects(Json& body, const Source& source, const std::optional<std::string>& patch) {
  Json& states = body["destroyed_state"] = Json::array();
  for (const StateName& state : source.destroyed_state) {
    if (patch && state.patch != *patch) continue;
    states.push_back({{"patch", text(state.patch)}, {"name", text(state.name)}});
  }
  Json& hooks = body["failed_hooks"] = Json::array();
  for (const detail::HookFailure& failure : source.failed_hooks) {
    if (patch && failure.patch != *patch) continue;
    hooks.push_back({{"patch", text(failure.patch)},
                     {"hook", text(failure.hook)},
                     {"error", text(failure.cause)}});
  }
}

inline Json method_change_json(const MethodChange& method) {
  constexpr std::array kinds{"add", "replace", "remove"};
  return {{"action", kinds.at(static_cast<std::size_t>(method.kind))},
          {"class", text(method.class_name)},
          {"selector", text(method.selector)},
          {"class_method", method.is_class_method},
          {"patch", text(method.patch)}};
}

inline Json method_json(const MethodInfo& method) {
  return {{"class", text(method.class_name)},    {"selector", text(method.selector)},
          {"signature", text(method.signature)}, {"class_method", method.is_class_method},
          {"patch", text(method.patch)},         {"category", method.is_in_category},
          {"override", method.is_override}};
}

inline Json explained_json(const Explanation::Step& step) {
  Json method = method_json(step);
  method["file"] = text_or_null(step.file);
  method["takes_next"] = step.takes_next;
  return method;
}

inline Json class_json(const ClassInfo& info) {
  std::size_t methods = 0;
  Json categories = Json::array();
  std::set<std::string_view> seen;
  for_each_list(info, [&](const MethodListInfo& list) {
    methods += list.methods.size();
    if (list.is_category && seen.insert(list.patch).second) categories.push_back(text(list.patch));
  });
  return {{"name", text(info.name)},
          {"superclass", text_or_null(info.superclass)},
          {"patch", text(info.patch)},
          {"state_type", text(info.state_type)},
          {"protocols", array_of(info.protocols, text)},
          {"categories", std::move(categories)},
          {"method_count", methods}};
}

inline Json holder_json(const concurrent::Holder& holder) {
  return {{"id", holder.thread_id},
          {"name", text(holder.thread_name)},
          {"held_ms", holder.held_for / std::chrono::milliseconds{1}},
          {"bytes", holder.bytes},
          {"snapshots", holder.snapshots}};
}

inline Json drain_json(const Drain& drain) {
  const auto plugin_json = [](const LoadedPlugin& plugin) {
    constexpr std::array states{"in_use", "draining", "resident"};
    return Json{{"patch", text(plugin.name)},
                {"file", text(plugin.file)},
                {"state", states.at(static_cast<std::size_t>(plugin.state))},
                {"cause", text_or_null(plugin.cause)}};
  };
  return {{"drained", drain.is_complete},
          {"threads", array_of(drain.threads, holder_json)},
          {"plugins", array_of(drain.plugins, plugin_json)}};
}

inline Json outcome_json(const Outcome& outcome) {
  constexpr std::array kinds{"committed", "unchanged", "dry_run"};
  Json body{{"outcome", kinds.at(static_cast<std::size_t>(outcome.kind))},
            {"version", outcome.version},
            {"changes", array_of(outcome.steps, step_json)},
            {"skipped", array_of(outcome.skipped, text)}};
  add_side_effects(body, outcome, std::nullopt);
  if (outcome.kind == Outcome::Kind::dry_run) {
    body["methods"] = array_of(outcome.preview.methods, method_change_json);
    body["unmarked_overrides"] = array_of(outcome.preview.unmarked_overrides, text);
    body["conflicts"] =
        array_of(outcome.preview.conflicts, [](const Error& error) { return text(error.what()); });
  }
  return body;
}

}  // namespace graft::control
