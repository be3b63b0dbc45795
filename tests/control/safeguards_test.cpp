// Changes that need --force, the rollback of a first apply, and the side effects that a change
// reports: destroyed named state and failed hooks.
#include <stdexcept>

#include "tests/control/fixture.hpp"

namespace graft::test {
namespace {

using Force = ControlTest;

TEST_F(Force, IsRequiredToRemoveAPatchOfTheHost) {
  runtime.apply(own_layer("own"));
  const std::string version_before = version();
  EXPECT_TRUE(ends(graft({"remove", "own"}), 1, {"\"own\" cannot be undone", "--force"}));
  const control::Reply reply = post("/remove", {{"name", "own"}});
  EXPECT_EQ(reply.status, 409);
  EXPECT_EQ(jq(".error.code", reply.body), "force_required");
  EXPECT_TRUE(ends(graft({"remove", "own", "--dry-run"}), 1,
                   {"remove  -[Cart trail]", "conflict: removing patch", "--force"}));
  EXPECT_TRUE(ends(graft({"remove", "own", "--dry-run", "--force"}), 0, {"no conflict"}));
  EXPECT_EQ(version(), version_before);
  EXPECT_EQ(query({"history", "own"}, "[.commits[].command]"), R"(["host"])");

  must({"remove", "own", "--force"});
  EXPECT_EQ(ask(), "shop");
  EXPECT_TRUE(logs("remove \"own\" (forced): remove patch \"own\": committed"));
}

TEST_F(Force, IsRequiredToRemoveAPluginThatReplacedAPatchOfTheHost) {
  runtime.apply(own_layer("own"));
  must({"replace", put("fix.so", "own", "fixed")});
  EXPECT_TRUE(ends(graft({"remove", "own"}), 1, {"only the host can apply", "--force"}));
  EXPECT_EQ(ask(), "fixed shop");
  EXPECT_EQ(post("/remove", {{"name", "own"}, {"force", "true"}}).status, 200);
  EXPECT_EQ(ask(), "shop");
}

TEST_F(Force, IsRequiredToRemoveAPluginThatTheHistoryCannotKeep) {
  for (const auto limit :
       {&control::Limits::kept_versions, &control::Limits::kept_bytes, &control::Limits::history}) {
    control::Limits limits = patient();
    limits.*limit = 0;
    restart(limits);
    must({"apply", put("sale.so", "sale")});
    for (const char* command : {"remove", "rollback"}) {
      EXPECT_TRUE(ends(graft({command, "sale"}), 1, {"limit is too low", "--force"}));
    }
    EXPECT_EQ(ask(), "sale shop");
    must({"rollback", "sale", "--force"});
    EXPECT_EQ(ask(), "shop");
  }
}

TEST_F(Force, IsRequiredIfTheOtherStepsOfASyncWouldEvictARemovedPlugin) {
  control::Limits limits = patient();
  limits.kept_bytes = plugin_bytes("a").size();
  restart(limits);
  put("a.so", "a");
  put("b.so", "b");
  must({"sync", "plugins"});
  fs::remove(plugins / "a.so");
  put("b.so", "b", "changed");
  EXPECT_TRUE(ends(graft({"sync", "plugins"}), 1, {"\"a\" cannot be undone"}));

  put("b.so", "b");
  must({"sync", "plugins"});
  must({"rollback", "a"});
  EXPECT_EQ(ask(), "b a shop");
}

TEST_F(Force, IsRequiredForASyncThatRemovesEveryPlugin) {
  EXPECT_TRUE(ends(graft({"sync", "plugins"}), 0, {"nothing to change"}));
  put("a.so", "a");
  put("b.so", "b");
  must({"sync", "plugins"});
  fs::create_directory(plugins / "empty");
  fs::create_directory(plugins / "unrelated");
  put("unrelated/c.so", "c");
  for (const char* directory : {"empty", "unrelated"}) {
    const std::string path = plugins / directory;
    EXPECT_TRUE(ends(graft({"sync", path}), 1, {"every applied plugin (2)", "--force"}));
    EXPECT_TRUE(ends(graft({"sync", path, "--dry-run"}), 1, {"would remove  a", "--force"}));
    EXPECT_ERROR(control::sync(runtime, path), force_required, "every applied plugin");
  }
  EXPECT_EQ(ask(), "b a shop");

  must({"sync", "plugins/unrelated", "--force"});
  EXPECT_EQ(ask(), "c shop");
  control::sync(runtime, plugins / "empty", {}, {.force = true});
  EXPECT_EQ(ask(), "shop");
}

using FirstApply = ControlTest;

TEST_F(FirstApply, IsUndoneByARollbackAndRestoredByTheNext) {
  must({"apply", put("sale.so", "sale")});
  must({"replace", "plugins/sale.so"});
  EXPECT_TRUE(ends(graft({"rollback", "sale", "--dry-run"}), 0, {"would remove  sale"}));
  for (const char* expected : {"shop", "sale shop", "shop", "sale shop"}) {
    must({"rollback", "sale"});
    EXPECT_EQ(ask(), expected);
  }
}

TEST_F(FirstApply, ThatWasRolledBackDoesNotReturnWithTheRollbackOfAnotherBuild) {
  for (const char* build : {"first", "second"}) {
    must({"apply", put("sale.so", "sale", build)});
    must({"rollback", "sale"});
    EXPECT_EQ(ask(), "shop") << build;
  }
}

TEST_F(FirstApply, IsNotAssumedIfEarlierVersionsAreUnknown) {
  must({"apply", put("sale.so", "sale", "first")});
  control::Limits limits = patient();
  limits.kept_versions = 0;
  restart(limits);
  EXPECT_TRUE(ends(graft({"rollback", "sale", "--force"}), 1, {"no earlier version"}));

  must({"apply", put("tax.so", "tax", "old")});
  must({"replace", put("tax.so", "tax", "newer")});
  EXPECT_TRUE(ends(graft({"rollback", "tax", "--force"}), 1, {"no earlier version"}));
  EXPECT_EQ(ask(), "newer first shop");
}

using SideEffects = ControlTest;

Patch make_patch_with_state(const std::string& name, const Words& state_names) {
  Patch patch{name};
  for (const std::string& state_name : state_names) static_cast<void>(patch.state<int>(state_name));
  static_cast<void>(patch.object_state<int>("visits"));
  return patch;
}

TEST_F(SideEffects, DryRunOfTheRuntimeNamesTheStateThatWouldBeDestroyed) {
  using StateNames = std::vector<StateName>;
  runtime.apply(make_patch_with_state("meter", {"served", "errors"}));
  runtime.apply(make_patch_with_state("audit", {}));
  const auto list_destroyed = [&](const Change& change) {
    return runtime.dry_run(change).destroyed_state;
  };
  EXPECT_EQ(list_destroyed(Change{}.replace(make_patch_with_state("audit", {"more"}))),
            StateNames{});
  EXPECT_EQ(list_destroyed(Change{}.replace(make_patch_with_state("meter", {"served"}))),
            (StateNames{{"meter", "errors"}}));
  EXPECT_EQ(list_destroyed(Change{}.remove("audit").apply(make_patch_with_state("audit", {}))),
            (StateNames{{"audit", "visits"}}));
  EXPECT_EQ(
      list_destroyed(Change{}.remove("meter").replace(Patch{"audit"})),
      (StateNames{
          {"audit", "visits"}, {"meter", "errors"}, {"meter", "served"}, {"meter", "visits"}}));
}

TEST_F(SideEffects, DestroyedStateIsInTheDryRunTheResultAndTheHistory) {
  must({"apply", put("sale.so", "sale")});
  EXPECT_EQ(query({"replace", put("sale.so", "sale", "next")}, ".destroyed_state"), "[]");
  EXPECT_TRUE(ends(graft({"remove", "sale", "--dry-run"}), 0,
                   {R"(would destroy state "asked" of patch "sale")"}));
  const std::string expected_line = R"(destroyed state "asked" of patch "sale")";
  EXPECT_TRUE(ends(graft({"remove", "sale"}), 0, {expected_line}));
  EXPECT_TRUE(ends(graft({"history"}), 0, {"version " + version() + ": " + expected_line}));

  runtime.apply(make_patch_with_state("own", {"asked"}));
  EXPECT_EQ(query({"replace", put("own.so", "own")}, ".destroyed_state"),
            R"([{"name":"visits","patch":"own"}])");
}

TEST_F(SideEffects, FailedLoadHookIsInTheOutputTheExitCodeAndTheHistory) {
  on_entry([](const std::string& label) {
    if (label == "hook") throw std::runtime_error{"no database\x1b"};
  });
  const Ended applied = graft({"apply", put("sale.so", "sale", "sale hook"), "--wait"});
  const std::string expected_line =
      R"(patch "sale": the on_load hook of class "Cart" threw "no database\x1b")";
  EXPECT_TRUE(ends(applied, 8, {expected_line, "as version " + version(), "the commit stands"}));
  EXPECT_EQ(ask(), "sale shop");
  EXPECT_TRUE(ends(graft({"history"}), 0, {"version " + version() + ": " + expected_line}));

  put("tax.so", "tax", "tax hook");
  put("sale.so", "sale", "next hook");
  const control::Reply reply = post("/sync", {{"directory", plugins}});
  EXPECT_EQ(reply.status, 200);
  EXPECT_EQ(jq("[.outcome, .failed_hooks[].patch]", reply.body), R"(["committed","sale","tax"])");
  EXPECT_TRUE(ends(graft({"rollback", "sale", "--json"}), 8, {"no database"}));

  runtime.replace(load(plugins / "tax.so"));
  EXPECT_EQ(query({"history", "tax"}, "[.commits[] | .command, .failed_hooks[].patch]"),
            R"(["sync","tax","host","tax"])");
  on_entry({});
  EXPECT_EQ(query({"replace", "plugins/tax.so"}, ".failed_hooks"), "[]");
}

TEST_F(SideEffects, RepeatedSyncRunsAFailedLoadHookUntilItSucceeds) {
  on_entry([](const std::string& label) {
    if (label == "hook") throw std::runtime_error{"no database"};
  });
  put("sale.so", "sale", "sale hook");
  put("tax.so", "tax");
  for (const char* expected : {"apply  sale", "replace  sale"}) {
    EXPECT_TRUE(ends(graft({"sync", "plugins"}), 8, {expected, "no database"}));
  }
  on_entry({});
  EXPECT_EQ(query({"sync", "plugins"}, "[.changes[].patch, .failed_hooks]"), R"(["sale",[]])");
  EXPECT_TRUE(ends(graft({"sync", "plugins"}), 0, {"nothing to change"}));
}

}  // namespace
}  // namespace graft::test
