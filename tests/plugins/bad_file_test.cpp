// Files that must be refused, with none of their code run.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>

#include "fixture.hpp"
#include "runtime/plugins/file_check.hpp"

namespace probe {
namespace {

using enum graft::ErrorCode;
using testing::HasSubstr;

class BadFile : public PluginTest {
 protected:
  BadFile() {
    script.on_initialise = [] { ADD_FAILURE() << "the plugin's code ran"; };
  }
};

TEST_F(BadFile, Missing) {
  expect_refusal(directory / "none.so", unreadable_file, {"No such file"});
  expect_refusal("", unreadable_file, {"No such file"});
  expect_refusal("libc.so.6", unreadable_file, {"No such file"});  // There is no search.
}

TEST_F(BadFile, NameStaysOnePieceOfText) {
  EXPECT_ERROR(graft::load("a\n\"b{}"), unreadable_file, "\"a\\n\\\"b{}\"");
  EXPECT_ERROR(graft::load(write(unloadable()) + '\0' + "x"), unreadable_file, "null character");
}

TEST_F(BadFile, Unreadable) {
  const std::string file = write(unloadable());
  std::filesystem::permissions(file, std::filesystem::perms::none);
  in_forked_child([&] {
    constexpr uid_t nobody = 65534;
    ASSERT_TRUE(geteuid() != 0 || setuid(nobody) == 0);  // Root can read anything.
    EXPECT_ERROR(graft::load(file), unreadable_file, file, "Permission denied");
  });
}

TEST_F(BadFile, NotARegularFileNeverBlocks) {
  const std::string fifo = directory / "fifo.so";
  ASSERT_EQ(mkfifo(fifo.c_str(), 0600), 0);
  expect_refusal(fifo, unreadable_file, {"it is a FIFO"});
  expect_refusal(directory, unreadable_file, {"it is a directory"});
  expect_refusal("/dev/zero", unreadable_file, {"it is a device"});
}

TEST_F(BadFile, Oversized) {
  const std::string file = write(unloadable());
  std::filesystem::resize_file(file, graft::max_plugin_bytes + 1);
  expect_refusal(file, unreadable_file, {"the limit is 256 MiB"});
}

TEST_F(BadFile, Empty) {
  const std::string file = write(unloadable());
  std::filesystem::resize_file(file, 0);
  expect_refusal(file, not_a_plugin, {"it is empty"});
}

TEST_F(BadFile, Truncated) {
  const std::string file = write(unloadable());
  const std::size_t size = std::filesystem::file_size(file);
  for (const std::size_t length : {size - 1, size / 2, 4096UL, 64UL, 63UL, 1UL}) {
    std::filesystem::resize_file(file, length);
    expect_refusal(file, not_a_plugin, {"it is truncated", fmt::format("its {} bytes", length)});
  }
}

/// The error's message, or nothing if the bytes pass.
std::string verdict_on(std::string_view bytes) {
  try {
    graft::detail::unmap_obstacle(graft::detail::inspect_plugin(bytes, "file"));
    return {};
  } catch (const graft::Error& error) {
    return error.what();
  }
}

TEST(FileCheck, TruncatedAtAnyLength) {
  const std::string whole = unloadable().text;
  ASSERT_EQ(verdict_on(whole), "");
  // Every length among the tables at either end, and a sample in between.
  for (std::size_t length = 1; length < whole.size();
       length += length < 1024 || length + 4096 > whole.size() ? 1U : 509U) {
    ASSERT_THAT(verdict_on({whole.data(), length}), HasSubstr("it is truncated")) << length;
  }
}

TEST(FileCheck, DamagedTablesAreNeverReadOutOfBounds) {
  Bytes bytes = unloadable();
  const auto header = bytes.get<Elf64_Ehdr>(0);
  const std::size_t starts[] = {0,
                                header.e_phoff,
                                header.e_shoff,
                                bytes.note() - 20,
                                bytes.section(SHT_DYNAMIC).sh_offset,
                                bytes.section(SHT_DYNSYM).sh_offset};
  std::mt19937_64 random{1};
  int refused = 0;
  for (int round = 0; round < 10000; ++round) {
    const std::size_t at = starts[random() % std::size(starts)] + (random() % 150 * 4);
    const auto original = bytes.get<std::uint64_t>(at);
    const std::uint64_t small = random() % 64;
    const std::uint64_t values[] = {small, ~small, bytes.text.size() - small, random()};
    bytes.set(at, values[random() % std::size(values)]);
    const std::string verdict = verdict_on(bytes.text);
    if (!verdict.empty()) ++refused;
    ASSERT_THAT(verdict, testing::AnyOf("", testing::StartsWith("cannot load \"file\": ")));
    bytes.set(at, original);
  }
  EXPECT_GT(refused, 1000);
}

TEST_F(BadFile, HalfCopiedAtFullLength) {
  Bytes bytes = unloadable();
  const std::size_t half = bytes.text.size() / 2;
  bytes.text.replace(bytes.text.size() - half, half, half, '\0');
  expect_refusal(write(bytes), not_a_plugin, {"it is damaged"});
}

TEST_F(BadFile, PointsOutsideItself) {
  for (const Elf64_Sxword tag : {DT_INIT_ARRAY, DT_INIT_ARRAYSZ, DT_STRTAB, DT_STRSZ, DT_NEEDED}) {
    Bytes bytes = unloadable();
    expect_refusal(write(bytes.set(bytes.dynamic_value(tag), ~0UL - 7)), not_a_plugin, {"damaged"});
  }
}

TEST_F(BadFile, NotElf) {
  Bytes bytes = unloadable();
  bytes.text = "#!/bin/sh\n";
  expect_refusal(write(bytes), not_a_plugin, {"not an ELF file"});
}

TEST_F(BadFile, NotAPlugin) {
  expect_refusal(PROBE_LIBRARY_FILE, not_a_plugin, {"without GRAFT_PLUGIN"});
  expect_refusal("/bin/sh", not_a_plugin, {"it is a program"});
  Bytes bytes = unloadable();
  expect_refusal(write(bytes.set(bytes.note() - 8, 'G')), not_a_plugin, {"without GRAFT_PLUGIN"});
  expect_refusal(write(unloadable().set(offsetof(Elf64_Ehdr, e_type), Elf64_Half{ET_REL})),
                 not_a_plugin, {"object file"});
  expect_refusal(write(unloadable().replace("graft_plugin_entry", "graft_plugin_entri")),
                 not_a_plugin, {"does not export graft_plugin_entry"});
}

TEST_F(BadFile, BadPatchName) {
  Bytes bytes = unloadable();
  expect_refusal(write(bytes.set(bytes.note() + 8, '\n')), not_a_plugin, {"control character"});
}

TEST_F(BadFile, OtherArchitecture) {
  for (const Bytes& bytes :
       {unloadable().set(offsetof(Elf64_Ehdr, e_machine), Elf64_Half{EM_RISCV}),
        unloadable().set(EI_CLASS, char{ELFCLASS32}),
        unloadable().set(EI_DATA, char{ELFDATA2MSB})}) {
    expect_refusal(write(bytes), incompatible_plugin, {"another architecture"});
  }
}

TEST_F(BadFile, OtherGraftAbi) {
  Bytes bytes = unloadable();
  expect_refusal(write(bytes.set(bytes.note(), 999)), incompatible_plugin, {"graft ABI 999"});
}

TEST_F(BadFile, ThreadSanitizerOnOneSideOnly) {
  Bytes bytes = unloadable();
  bytes.set(bytes.note() + 5, !bytes.get<bool>(bytes.note() + 5));
  expect_refusal(write(bytes), incompatible_plugin, {"ThreadSanitizer"});
}

TEST_F(BadFile, OtherStringAbi) {
  Bytes bytes = unloadable();
  expect_refusal(write(bytes.set(bytes.note() + 6, char{1})), incompatible_plugin,
                 {"_GLIBCXX_USE_CXX11_ABI=0"});
}

TEST_F(BadFile, NeedsASanitizerThatTheHostLacks) {
  expect_refusal(write(unloadable().replace("libprobe-library.so", "libasan.so.12345678")),
                 incompatible_plugin, {"libasan.so.12345678", "did not start with"});
}

TEST_F(BadFile, ShortOfALibrary) {
  expect_refusal(write(unloadable().replace("libprobe-library.so", "libprobe-missing.so")),
                 incompatible_plugin, {"libprobe-missing.so", "No such file"});
}

TEST_F(BadFile, ShortOfASymbolThatOnlyAMethodCalls) {
  expect_refusal(write(built_by_hand().replace("18throw_from_library", "18throw_from_nowhere")),
                 incompatible_plugin, {R"m(undefined symbol "probe::throw_from_nowhere()")m"});
}

}  // namespace
}  // namespace probe
