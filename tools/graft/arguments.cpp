#include "arguments.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <filesystem>
#include <span>

#include <graft/plugin_file.hpp>

namespace graft::command {
namespace {

constexpr const char* overview = R"(Examples:
  export GRAFT_SOCKET=/run/shop/graft.sock
  graft list
  graft replace plugins/sale.so --dry-run
  graft replace plugins/sale.so --if-version 41 --wait
  graft rollback sale
  graft why Cart total

Exit codes:
  0  done                           4  --if-version: the server has moved on
  1  refused, or a conflict         5  done, but --wait ran out of time
  2  bad usage                      6  a bad or untrusted plugin file
  3  cannot reach the server        7  no answer; a change may have been committed
                                    8  committed, but an on_load or +load failed)";

class Parser {
 public:
  explicit Parser(Invocation& invocation) : invocation_(invocation) {
    app_.set_version_flag("--version",
                          "graft " GRAFT_VERSION ", plugin ABI " + std::to_string(plugin_abi));
    app_.add_option("--socket", invocation.socket, "The server's control socket")
        ->envname("GRAFT_SOCKET")
        ->type_name("PATH");
    app_.add_flag("--json", invocation.json, "Print the answer, or the error, as JSON");
    app_.add_option("--timeout", invocation.timeout_seconds, "Wait this long for an answer (60)")
        ->type_name("SECONDS")
        ->check(CLI::Number.description(""));
    app_.require_subcommand(0, 1)->fallthrough()->footer(overview);
    add_changes();
    add_questions();
  }

  bool parse(int count, const char* const* arguments) {
    try {
      app_.parse(count, arguments);
    } catch (const CLI::Success& request) {
      // As a slip for --if-version or --to, it must not look like a change that succeeded.
      if (request.get_name() == "CallForVersion" && !app_.get_subcommands().empty()) {
        throw misuse("--version prints graft's own version, and goes with no command");
      }
      app_.exit(request);
      return false;
    } catch (const CLI::ParseError& error) {
      const std::vector<std::string> unknown = app_.remaining();
      if (app_.get_subcommands().empty() && !unknown.empty() && !unknown[0].starts_with('-')) {
        throw misuse("there is no command \"" + unknown[0] + '"');
      }
      throw misuse(error.what());
    }
    if (app_.get_subcommands().empty()) throw misuse("give a command");
    invocation_.command = app_.get_subcommands().front()->get_name();
    invocation_.is_change = app_.get_subcommands().front()->get_group() == changes;

    check_seconds("--timeout", invocation_.timeout_seconds);
    if (waits_) {
      check_seconds("--wait-timeout", wait_seconds_);
      invocation_.parameters["wait"] = std::to_string(wait_seconds_);
      invocation_.timeout_seconds += wait_seconds_;
    }
    const bool needs_server = invocation_.command != "inspect" && invocation_.command != "check";
    if (needs_server && invocation_.socket.empty()) {
      throw Failure{"bad_request", "name the server's socket with --socket or GRAFT_SOCKET"};
    }
    return true;
  }

 private:
  static constexpr const char* changes = "Changes";

  void add_changes() {
    path(change("apply", "Load a plugin and add its patch", "apply plugins/sale.so --dry-run"),
         "file", "The plugin");
    path(change("replace", "Put a plugin in the place of the patch with its name",
                "replace plugins/sale.so --if-version 41 --wait"),
         "file", "The plugin");
    positional(change("remove", "Remove a patch", "remove sale --wait"), "name",
               "The patch, as graft list names it");

    CLI::App& rollback =
        change("rollback", "Restore a plugin's earlier code and rank, or undo its first apply",
               "rollback sale\n  graft rollback sale --to 38");
    positional(rollback, "name", "The patch");
    option(rollback, "--to", "to", "As it was at this version; see graft history")
        ->type_name("VERSION");

    path(change("sync", "Make the loaded plugins match a directory, in one commit",
                "sync /srv/shop/plugins --dry-run"),
         "directory", "Its plugins are the files named *.so");
  }

