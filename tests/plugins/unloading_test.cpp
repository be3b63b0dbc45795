// When a plugin is unmapped, and when it stays.
#include <thread>
#include <vector>

#include "fixture.hpp"

namespace probe {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Unloading : public PluginTest {
 protected:
  std::exception_ptr failure_of(Errand errand) {
    try {
      ask(run, errand);
    } catch (...) {
      return std::current_exception();
    }
    throw std::logic_error{"the errand threw nothing"};
  }

  /// Removes the plugin, which something in the caller's hands must keep mapped.
  void remove_and_expect_draining() {
    runtime.remove("probe");
    EXPECT_EQ(settled(), baseline.with_copies(1));
    EXPECT_EQ(report_on(directory / "plugin.so").state, PluginState::draining);
  }

  /// Loads and removes the file several times. One copy must stay, with `cause` as the reason.
  void expect_resident(const std::string& file, std::string_view cause) {
    for (int round = 0; round < 5; ++round) {
      runtime.apply(graft::load(file));
      EXPECT_EQ(report_on(file).state, PluginState::in_use);
      runtime.replace(graft::load(file));
      EXPECT_THROW(ask(run, Errand::throw_own_type), std::exception);
      runtime.remove("probe");
      EXPECT_EQ(settled(), baseline.with_copies(1));
      EXPECT_EQ(report_on(file).state, PluginState::resident);
      EXPECT_THAT(report_on(file).cause, HasSubstr(cause));
    }
  }
};

TEST_F(Unloading, RemovedPluginIsReallyUnmapped) {
  int finalised = 0;
  script.on_finalise = [&] { ++finalised; };
  apply_unloadable();
  const graft::LoadedPlugin report = report_on(directory / "plugin.so");
  EXPECT_EQ(report.name, "probe");
  EXPECT_TRUE(report.unloadable);
  EXPECT_EQ(report.state, PluginState::in_use);
  EXPECT_EQ(settled(), baseline.with_copies(1));
  runtime.remove("probe");
  EXPECT_EQ(settled(), baseline);
  EXPECT_EQ(finalised, 1);
}

TEST_F(Unloading, GoesOnWithoutQuiesce) {
  Event finalised;
  script.on_finalise = [&] { finalised.set(); };
  apply_unloadable();
  runtime.remove("probe");
  finalised.wait();
  EXPECT_EQ(Footprint::now(), baseline);
}

TEST_F(Unloading, PatchInAnotherRuntimeKeepsTheCode) {
  const long edition = apply_unloadable();
  {
    graft::Runtime other;
    other.apply(host_patch());
    other.apply(graft::load(directory / "plugin.so"));
    runtime.remove("probe");
    EXPECT_EQ(settled(), baseline.with_copies(1));
    const graft::Scope scope;
    EXPECT_EQ(graft::send(other.make<Gauge>("Gauge"), reading), edition);
  }
  EXPECT_EQ(settled(), baseline);
}

TEST_F(Unloading, RunningCallKeepsTheCode) {
  const long edition = apply_unloadable();
  const auto remove = [&] {
    runtime.remove("probe");
    EXPECT_FALSE(graft::Runtime::quiesce(1ms));
    EXPECT_EQ(Footprint::now(), baseline.with_copies(1));
  };
  EXPECT_EQ(ask(edition_after, [&] { std::thread{remove}.join(); }), edition);
  EXPECT_EQ(settled(), baseline);
}

TEST_F(Unloading, MethodRemovesItsOwnPlugin) {
  const long edition = apply_unloadable();
  EXPECT_EQ(ask(edition_after, [&] { runtime.remove("probe"); }), edition);
  EXPECT_EQ(settled(), baseline);
}

TEST_F(Unloading, ObjectsDestructorIsStillMapped) {
  int destroyed = 0;
  script.on_gauge_destroyed = [&] { ++destroyed; };
  apply_unloadable();
  graft::Ref<Gauge> made = ask(make_gauge);
  remove_and_expect_draining();
  std::thread{[&] { made = {}; }}.join();
  EXPECT_EQ(destroyed, 1);
  EXPECT_EQ(settled(), baseline);
}

TEST_F(Unloading, ExceptionsWhatIsStillMapped) {
  for (const Errand errand :
       {Errand::throw_own_type, Errand::rethrow_made_exception, Errand::fail_to_make_exception}) {
    const long edition = apply_unloadable();
    std::exception_ptr original = failure_of(errand);
    std::exception_ptr copy = original;
    original = nullptr;
    remove_and_expect_draining();
    EXPECT_THAT([&] { std::rethrow_exception(copy); },
                ThrowsMessage<std::exception>("failure of edition " + std::to_string(edition)));
    std::thread{[&] { copy = nullptr; }}.join();
    EXPECT_EQ(settled(), baseline);
  }
}

TEST_F(Unloading, ThrownLiteralIsStillMapped) {
  apply_unloadable();
  try {
    ask(run, Errand::throw_literal);
    ADD_FAILURE();
  } catch (const char* text) {
    remove_and_expect_draining();
    EXPECT_STREQ(text, "a literal");
  }
  EXPECT_EQ(settled(), baseline);
}

TEST_F(Unloading, LastOfManyExceptionsKeepsTheCode) {
  apply_unloadable();
  std::vector<std::exception_ptr> failures(10000);
  for (std::exception_ptr& failure : failures) failure = failure_of(Errand::throw_own_type);
  failures.erase(failures.begin(), failures.end() - 1);
  remove_and_expect_draining();
  failures.clear();
  EXPECT_EQ(settled(), baseline);
}

TEST_F(Unloading, LibraryThatThePluginBroughtOutlivesIt) {
  apply_unloadable();
  const std::exception_ptr failure = failure_of(Errand::throw_from_library);
  runtime.remove("probe");
  EXPECT_EQ(settled(), baseline);
  EXPECT_THAT([&] { std::rethrow_exception(failure); },
              ThrowsMessage<std::exception>("from the library"));
}

TEST_F(Unloading, LoadWhileDrainingKeepsTheOneCopy) {
  const long edition = apply_unloadable();
  graft::Ref<Gauge> made = ask(make_gauge);
  remove_and_expect_draining();
  graft::Patch again = graft::load(directory / "plugin.so");
  runtime.apply(std::move(again));
  made = {};
  EXPECT_EQ(settled(), baseline.with_copies(1));
  EXPECT_EQ(ask(reading), edition);
  runtime.remove("probe");
  EXPECT_EQ(settled(), baseline);
}

TEST_F(Unloading, LoadJustAfterTheLastUserCancelsTheUnmap) {
  const long edition = apply_unloadable();
  graft::Ref<Gauge> made = ask(make_gauge);
  remove_and_expect_draining();
  {
    const graft::Scope holds_the_unmap_back;
    made = {};
    runtime.apply(graft::load(directory / "plugin.so"));
  }
  EXPECT_EQ(settled(), baseline.with_copies(1));
  EXPECT_EQ(ask(reading), edition);
  made = ask(make_gauge);
  remove_and_expect_draining();
  made = {};
  EXPECT_EQ(settled(), baseline);
}

TEST_F(Unloading, ReloadingReturnsToItsBaseline) {
  const auto reload = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      const Bytes bytes = unloadable();
      runtime.replace(graft::load(write(bytes)));
      ASSERT_EQ(ask(reading), bytes.edition);
      if (round % 2 == 0) graft::concurrent::collect();
    }
    EXPECT_EQ(settled(), baseline.with_copies(1));
  };
  apply_unloadable();
  reload(10);
  const long blocks = live_blocks();
  reload(200);
  // A few records are kept for reuse, as many as were ever needed at once.
  EXPECT_LT(live_blocks(), blocks + 20);
  runtime.remove("probe");
  EXPECT_EQ(settled(), baseline);
  // The names were copied, and do not point into the plugin.
  EXPECT_ERROR(ask(make_gauge), unknown_selector, "makeGauge");
}

