// A host for the test plugin, and ways to derive other files from it.
#pragma once

#include <elf.h>
#include <gmock/gmock.h>

#include <cstring>
#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>

#include <graft/graft.hpp>

#include "probe.hpp"
#include "tests/support/allocator.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/process.hpp"

namespace probe {

using namespace graft::test;
using PluginState = graft::LoadedPlugin::State;

/// A file's contents.
class Bytes {
 public:
  explicit Bytes(const char* path);

  template <class T>
  [[nodiscard]] T get(std::size_t offset) const {
    T value{};
    std::memcpy(&value, &text.at(offset), sizeof value);
    return value;
  }

  template <class T>
  Bytes& set(std::size_t offset, T value) {
    std::memcpy(&text.at(offset), &value, sizeof value);
    return *this;
  }

  /// Wherever it occurs. The two have one length.
  Bytes& replace(std::string_view old_text, std::string_view new_text);

  /// The offset of the ABI number, which the note's other fields follow.
  [[nodiscard]] std::size_t note() const;

  [[nodiscard]] Elf64_Shdr section(Elf64_Word type) const;

  /// The offset of the value of that entry in the dynamic section.
  [[nodiscard]] std::size_t dynamic_value(Elf64_Sxword tag) const;

  std::string text;
  long edition = 0;
};

/// The test plugin, with contents and an edition that no other call has returned.
Bytes unloadable();
Bytes built_by_hand();

/// What the process has open and mapped.
struct Footprint {
  static Footprint now();
  bool operator==(const Footprint&) const = default;
  [[nodiscard]] Footprint with_copies(int copies) const {
    return {descriptors, mapped + copies, listed + copies};
  }

  long descriptors;
  long mapped;  // Copies of plugins, according to the kernel.
  long listed;  // According to graft.
};

std::ostream& operator<<(std::ostream& out, const Footprint& footprint);

class PluginTest : public testing::Test {
 protected:
  PluginTest();
  ~PluginTest() override;

  /// Overwrites the file in place, if it exists.
  std::string write(const Bytes& bytes, std::string_view name = "plugin.so") const;

  /// The patch that defines Gauge.
  static graft::Patch host_patch();

  /// Applies a new edition of the unloadable plugin, and returns its number.
  long apply_unloadable();

  template <class Selector, class... Args>
  auto ask(const Selector& selector, Args... args) {
    const graft::Scope scope;
    return graft::send(gauge, selector, args...);
  }

  /// Waits for every free that is due.
  static Footprint settled();

  /// What graft says about the plugin that was last loaded from `file`.
  static graft::LoadedPlugin report_on(const std::string& file);

  /// The load must fail with that code and a message that has the file's name and the `causes`, and
  /// leave nothing behind.
  void expect_refusal(const std::string& file, graft::ErrorCode code,
                      std::initializer_list<std::string_view> causes);

  Script& script = *probe_script();
  std::filesystem::path directory;
  graft::Runtime runtime;
  graft::Ref<Gauge> gauge;
  Footprint baseline{};
};

}  // namespace probe