  void add_questions() {
    question("list", "The patches, with their ranks and content hashes", "list --json");
    option(question("history", "The recent commits, and who made them", "history sale"), "name",
           "name", "Only those of this patch");
    option(question("classes", "The classes and protocols, or the methods of one", "classes Cart"),
           "class", "class", "Only this one, with its methods and those of its categories");

    CLI::App& why = question("why", "Which methods a send would run", "why Cart total");
    positional(why, "class", "The receiver's class");
    positional(why, "selector", "The message");
    flag(why, "--class-method", "class_method", "The receiver is the class itself");

    CLI::App& graph = question("graph", "The classes and their methods, in Graphviz's DOT",
                               "graph Cart --svg > cart.svg");
    option(graph, "class", "around", "Only this class, and those related to it by inheritance");
    graph.add_flag("--svg", invocation_.svg, "Render it as SVG, with Graphviz's dot");

    question("threads", "The threads and snapshots that hold back frees, and for how long",
             "threads");
    question("stats", "The server's counters", "stats");
    question("metrics", "The same, in Prometheus's text format", "metrics > graft.prom");
    positional(question("inspect", "What a plugin's file says; it needs no server and runs no code",
                        "inspect plugins/sale.so"),
               "file", "The plugin");

    CLI::App& check = question(
        "check", "Compare plugins' types with a host's; it needs no server and runs no code",
        "check plugins/*.so --host build/shop");
    check.add_option("file", invocation_.plugin_files, "The plugins, which must also agree")
        ->type_name("PATH")
        ->required();
    check
        .add_option("--host", invocation_.host_files,
                    "The host's executable; repeat it for each library that the host opens itself")
        ->type_name("PATH")
        ->allow_extra_args(false)
        ->check(CLI::ExistingFile.description(""))
        ->required();
  }

  CLI::App& question(const char* name, const char* description, const std::string& example) {
    return *app_.add_subcommand(name, description)
                ->group("Questions")
                ->footer(
                    "It also takes --socket, --json and --timeout; see graft --help.\n\nExample:\n "
                    " graft " +
                    example);
  }

  CLI::App& change(const char* name, const char* description, const std::string& example) {
    CLI::App& command = *question(name, description, example).group(changes);
    flag(command, "--dry-run", "dry_run", "List the methods that would change, and any conflict");
    flag(command, "--force", "force",
         "Allow a removal that no rollback can undo, or a sync that removes every plugin");
    option(command, "--if-version", "if_version",
           "Only if there has been no commit after it; see graft list")
        ->type_name("VERSION");
    command.add_flag("--wait", waits_, "Wait for the old code to drain, or say what holds it");
    command.add_option("--wait-timeout", wait_seconds_, "Wait for at most this long (30)")
        ->type_name("SECONDS")
        ->check(CLI::Number.description(""))
        ->each([this](const std::string& /*seconds*/) { waits_ = true; });
    return command;
  }

  // The values go to the server as they were typed, and it checks them.
  CLI::Option* option(CLI::App& command, const char* name, const char* parameter,
                      const char* help) {
    return command.add_option_function<std::string>(
        name,
        [this, parameter](const std::string& value) { invocation_.parameters[parameter] = value; },
        help);
  }

  CLI::Option* positional(CLI::App& command, const char* name, const char* help) {
    return option(command, name, name, help)->required();
  }

  /// The server has another working directory.
  void path(CLI::App& command, const char* name, const char* help) {
    positional(command, name, help)->type_name("PATH")->transform([](const std::string& typed) {
      std::error_code failure;
      std::string absolute = std::filesystem::absolute(typed, failure);
      if (failure) throw CLI::ValidationError{"cannot make it an absolute path"};
      return absolute;
    });
  }

  void flag(CLI::App& command, const char* name, const char* parameter, const char* help) {
    command.add_flag_callback(
        name, [this, parameter] { invocation_.parameters[parameter] = "true"; }, help);
  }

  void check_seconds(const std::string& name, double seconds) const {
    constexpr int most = static_cast<int>(control::longest_wait_seconds);
    if (seconds >= 0 && seconds <= most) return;
    throw misuse(name + " takes from 0 to " + std::to_string(most) + " seconds");
  }

  [[nodiscard]] Failure misuse(const std::string& problem) const {
    const auto chosen = app_.get_subcommands();
    const std::string command = chosen.empty() ? "" : chosen.front()->get_name() + " ";
    return {"bad_request", problem + "; see graft " + command + "--help"};
  }

  Invocation& invocation_;
  CLI::App app_{"Inspects and patches a running server through its control endpoint.", "graft"};
  bool waits_ = false;
  double wait_seconds_ = 30;
};

}  // namespace

bool parse_arguments(int count, const char* const* arguments, Invocation& invocation) {
  try {
    return Parser{invocation}.parse(count, arguments);
  } catch (const Failure&) {
    // The parser may have stopped before it got there.
    const std::span all{arguments, static_cast<std::size_t>(count)};
    invocation.json = std::ranges::contains(all, std::string_view{"--json"});
    throw;
  }
}

}  // namespace graft::command
