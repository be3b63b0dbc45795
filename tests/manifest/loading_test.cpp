// The type check and the shared variables, through graft::load and commits.
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <thread>

#include "fixture.hpp"

namespace shop {
namespace {

using testing::HasSubstr;

/// A plugin's copy, with `old_text` overwritten by `new_text`.
class EditedPlugin {
 public:
  EditedPlugin(const std::string& name, std::string_view old_text, std::string_view new_text)
      : path(testing::TempDir() + "graft-types-" + std::to_string(getpid()) + ".so") {
    std::string bytes =
        (std::ostringstream{} << std::ifstream{get_plugin_path(name)}.rdbuf()).str();
    bytes.replace(bytes.find(old_text), new_text.size(), new_text);
    std::ofstream{path} << bytes;
  }
  EditedPlugin(const EditedPlugin&) = delete;
  EditedPlugin& operator=(const EditedPlugin&) = delete;
  ~EditedPlugin() { unlink(path.c_str()); }

  const std::string path;
};

// The end of the manifest's note header, and the start of the manifest: its format version.
constexpr std::string_view manifest_start{"\2\0\0\0graft\0\0\0\1\0\0\0", 16};

TEST_F(TypeCheck, HostsTypeDiffers) {
  EXPECT_ERROR(load_plugin("changed-quote"), state_mismatch, "types-changed-quote.so",
               "shop::Quote::tax: offset 8 in the host, 0 in the plugin");
  EXPECT_EQ(initializer_count, 0);
  runtime.apply(load_plugin("first"));
  EXPECT_EQ(initializer_count, 1);
}

TEST_F(TypeCheck, PluginWithoutAManifestIsCheckedFromItsDebugInformation) {
  EXPECT_ERROR(graft::load(EditedPlugin{"changed-quote", manifest_start, "\7"}.path),
               state_mismatch, "shop::Quote::tax: offset 8 in the host");
  runtime.apply(graft::load(EditedPlugin{"first", manifest_start, "\7"}.path));
  EXPECT_EQ(send_in_scope(observe).currency, &get_currency());
}

TEST_F(TypeCheck, ManifestOfAnotherFormatIsRejected) {
  const std::string other_format = std::string{manifest_start.substr(0, 12)} + '\11';
  EXPECT_ERROR(graft::load(EditedPlugin{"first", manifest_start, other_format}.path),
               incompatible_plugin, "cannot be verified", "format 9", "rebuild it");
}

TEST_F(TypeCheck, NamedStateKeepsItsTypeAcrossAReplace) {
  runtime.apply(load_plugin("first"));
  graft::Change change = graft::Change{}.replace(load_plugin("changed-totals"));
  const graft::DryRun dry_run = runtime.dry_run(change);
  ASSERT_EQ(dry_run.conflicts.size(), 1U);
  EXPECT_THAT(dry_run.conflicts.front().what(),
              HasSubstr("shop::Totals::count: offset 8 in the applied build, 0 in the plugin"));
  EXPECT_ERROR(runtime.commit(std::move(change)), state_mismatch, "named state");
  EXPECT_EQ(initializer_count, 1);

  runtime.commit(graft::Change{}.remove("first").apply(load_plugin("changed-totals")));
  EXPECT_EQ(initializer_count, 2);
  EXPECT_EQ(send_in_scope(observe).currency, &get_currency());
}

TEST_F(TypeCheck, OwnTypeMayChangeUnlessItHasInstances) {
  runtime.apply(load_plugin("first"));
  graft::Ref<graft::Object> note =
      send_in_scope(graft::Selector<graft::Ref<graft::Object>(graft::Class&)>{"makeNote:"},
                    *runtime.find_class("Note"));
  EXPECT_ERROR(runtime.replace(load_plugin("changed-ticket")), state_in_use, "1 live instance",
               "shop::Ticket::number: type long in the applied build, double in the plugin");
  note = nullptr;
  const graft::Ref<graft::Class> old_class = runtime.find_class("Note");
  runtime.replace(load_plugin("changed-ticket"));
  EXPECT_NE(runtime.find_class("Note").get(), old_class.get());
}

TEST_F(TypeCheck, TypeThatTwoPluginsShareChangesInBothAtOnce) {
  runtime.apply(load_plugin("first"));
  EXPECT_ERROR(runtime.apply(load_plugin("peer-changed-ticket")), state_mismatch,
               R"(shop::Ticket::number: type long in patch "first", double in the plugin)");
  EXPECT_EQ(initializer_count, 1);

  runtime.apply(load_plugin("peer"));  // Its named state has another Totals, which is its own.
  EXPECT_ERROR(runtime.replace(load_plugin("changed-ticket")), state_mismatch, R"(patch "peer")");
  EXPECT_EQ(initializer_count, 2);

  graft::Patch deferred = load_plugin("peer-changed-ticket");
  deferred.above("first");
  runtime.commit(
      graft::Change{}.replace(load_plugin("changed-ticket")).replace(std::move(deferred)));
  EXPECT_EQ(initializer_count, 4);
  EXPECT_EQ(send_in_scope(observe_from_peer).plugins_counter,
            send_in_scope(observe).plugins_counter);
}

TEST_F(TypeCheck, PluginsOfSeparateRuntimesShareNoTypes) {
  runtime.apply(load_plugin("first"));
  graft::Runtime other;
  graft::Patch host{"host"};
  host.define<Cart>("Cart");
  other.commit(graft::Change{}.apply(std::move(host)).apply(load_plugin("peer-changed-ticket")));
  EXPECT_EQ(initializer_count, 2);
}

TEST_F(TypeCheck, MutableInlineVariablesAreSharedAndConstantsAreNot) {
  runtime.apply(load_plugin("first"));
  const Observation observation = send_in_scope(observe);
  EXPECT_EQ(observation.currency, &get_currency());
  EXPECT_EQ(observation.request_id, &request_id);
  EXPECT_EQ(observation.owner_name, "the plugin's own constant");
  EXPECT_EQ(owner_name, "the host's constant");
  std::jthread{[&] { EXPECT_EQ(send_in_scope(observe).request_id, &request_id); }};
}

TEST_F(TypeCheck, VariableThatTheHostLacksOutlivesThePluginThatHadItFirst) {
  runtime.apply(load_plugin("first"));
  runtime.apply(load_plugin("peer"));
  const long* counter = send_in_scope(observe).plugins_counter;
  runtime.remove("first");
  wait_for_unloads();
  EXPECT_EQ(send_in_scope(observe_from_peer).plugins_counter, counter);
  EXPECT_EQ(*counter, 0);
  runtime.remove("peer");
  wait_for_unloads();
  EXPECT_THAT(graft::loaded_plugins(), testing::IsEmpty());
}

TEST_F(TypeCheck, HiddenVisibilityWouldDuplicateAVariable) {
  EXPECT_ERROR(load_plugin("hidden"), incompatible_plugin, "its own copy of the variable",
               "shop::", "without -fvisibility=hidden");
}

TEST_F(TypeCheck, PluginThatCannotShareAVariableIsUnmapped) {
  EXPECT_ERROR(load_plugin("initial-exec"), incompatible_plugin, "cannot share the variable",
               "shop::request_id", "default TLS model");
  EXPECT_EQ(initializer_count, 0);
  wait_for_unloads();
  EXPECT_THAT(graft::loaded_plugins(), testing::IsEmpty());
}

// In a process of its own, since the plugin stays mapped.
TEST_F(TypeCheck, PluginThatConstructsASharedVariableStaysMapped) {
  const auto run = [&] {
    runtime.apply(load_plugin("first"));
    send_in_scope(register_late);
    runtime.remove("first");
    wait_for_unloads();
    EXPECT_THAT(get_late_registry(), testing::ElementsAre(1, 2));
    EXPECT_THAT(graft::loaded_plugins(),
                testing::ElementsAre(testing::Field(&graft::LoadedPlugin::cause,
                                                    HasSubstr("get_late_registry()::registry"))));
    _exit(HasFailure() ? 1 : 0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace shop
