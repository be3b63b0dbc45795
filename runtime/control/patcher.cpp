// No lock keeps operators apart, since the host can commit at any time too. A plan that depends on
// what is applied is committed only if the runtime is still at the version that it was made from,
// and is made again if not. So is that of a sync whose directory has changed meanwhile.
#include "runtime/control/patcher.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include <graft/control/client.hpp>

#include "runtime/commit/check_types.hpp"
#include "runtime/control/rejection.hpp"
#include "runtime/control/sync_plan.hpp"
#include "runtime/plugins/file_check.hpp"
#include "runtime/plugins/loader.hpp"
#include "runtime/registry/log.hpp"
#include "runtime/registry/patch_spec.hpp"
#include "runtime/support/errors.hpp"
#include "runtime/support/finally.hpp"

namespace graft::control {

namespace {

/// Leaves its step as the last of the plan.
Candidate examine(PluginDirectories::File file, std::string_view action, Plan& plan) {
  Step& step = plan.steps.emplace_back(Step{action, {}, file.path, content_hash(file.bytes)});
  const detail::PluginFacts facts = detail::inspect_plugin(file.bytes, file.path);
  step.patch = detail::patch_name(facts, file.path);
  detail::check_compatible(facts, file.path);
  return {std::move(file), step.sha256, step.patch};
}

/// The paths of the libraries that the plugins among `files` link to. A file with
/// GRAFT_PLUGIN is never one of them.
std::set<std::string> find_linked_libraries(
    const std::map<std::string, PluginDirectories::File>& files) {
  std::set<std::string> paths;
  std::vector<std::string> plugin_paths;
  for (const auto& [name, file] : files) {
    detail::PluginFacts facts;
    try {
      facts = detail::inspect_plugin(file.bytes, file.path);
    } catch (const Error&) {
      continue;  // `examine` reports it, unless it is one of the libraries.
    }
    paths.insert_range(detail::list_library_files(facts, file.path));
    if (!facts.is_foreign) plugin_paths.push_back(file.path);
  }
  for (const std::string& path : plugin_paths) paths.erase(path);
  return paths;
}

void log_outcome(const Terms& terms, std::string_view command, std::string_view subject,
                 std::span<const Step> steps, std::string_view outcome) {
  const std::string asked =
      fmt::format("{} {:?}{}{}", command, subject, terms.is_forced ? " (forced)" : "",
                  terms.is_dry_run ? " (dry run)" : "");
  if (steps.empty()) audit(terms.peer, fmt::format("{}: {}", asked, outcome));
  for (const Step& step : steps) {
    std::string what{step.action};
    if (!step.patch.empty()) what += fmt::format(" patch {:?}", step.patch);
    if (!step.file.empty()) what += fmt::format(" file {:?} sha256 {}", step.file, step.sha256);
    audit(terms.peer, fmt::format("{}: {}: {}", asked, what, outcome));
  }
}

std::string summary_of(const Outcome& outcome) {
  if (outcome.kind == Outcome::Kind::committed) {
    return fmt::format("committed as version {}", outcome.version);
  }
  if (outcome.steps.empty()) return "nothing to change";
  const std::vector<Error>& conflicts = outcome.preview.conflicts;
  return conflicts.empty() ? "would be committed"
                           : fmt::format("would be refused: {}", conflicts.front().what());
}

void log_success(const Terms& terms, std::string_view command, std::string_view subject,
                 std::span<const Step> steps, const Outcome& outcome) noexcept {
  try {
    log_outcome(terms, command, subject, steps, summary_of(outcome));
  } catch (const std::bad_alloc&) {
    return;  // It has happened, so it must not look like a failure.
  }
}

/// A stale version is an error, where any other conflict is part of the answer.
DryRun preview(const Runtime& runtime, const Change& change) {
  DryRun run = runtime.dry_run(change);
  for (const Error& conflict : run.conflicts) {
    if (conflict.code() == ErrorCode::stale_version) throw Error{conflict};
  }
  return run;
}

[[noreturn]] void refuse_rollback(const std::string& name, const History::Past& past,
                                  std::optional<Version> to) {
  std::vector<Version> kept;
  for (const EarlierRevision& earlier : past.earlier) {
    if (earlier.revision->content) kept.push_back(earlier.revision->since);
  }
  if (to && !kept.empty()) {
    throw detail::error(ErrorCode::unknown_version,
                        "patch {:?} was not applied at version {}, or is no longer kept as it was "
                        "then; it can go back to version {}",
                        name, *to, fmt::join(kept, ", "));
  }
  std::string_view advice = "check the name";
  if (past.present) {
    advice = past.present->content ? "use remove to take the plugin out" : "it is part of the host";
  }
  throw detail::error(ErrorCode::unknown_version, "no earlier version of patch {:?} is kept; {}",
                      name, advice);
}

/// Returns null if the rollback removes the patch.
const Revision* find_rollback_target(const std::string& name, const History::Past& past,
                                     std::optional<Version> to) {
  if (to > past.version) {
    throw detail::error(ErrorCode::unknown_version,
                        "the runtime is only at version {}; see its history", past.version);
  }
  if (past.present && to >= past.present->since) return past.present.get();
  for (const EarlierRevision& earlier : past.earlier | std::views::reverse) {
    const Revision& revision = *earlier.revision;
    const Version until = earlier.until;
    // The build that an operator has rolled back must not return by rolling back the next apply.
    if (!to && past.present && earlier.is_apply_undone) return nullptr;
    // A replace that was run twice must not leave a rollback with nothing to undo.
    const bool is_wanted = to ? revision.since <= *to && *to < until
                              : !past.present || !past.present->repeats(revision);
    if (!is_wanted) continue;
    if (revision.content) return &revision;
    throw detail::error(ErrorCode::unknown_version,
                        "at version {} patch {:?} was part of the host, not a plugin; only the "
                        "host can apply that again",
                        to.value_or(until - 1), name);
  }
  if (!to && past.present && past.present->content && past.present->is_newly_applied)
    return nullptr;
  refuse_rollback(name, past, to);
}

std::vector<SharedRevision> plugins_among(History::Applied applied) {
  std::erase_if(applied.patches, [](const SharedRevision& patch) { return !patch->content; });
  return std::move(applied.patches);
}

/// Checks the types of a sync's `prepared` plugins against each other and the builds they replace.
void check_release_types(std::span<const Patch> prepared, std::span<const SharedRevision> applied) {
  std::vector<detail::TypedPatch> added;
  std::set<std::string_view> added_names;
  for (const Patch& patch : prepared) {
    added.push_back({patch.name(), patch.spec().file, patch.spec().deferred_build->types.get()});
    added_names.insert(patch.name());
  }
  std::vector<detail::TypedPatch> replaced;
  for (const SharedRevision& plugin : applied) {
    if (added_names.contains(plugin->name))
      replaced.push_back({plugin->name, plugin->file, plugin->content->types.get()});
  }
  if (const auto conflict = detail::find_type_conflict(added, replaced)) throw Error{*conflict};
}

/// For a name that no applied patch has.
void refuse_if_a_file(const std::string& name, const History::Applied& applied) {
  using Path = std::filesystem::path;
  for (const SharedRevision& patch : applied.patches) {
    if (!patch->content || Path{patch->file}.filename() != Path{name}.filename()) continue;
    throw detail::error(ErrorCode::unknown_patch,
                        "{:?} is a file; give the name of its patch, {:?}", name, patch->name);
  }
}

}  // namespace

void audit(const std::optional<Peer>& peer, std::string_view line) noexcept {
  detail::log_always(LogTopic::audit, [&] {
    const std::string who = peer ? fmt::format("uid {} pid {}", peer->user, peer->process) : "host";
    return fmt::format("{}: {}", who, printable(line));
  });
}

template <class Work>
std::invoke_result_t<Work> Patcher::run_load(Work work) {
  const std::size_t others = loads_.fetch_add(1, std::memory_order_relaxed);
  const detail::Finally uncount{[this] { loads_.fetch_sub(1, std::memory_order_relaxed); }};
  if (others >= most_loads_) {
    throw Rejection{503, "busy",
                    fmt::format("{} loads have not finished; if a plugin's static initialiser or "
                                "entry point hangs, restart the server",
                                others)};
  }
  return work();
}

Outcome Patcher::apply(const std::string& file, const Terms& terms) {
  return bring("apply", file, terms);
}

Outcome Patcher::replace(const std::string& file, const Terms& terms) {
  return bring("replace", file, terms);
}

Outcome Patcher::bring(std::string_view command, const std::string& file, const Terms& terms) {
  return run(command, file, terms, [&](Plan& plan) {
    Candidate candidate = examine(directories_.read(file), command, plan);
    check_version(terms);
    plan.add(load(std::move(candidate.file.bytes), candidate.file.path), command == "replace");
  });
}

Outcome Patcher::remove(const std::string& name, const Terms& terms) {
  return run("remove", name, terms, [&](Plan& plan) {
    const SharedRevision present = history_.past_of(name).present;
    plan.steps.push_back(present ? removal_of(*present) : Step{"remove", name, {}, {}});
    if (!present) refuse_if_a_file(name, history_.applied());
    plan.change.remove(name);
  });
}

Outcome Patcher::rollback(const std::string& name, std::optional<Version> to, const Terms& terms) {
  return run("rollback", name, terms, [&](Plan& plan) {
    check_version(terms);
    const History::Past past = history_.past_of(name);
    plan.basis = past.version;
    if (!past.present && past.earlier.empty()) refuse_if_a_file(name, history_.applied());
    const Revision* target = find_rollback_target(name, past, to);
    if (target == past.present.get()) return;
    if (target == nullptr) {
      plan.steps.push_back(removal_of(*past.present));
      plan.change.remove(name);
      return;
    }
    const bool keeps_rank = past.present && past.present->rank == target->rank;
    plan.steps.push_back({action_for(past.present.get(), target->sha256, keeps_rank), name,
                          target->file, target->sha256});
    Patch patch = load(target->content->bytes, target->file, target->content.get());
    patch.spec().placement.emplace().exact.assign_range(target->rank);
    plan.add(std::move(patch), past.present != nullptr);

    // The load takes long enough for a busy host to commit, which matters only for this patch.
    const History::Past now = history_.past_of(name);
    const auto latest = [](const History::Past& of) {
      return of.earlier.empty() ? 0 : of.earlier.back().until;
    };
    if (now.present == past.present && latest(now) == latest(past)) plan.basis = now.version;
  });
}

Outcome Patcher::sync(const std::string& directory, const Terms& terms) {
  return run("sync", directory, terms, [&](Plan& plan) {
    PluginDirectories::Listing listing = directories_.list(directory);
    plan.skipped = std::move(listing.skipped);

    // All are checked before any is run. If one fails, it is the one step that the log shows.
    std::map<std::string, PluginDirectories::File> files;
    for (const auto& [name, stamp] : listing.plugins)
      files.emplace(name, directories_.read(listing, name));
    const std::set<std::string> libraries = find_linked_libraries(files);
    std::vector<Candidate> candidates;
    for (auto& [name, file] : files) {
      if (libraries.contains(file.path)) {
        plan.skipped.push_back(name);
        continue;
      }
      candidates.push_back(examine(std::move(file), "load", plan));
      plan.steps.clear();
    }
    require_distinct_names(candidates);
    check_version(terms);
    for (Candidate& candidate : candidates) {
      plan.steps = {{"load", candidate.name, candidate.file.path, candidate.sha256}};
      run_load([&] {
        plan.loaded.push_back(
            detail::prepare_plugin(std::move(candidate.file.bytes), candidate.file.path));
      });
    }
    plan.steps.clear();
    check_release_types(plan.loaded, plugins_among(history_.applied()));
    for (const auto& [candidate, patch] : std::views::zip(candidates, plan.loaded)) {
      plan.steps = {{"load", candidate.name, candidate.file.path, candidate.sha256}};
      run_load([&] { detail::complete_load(patch); });
    }
    plan.steps.clear();

    // The loads take long enough for a newer release to be shipped, and even synced. The basis is
    // taken after this look at the files, so that a busy host has little time to overtake it.
    const std::vector<SharedRevision> plugins = plugins_among(history_.applied());
    const bool has_same_files = directories_.list(directory).plugins == listing.plugins;
    const History::Applied applied = history_.applied();
    plan.basis = applied.version;
    plan.is_outdated = !has_same_files || plugins_among(applied) != plugins;
    if (plan.is_outdated) return;
    plan_sync(candidates, plan.loaded, applied, plan);
    if (!plugins.empty() &&
        std::cmp_equal(std::ranges::count(plan.steps, std::string_view{"remove"}, &Step::action),
                       plugins.size())) {
      plan.error_unless_forced = detail::error(
          ErrorCode::force_required,
          "the sync would remove every applied plugin ({}), since {:?} has none of them; check "
          "the directory, or use --force",
          plugins.size(), directory);
    }
  });
}

Patch Patcher::load(concurrent::String bytes, const std::string& file,
                    const detail::PluginContent* earlier) {
  return run_load([&] { return detail::load_bytes(std::move(bytes), file, earlier); });
}

void Patcher::check_version(const Terms& terms) {
  if (!terms.if_version) return;
  Change nothing = Change{}.if_version(*terms.if_version);
  if (terms.is_dry_run) {
    preview(*runtime_, nothing);
  } else {
    runtime_->commit(std::move(nothing));
  }
}

Outcome Patcher::run(std::string_view command, std::string_view subject, const Terms& terms,
                     const Planner& planner) {
  constexpr int most_attempts = 16;
  Plan plan;
  Outcome outcome;
  try {
    for (int attempt = 1;; ++attempt, plan = {}) {
      planner(plan);
      try {
        if (!plan.is_outdated) {
          outcome = carry_out(command, subject, plan, terms);
          break;
        }
      } catch (const Error& refusal) {
        if (refusal.code() != ErrorCode::stale_version || terms.if_version) throw;
      }
      if (attempt < most_attempts) continue;
      throw detail::error(ErrorCode::stale_version,
                          "other commits, or new files, overtook the {} {} times; try again",
                          command, attempt);
    }
  } catch (const std::exception& refusal) {
    log_outcome(terms, command, subject, plan.steps, fmt::format("refused: {}", refusal.what()));
    throw;
  }
  if (outcome.kind != Outcome::Kind::committed)
    log_success(terms, command, subject, outcome.steps, outcome);
  return outcome;
}

Outcome Patcher::carry_out(std::string_view command, std::string_view subject, Plan& plan,
                           const Terms& terms) {
  Outcome outcome;
  outcome.version = plan.basis ? *plan.basis : history_.version();
  outcome.steps = plan.steps;
  outcome.skipped = std::move(plan.skipped);
  if (terms.if_version) {
    plan.change.if_version(*terms.if_version);
  } else if (plan.basis && !plan.steps.empty()) {  // "Nothing to change" stays true of its version.
    plan.change.if_version(*plan.basis);
  }

  // The host's own sync has no endpoint behind it, so the history's limits do not concern it.
  const bool must_be_reversible = !terms.is_forced && terms.peer.has_value();
  std::optional<Error> force_error = terms.is_forced ? std::nullopt : plan.error_unless_forced;

  if (terms.is_dry_run) {
    outcome.kind = Outcome::Kind::dry_run;
    outcome.preview = preview(*runtime_, plan.change);
    outcome.destroyed_state = std::move(outcome.preview.destroyed_state);
    std::vector<Error>& conflicts = outcome.preview.conflicts;
    if (force_error) {
      conflicts.insert(conflicts.begin(), *force_error);
    } else if (must_be_reversible) {
      force_error = history_.find_irreversible_removal(plan.steps);
      if (force_error) conflicts.push_back(*force_error);
    }
    return outcome;
  }

  if (force_error) throw Error{*force_error};
  if (terms.last_check) terms.last_check();
  History::Signature signature{command, terms.peer, must_be_reversible, {}, {}, {}};
  for (const Step& step : plan.steps) signature.hashes.emplace(step.patch, step.sha256);
  // Another commit may have come first, and changed the file that a remove takes away.
  const auto steps = [&]() -> const std::vector<Step>& {
    return plan.basis ? plan.steps : signature.commit->steps;
  };
  // It is logged before the hooks run, since one may hang or crash.
  outcome.failed_hooks = history_.commit(std::move(plan.change), signature, [&] {
    outcome.kind = Outcome::Kind::committed;
    outcome.version = signature.commit->version;
    log_success(terms, command, subject, steps(), outcome);
  });
  if (!signature.commit) return outcome;
  outcome.departed = std::move(signature.departed);
  outcome.destroyed_state = signature.commit->destroyed_state;
  if (!plan.basis) outcome.steps = steps();
  return outcome;
}

}  // namespace graft::control