TEST_F(Unloading, PluginStaysByDefaultOncePerContent) {
  const Bytes bytes = built_by_hand();
  expect_resident(write(bytes, "kept.so"), "not built UNLOADABLE");
  EXPECT_FALSE(report_on(directory / "kept.so").unloadable);
  expect_resident(write(bytes, "same.so"), "not built UNLOADABLE");
  baseline = baseline.with_copies(1);
  expect_resident(write(built_by_hand(), "different.so"), "not built UNLOADABLE");
}

TEST_F(Unloading, NoDeleteIsReported) {
  Bytes bytes = unloadable();
  bytes.set(bytes.dynamic_value(DT_FLAGS_1), Elf64_Xword{DF_1_NOW | DF_1_NODELETE});
  expect_resident(write(bytes, "nodelete.so"), "NODELETE");
}

TEST_F(Unloading, UniqueSymbolKeepsNothingMapped) {
  Bytes bytes = unloadable();
  const Elf64_Shdr symbols = bytes.section(SHT_DYNSYM);
  for (std::size_t at = symbols.sh_offset; at < symbols.sh_offset + symbols.sh_size;
       at += sizeof(Elf64_Sym)) {
    auto symbol = bytes.get<Elf64_Sym>(at);
    if (symbol.st_shndx == SHN_UNDEF) continue;
    symbol.st_info = ELF64_ST_INFO(STB_GNU_UNIQUE, STT_FUNC);
    bytes.set(at, symbol);
  }
  runtime.apply(graft::load(write(bytes, "unique.so")));
  runtime.remove("probe");
  EXPECT_EQ(settled(), baseline);
}

TEST_F(Unloading, ThreadLocalDestructorIsReportedUntilItsThreadEnds) {
  const std::string file = write(unloadable(), "local.so");
  runtime.apply(graft::load(file));
  std::thread{[&] {
    ask(run, Errand::use_thread_local);
    runtime.remove("probe");
    expect_resident(file, "thread_local");
  }}.join();
  {
    const graft::Patch patch = graft::load(file);
  }
  EXPECT_EQ(settled(), baseline);
}

}  // namespace
}  // namespace probe
