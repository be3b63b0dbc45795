// Which definitions a plugin gets: its own symbols, and the right builds of its libraries.
#include <dlfcn.h>
#include <fmt/format.h>

#include "fixture.hpp"
#include "linked.hpp"
#include "runtime/plugins/file_check.hpp"
#include "tests/support/program.hpp"

#ifdef HAS_CONTROL
#include <graft/control.hpp>
#include <graft/control/client.hpp>
#endif

long probe_own_function() { return 1; }
const volatile long probe_own_constant = 1;
long probe_own_variable = 1;
thread_local long probe_own_thread_local = 1;

namespace probe {
namespace {

class Linking : public PluginTest {
 protected:
  static void write_library(const fs::path& path, const char* source, int build) {
    fs::remove(path);
    write_file(path, Bytes{source}.replace("build=0", fmt::format("build={}", build)).text);
  }

  /// Writes a release whose plugin has the reading `rate`, and returns the plugin's path.
  std::string write_release(const char* name, int rate,
                            const char* library_directory = "lib") const {
    const fs::path libraries = directory / name / library_directory;
    fs::create_directories(libraries);
    write_library(libraries / "libprobe-base.so", BASE_LIBRARY_FILE, rate / 10);
    write_library(libraries / "libprobe-rate.so", RATE_LIBRARY_FILE, rate % 10);
    return write(Bytes{LINKED_FILE}, fmt::format("{}/linked.so", name));
  }

  const graft::Selector<long()> read_own_symbols{"readOwnSymbols"};
};

TEST_F(Linking, OwnSymbolsAreNotReplacedByTheHosts) {
  ASSERT_EQ(dlsym(RTLD_DEFAULT, "probe_own_variable"), &probe_own_variable);
  runtime.apply(graft::load(write_release("one", 11)));
  EXPECT_EQ(ask(read_own_symbols), 222222);
}

TEST_F(Linking, SymbolsAreFoundWithoutASectionTable) {
  Bytes bytes{LINKED_FILE};
  const std::size_t symbol_count =
      graft::detail::inspect_plugin(bytes.text, "file").defined_symbols.size();
  bytes.set(offsetof(Elf64_Ehdr, e_shnum), Elf64_Half{0});
  EXPECT_GE(symbol_count, 5);
  EXPECT_EQ(graft::detail::inspect_plugin(bytes.text, "file").defined_symbols.size(), symbol_count);
}

TEST_F(Linking, SamePluginRunsEachReleasesLibraries) {
  const auto load_releases = [&] {
    runtime.apply(graft::load(write_release("one", 11)));
    EXPECT_EQ(ask(reading), 11);
    for (const auto& [name, rate] : {std::pair{"two", 12}, {"two", 22}, {"a:b", 33}, {"one", 11}}) {
      runtime.replace(graft::load(write_release(name, rate)));
      EXPECT_EQ(ask(reading), rate);
    }
  };
  in_fresh_process_with("GRAFT_CACHE_DIR", "none", [&] {
    load_releases();
    fs::remove_all(directory);
  });
  load_releases();
}

TEST_F(Linking, EqualReleasesShareOneMapping) {
  runtime.apply(graft::load(write_release("one", 44)));
  const Footprint footprint = settled();
  runtime.replace(graft::load(write_release("two", 44)));
  EXPECT_EQ(settled(), footprint);
}

TEST_F(Linking, OriginIsTheDirectoryOfALinksTarget) {
  fs::create_symlink(write_release("one", 45), directory / "current.so");
  runtime.apply(graft::load(directory / "current.so"));
  EXPECT_EQ(ask(reading), 45);
}

TEST_F(Linking, OverwritingALibraryDoesNoHarm) {
  runtime.apply(graft::load(write_release("one", 46)));
  fs::resize_file(directory / "one/lib/libprobe-base.so", 0);
  EXPECT_EQ(ask(reading), 46);
}

TEST_F(Linking, MissingOrTruncatedLibraryIsNamed) {
  {
    const graft::Patch earlier_release = graft::load(write_release("one", 47));
  }
  baseline = settled();
  const std::string file = write_release("two", 47);
  fs::resize_file(directory / "two/lib/libprobe-base.so", 1000);
  expect_refusal(file, graft::ErrorCode::incompatible_plugin, {"libprobe-base.so", "truncated"});
  fs::remove(directory / "two/lib/libprobe-base.so");
  expect_refusal(file, graft::ErrorCode::incompatible_plugin, {"libprobe-base.so", "No such file"});
}

TEST_F(Linking, LibraryThatTheHostHasLoadedMustBeTheSameBuild) {
  in_forked_child([&] {
    const std::string first = write_release("one", 51);
    ASSERT_NE(dlopen((directory / "one/lib/libprobe-base.so").c_str(), RTLD_NOW), nullptr);
    runtime.apply(graft::load(first));
    runtime.replace(graft::load(write_release("two", 52)));
    EXPECT_EQ(ask(reading), 52);
    for (const char* name : {"two", "one"}) {
      EXPECT_ERROR(graft::load(write_release(name, 62)), incompatible_plugin, "libprobe-base.so",
                   "another build");
    }
  });
}

#ifdef HAS_CONTROL
TEST_F(Linking, SyncAndRollbackFollowTheLibraries) {
  const fs::path root = scratch_directory();
  const graft::control::Endpoint endpoint{runtime, root / "socket", {directory}};
  const auto post = [&](const char* path, const graft::control::Parameters& parameters) {
    const graft::control::Reply reply =
        graft::control::request(root / "socket", "POST", path, parameters, std::chrono::minutes{1});
    EXPECT_EQ(reply.status, 200) << reply.body;
  };
  fs::permissions(directory, fs::perms::owner_all);
  for (const int rate : {71, 72}) {
    write_release("one", rate, ".");
    post("/sync", {{"directory", directory / "one"}});
    EXPECT_EQ(ask(reading), rate);
  }
  post("/rollback", {{"name", "linked"}});
  EXPECT_EQ(ask(reading), 71);
  fs::remove_all(root);
}
#endif

}  // namespace
}  // namespace probe
