#include "runtime/control/api.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include <graft/inspect.hpp>

#include "runtime/control/connection.hpp"
#include "runtime/control/drain.hpp"
#include "runtime/control/figures.hpp"
#include "runtime/control/json.hpp"
#include "runtime/control/parameters.hpp"
#include "runtime/control/patcher.hpp"
#include "runtime/support/errors.hpp"

namespace graft::control {
namespace {

/// All ASCII, so that it is safe to show on a terminal.
Response json_response(const Json& body, unsigned status = 200) {
  return {status, "application/json", body.dump(-1, ' ', /*ensure_ascii=*/true) + '\n', {}};
}

Rejection rejection_of(const Error& error) {
  const auto as = [&](unsigned status, std::string_view code) {
    return Rejection{status, code, error.what()};
  };
  switch (error.code()) {
    case ErrorCode::invalid_argument:
      return bad_request(error.what());
    case ErrorCode::stale_version:
      return as(412, "stale_version");
    case ErrorCode::force_required:
      return as(409, "force_required");
    case ErrorCode::untrusted_file:
      return as(403, "untrusted_file");
    case ErrorCode::unreadable_file:
    case ErrorCode::not_a_plugin:
    case ErrorCode::incompatible_plugin:
    case ErrorCode::plugin_failed:
      return as(422, "bad_plugin");
    default:
      return as(409, "refused");
  }
}

Parameters parameters_of(const Request& request) {
  Parameters parameters = request.target.query;
  if (request.body.empty()) return parameters;
  // They are taken as they are parsed, since the finished object would hide a repeated name.
  std::optional<std::string> name;
  const auto take = [&](int depth, Json::parse_event_t event, const Json& value) {
    if (depth == 0 || (!name && event != Json::parse_event_t::key)) return true;
    if (!name) {
      name = value.get<std::string>();
    } else if (event == Json::parse_event_t::value && !value.is_null()) {
      add_parameter(parameters, *name, value.is_string() ? value.get<std::string>() : value.dump());
      name.reset();
    } else {
      throw bad_request(fmt::format("{:?} must be a string, a number or a boolean", *name));
    }
    return true;
  };
  if (request.body.contains('\0') ||  // The parser would stop there.
      !Json::parse(request.body, take, /*allow_exceptions=*/false).is_object()) {
    throw bad_request(R"(the body must be a JSON object, like {"name": "sale"})");
  }
  return parameters;
}

/// One request. Each path takes its parameters and then calls `no_more`, before it does anything.
class Call : ParameterReader {
 public:
  Call(Patcher& patcher, const Request& request, const Peer& peer, const Connection& connection)
      : ParameterReader(parameters_of(request)),
        patcher_(&patcher),
        history_(&patcher.history()),
        peer_(peer),
        connection_(&connection) {}

  Response apply() { return change("file", &Patcher::apply); }
  Response replace() { return change("file", &Patcher::replace); }
  Response remove() { return change("name", &Patcher::remove); }
  Response sync() { return change("directory", &Patcher::sync); }

  Response rollback() {
    return change("name", [to = version("to")](Patcher* patcher, const std::string& name,
                                               const Terms& terms) {
      return patcher->rollback(name, to, terms);
    });
  }

  Response patches() {
    no_more();
    const History::Applied applied = history_->applied();
    std::size_t rank = 0;
    const auto describe = [&](const SharedRevision& patch) {
      return Json{{"rank", ++rank},
                  {"name", text(patch->name)},
                  {"since", patch->since},
                  {"file", text_or_null(patch->file)},
                  {"sha256", text_or_null(patch->sha256)}};
    };
    return json_response(
        {{"version", applied.version}, {"patches", array_of(applied.patches, describe)}});
  }

  Response history() {
    const std::optional<std::string> name = take("name");
    no_more();
    const auto commits = history_->commits();
    Json listed = Json::array();
    for (const auto& commit : commits) {
      Json changes = Json::array();
      for (const Step& step : commit->steps) {
        if (name && step.patch != *name) continue;
        changes.push_back(step_json(step));
        changes.back()["kept"] = history_->keeps(step.patch, commit->version);
      }
      if (changes.empty()) continue;
      listed.push_back(commit_json(*commit, std::move(changes)));
      add_side_effects(listed.back(), *commit, name);
    }
    return json_response({{"version", commits.back()->version}, {"commits", std::move(listed)}});
  }

  Response classes() {
    const std::optional<std::string> name = take("class");
    no_more();
    Json body{{"version", history_->version()}};
    if (name) {
      const ClassSnapshot one =
          with_class(*name, [](const Class& found) { return inspect(found); });
      body["class"] = class_json(one);
      body["methods"] = Json::array();
      for_each_list(one, [&](const MethodListInfo& list) {
        for (const MethodInfo& method : list.methods)
          body["methods"].push_back(method_json(method));
      });
    } else {
      const RuntimeSnapshot all = inspect(patcher_->runtime());
      body["classes"] = array_of(all.classes, class_json);
      body["protocols"] = array_of(all.protocols, class_json);
    }
    return json_response(body);
  }

