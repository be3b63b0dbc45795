// apply, replace, remove and rollback, with their options, the history and the log.
#include <fmt/format.h>
#include <pthread.h>

#include <atomic>
#include <future>
#include <tuple>

#include "runtime/plugins/loader_lock.hpp"
#include "tests/control/fixture.hpp"
#include "tests/support/allocator.hpp"

namespace graft::test {
namespace {

using Changes = ControlTest;

TEST_F(Changes, ApplyReplaceAndRemoveTakePathsFromTheOperatorsDirectory) {
  const Ended applied = graft({"apply", put("sale.so", "sale", "ten")});
  EXPECT_TRUE(ends(applied, 0, {"apply  sale", "committed as version " + version()}));
  must({"apply", put("tax.so", "tax")});
  EXPECT_EQ(ask(), "tax ten shop");

  put("sale.so", "sale", "twenty");
  EXPECT_TRUE(ends(
      Process({GRAFT_COMMAND, "replace", "sale.so", "--socket", "../graft.sock"}, plugins).wait(),
      0));
  EXPECT_EQ(ask(), "tax twenty shop");
  must({"remove", "sale"});
  EXPECT_EQ(ask(), "tax shop");
}

TEST_F(Changes, RefusalSaysWhyAndChangesNothing) {
  must({"apply", put("sale.so", "sale")});
  const std::string before = version();
  EXPECT_TRUE(ends(graft({"apply", "plugins/sale.so"}), 1, {"applied already"}));
  EXPECT_TRUE(ends(graft({"replace", put("tax.so", "tax")}), 1, {"use apply"}));
  EXPECT_TRUE(ends(graft({"remove", "list"}), 1, {"\"list\" is not applied"}));
  for (const char* command : {"remove", "rollback"}) {
    EXPECT_TRUE(ends(graft({command, "plugins/sale.so"}), 1, {"the name of its patch, \"sale\""}));
  }
  EXPECT_TRUE(ends(graft({"remove", "--", "-x"}), 1, {"\"-x\" is not applied"}));
  EXPECT_TRUE(ends(graft({"apply", put("oops.so", "oops", "oops new")}), 1, {"would hide"}));
  EXPECT_TRUE(ends(graft({"apply", "plugins/none.so"}), 6, {"none.so", "No such file"}));
  EXPECT_EQ(version(), before);
}

TEST_F(Changes, ListHasRanksAndTheHashesThatSha256sumGives) {
  runtime.apply(load(root / put("own.so", "own")));
  restart();
  must({"apply", put("low.so", "low", "low <own")});
  const auto hash = [&](const char* file) {
    return Process({"sha256sum", file}, plugins).wait().out.substr(0, 64);
  };
  EXPECT_EQ(query({"list"}, "[.version, (.patches[] | [.rank, .name, .sha256])]"),
            fmt::format(R"([{},[1,"shop",null],[2,"low","{}"],[3,"own","{}"]])", version(),
                        hash("low.so"), hash("own.so")));
  EXPECT_THAT(graft({"list"}).out,
              ContainsRegex("\n2 +low +[0-9]+ +" + hash("low.so").substr(0, 12) + " +/.*low.so\n"));
}

TEST_F(Changes, EachThatIsStaleCountsAsRefusedUnlessItIsADryRun) {
  const std::string stale = version();
  const std::string sale = put("sale.so", "sale");
  must({"apply", sale});
  std::uint64_t refusals = statistics().refused_commits;
  for (const auto& [path, name, value] : {std::tuple{"/replace", "file", (root / sale).string()},
                                          {"/sync", "directory", plugins.string()},
                                          {"/rollback", "name", "sale"},
                                          {"/remove", "name", "sale"}}) {
    EXPECT_EQ(post(path, {{name, value}, {"if_version", stale}, {"dry_run", "true"}}).status, 412);
    EXPECT_EQ(post(path, {{name, value}, {"if_version", stale}}).status, 412);
    EXPECT_EQ(statistics().refused_commits, ++refusals) << path;
  }
}

TEST_F(Changes, ACommitIsLoggedOnceAndBeforeItsHooksRun) {
  std::promise<std::string> in_hook;
  on_entry([&](const std::string& label) {
    if (label == "hook") in_hook.set_value(log());
  });
  must({"apply", put("sale.so", "sale", "sale hook")});
  EXPECT_THAT(log(), HasSubstr("committed as version " + version()));
  EXPECT_EQ(in_hook.get_future().get(), log());
}

TEST_F(Changes, EachIsLoggedWithPeerPatchHashAndOutcome) {
  const auto line = [&](const Words& arguments, const std::string& name, const std::string& file) {
    Process command = start(arguments);
    const pid_t process = command.id();
    command.wait();
    const std::string all = log();
    const std::string last = all.substr(all.rfind('\n', all.size() - 2) + 1);
    EXPECT_THAT(last, AllOf(StartsWith(fmt::format("uid {} pid {}: ", geteuid(), process)),
                            HasSubstr("patch \"" + name + "\""),
                            HasSubstr(control::content_hash(contents_of(root / file)))));
    return last;
  };
  const std::string sale = put("sale.so", "sale");
  const std::string oops = put("oops.so", "oops", "oops new");
  EXPECT_THAT(line({"apply", sale, "--dry-run"}, "sale", sale), HasSubstr("would be committed"));
  const std::string applied = line({"apply", sale}, "sale", sale);
  EXPECT_THAT(applied, HasSubstr("committed as version " + version()));
  EXPECT_THAT(line({"apply", oops}, "oops", oops), ContainsRegex("refused: .*would hide"));
  EXPECT_THAT(line({"remove", "sale"}, "sale", sale), HasSubstr("committed"));
  EXPECT_THAT(line({"rollback", "sale"}, "sale", sale), HasSubstr("committed"));
  EXPECT_THAT(line({"remove", "sale", "--if-version", "1"}, "sale", sale), HasSubstr("refused"));
  EXPECT_THAT(line({"replace", sale, "--if-version", "1"}, "sale", sale), HasSubstr("refused"));
}

TEST_F(Changes, DryRunListsMethodsAndConflictsAndCommitsNothing) {
  must({"apply", put("sale.so", "sale")});
  const std::string before = version();
  EXPECT_TRUE(
      ends(graft({"apply", put("tax.so", "tax", "tax maker"), "--dry-run", "--wait"}), 0,
           {"would apply  tax", "add     -[Cart trail]", "+[Maker sample]", "version " + before}));
  EXPECT_EQ(query({"replace", put("new.so", "sale", "other"), "--dry-run"},
                  "[.outcome, .conflicts, (.methods[] | .action, .class, .selector, .patch)]"),
            R"(["dry_run",[],"replace","Cart","trail","sale"])");
  EXPECT_TRUE(ends(graft({"remove", "sale", "--dry-run"}), 0, {"remove  -[Cart trail]"}));
  EXPECT_TRUE(ends(graft({"apply", put("oops.so", "oops", "oops new"), "--dry-run"}), 1,
                   {"-[Cart trail]", "conflict: ", "would hide"}));
  EXPECT_TRUE(ends(graft({"remove", "shop", "--dry-run"}), 1, {"conflict: ", "\"sale\""}));
  EXPECT_EQ(version(), before);
  EXPECT_EQ(query({"history"}, "[.commits[].command]"), R"(["start","apply"])");
}

TEST_F(Changes, EveryChangeTakesIfVersion) {
  put("sale.so", "sale");
  for (Words change : std::vector<Words>{{"apply", "plugins/sale.so"},
                                         {"replace", "plugins/sale.so"},
                                         {"remove", "sale"},
                                         {"sync", "plugins"},
                                         {"sync", "plugins"},
                                         {"rollback", "sale"}}) {
    change.insert(change.end(), {"--if-version", version()});
    runtime.commit(Change{}.apply(Patch{"own" + version()}));
    on_entry([](const std::string&) { ADD_FAILURE() << "a stale change ran a plugin"; });
    EXPECT_TRUE(ends(graft(change), 4, {"is at version " + version()})) << change[0];
    on_entry({});
    change.back() = version();
    must(change);
  }
  EXPECT_TRUE(ends(graft({"remove", "sale", "--dry-run", "--if-version", "1"}), 4));
  EXPECT_TRUE(ends(graft({"remove", "sale", "--if-version", "99999999"}), 4));
  // As an unset shell variable gives.
  EXPECT_TRUE(ends(graft({"remove", "sale", "--if-version", ""}), 2));
  EXPECT_EQ(ask(), "sale shop");
}

TEST_F(Changes, IfVersionSeesACommitOfTheHostsThatComesDuringTheLoad) {
  on_entry([&](const std::string&) { runtime.apply(own_layer("own")); });
  EXPECT_TRUE(ends(graft({"apply", put("sale.so", "sale"), "--if-version", version()}), 4));
  EXPECT_EQ(ask(), "own shop");
}

TEST_F(Changes, OfTwoOperatorsWithOneVersionOnlyOneGetsThrough) {
  must({"apply", put("sale.so", "sale")});
  std::atomic<int> loading{0};
  on_entry([&](const std::string&) {
    ++loading;
    EXPECT_TRUE(eventually([&] { return loading == 2; }));
  });
  const std::string seen = version();
  Process one = start({"replace", put("one.so", "sale", "one"), "--if-version", seen});
  Process two = start({"replace", put("two.so", "sale", "two"), "--if-version", seen});
  const int first = one.wait().status;
  const int second = two.wait().status;
  EXPECT_THAT((std::vector{first, second}), testing::UnorderedElementsAre(0, 4));
  EXPECT_EQ(ask(), first == 0 ? "one shop" : "two shop");
}

TEST_F(Changes, OperatorsAndTheHostAtOnceLoseNothingWhileRequestsAreServed) {
  constexpr int rounds = 10;
  const BusyThread requests{[&] { EXPECT_THAT(ask(), testing::EndsWith("shop")); }};
  on_threads(3, [&](int who) {
    const std::string name = "p" + std::to_string(who);
    for (int round = 0; round < rounds; ++round) {
      const std::string file = root / put(name + ".so", name, name + "." + std::to_string(round));
      if (who == 0) {
        runtime.commit(round == 0 ? Change{}.apply(load(file)) : Change{}.replace(load(file)));
      } else {
        must({round == 0 ? "apply" : "replace", file, "--wait"});
      }
    }
  });
  EXPECT_THAT(ask(), AllOf(HasSubstr("p0.9"), HasSubstr("p1.9"), HasSubstr("p2.9")));
  EXPECT_EQ(query({"history"},
                  "[.commits[1:][] | [.changes[0].patch, .peer != null]] | "
                  "group_by(.) | map(.[0] + [length])"),
            R"([["p0",false,10],["p1",true,10],["p2",true,10]])");
}

TEST_F(Changes, OperatorKilledDuringTheLoadCommitsNothingAndHoldsNobodyUp) {
  Event loading;
  Event killed;
  on_entry([&](const std::string& label) {
    if (label != "slow") return;
    loading.set();
    killed.wait();
  });
  Process doomed = start({"apply", put("slow.so", "slow")});
  loading.wait();
  must({"apply", put("sale.so", "sale")});
  doomed.kill();
  killed.set();
  EXPECT_TRUE(eventually([&] { return logs("refused: the client has left"); }));
  EXPECT_EQ(ask(), "sale shop");
}

TEST_F(Changes, LoadsThatHangAndOutlastTheirOperatorsLeaveRoomForOthers) {
  control::Limits limits = patient();
  limits.connections = 2;
  restart(limits);
  runtime.apply(own_layer("own"));
  std::atomic<int> loading{0};
  Event released;
  on_entry([&](const std::string&) {
    ++loading;
    released.wait();
  });
  const std::string file = put("slow.so", "slow");
  for (const int hung : {1, 2}) {
    Process doomed = start({"apply", file});
    EXPECT_TRUE(eventually([&] { return loading == hung; }));
    doomed.kill();
  }
  EXPECT_TRUE(ends(graft({"apply", file}), 3, {"2 loads have not finished"}));
  must({"remove", "own", "--force"});
  released.set();
  EXPECT_TRUE(eventually([&] { return graft({"apply", file}).status == 0; }));
  endpoint.reset();
  EXPECT_EQ(ask(), "slow shop");
}

TEST_F(Changes, WaitReturnsOnceTheOldPluginIsUnmappedAndBlocksNoOtherClient) {
  must({"apply", put("old.so", "sale", "old")});
  PausedThread request = thread_inside<Scope>();
  Process waiting = start({"replace", put("new.so", "sale", "new1"), "--wait-timeout", "100"});
  ASSERT_TRUE(eventually([&] { return ask() == "new1 shop"; }));
  must({"apply", put("tax.so", "tax")});
  EXPECT_EQ(query({"threads"}, ".threads | length > 0"), "true");
  // The mapped copy is a cache file, or a memfd where no cache directory is usable.
  const auto maps_old_plugin = ContainsRegex(R"(/old\.[0-9a-f]+\.so|graft:old)");
  EXPECT_THAT(contents_of("/proc/self/maps"), maps_old_plugin);

  request.finish();
  EXPECT_TRUE(ends(waiting.wait(), 0, {"has drained"}));
  EXPECT_THAT(contents_of("/proc/self/maps"), Not(maps_old_plugin));
  EXPECT_TRUE(ends(graft({"replace", "plugins/new.so", "--wait"}), 0, {"has drained"}));
}

TEST_F(Changes, StaticInitialiserThatHangsHoldsUpNoQuestionAndNoWaitPastItsTime) {
  must({"apply", put("sale.so", "sale"), "--wait"});
  const PausedThread initialiser = thread_inside<detail::LoaderLock>();
  EXPECT_EQ(query({"stats"}, ".plugins_in_use"), "1");
  EXPECT_THAT(graft({"metrics"}).out, HasSubstr("\ngraft_plugins_in_use 1\n"));
  EXPECT_TRUE(ends(graft({"remove", "sale", "--wait-timeout", "0.02"}), 5, {"sale.so) is "}));
}

TEST_F(Changes, WaitNamesTheThreadThatHoldsTheOldCode) {
  runtime.apply(own_layer("own"));
  const PausedThread request{[](const Work& pause) {
    pthread_setname_np(pthread_self(), "stuck\x1b[2J\xff");
    const Scope scope;
    pause();
  }};
  EXPECT_TRUE(ends(graft({"remove", "own", "--force", "--wait-timeout", "0.02"}), 5,
                   {"committed", "has not drained", R"(stuck\x1b[2J\xff)"}));
  EXPECT_THAT(graft({"threads"}).out, ContainsRegex("stuck.* [1-9][0-9]* ms +[1-9]"));
  EXPECT_THAT(graft({"metrics"}).out, ContainsRegex("\ngraft_longest_hold_seconds 0?\\.?0*[1-9]"));
}

TEST_F(Changes, WaitThatRanOutDoesNotSucceedByBeingRepeated) {
  must({"apply", put("sale.so", "sale", "old")});
  put("sale.so", "sale", "fresh");
  PausedThread request = thread_inside<Scope>();
  for (const char* outcome : {"committed", "nothing to change"}) {
    EXPECT_TRUE(ends(graft({"sync", "plugins", "--wait-timeout", "0.02"}), 5, {outcome}));
  }
  request.finish();
  EXPECT_TRUE(ends(graft({"sync", "plugins", "--wait"}), 0, {"has drained"}));
}

TEST_F(Changes, WaitThreadsAndMetricsShowTheSnapshotsThatHoldTheOldCode) {
  must({"apply", put("sale.so", "sale"), "--wait"});
  std::vector<Snapshot> requests{Snapshot::newest(), Snapshot::newest(), Snapshot::newest()};
  EXPECT_TRUE(ends(graft({"remove", "sale", "--wait-timeout", "0.02"}), 5,
                   {"a snapshot that it took, and 2 more", "sale.so) is in use"}));
  EXPECT_EQ(query({"threads"}, ".threads | map(select(.snapshots > 0) | [.id, .snapshots])"),
            fmt::format("[[{},3]]", gettid()));
  EXPECT_THAT(graft({"metrics"}).out, HasSubstr("\ngraft_holding_snapshots 3\n"));

  requests.clear();
  free_retired();
  EXPECT_EQ(query({"stats"}, "[.holding_threads, .holding_snapshots, .plugins_in_use]"), "[0,0,0]");
}

TEST_F(Changes, WaitNamesAPluginThatAnObjectHoldsOrThatStaysMapped) {
  must({"apply", put("maker.so", "maker", "maker maker")});
  const Ref<Object> made = [&] {
    const Scope scope;
    return send(runtime.find_class("Maker"), sample);
  }();
  EXPECT_TRUE(ends(graft({"replace", put("next.so", "maker", "next maker"), "--wait-timeout", "1"}),
                   5, {"maker.so) is "}));

  std::string bytes = plugin_bytes("kept");
  bytes[get_patch_name_offset() - 4] = 0;  // The note's flag for UNLOADABLE.
  write_file(plugins / "kept.so", bytes);
  must({"apply", "plugins/kept.so"});
  EXPECT_TRUE(
      ends(graft({"remove", "kept", "--wait"}), 0, {"stays mapped", "not built UNLOADABLE"}));
}

TEST_F(Changes, OperatorKilledWhileWaitingLeavesTheCommitAndFreesItsPlace) {
  control::Limits limits = patient();
  limits.connections = 1;
  restart(limits);
  runtime.apply(own_layer("own"));
  const PausedThread request = thread_inside<Scope>();
  Process waiting = start({"remove", "own", "--force", "--wait-timeout", "3600"});
  ASSERT_TRUE(eventually([&] { return ask() == "shop"; }));
  EXPECT_TRUE(ends(graft({"list"}), 3, {"connected already"}));
  waiting.kill();
  EXPECT_TRUE(eventually([&] { return graft({"list"}).status == 0; }));
}

TEST_F(Changes, StoppingTheEndpointAnswersAnOperatorWhoWaits) {
  runtime.apply(own_layer("own"));
  const PausedThread request = thread_inside<Scope>();
  Process waiting = start({"remove", "own", "--force", "--wait-timeout", "3600"});
  ASSERT_TRUE(eventually([&] { return ask() == "shop"; }));
  endpoint.reset();
  EXPECT_TRUE(ends(waiting.wait(), 5, {"committed"}));
}

using Rollback = ControlTest;

TEST_F(Rollback, RestoresCodeFromKeptBytesAsANewCommit) {
  must({"apply", put("sale.so", "sale", "first")});
  const std::string first = version();
  must({"apply", put("tax.so", "tax")});
  const std::string also_first = version();
  must({"replace", put("sale.so", "sale", "second"), "--wait"});
  must({"replace", put("sale.so", "sale", "third"), "--wait"});
  fs::remove(plugins / "sale.so");

  EXPECT_TRUE(ends(graft({"rollback", "sale", "--dry-run"}), 0, {"replace  -[Cart trail]"}));
  const Version before = statistics().version;
  must({"rollback", "sale"});
  EXPECT_EQ(statistics().version, before + 1);
  EXPECT_EQ(ask(), "tax second shop");
  must({"rollback", "sale"});
  EXPECT_EQ(ask(), "tax third shop");
  must({"rollback", "sale", "--to", also_first});
  EXPECT_EQ(ask(), "tax first shop");
  EXPECT_TRUE(ends(graft({"rollback", "sale", "--to", version()}), 0, {"nothing to change"}));
  EXPECT_TRUE(ends(graft({"rollback", "sale", "--to", "1"}), 1, {"go back to version " + first}));
  EXPECT_TRUE(ends(graft({"rollback", "sale", "--to", "99999999"}), 1, {"only at version"}));
  EXPECT_TRUE(ends(graft({"rollback", "shop"}), 1, {"part of the host"}));
  EXPECT_TRUE(ends(graft({"rollback", "ghost"}), 1, {"check the name"}));
  EXPECT_EQ(query({"history", "sale"}, "[.commits[].command]"),
            R"(["apply","replace","replace","rollback","rollback","rollback"])");
}

TEST_F(Rollback, UndoesAReplaceThatWasRepeatedMoreOftenThanVersionsAreKept) {
  must({"apply", put("sale.so", "sale", "good")});
  const std::string file = root / put("sale.so", "sale", "bad");
  Words versions;
  while (versions.size() < 2 * control::Limits{}.kept_versions) {
    ASSERT_EQ(post("/replace", {{"file", file}}).status, 200);
    versions.push_back(version());
  }
  must({"rollback", "sale"});
  EXPECT_EQ(ask(), "good shop");
  EXPECT_EQ(query({"history", "sale"}, "[.commits[].changes[].kept] | all"), "true");
  must({"rollback", "sale", "--to", versions.at(5)});
  EXPECT_EQ(ask(), "bad shop");
}

TEST_F(Rollback, RestoresTheRankAndKeepsNamedState) {
  must({"apply", put("a.so", "a")});
  must({"apply", put("b.so", "b", "b count")});
  const std::string in_the_middle = version();
  must({"apply", put("c.so", "c")});
  must({"remove", "b"});
  must({"rollback", "b"});
  EXPECT_EQ(ask(), "c b1 a shop");

  must({"remove", "b"});
  must({"apply", "plugins/b.so"});
  EXPECT_EQ(ask(), "b1 c a shop");
  EXPECT_TRUE(ends(graft({"rollback", "b", "--to", in_the_middle}), 0, {"move  b"}));
  EXPECT_EQ(ask(), "c b2 a shop");
  must({"rollback", "b"});
  EXPECT_EQ(ask(), "b3 c a shop");
}

TEST_F(Rollback, GoesNextToAPatchThatHasTakenItsRankAndRespectsItsDeclarations) {
  must({"apply", put("top.so", "top")});
  must({"apply", put("a.so", "a", "a <top")});
  must({"remove", "a"});
  must({"apply", put("b.so", "b", "b <top")});
  must({"rollback", "a"});
  EXPECT_EQ(ask(), "top a b shop");

  must({"remove", "a"});
  must({"remove", "top"});
  must({"apply", put("top.so", "top", "top <b")});
  EXPECT_TRUE(ends(graft({"rollback", "a"}), 1, {"cannot rank below patch \"top\""}));
}

TEST_F(Rollback, KnowsEveryVersionThatTheHostCommittedItself) {
  runtime.apply(load(root / put("sale.so", "sale", "first")));
  const Version second = runtime.replace(load(root / put("sale.so", "sale", "second")));
  runtime.commit(Change{}.remove("sale").apply(load(root / put("sale.so", "sale", "third"))));
  must({"rollback", "sale", "--to", std::to_string(second)});
  EXPECT_EQ(ask(), "second shop");
  EXPECT_THAT(graft({"history"}).out, ContainsRegex("Z +replace +sale +[0-9a-f]{12} +yes +host\n"));

  runtime.apply(own_layer("own"));
  must({"replace", put("own.so", "own", "fix")});
  EXPECT_TRUE(ends(graft({"rollback", "own"}), 1, {"part of the host"}));
}

TEST_F(Rollback, KeepsVersionsWithinItsBounds) {
  const auto kept_under = [&](auto control::Limits::* limit, std::size_t value) {
    control::Limits limits = patient();
    limits.*limit = value;
    restart(limits);
    runtime.apply(load(root / put("sale.so", "sale")));
    for (int build = 0; build < 4; ++build) {
      runtime.replace(load(root / put("sale.so", "sale", std::to_string(build))));
    }
    runtime.remove("sale");
    return query({"history", "sale"}, "[.commits[].changes[].kept | if . then 1 else 0 end]");
  };
  const std::size_t size = plugin_bytes("sale").size();
  EXPECT_EQ(kept_under(&control::Limits::kept_versions, 2), "[0,0,0,1,1,0]");
  EXPECT_EQ(kept_under(&control::Limits::kept_bytes, 3 * size), "[0,0,1,1,1,0]");
  EXPECT_EQ(kept_under(&control::Limits::history, 3), "[1,1,0]");
  EXPECT_EQ(kept_under(&control::Limits::kept_versions, 0), "[0,0,0,0,0,0]");
  EXPECT_TRUE(ends(graft({"rollback", "sale"}), 1, {"no earlier version"}));
}

TEST_F(Rollback, HistoryStaysTrueWhenACommitRunsOutOfMemory) {
  runtime.apply(load(root / put("sale.so", "sale", "first")));
  const Patch mapped = load(root / put("sale.so", "sale", "second"));
  for (int index = 0; ask() == "first shop"; ++index) {
    Change change;
    change.replace(load(plugins / "sale.so"));
    with_failed_allocation(index, [&] {
      try {
        runtime.commit(std::move(change));
      } catch (const std::bad_alloc&) {
        return;
      }
    });
  }
  EXPECT_EQ(query({"history", "sale"}, "[.commits[].changes[].action]"), R"(["apply","replace"])");
  must({"rollback", "sale"});
  EXPECT_EQ(ask(), "first shop");
}

}  // namespace
}  // namespace graft::test
