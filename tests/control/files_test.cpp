// Which files the endpoint loads.
#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>

#include "tests/control/fixture.hpp"

namespace graft::test {
namespace {

class Files : public ControlTest {
 protected:
  Files() {
    fs::create_directory(outside);
    write_file(outside / "sale.so", plugin_bytes("sale", "outside"));
    on_entry([](const std::string& label) { EXPECT_NE(label, "outside"); });
  }

  const fs::path outside = root / "plugins-other";  // Its name starts as the allowed one's does.
};

TEST_F(Files, NoLinkOrDotsLeadOutOfTheDirectory) {
  fs::create_symlink(outside / "sale.so", plugins / "link.so");
  fs::create_directory_symlink(outside, plugins / "door");
  for (const char* path : {"plugins-other/sale.so", "plugins/../plugins-other/sale.so",
                           "plugins/link.so", "plugins/door/sale.so"}) {
    EXPECT_TRUE(ends(graft({"apply", path}), 6, {"outside", plugins, "move it"})) << path;
  }
  for (const char* path : {"plugins", "plugins/door", "plugins/.."}) {
    EXPECT_TRUE(ends(graft({"sync", path}), 6, {"outside"})) << path;
  }
  EXPECT_EQ(post("/apply", {{"file", "plugins/link.so"}}).status, 400);
  EXPECT_EQ(post("/apply", {{"file", (root / put("a.so", "a")).native() + '\0'}}).status, 400);
  EXPECT_EQ(ask(), "shop");
}

TEST_F(Files, LinksAndDotsThatEndInsideAreFine) {
  fs::create_directory(plugins / "deep");
  fs::create_symlink(root / put("deep/a.so", "a"), outside / "way-in.so");
  must({"apply", "plugins-other/way-in.so"});
  must({"replace", "plugins-other/../plugins/./deep//a.so"});
  EXPECT_EQ(query({"list"}, ".patches[1].file"), plugins / "deep/a.so");
}

TEST_F(Files, SwapBetweenTheCheckAndTheReadLeadsNowhereElse) {
  fs::create_directory(plugins / "deep");
  const std::string file = root / put("deep/sale.so", "sale", "inside");
  fs::create_directory_symlink(outside, root / "directory-link");
  fs::create_symlink(outside / "sale.so", root / "file-link");
  for (const auto& pair : {std::pair{plugins / "deep", root / "directory-link"},
                           std::pair{fs::path{file}, root / "file-link"}}) {
    const BusyThread swapper{[&] {
      for (int turn = 0; turn < 2; ++turn) {
        EXPECT_EQ(
            renameat2(AT_FDCWD, pair.first.c_str(), AT_FDCWD, pair.second.c_str(), RENAME_EXCHANGE),
            0);
      }
    }};
    for (int attempt = 0; attempt < 200; ++attempt) {
      post("/apply", {{"file", file}, {"dry_run", "true"}});
    }
  }
  EXPECT_FALSE(logs(control::content_hash(contents_of(outside / "sale.so"))));
  must({"apply", file});
}

TEST_F(Files, SyncListsAndReadsTheDirectoryThatItChecked) {
  fs::create_directory(plugins / "deep");
  put("deep/sale.so", "sale", "inside");
  must({"sync", "plugins/deep"});
  fs::create_directory(root / "empty");
  const fs::path link = root / "link";
  fs::create_directory_symlink(root / "empty", link);
  const BusyThread swapper{[&] {
    EXPECT_EQ(
        renameat2(AT_FDCWD, (plugins / "deep").c_str(), AT_FDCWD, link.c_str(), RENAME_EXCHANGE),
        0);
  }};
  for (int attempt = 0; attempt < 500; ++attempt) {
    post("/sync", {{"directory", plugins / "deep"}, {"force", "true"}});
    ASSERT_EQ(ask(), "inside shop");
  }
}

TEST_F(Files, WhatOthersCanWriteIsRefused) {
  fs::create_directory(plugins / "deep");
  const fs::path file = root / put("deep/a.so", "a");
  for (const fs::path& place : {file, plugins / "deep", plugins}) {
    for (const fs::perms bit : {fs::perms::group_write, fs::perms::others_write}) {
      fs::permissions(place, bit, fs::perm_options::add);
      EXPECT_TRUE(ends(graft({"apply", file}), 6, {"write to \"" + place.native() + '"', "chmod"}));
      EXPECT_ERROR(
          control::sync(runtime, plugins / "deep" / ".." / (place == plugins ? "" : "deep")),
          untrusted_file, "other users");
      fs::permissions(place, bit, fs::perm_options::remove);
    }
  }
  EXPECT_TRUE(logs("refused: cannot use"));
  must({"apply", file});
}

TEST_F(Files, AnotherUsersFileIsRefused) {
  if (chown((root / put("a.so", "a")).c_str(), 65534, 0) != 0) GTEST_SKIP() << "it needs root";
  EXPECT_TRUE(ends(graft({"apply", "plugins/a.so"}), 6, {"belongs to uid 65534"}));
}

TEST_F(Files, WhatIsNoPluginIsRefusedWithoutWaiting) {
  ASSERT_EQ(mkfifo((plugins / "pipe.so").c_str(), 0600), 0);
  write_file(plugins / "text.so", "hello");
  write_file(plugins / "huge.so", "");
  fs::resize_file(plugins / "huge.so", max_plugin_bytes + 1);
  fs::create_symlink("loop.so", plugins / "loop.so");
  EXPECT_TRUE(ends(graft({"apply", "plugins/pipe.so"}), 6, {"FIFO"}));
  EXPECT_TRUE(ends(graft({"apply", "plugins/text.so"}), 6, {"not an ELF file"}));
  EXPECT_TRUE(ends(graft({"apply", "plugins/huge.so"}), 6, {"the limit"}));
  EXPECT_TRUE(ends(graft({"apply", "plugins/loop.so"}), 6, {"symbolic links"}));
  EXPECT_TRUE(ends(graft({"apply", "plugins"}), 6, {"a directory"}));
}

TEST_F(Files, HostsDirectoriesAreCheckedAtTheStartAndMayBeNone) {
  endpoint.reset();
  EXPECT_ERROR(control::Endpoint(runtime, socket, {root / "typo"}), unreadable_file, "typo");
  fs::permissions(outside, fs::perms::all);
  EXPECT_ERROR(control::Endpoint(runtime, socket, {plugins, outside}), untrusted_file, "chmod");
  EXPECT_FALSE(fs::exists(socket));

  endpoint.emplace(runtime, socket, control::Directories{}, patient());
  EXPECT_TRUE(ends(graft({"apply", put("a.so", "a")}), 6, {"outside"}));
  must({"list"});
}

}  // namespace
}  // namespace graft::test
