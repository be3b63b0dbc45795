// Manifests of subject.cpp, as g++ and clang build it with several sets of flags.
#include <gmock/gmock.h>

#include <fstream>
#include <sstream>
#include <string>
#include <string_view>
#include <tuple>

#include "runtime/manifest/compare.hpp"
#include "runtime/manifest/extract.hpp"
#include "runtime/manifest/type_name.hpp"

namespace graft::manifest {
namespace {

using testing::HasSubstr;

struct Subject {
  explicit Subject(const std::string& name)
      : bytes(read_manifest(ElfModule::open_file(SUBJECT_DIRECTORY "/" + name + ".so"))) {}

  std::string bytes;
  Manifest manifest{bytes};
};

std::string compare_root(const Subject& plugin, const Subject& host, EntryKind kind,
                         std::string_view name) {
  const Manifest::IndexRange roots = plugin.manifest.find_entries(kind, name);
  if (roots.empty() || host.manifest.find_entries(kind, name).empty()) return "no such root";
  Comparison comparison{plugin.manifest, host.manifest, "the host"};
  comparison.compare_common_root(roots.front());
  return comparison.describe_differences();
}

class Builds : public testing::TestWithParam<const char*> {
 protected:
  const Subject host{GetParam()};
};

TEST_P(Builds, IdenticalTypesAgree) {
  for (const char* other : {"gcc", "clang"}) {
    const Subject plugin{other};
    for (const EntryKind kind :
         {EntryKind::signature, EntryKind::named_state, EntryKind::type_info}) {
      EXPECT_FALSE(plugin.manifest.find_entries(kind).empty());
      for (const Manifest::Index root : plugin.manifest.find_entries(kind)) {
        const std::string_view name = plugin.manifest.get_entry(root).name;
        EXPECT_EQ(compare_root(plugin, host, kind, name), "") << other << ": " << name;
      }
    }
  }
}

TEST_P(Builds, EachChangeIsNamed) {
  const std::pair<std::string, std::string_view> cases[] = {
      {"Reordered", "Reordered::tax: offset 8 in the host, 0 in the plugin"},
      {"Retyped", "Retyped::amount: type long in the host, double in the plugin"},
      {"Extended", "Extended::retry_count: absent from the host, offset 12 in the plugin"},
      {"Shortened", "Shortened::retry_count: offset 12 in the host, absent from the plugin"},
      {"BitField", "low: bit width 3 in the host, 4 in the plugin"},
      {"BitField", "high: bit offset 3 in the host, 4 in the plugin"},
      {"Bounds", "code: type char[4] in the host, char[6] in the plugin"},
      {"Aligned", "Aligned: alignment 8 in the host, 16 in the plugin"},
      {"Renumbered", "Renumbered::trial: absent from the host, value -1 in the plugin"},
      {"Negative", "Negative::invalid: value -1 in the host, -2 in the plugin"},
      {"Widened", "Widened: size 1 in the host, 8 in the plugin"},
      {"SwappedBases", "(base changed::Right): offset 8 in the host, 0 in the plugin"},
      {"VirtualBase", "offset 0 in the host, virtual in the plugin"},
      {"Vtable", "Vtable::close: vtable slot 1 in the host, 0 in the plugin"},
      {"VirtualResult", "get_count: type int() in the host, long() in the plugin"},
      {"VirtualDestructor", "absent from the host, destructor virtual in the plugin"},
      {"Destructor", "passed by value (trivial copy and destructor) in the host, by reference"},
      {"Anonymous", "Anonymous::weight: type double in the host, float in the plugin"},
      {"Unnamed", "Unnamed::point::x: type int in the host"},
      {"Typedef", "Typedef::x: type int in the host"},
      {"Duration", "std::ratio<1, 1000>> in the host"},
      {"ViaPointer", "Leaf<1>::value"},
      {"ViaVector", "Leaf<2>::value"},
      {"ViaVariant", "Leaf<3>::value"},
      {"ViaTuple", "Leaf<4>::value"},
      {"ViaMap", "Leaf<5>::value"},
      {"ViaFunction", "Leaf<6>::value"},
      {"ViaSharedPointer", "Leaf<7>::value"},
      {"ViaBase", "Leaf<8>::value"},
      {"ViaVirtualFunction", "Leaf<9>::value"},
      {"(anonymous namespace)::Internal", "Internal::count"}};
  for (const char* other : {"gcc-changed", "clang-changed"}) {
    SCOPED_TRACE(other);
    const Subject plugin{other};
    for (const auto& [name, expected] : cases) {
      EXPECT_THAT(compare_root(plugin, host, EntryKind::named_state, "changed::" + name),
                  HasSubstr(expected));
    }
    EXPECT_THAT(compare_root(plugin, host, EntryKind::named_state, "Local"),
                HasSubstr("Local::count"));
    EXPECT_THAT(compare_root(plugin, host, EntryKind::type_info, "changed::Thrown"),
                HasSubstr("Thrown::code"));
    EXPECT_THAT(compare_root(plugin, host, EntryKind::type_info, "changed::Keyed"),
                HasSubstr("Keyed::code"));
    EXPECT_THAT(compare_root(plugin, host, EntryKind::variable, "_ZN7changed8settingsE"),
                HasSubstr("Settings::fee"));
  }
}

TEST_P(Builds, ChangesOutsideTheAbiAgree) {
  for (const char* other : {"gcc-changed", "clang-changed"}) {
    const Subject plugin{other};
    for (const std::string name : {"Functions", "Alias", "Defaulted", "OwnsString", "Handle"})
      EXPECT_EQ(compare_root(plugin, host, EntryKind::named_state, "compatible::" + name), "");
  }
}

TEST_P(Builds, ImportedFunctionsTypesAreComparedAndUnsharedOnesAreNot) {
  const Subject changed{"gcc-changed"};
  // The changed build's types and imports, without its other roots.
  std::vector<EntrySpec> entries;
  for (const EntryKind kind : {EntryKind::type, EntryKind::imported}) {
    for (const Manifest::Index index : changed.manifest.find_entries(kind)) {
      const Manifest::Entry entry = changed.manifest.get_entry(index);
      entries.push_back({kind,
                         std::string{entry.name},
                         std::string{entry.properties},
                         {},
                         entry.passing,
                         {},
                         {}});
    }
  }
  const std::string bytes = serialize(entries, false);
  const Manifest plugin{bytes};
  ASSERT_FALSE(plugin.find_entries(EntryKind::type, "compatible::NotShared").empty());
  Comparison comparison{plugin, host.manifest, "the host"};
  comparison.compare_with_host();
  EXPECT_EQ(comparison.describe_differences(),
            "changed::Imported::amount: type int in the host, float in the plugin");
}

INSTANTIATE_TEST_SUITE_P(Manifest, Builds,
                         testing::Values("gcc", "gcc-lto", "gcc-split", "clang",
                                         "clang-type-units"));

TEST(Manifest, DebugModeOfTheLibraryDiffers) {
  const Subject host{"clang"};
  const Subject plugin{"gcc-debug-mode"};
  const std::string_view signature =
      host.manifest.get_entry(host.manifest.find_entries(EntryKind::signature).front()).name;
  EXPECT_THAT(compare_root(plugin, host, EntryKind::signature, signature),
              HasSubstr("std::vector<long, std::allocator<long>>: mode default in the host, "
                        "_GLIBCXX_DEBUG in the plugin"));
  EXPECT_EQ(compare_root(plugin, host, EntryKind::named_state, "compatible::OwnsString"), "");
}

TEST(Manifest, MissingDebugInformationIsReportedWithTheRemedy) {
  EXPECT_THAT([] { Subject{"gcc-no-debug-information"}; },
              testing::ThrowsMessage<ManifestError>(HasSubstr("put no -g0 or -g1 after them")));
}

TEST(Manifest, InternalTypesFromDifferentFilesAreUnrelatedExceptInAReplace) {
  const std::string name = "(anonymous namespace)::State";
  const auto make_manifest = [&](std::string_view size, const std::string& source_file) {
    std::string properties;
    append_property(properties, {"", "size", size});
    return serialize({{EntryKind::type, name, properties, {}, Passing::unknown, {}, source_file},
                      {EntryKind::state_type, name, "", {name}, Passing::unknown, {}, ""}},
                     false);
  };
  const auto compare = [&](const std::string& other_file, bool is_earlier_build) {
    const std::string plugin_bytes = make_manifest("8", "sale.cpp");
    const std::string other_bytes = make_manifest("16", other_file);
    const Manifest plugin{plugin_bytes};
    const Manifest other{other_bytes};
    Comparison comparison{plugin, other, "the other", is_earlier_build};
    comparison.compare_common_root(plugin.find_entries(EntryKind::state_type).front());
    return comparison.describe_differences();
  };
  EXPECT_EQ(compare("tax.cpp", false), "");
  EXPECT_THAT(compare("tax.cpp", true), HasSubstr("size 16 in the other, 8 in the plugin"));
  EXPECT_THAT(compare("sale.cpp", false), HasSubstr("size 16 in the other, 8 in the plugin"));

  const Subject subject{"clang"};
  const auto internal =
      subject.manifest.find_entries(EntryKind::type, "changed::(anonymous namespace)::Internal");
  EXPECT_EQ(subject.manifest.get_entry(internal.front()).source_file, "subject.cpp");
}

TEST(Manifest, SurvivesStripping) {
  const auto stripped = ElfModule::open_file(SUBJECT_DIRECTORY "/gcc-lto.so");
  EXPECT_EQ(stripped.get_dwarf(), nullptr);
  EXPECT_TRUE(find_embedded(stripped.get_bytes()));
}

// A build tool links again in every build if a prerequisite is missing.
TEST(Manifest, LinkersDependencyFileOmitsTheTemporaryFiles) {
  std::ostringstream rules;
  rules << std::ifstream{SUBJECT_DIRECTORY "/gcc-link.d"}.rdbuf();
  EXPECT_THAT(rules.str(), testing::StartsWith("gcc.so:"));
  EXPECT_THAT(rules.str(), testing::Not(HasSubstr("graft-manifest.o")));
}

TEST(Manifest, DemangledNamesHaveTheCompilersSpelling) {
  EXPECT_EQ(canonicalize_type_name("Box<char const*, unsigned long, 4ul, (char)97, (short)-2>"),
            "Box<const char*, unsigned long, 4, 97, -2>");
  EXPECT_EQ(canonicalize_type_name("Box<std::__cxx11::list<long int const>, Tag[abi:x] >"),
            "Box<std::list<const long>, Tag>");
  EXPECT_EQ(canonicalize_type_name("(anonymous namespace)::Plugin::build(graft::Patch&)::Note"),
            "(local)::Note");
}

}  // namespace
}  // namespace graft::manifest
