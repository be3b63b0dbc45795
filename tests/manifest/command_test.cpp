// The type check in a sync and in `graft check`.
#include <filesystem>
#include <initializer_list>

#include <graft/control.hpp>

#include "fixture.hpp"
#include "tests/support/program.hpp"

namespace shop {
namespace {

namespace fs = std::filesystem;
using graft::test::ends;

class ReleaseCheck : public TypeCheck {
 protected:
  ~ReleaseCheck() override {
    std::error_code ignored;
    fs::remove_all(directory, ignored);
  }

  void sync_release(std::initializer_list<std::string> plugins) {
    const fs::path release = directory / std::to_string(++release_count);
    fs::create_directory(release);
    for (const std::string& name : plugins) {
      graft::test::write_file(release / (name + ".so"),
                              graft::test::contents_of(get_plugin_path(name)));
    }
    graft::control::sync(runtime, release);
  }

  graft::test::Ended run_check(graft::test::Words arguments) {
    arguments.insert(arguments.begin(), {GRAFT_COMMAND, "check"});
    return graft::test::Process{arguments, directory}.wait();
  }

  const fs::path directory = graft::test::scratch_directory();
  const std::string host = fs::canonical("/proc/self/exe");
  int release_count = 0;
};

TEST_F(ReleaseCheck, SyncRunsNoPluginsCodeUnlessAllAgree) {
  EXPECT_ERROR(sync_release({"peer", "changed-quote"}), state_mismatch, "shop::Quote::tax");
  EXPECT_ERROR(sync_release({"first", "peer-changed-ticket"}), state_mismatch, "Ticket::number");
  EXPECT_EQ(initializer_count, 0);

  sync_release({"first", "peer"});
  EXPECT_ERROR(sync_release({"changed-totals", "peer"}), state_mismatch, "shop::Totals::count");
  EXPECT_EQ(initializer_count, 2);

  sync_release({"changed-ticket", "peer-changed-ticket"});
  EXPECT_EQ(initializer_count, 4);
}

TEST_F(ReleaseCheck, CommandNeedsNoServer) {
  const std::string first = get_plugin_path("first");
  EXPECT_TRUE(ends(run_check({"--host", host, first, get_plugin_path("peer")}), 0,
                   {"types-first.so agrees with", "types-peer.so agrees with"}));
  EXPECT_TRUE(ends(run_check({get_plugin_path("changed-quote"), "--host", host}), 1,
                   {"shop::Quote::tax: offset 8 in the host, 0 in the plugin"}));
  EXPECT_TRUE(
      ends(run_check({first, get_plugin_path("peer-changed-ticket"), "--host", host, "--json"}), 1,
           {R"("error")", "Ticket::number"}));
  EXPECT_TRUE(ends(run_check({get_plugin_path("hidden"), "--host", host}), 6, {"its own copy"}));
}

TEST_F(ReleaseCheck, CommandRejectsAWrongHost) {
  const std::string first = get_plugin_path("first");
  graft::test::write_file(directory / "script", "#!/bin/sh\n");
  EXPECT_TRUE(ends(run_check({first}), 2, {"--host"}));
  EXPECT_TRUE(ends(run_check({first, "--host", "missing"}), 2, {"missing"}));
  EXPECT_TRUE(ends(run_check({first, "--host", "script"}), 2, {"dynamically linked executable"}));
  EXPECT_TRUE(ends(run_check({first, "--host", "/bin/sh"}), 2, {"does not link graft"}));
}

}  // namespace
}  // namespace shop
