#include "present.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <map>

#include "terminal.hpp"

namespace graft::command {
namespace {

using Json = nlohmann::json;

void print_json(const Json& value) {
  const std::string text =
      value.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
  std::puts(text.c_str());
}

std::string words(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (value.empty()) return "-";
  if (!value.is_array()) return value.dump();
  std::string joined;
  for (const Json& item : value) joined += (joined.empty() ? "" : ", ") + words(item);
  return joined;
}

std::string field(const Json& object, const char* name) { return words(object.at(name)); }

std::string short_hash(const Json& object) { return field(object, "sha256").substr(0, 12); }

std::string method_name(const Json& method) {
  return fmt::format("{}[{} {}]", method.at("class_method").get<bool>() ? '+' : '-',
                     field(method, "class"), field(method, "selector"));
}

void show_table(const Row& heading, const Json& items, Row (*row_of)(const Json&)) {
  std::vector<Row> rows;
  for (const Json& item : items) rows.push_back(row_of(item));
  if (!rows.empty()) tabulate(heading, std::move(rows));
}

void show_version(const Json& answer) {
  say("the server is at version " + field(answer, "version"));
}

void show_list(const Json& answer) {
  show_table({"RANK", "PATCH", "SINCE", "SHA256", "FILE"}, answer.at("patches"),
             [](const Json& patch) -> Row {
               return {field(patch, "rank"), field(patch, "name"), field(patch, "since"),
                       short_hash(patch), field(patch, "file")};
             });
  show_version(answer);
}

/// Prints the destroyed state and the failed hooks of a change's answer, or of a commit in the
/// history. Each line starts with `prefix`.
void show_side_effects(const Json& change, std::string_view prefix, bool is_dry_run = false) {
  for (const Json& state : change.at("destroyed_state")) {
    say(fmt::format(R"({}{} state "{}" of patch "{}")", prefix,
                    is_dry_run ? "would destroy" : "destroyed", field(state, "name"),
                    field(state, "patch")),
        Tone::warning);
  }
  for (const Json& failure : change.at("failed_hooks")) {
    say(fmt::format(R"({}patch "{}": {} threw "{}")", prefix, field(failure, "patch"),
                    field(failure, "hook"), field(failure, "error")),
        Tone::bad);
  }
}

bool has_failed_hooks(const Json& answer) { return !answer.value("failed_hooks", Json{}).empty(); }

void show_history(const Json& answer) {
  std::vector<Row> rows;
  for (const Json& commit : answer.at("commits")) {
    std::string who = field(commit, "command");
    if (const Json& peer = commit.at("peer"); !peer.is_null()) {
      who += fmt::format(", uid {} pid {}", field(peer, "uid"), field(peer, "pid"));
    }
    for (const Json& change : commit.at("changes")) {
      rows.push_back({field(commit, "version"), field(commit, "time"), field(change, "action"),
                      field(change, "patch"), short_hash(change), field(change, "kept"), who});
    }
  }
  if (rows.empty()) {
    say("no such change is on record");
  } else {
    tabulate({"VERSION", "TIME", "ACTION", "PATCH", "SHA256", "KEPT", "BY"}, std::move(rows));
  }
  for (const Json& commit : answer.at("commits")) {
    show_side_effects(commit, "version " + field(commit, "version") + ": ");
  }
}

void show_classes(const Json& answer) {
  const auto row_of = [](const Json& subject) -> Row {
    return {field(subject, "name"),      field(subject, "superclass"),
            field(subject, "patch"),     field(subject, "method_count"),
            field(subject, "protocols"), field(subject, "categories")};
  };
  Row heading{"CLASS", "SUPERCLASS", "PATCH", "METHODS", "ADOPTS", "CATEGORIES"};
  if (answer.contains("class")) {
    tabulate(heading, {row_of(answer.at("class"))});
    show_table({"METHOD", "SIGNATURE", "PATCH", "KIND"}, answer.at("methods"),
               [](const Json& method) -> Row {
                 return {method_name(method), field(method, "signature"), field(method, "patch"),
                         method.at("override").get<bool>() ? "override" : "new"};
               });
    return;
  }
  show_table(heading, answer.at("classes"), row_of);
  heading.front() = "PROTOCOL";
  show_table(heading, answer.at("protocols"), row_of);
}

void show_why(const Json& answer) {
  Tone tone = Tone::heading;
  for (const Json& line : answer.at("lines")) say(words(line), std::exchange(tone, Tone::plain));
}

void show_holders(const Json& threads) {
  show_table({"THREAD", "NAME", "HELD", "BYTES", "BY"}, threads, [](const Json& thread) -> Row {
    const auto snapshots = thread.at("snapshots").get<std::size_t>();
    std::string by = snapshots == 0 ? "its open scope" : "a snapshot that it took";
    if (snapshots > 1) by += fmt::format(", and {} more", snapshots - 1);
    return {field(thread, "id"), field(thread, "name"), field(thread, "held_ms") + " ms",
            field(thread, "bytes"), by};
  });
}

void show_threads(const Json& answer) {
  if (answer.at("threads").empty()) say("no thread or snapshot holds back frees");
  show_holders(answer.at("threads"));
}

void show_stats(const Json& answer) {
  std::vector<Row> rows;
  for (const auto& [name, value] : answer.get_ref<const Json::object_t&>()) {
    rows.push_back({name, words(value)});
  }
  tabulate({}, std::move(rows));
}

void show_wait(const Json& wait) {
  if (wait.at("drained").get<bool>()) {
    say("the old code has drained", Tone::good);
  } else {
    say("the old code has not drained yet", Tone::warning);
  }
  show_holders(wait.at("threads"));
  for (const Json& plugin : wait.at("plugins")) {
    const std::string state = field(plugin, "state");
    std::string cause = "stays mapped: " + field(plugin, "cause");
    if (state == "in_use")
      cause = "is in use by a scope, a snapshot, or a patch that the host holds";
    if (state == "draining") cause = "is held by objects, exceptions or named state that it made";
    say(fmt::format("{} ({}) {}", field(plugin, "patch"), field(plugin, "file"), cause));
  }
}

void show_dry_run(const Json& answer) {
  show_table({"CHANGE", "METHOD", "PATCH"}, answer.at("methods"), [](const Json& method) -> Row {
    return {field(method, "action"), method_name(method), field(method, "patch")};
  });
  for (const Json& line : answer.at("unmarked_overrides"))
    say("note: " + words(line), Tone::warning);
  for (const Json& conflict : answer.at("conflicts")) {
    say("conflict: " + words(conflict), Tone::bad);
  }
  const char* verdict = answer.at("changes").empty() ? "nothing to change" : "no conflict";
  say(fmt::format("dry run at version {}: {}", field(answer, "version"),
                  answer.at("conflicts").empty() ? verdict : "it would be refused"));
}

void show_change(const Json& answer) {
  for (const Json& name : answer.at("skipped")) say("skipped " + words(name), Tone::warning);
  const std::string outcome = field(answer, "outcome");
  std::vector<Row> rows;
  for (const Json& change : answer.at("changes")) {
    const bool is_hosts = change.at("file").is_null();
    rows.push_back(
        {(outcome == "dry_run" ? "would " : "") + field(change, "action"), field(change, "patch"),
         short_hash(change),
         is_hosts ? "(no plugin, so no rollback brings it back)" : field(change, "file")});
  }
  tabulate({}, std::move(rows));
  show_side_effects(answer, "", outcome == "dry_run");
  if (outcome == "dry_run") {
    show_dry_run(answer);
  } else if (has_failed_hooks(answer)) {
    say("committed as version " + field(answer, "version") +
            ", but a hook failed; the commit stands, so fix the plugin or use graft rollback",
        Tone::bad);
  } else if (outcome == "committed") {
    say("committed as version " + field(answer, "version"), Tone::good);
  } else {
    say("nothing to change at version " + field(answer, "version"));
  }
  if (answer.contains("wait")) show_wait(answer.at("wait"));
}

Exit exit_of(const Json& answer) {
  if (answer.contains("conflicts") && !answer.at("conflicts").empty()) return Exit::refused;
  if (has_failed_hooks(answer)) return Exit::hook_failed;
  const bool is_held = answer.contains("wait") && !answer.at("wait").at("drained").get<bool>();
  return is_held ? Exit::not_drained : Exit::done;
}

Failure not_understood(const Json::exception& error) {
  return {"no_answer", fmt::format("this is not the answer of a graft endpoint: {}", error.what())};
}

}  // namespace

void require_success(const control::Reply& reply) {
  if (reply.status == 200) return;
  try {
    const Json error = Json::parse(reply.body).at("error");
    throw Failure{field(error, "code"), field(error, "message")};
  } catch (const Json::exception& error) {
    throw not_understood(error);
  }
}

Exit present_answer(const Invocation& invocation, const std::string& body) {
  const std::map<std::string_view, void (*)(const Json&)> questions{
      {"list", show_list}, {"history", show_history}, {"classes", show_classes},
      {"why", show_why},   {"threads", show_threads}, {"stats", show_stats}};
  try {
    const Json answer = Json::parse(body);
    if (invocation.json) {
      print_json(answer);
    } else if (invocation.is_change) {
      show_change(answer);
    } else {
      questions.at(invocation.command)(answer);
    }
    return exit_of(answer);
  } catch (const Json::exception& error) {
    throw not_understood(error);
  }
}

void present_document(const Invocation& invocation, std::string_view key, const std::string& text) {
  if (invocation.json) {
    print_json({{key, text}});
  } else {
    std::fwrite(text.data(), 1, text.size(), stdout);
  }
}

Exit present_plugin(const Invocation& invocation, const PluginFile& plugin) {
  const bool is_compatible = plugin.incompatibility.empty();
  const Json facts{{"name", control::printable(plugin.name)},
                   {"abi", plugin.abi},
                   {"sha256", control::content_hash(plugin.bytes)},
                   {"bytes", plugin.bytes.size()},
                   {"unloadable", plugin.unloadable},
                   {"thread_sanitizer", plugin.thread_sanitizer},
                   {"libraries", plugin.libraries},
                   {"obstacles", plugin.obstacles},
                   {"incompatibility", is_compatible ? Json{} : Json(plugin.incompatibility)}};
  if (invocation.json) {
    print_json(facts);
  } else {
    const bool is_known = !plugin.name.empty();  // Another ABI's note cannot be read any further.
    std::vector<Row> rows;
    for (const char* name : {"abi", "sha256", "bytes"}) rows.push_back({name, field(facts, name)});
    if (is_known) {
      rows.insert(rows.begin(), {"name", plugin.name});
      for (const char* name : {"thread_sanitizer", "libraries"}) {
        rows.push_back({name, field(facts, name)});
      }
      if (plugin.obstacles.empty()) rows.push_back({"unmaps", "yes"});
    }
    for (const std::string& obstacle : plugin.obstacles) rows.push_back({"stays mapped", obstacle});
    tabulate({}, std::move(rows));
    if (!is_compatible) say(plugin.incompatibility, Tone::bad);
  }
  return is_compatible ? Exit::done : Exit::bad_plugin;
}

void present_check(const Invocation& invocation) {
  if (invocation.json) {
    print_json({{"host", invocation.host_files.front()}, {"plugins", invocation.plugin_files}});
    return;
  }
  for (const std::string& file : invocation.plugin_files)
    say(fmt::format("{} agrees with {}", file, invocation.host_files.front()), Tone::good);
}

Exit present_failure(const Invocation& invocation, const Failure& failure) {
  const std::map<std::string_view, Exit> exits{
      {"bad_request", Exit::usage},         {"too_large", Exit::usage},
      {"unreachable", Exit::unreachable},   {"not_owner", Exit::unreachable},
      {"busy", Exit::unreachable},          {"too_slow", Exit::unreachable},
      {"stopping", Exit::unreachable},      {"stale_version", Exit::stale_version},
      {"bad_plugin", Exit::bad_plugin},     {"untrusted_file", Exit::bad_plugin},
      {"no_answer", Exit::unknown_outcome}, {"failed", Exit::unknown_outcome}};
  const auto found = exits.find(failure.code);
  const Exit status = found != exits.end() ? found->second : Exit::refused;
  std::string message = failure.what();
  if (status == Exit::unknown_outcome && invocation.is_change) {
    message += "; see graft history for whether the change was committed";
  }
  if (invocation.json) {
    print_json({{"error", {{"code", failure.code}, {"message", message}}}});
  } else {
    say("graft: " + message, Tone::bad, stderr);
  }
  return status;
}

}  // namespace graft::command