  Response why() {
    const std::string class_name = require("class");
    const std::string selector = require("selector");
    const bool is_class_method = flag("class_method");
    no_more();
    const std::string with_colon = selector + ':';
    bool has_it_with_colon = false;
    const Explanation explanation = with_class(class_name, [&](const Class& found) {
      has_it_with_colon = is_class_method ? responds_to(found, with_colon)
                                          : instances_respond_to(found, with_colon);
      return explain(found, selector, {.class_methods = is_class_method});
    });
    Json lines = Json::array();
    std::string all = explanation.text();
    if (explanation.methods.empty() && has_it_with_colon)
      all += fmt::format("  did you mean {:?}?\n", with_colon);
    for (std::size_t at = 0; at < all.size(); at = all.find('\n', at) + 1) {
      lines.push_back(text(all.substr(at, all.find('\n', at) - at)));
    }
    return json_response({{"class", text(class_name)},
                          {"selector", text(selector)},
                          {"class_method", is_class_method},
                          {"forwarded", explanation.is_forwarded},
                          {"methods", array_of(explanation.methods, explained_json)},
                          {"lines", std::move(lines)}});
  }

  Response graph() {
    const std::string around = take("around").value_or("");
    no_more();
    return {200, "text/vnd.graphviz; charset=utf-8", graft::graph(patcher_->runtime(), around), {}};
  }

  Response threads() {
    no_more();
    return json_response({{"threads", array_of(concurrent::holders(), holder_json)}});
  }

  Response stats() {
    no_more();
    Json all;
    for (const Figure& figure : read_figures(history_->applied())) all[figure.name] = figure.value;
    return json_response(all);
  }

  Response metrics() {
    no_more();
    return {
        200, "text/plain; version=0.0.4; charset=utf-8", control::metrics(history_->applied()), {}};
  }

 private:
  template <class Ask>
  std::invoke_result_t<Ask, const Class&> with_class(const std::string& name, Ask ask) const {
    const Scope scope;
    if (const Ref<Class> found = patcher_->runtime().find_class(name)) return ask(*found);
    throw detail::error(ErrorCode::unknown_class, "there is no class {:?}; see the list of classes",
                        name);
  }

  using Operation = std::function<Outcome(Patcher*, const std::string&, const Terms&)>;

  Response change(std::string_view subject_name, const Operation& operation) {
    const std::string subject = require(subject_name);
    const Terms terms{peer_, flag("dry_run"), flag("force"), version("if_version"), [this] {
                        if (connection_->stays_for({})) return;
                        throw Rejection{503, "stopping",
                                        "the client has left, or the server is stopping"};
                      }};
    const std::optional<double> wait = number(
        "wait", longest_wait_seconds, fmt::format("from 0 to {} seconds", longest_wait_seconds));
    no_more();

    const Outcome outcome = operation(patcher_, subject, terms);
    Json body = outcome_json(outcome);
    // With nothing to change too, since this may be the retry of a change whose wait ran out.
    if (wait && outcome.kind != Outcome::Kind::dry_run) {
      const auto time =
          std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>{*wait});
      body["wait"] = drain_json(await_drain(outcome.departed, *history_, time, *connection_));
    }
    return json_response(body);
  }

  Patcher* patcher_;
  const History* history_;
  Peer peer_;
  const Connection* connection_;
};

struct Route {
  std::string_view method;
  std::string_view path;
  Response (Call::*handler)();
};

constexpr std::array<Route, 13> routes{{{"POST", "/apply", &Call::apply},
                                        {"POST", "/replace", &Call::replace},
                                        {"POST", "/remove", &Call::remove},
                                        {"POST", "/rollback", &Call::rollback},
                                        {"POST", "/sync", &Call::sync},
                                        {"GET", "/patches", &Call::patches},
                                        {"GET", "/history", &Call::history},
                                        {"GET", "/classes", &Call::classes},
                                        {"GET", "/why", &Call::why},
                                        {"GET", "/graph", &Call::graph},
                                        {"GET", "/threads", &Call::threads},
                                        {"GET", "/stats", &Call::stats},
                                        {"GET", "/metrics", &Call::metrics}}};

Response misrouted(const Request& request, const Route* route) {
  if (route == routes.end()) {
    std::string known;
    for (const Route& other : routes) known += fmt::format(" {}", other.path);
    return response_for(
        {404, "bad_request",
         fmt::format("there is no path {:?}; try one of{}", request.target.path, known)});
  }
  Response response = response_for(
      {405, "bad_request", fmt::format("{} takes only {}", route->path, route->method)});
  response.allow = route->method;
  return response;
}

}  // namespace

Response response_for(const Rejection& rejection) {
  return json_response({{"error", {{"code", rejection.code}, {"message", text(rejection.what())}}}},
                       rejection.status);
}

Response answer(Patcher& patcher, const Request& request, const Peer& peer,
                const Connection& connection) {
  const auto* route = std::ranges::find(routes, request.target.path, &Route::path);
  if (route == routes.end() || route->method != request.method) return misrouted(request, route);
  try {
    Call call{patcher, request, peer, connection};
    return (call.*route->handler)();
  } catch (const Rejection& rejection) {
    return response_for(rejection);
  } catch (const Error& error) {
    return response_for(rejection_of(error));
  } catch (const std::exception& failure) {
    return response_for({500, "failed", fmt::format("the server failed: {}", failure.what())});
  }
}

}  // namespace graft::control
