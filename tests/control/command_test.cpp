// The command's questions, its options, and what it prints.
#include <fmt/format.h>
#include <sys/socket.h>

#include "tests/control/fixture.hpp"

namespace graft::test {
namespace {

using Command = ControlTest;

TEST_F(Command, HasHelpWithExamplesAndAVersion) {
  EXPECT_TRUE(ends(graft({"--help"}), 0, {"Examples:", "GRAFT_SOCKET", "Exit codes:"}));
  for (const std::string name : {"apply", "rollback", "sync", "why", "inspect"}) {
    EXPECT_TRUE(ends(graft({name, "--help"}), 0, {"Example:\n  graft " + name}));
  }
  EXPECT_THAT(graft({"--version"}).out, ContainsRegex("^graft [0-9.]+, plugin ABI [0-9]+\n$"));
}

TEST_F(Command, BadUsageSaysSoOnStandardError) {
  for (const Words& arguments : std::vector<Words>{{},
                                                   {"frob\x1b"},
                                                   {"apply"},
                                                   {"apply", ""},
                                                   {"apply", "a.so", "b.so"},
                                                   {"list", "stats"},
                                                   {"list", "--wait"},
                                                   {"list", "--timeout", "nan"},
                                                   {"remove", "shop", "--wait-timeout", "-1"},
                                                   {"remove", "shop", "--wait-timeout", ""},
                                                   {"rollback", "shop", "--version", "2"},
                                                   {"rollback", "shop", "--to", "-1"}}) {
    const Ended ended = graft(arguments);
    EXPECT_TRUE(ends(ended, 2)) << testing::PrintToString(arguments);
    EXPECT_THAT(ended.err, AllOf(StartsWith("graft: "), Not(HasSubstr("\x1b"))));
    EXPECT_EQ(ended.out, "");
  }
  EXPECT_TRUE(ends(Process({GRAFT_COMMAND, "list"}, root).wait(), 2, {"--socket or GRAFT_SOCKET"}));
  EXPECT_TRUE(ends(graft({"lsit"}), 2, {"no command \"lsit\""}));
  EXPECT_TRUE(ends(graft({"list", "--socket", "plugins"}), 3, {"not a socket"}));
}

TEST_F(Command, JsonCoversErrorsToo) {
  EXPECT_EQ(query({"remove", "ghost"}, ".error.code"), "refused");
  EXPECT_EQ(query({"apply"}, ".error.code"), "bad_request");
  EXPECT_EQ(query({"list", "--socket", "none.sock"}, ".error.code"), "unreachable");
  EXPECT_EQ(query({"inspect", "none.so"}, ".error.code"), "bad_plugin");
}

TEST_F(Command, ServerThatFailsToAnswerLeavesTheOutcomeUnknown) {
  const detail::Descriptor listener = bound_socket(root / "mock.sock");
  listen(listener.number(), 8);
  for (const std::string answer :
       {"", "hello\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{}",
        "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}",
        "HTTP/1.1 404 Not Found\r\nContent-Length: 2\r\n\r\nno"}) {
    Process command = start({"remove", "sale", "--socket", "mock.sock"});
    const detail::Descriptor peer{accept4(listener.number(), nullptr, nullptr, SOCK_CLOEXEC)};
    ::send(peer.number(), answer.data(), answer.size(), MSG_NOSIGNAL);
    shutdown(peer.number(), SHUT_WR);
    EXPECT_TRUE(ends(command.wait(), 7, {"see graft history"})) << answer;
  }
  EXPECT_TRUE(ends(graft({"list", "--socket", "mock.sock", "--timeout", "0.05"}), 7, {"in time"}));
}

TEST_F(Command, OutputThatCannotBeWrittenIsAFailure) {
  const Words shell{"sh", "-c", "\"$0\" --socket graft.sock list >/dev/full", GRAFT_COMMAND};
  EXPECT_TRUE(ends(Process(shell, root).wait(), 7, {"cannot write"}));
}

TEST_F(Command, ColoursOnlyOnATerminal) {
  const auto on_terminal = [&](const char* option, const char* setting) {
    const std::string line = fmt::format("\"$GRAFT\" --socket graft.sock list {}", option);
    return Process({"script", "--quiet", "--return", "--command", line, "/dev/null"}, root,
                   {"GRAFT=" GRAFT_COMMAND, setting})
        .wait()
        .out;
  };
  const auto plain = AllOf(HasSubstr("shop"), Not(HasSubstr("\x1b")));
  EXPECT_THAT(on_terminal("", "TERM=xterm"), HasSubstr("\x1b[1mRANK"));
  EXPECT_THAT(on_terminal("", "NO_COLOR=1"), plain);
  EXPECT_THAT(on_terminal("--json", "TERM=xterm"), plain);
  EXPECT_THAT(graft({"list"}).out, plain);
}

TEST_F(Command, ClassesAndWhyShowWhatASendWouldRun) {
  must({"apply", put("sale.so", "sale", "sale maker")});
  Patch more{"more"};
  more.protocol("Wrapped");
  more.define("Gift", "Cart").adopt("Wrapped");
  runtime.apply(std::move(more));

  EXPECT_THAT(graft({"classes"}).out, AllOf(ContainsRegex("\nCart +- +shop +2 +- +sale\n"),
                                            ContainsRegex("\nGift +Cart +more +0 +Wrapped +-\n"),
                                            ContainsRegex("\nPROTOCOL.*\nWrapped ")));
  EXPECT_EQ(query({"classes", "Maker"}, ".methods | map([.selector, .class_method])"),
            R"([["sample",true]])");
  EXPECT_THAT(graft({"classes", "Cart"}).out,
              ContainsRegex("\n-.Cart trail. .* sale +override\n-.Cart trail. .* shop +new\n$"));
  EXPECT_TRUE(ends(graft({"classes", "Wrapped"}), 0, {"more"}));
  EXPECT_TRUE(ends(graft({"classes", "Ghost"}), 1, {"no class \"Ghost\""}));
  EXPECT_THAT(graft({"why", "Gift", "trail"}).out,
              ContainsRegex("runs .*\"sale\" .file .*sale.so.*\n +next .*\"shop\"\n$"));
  EXPECT_TRUE(ends(graft({"why", "Maker", "sample"}), 0, {"no method"}));
  EXPECT_TRUE(ends(graft({"why", "Maker", "sample", "--class-method"}), 0, {"runs    +[Maker"}));
  Patch greeter{"greeter"};
  greeter.define("Greeter").method(Selector<int(int)>{"greet:"}, [](Object&, int) { return 0; });
  runtime.apply(std::move(greeter));
  EXPECT_EQ(graft({"why", "Greeter", "greet"}).out,
            "-[Greeter greet]: no method\n  did you mean \"greet:\"?\n");
  EXPECT_TRUE(ends(graft({"why", "Ghost", "trail"}), 1, {"no class \"Ghost\""}));
}

TEST_F(Command, GraphIsDotOrSvg) {
  must({"apply", put("sale.so", "sale", "sale maker")});
  EXPECT_EQ(graft({"graph"}).out, graph(runtime));
  EXPECT_EQ(query({"graph", "Maker"}, ".dot"), graph(runtime, "Maker"));
  EXPECT_TRUE(ends(graft({"graph", "--svg"}), 0, {"<svg", ">Maker<", "</svg>"}));
  EXPECT_TRUE(ends(graft({"graph", "Ghost"}), 1, {"Ghost"}));
  const Words without_dot{
      "env", "PATH=" + root.native(), GRAFT_COMMAND, "graph", "--svg", "--socket", socket};
  EXPECT_TRUE(ends(Process(without_dot, root).wait(), 1, {"install Graphviz"}));
}

TEST_F(Command, StatsAndMetricsCountWhatHappened) {
  must({"apply", put("sale.so", "sale")});
  EXPECT_TRUE(ends(graft({"remove", "ghost"}), 1));
  const Statistics totals = statistics();
  EXPECT_EQ(query({"stats"}, "[.commits, .refused_commits, .patches, .plugins_in_use]"),
            fmt::format("[{},{},2,1]", totals.commits, totals.refused_commits));
  EXPECT_THAT(graft({"stats"}).out, ContainsRegex("\nversion +" + version() + "\n"));
  EXPECT_THAT(graft({"metrics"}).out,
              HasSubstr(fmt::format("# TYPE graft_commits_total counter\ngraft_commits_total {}\n",
                                    totals.commits)));
  free_retired();
  EXPECT_EQ(graft({"threads"}).out, "no thread or snapshot holds back frees\n");
}

TEST_F(Command, InspectNeedsNoServerAndRunsNoCode) {
  const auto inspect = [&](const std::string& bytes, const char* format = "--") {
    write_file(root / "file.so", bytes);
    return Process({GRAFT_COMMAND, "inspect", format, "file.so"}, root).wait();
  };
  // In the command, which lacks scripted_entry, this plugin could not even be mapped.
  std::string bytes = plugin_bytes("sale");
  EXPECT_EQ(jq("[.name, .abi, .sha256, .obstacles]", inspect(bytes, "--json").out),
            fmt::format(R"(["sale",{},"{}",[]])", GRAFT_PLUGIN_ABI, control::content_hash(bytes)));
  EXPECT_THAT(inspect(bytes).out, ContainsRegex("^name +sale\n.*\nunmaps +yes\n$"));

  const std::size_t name = get_patch_name_offset();
  bytes[name - 4] = 0;
  const std::string destructor = "__cxa_thread_atexit";
  bytes.replace(bytes.find("_ITM_deregisterTMCloneTable"), destructor.size(), destructor);
  EXPECT_TRUE(ends(inspect(bytes), 0, {"not built UNLOADABLE", "thread_local with a destructor"}));
  bytes[name - 8] = 99;
  EXPECT_TRUE(ends(inspect(bytes), 6, {"built for graft ABI 99"}));
  EXPECT_TRUE(ends(inspect(bytes.substr(0, 5000)), 6, {"truncated"}));
}

TEST_F(Command, OddNamesStayTextEverywhere) {
  // A quote, a backslash, a terminal's escape in UTF-8, a letter, and bytes that are not UTF-8.
  const std::string name =
      "a\"\\&%+\xc2\x9b"
      "\xc3\xa9\xff\xe2\x82";
  const std::string file = put("x\n\x1b[2J\"\xf0.so", name, "odd class=" + name);
  write_file(plugins / "stray\r\x1b[2J", "");
  std::string all;
  for (const Words& arguments : std::vector<Words>{{"apply", file, "--dry-run"},
                                                   {"apply", file},
                                                   {"sync", "plugins"},
                                                   {"list"},
                                                   {"history", name},
                                                   {"classes"},
                                                   {"why", name, name},
                                                   {"graph", name},
                                                   {"metrics"},
                                                   {"inspect", file}}) {
    const Ended ended = graft(arguments);
    EXPECT_TRUE(ends(ended, 0)) << arguments[0];
    all += ended.out;
  }
  all += graft({"apply", file}).err + graft({"list", "--json"}).out + log();
  for (const char* raw : {"\x1b", "\r", "\xc2\x9b", "\xff", "\xf0", "\xe2\x82", "x\n\\"}) {
    EXPECT_THAT(all, Not(HasSubstr(raw)));
  }
  const std::string shown = R"(a"\&%+\x9b)"
                            "\xc3\xa9"
                            R"(\xff\xe2\x82)";
  EXPECT_THAT(graft({"list"}).out, AllOf(HasSubstr(shown), HasSubstr(R"(x\n\x1b[2J"\xf0.so)")));
  EXPECT_EQ(query({"list"}, ".patches[1].name"), shown);
  EXPECT_THAT(all, HasSubstr(R"(graft_patch_info{patch="a\"\\&%+\\x9b)"));
  EXPECT_THAT(log(), testing::MatchesRegex("(uid [^\n]*\n)+"));
  must({"remove", name});

  runtime.apply(Patch{"caf\xc3\xa9 \"x\"\xc2\x9b"});  // JSON holds all of UTF-8 as it is.
  EXPECT_EQ(query({"list"}, ".patches[1].name"), runtime.patches().back());
}

}  // namespace
}  // namespace graft::test
