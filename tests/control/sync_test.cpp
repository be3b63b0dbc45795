// Making the plugins match a directory.
#include <algorithm>
#include <atomic>
#include <random>

#include "tests/control/fixture.hpp"

namespace graft::test {
namespace {

class Sync : public ControlTest {
 protected:
  /// What a cart answers in a host that has just started from the directory.
  [[nodiscard]] std::string after_restart() const {
    Host fresh;
    control::sync(fresh.runtime, plugins);
    return fresh.ask();
  }

  [[nodiscard]] std::string synced_steps() const {
    return query({"sync", "plugins"}, R"([.changes[] | .action + " " + .patch] | join(", "))");
  }
};

TEST_F(Sync, AddsReplacesMovesAndRemovesInOneCommit) {
  for (const char* name : {"a", "b", "c", "d"}) put(std::string{name} + ".so", name);
  put("e.so", "e", "e count");
  EXPECT_EQ(synced_steps(), "apply a, apply b, apply c, apply d, apply e");
  EXPECT_EQ(ask(), "e1 d c b a shop");

  fs::remove(plugins / "a.so");
  put("c.so", "c", "C");
  put("bb.so", "bb");
  fs::rename(plugins / "e.so", plugins / "0.so");
  const Version before = statistics().version;
  EXPECT_TRUE(
      ends(graft({"sync", "plugins", "--dry-run"}), 0, {"would move     e", "-[Cart trail]"}));
  EXPECT_EQ(synced_steps(), "remove a, move e, apply bb, replace c");
  EXPECT_EQ(statistics().version, before + 1);
  EXPECT_EQ(ask(), "d C bb b e2 shop");  // A move keeps the named state.

  EXPECT_TRUE(ends(graft({"sync", "plugins", "--wait"}), 0, {"nothing to change"}));
  EXPECT_EQ(statistics().version, before + 1);
}

TEST_F(Sync, RanksFollowDeclarationsAndThenFileNames) {
  put("1.so", "waits", "waits >z");
  put("2.so", "z");
  put("3.so", "met", "met >shop");
  put("4.so", "a");
  put("5.so", "sinks", "sinks <met");
  must({"sync", "plugins"});
  EXPECT_EQ(ask(), "a met sinks waits z shop");
}

TEST_F(Sync, LeavesTheHostsOwnPatchesInTheirOrder) {
  must({"apply", put("a.so", "a")});
  runtime.apply(own_layer("own"));
  put("b.so", "b", "b <own");
  must({"sync", "plugins"});
  EXPECT_EQ(ask(), "a own b shop");

  put("fix.so", "own", "fixed");
  must({"sync", "plugins"});
  EXPECT_EQ(ask(), "a fixed b shop");
  fs::remove(plugins / "fix.so");
  EXPECT_TRUE(ends(graft({"sync", "plugins"}), 1, {"a patch of the host's own"}));
}

TEST_F(Sync, AgreesWithARestartWhateverCameBefore) {
  std::mt19937 random{5};
  Words names{"a", "b", "c", "d", "e", "f"};
  for (int round = 0; round < 40; ++round) {
    for (const fs::path& file : fs::directory_iterator{plugins}) fs::remove(file);
    // The declarations all agree with this hidden order, so they can be met.
    std::ranges::shuffle(names, random);
    const std::size_t count = random() % (names.size() + 1);
    std::vector<std::pair<std::string, std::string>> upper_and_lower;
    for (std::size_t index = 0; index < count; ++index) {
      std::string script = names[index] + std::to_string(random() % 2);
      if (const std::size_t other = random() % (2 * count); other < count && other != index) {
        script += (other < index ? " >" : " <") + names[other];
        upper_and_lower.emplace_back(names[std::max(index, other)], names[std::min(index, other)]);
      }
      put(std::to_string(random() % 3) + names[index] + ".so", names[index], script);
    }

    const control::Reply reply = post("/sync", {{"directory", plugins}, {"force", "true"}});
    ASSERT_EQ(reply.status, 200) << reply.body;
    const std::string answer = ask();
    ASSERT_EQ(answer, after_restart()) << "round " << round;
    ASSERT_EQ(runtime.patches().size(), count + 1);
    for (const auto& [upper, lower] : upper_and_lower) {
      EXPECT_LT(answer.find(upper), answer.find(lower)) << answer;
    }
    // Leaves some other order for the next round to start from.
    post("/rollback", {{"name", names[random() % names.size()]}});
  }
}

TEST_F(Sync, SkipsStrayFiles) {
  put("sale.so", "sale");
  for (const char* stray :
       {"sale.so~", "sale.so.bak", ".sale.so.Xa1b2c", "._sale.so", "#sale.so#"}) {
    put(stray, "sale", "stray");
  }
  write_file(plugins / "README", "Plugins go here.\n");
  fs::create_symlink("nowhere", plugins / ".#sale.so");
  fs::create_directory(plugins / "old");
  put("old/tax.so", "tax");
  fs::create_directory(plugins / "symbols.so");
  EXPECT_TRUE(ends(graft({"sync", "plugins"}), 0,
                   {"skipped README", "skipped sale.so~", "skipped symbols.so"}));
  EXPECT_EQ(ask(), "sale shop");
  EXPECT_EQ(after_restart(), "sale shop");
}

TEST_F(Sync, HalfCopiedPluginFailsItBeforeAnyCodeRuns) {
  must({"apply", put("a.so", "a")});
  put("a.so", "a", "changed");
  on_entry([](const std::string&) { ADD_FAILURE() << "a plugin ran"; });
  const std::string whole = plugin_bytes("z");
  const std::string half = whole.substr(0, whole.size() / 2);
  for (const std::string& bytes : {std::string{}, half, whole.substr(0, whole.size() - 1),
                                   half + std::string(whole.size() - half.size(), '\0')}) {
    write_file(plugins / "z.so", bytes);
    EXPECT_TRUE(ends(graft({"sync", "plugins"}), 6, {"z.so", "copy or build it again"}));
    EXPECT_TRUE(logs(control::content_hash(bytes) + ": refused"));
  }
  EXPECT_ERROR(after_restart(), not_a_plugin, "z.so");
  EXPECT_EQ(ask(), "a shop");
}

TEST_F(Sync, RefusesADirectoryThatCannotBeMet) {
  const std::string before = version();
  const auto refuses = [&](const char* name, const char* script, const Words& phrases) {
    put("b.so", name, script);
    return ends(graft({"sync", "plugins"}), 1, phrases);
  };
  put("a.so", "a", "a >b");
  EXPECT_TRUE(refuses("a", "twin", {"a.so", "b.so", "both patch \"a\""}));
  EXPECT_TRUE(refuses("c", "c", {"\"b\", which is neither"}));
  EXPECT_TRUE(refuses("b", "b >a", {"both above and below"}));
  EXPECT_TRUE(refuses("b", "b >b", {"both above and below"}));
  EXPECT_TRUE(refuses("b", "b new", {"would hide"}));
  EXPECT_TRUE(ends(graft({"sync", "plugins/a.so"}), 6, {"Not a directory"}));
  EXPECT_EQ(version(), before);
}

TEST_F(Sync, EndsAsTheDirectorySaysWhileTheHostCommits) {
  put("a.so", "a");
  write_file(root / "late.so", plugin_bytes("late"));
  on_entry([&](const std::string& label) {
    if (label == "a") runtime.apply(load(root / "late.so"));
  });
  EXPECT_EQ(query({"sync", "plugins", "--force"}, "[.changes[] | .action, .patch]"),
            R"(["remove","late","apply","a"])");
  EXPECT_EQ(ask(), "a shop");
}

TEST_F(Sync, WithNothingToChangeIsNotOvertakenByABusyHost) {
  for (int index = 0; index < 20; ++index)
    put(std::to_string(index) + ".so", std::to_string(index));
  must({"sync", "plugins"});
  Patch own{"own"};
  own.below("0");
  runtime.apply(std::move(own));
  const BusyThread host{[&] { runtime.replace(Patch{"own"}); }};
  std::atomic<int> entries{0};
  on_entry([&](const std::string&) { ++entries; });
  for (int round = 0; round < 10; ++round) {
    EXPECT_THAT(post("/sync", {{"directory", plugins}}).body, HasSubstr("unchanged"));
  }
  EXPECT_EQ(entries, 10 * 20);
}

TEST_F(Sync, ThatIsSlowDoesNotUndoTheSyncOfANewerRelease) {
  const auto ship = [&](const std::string& label) {
    fs::rename(root / put(".a.so", "a", label), plugins / "a.so");
  };
  on_entry([&](const std::string& label) {
    if (label != "slow") return;
    ship("newer");
    must({"sync", "plugins"});
  });
  // In the second round, the newer release's sync has nothing to commit.
  for (int round = 0; round < 2; ++round) {
    ship("slow");
    EXPECT_EQ(synced_steps(), "");
    EXPECT_EQ(ask(), "newer shop");
  }

  int shipped = 0;
  on_entry([&](const std::string&) { ship(std::to_string(++shipped)); });
  EXPECT_ERROR(after_restart(), stale_version, "new files, overtook the sync 16 times");
}

TEST_F(Sync, FollowsALinkToTheCurrentReleaseAndLeavesUnchangedPluginsAlone) {
  for (const std::string release : {"1", "2"}) {
    fs::create_directory(plugins / release);
    put(release + "/same.so", "same");
    put(release + "/sale.so", "sale", "sale" + release);
  }
  fs::create_directory_symlink("plugins/1", root / "current");
  control::sync(runtime, root / "current");
  endpoint.emplace(runtime, socket, control::Directories{root / "current"}, patient());
  fs::remove(root / "current");
  fs::create_directory_symlink("plugins/2", root / "current");
  EXPECT_EQ(query({"sync", "current"}, "[.changes[].patch]"), R"(["sale"])");
  must({"rollback", "sale"});
  EXPECT_EQ(ask(), "same sale1 shop");
}

TEST_F(Sync, TakesLinksOnlyIntoTheHostsDirectories) {
  fs::create_directory(plugins / "enabled");
  put("sale.so", "sale");
  fs::create_symlink("../sale.so", plugins / "enabled/10-sale.so");
  must({"sync", "plugins/enabled"});
  Host fresh;
  EXPECT_ERROR(control::sync(fresh.runtime, plugins / "enabled"), untrusted_file, "outside");
  control::sync(fresh.runtime, plugins / "enabled", {plugins});
  EXPECT_EQ(fresh.ask(), "sale shop");
  EXPECT_EQ(ask(), "sale shop");
}

}  // namespace
}  // namespace graft::test
