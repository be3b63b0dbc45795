// Objective-C libraries, which have no entry point and no name of their own.
#include <objc/runtime.h>

#include <graft/control.hpp>
#include <graft/graft.hpp>
#include <graft/objc.hpp>

#include "tests/support/program.hpp"

namespace graft::test {
namespace {

TEST(ObjectiveC, LibrariesAreInspectedAppliedSyncedAndRolledBack) {
  const fs::path root = scratch_directory();
  const control::Endpoint endpoint{
      objc::runtime(), root / "graft.sock", {root}, {.client_time = std::chrono::seconds{100}}};
  const auto graft = [&](Words arguments) {
    arguments.insert(arguments.begin(), GRAFT_COMMAND);
    return Process{std::move(arguments), root, {"GRAFT_SOCKET=graft.sock"}}.wait();
  };
  const auto copy = [&](const std::string& price, const char* file) {
    write_file(root / file, contents_of(LIBRARY_FOLDER "/libtill-" + price + ".so"));
    return file;
  };
  const auto price = [] {
    const Scope scope;
    return send(objc::from_id(objc_getClass("Till")), Selector<long()>{"price"});
  };

  EXPECT_TRUE(ends(graft({"inspect", copy("100", "till.so")}), 0, {" till\n", "never unmapped"}));
  ASSERT_TRUE(ends(graft({"apply", "till.so"}), 0));
  EXPECT_EQ(price(), 100);
  EXPECT_TRUE(ends(graft({"replace", copy("200", "till.so"), "--wait"}), 0, {"stays mapped"}));
  EXPECT_EQ(price(), 200);
  EXPECT_TRUE(ends(graft({"rollback", "till"}), 0));
  EXPECT_EQ(price(), 100);

  EXPECT_TRUE(ends(graft({"apply", copy("90", "weekend.so"), "--dry-run"}), 0,
                   {"would apply  weekend", "note: ", "+[Till price]"}));
  copy("100", "till.so");
  EXPECT_TRUE(ends(graft({"sync", "."}), 0, {"apply  weekend"}));
  EXPECT_EQ(price(), 90);
  EXPECT_TRUE(ends(graft({"sync", "."}), 0, {"nothing to change"}));
  EXPECT_TRUE(ends(graft({"remove", "weekend"}), 0));
  EXPECT_EQ(price(), 100);
  fs::remove_all(root);
}

TEST(ObjectiveC, EachFailedLoadMethodIsReportedAndTheOthersRun) {
  const fs::path root = scratch_directory();
  const control::Endpoint endpoint{
      objc::runtime(), root / "graft.sock", {root}, {.client_time = std::chrono::seconds{100}}};
  write_file(root / "database.so", contents_of(LIBRARY_FOLDER "/libfailing-load.so"));
  // The replace maps nothing new and so runs no +load, but the build is still not initialised.
  for (const char* command : {"apply", "replace"}) {
    const Ended ended =
        Process{{GRAFT_COMMAND, command, "database.so"}, root, {"GRAFT_SOCKET=graft.sock"}}.wait();
    EXPECT_TRUE(ends(ended, 8,
                     {"patch \"database\": +[Database load] threw",
                      "patch \"database\": +[Database(Cache) load] threw", "the commit stands"}));
    EXPECT_EQ(ended.out.find("+[Database load]"), ended.out.rfind("+[Database load]"));
    const Scope scope;
    EXPECT_EQ(send(objc::from_id(objc_getClass("Database")), Selector<long()>{"loadCount"}), 1);
  }
  objc::runtime().remove("database");
  fs::remove_all(root);
}

}  // namespace
}  // namespace graft::test
