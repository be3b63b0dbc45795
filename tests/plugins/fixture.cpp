#include "fixture.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <set>
#include <sstream>
#include <stdexcept>

#include "concurrent/immortal.hpp"

namespace probe {
namespace {

// Also new within the process, where plugins from earlier tests may have stayed.
std::string new_directory_name() {
  static int directories = 0;
  return fmt::format("{}graft-plugins-{}-{}", testing::TempDir(), getpid(), ++directories);
}

Bytes new_edition(const char* path) {
  static long editions = 0;
  Bytes bytes{path};
  bytes.edition = ++editions;
  bytes.replace("edition=00000", fmt::format("edition={:05}", bytes.edition));
  return bytes;
}

}  // namespace

Bytes::Bytes(const char* path) : text(std::filesystem::file_size(path), '\0') {
  std::ifstream{path, std::ios::binary}.read(text.data(), std::ssize(text));
}

Bytes& Bytes::replace(std::string_view old_text, std::string_view new_text) {
  std::size_t at = text.find(old_text);
  if (at == std::string::npos || old_text.size() != new_text.size()) {
    throw std::logic_error{fmt::format("cannot replace {} in the plugin", old_text)};
  }
  for (; at != std::string::npos; at = text.find(old_text, at + 1)) {
    text.replace(at, old_text.size(), new_text);
  }
  return *this;
}

std::size_t Bytes::note() const {
  constexpr std::string_view type_and_owner{"\1\0\0\0graft\0\0\0", 12};
  return text.find(type_and_owner) + type_and_owner.size();
}

Elf64_Shdr Bytes::section(Elf64_Word type) const {
  for (std::size_t at = get<Elf64_Ehdr>(0).e_shoff;; at += sizeof(Elf64_Shdr)) {
    if (get<Elf64_Shdr>(at).sh_type == type) return get<Elf64_Shdr>(at);
  }
}

std::size_t Bytes::dynamic_value(Elf64_Sxword tag) const {
  std::size_t at = section(SHT_DYNAMIC).sh_offset;
  while (get<Elf64_Dyn>(at).d_tag != tag) at += sizeof(Elf64_Dyn);
  return at + offsetof(Elf64_Dyn, d_un);
}

Bytes unloadable() { return new_edition(PROBE_FILE); }

Bytes built_by_hand() { return new_edition(PROBE_BY_HAND_FILE); }

Footprint Footprint::now() {
  // First, since it waits for an unmap that another thread has begun.
  const auto listed = std::ssize(graft::loaded_plugins());
  const std::string cache_directory_name = fmt::format("/graft-{}/", geteuid());
  std::set<std::string> inodes;
  std::ifstream maps{"/proc/self/maps"};
  for (std::string line; std::getline(maps, line);) {
    const bool is_copy = line.contains("memfd:graft:") || line.contains(cache_directory_name);
    if (!is_copy || line.contains("libprobe")) continue;  // Libraries are never unmapped.
    std::istringstream fields{line};
    std::string field;
    for (int place = 0; place < 5; ++place) fields >> field;
    inodes.insert(field);
  }
  return {std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {}),
          std::ssize(inodes), listed};
}

std::ostream& operator<<(std::ostream& out, const Footprint& footprint) {
  return out << footprint.descriptors << " descriptors, " << footprint.mapped << " mapped, "
             << footprint.listed << " listed";
}

PluginTest::PluginTest() : directory(new_directory_name()) {
  std::filesystem::create_directory(directory);
  runtime.apply(host_patch());
  gauge = runtime.make<Gauge>("Gauge");
  baseline = settled();
}

PluginTest::~PluginTest() {
  settled();
  script = {};
  std::filesystem::remove_all(directory);
}

std::string PluginTest::write(const Bytes& bytes, std::string_view name) const {
  const std::filesystem::path path = directory / name;
  std::ofstream{path, std::ios::binary} << bytes.text;
  return path;
}

graft::Patch PluginTest::host_patch() {
  graft::Patch host{"host"};
  host.define<Gauge>("Gauge").method(reading, [](Gauge& /*self*/) { return 0L; });
  return host;
}

long PluginTest::apply_unloadable() {
  const Bytes bytes = unloadable();
  runtime.apply(graft::load(write(bytes)));
  return bytes.edition;
}

Footprint PluginTest::settled() {
  EXPECT_TRUE(graft::Runtime::quiesce(std::chrono::minutes{1}));
  return Footprint::now();
}

graft::LoadedPlugin PluginTest::report_on(const std::string& file) {
  const auto plugins = graft::loaded_plugins();
  if (std::ranges::count(plugins, file, &graft::LoadedPlugin::file) != 1) {
    throw std::logic_error{fmt::format("there is not exactly one plugin from {}", file)};
  }
  return *std::ranges::find(plugins, file, &graft::LoadedPlugin::file);
}

void PluginTest::expect_refusal(const std::string& file, graft::ErrorCode code,
                                std::initializer_list<std::string_view> causes) {
  const graft::Version version = graft::statistics().version;
  try {
    runtime.apply(graft::load(file));
    ADD_FAILURE() << file << " was applied";
  } catch (const graft::Error& error) {
    EXPECT_EQ(settled(), baseline);  // With the error in hand, so it cannot need the plugin.
    EXPECT_EQ(error.code(), code) << error.what();
    EXPECT_THAT(error.what(), testing::HasSubstr('"' + file + '"'));
    for (const std::string_view cause : causes)
      EXPECT_THAT(error.what(), testing::HasSubstr(cause));
  }
  EXPECT_EQ(graft::statistics().version, version);
  EXPECT_EQ(ask(reading), 0);
}

}  // namespace probe

probe::Script* probe_script() {
  static graft::concurrent::Immortal<probe::Script> script;  // Plugins use it during exit.
  return &script.value;
}
