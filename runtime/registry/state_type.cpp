#include "runtime/registry/state_type.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <span>

#include "runtime/registry/names.hpp"
#include "runtime/support/errors.hpp"

namespace graft::detail {
namespace {

constexpr char state_space = 0;

/// The public, non-virtual direct bases at offset 0, from the Itanium C++ ABI's type information.
std::vector<const std::type_info*> leading_bases(const std::type_info& type) {
  if (const auto* single = dynamic_cast<const abi::__si_class_type_info*>(&type)) {
    return {single->__base_type};
  }
  std::vector<const std::type_info*> bases;
  if (const auto* several = dynamic_cast<const abi::__vmi_class_type_info*>(&type)) {
    for (const auto& base : std::span{&several->__base_info[0], several->__base_count}) {
      if (base.__is_public_p() && !base.__is_virtual_p() && base.__offset() == 0) {
        bases.push_back(base.__base_type);
      }
    }
  }
  return bases;
}

/// The chain of leading bases from graft::Object to `type`, or nothing if there is none.
std::vector<const std::type_info*> lineage_of(const std::type_info& type) {
  if (type == typeid(Object)) return {&type};
  for (const std::type_info* base : leading_bases(type)) {
    if (auto lineage = lineage_of(*base); !lineage.empty()) {
      lineage.push_back(&type);
      return lineage;
    }
  }
  return {};
}

}  // namespace

std::string describe(const StateType::Layout& layout) {
  return fmt::format("size {}, alignment {}, layout version {}", layout.size, layout.alignment,
                     layout.version);
}

const StateType& intern_state(std::span<const StateLayout> layouts) {
  std::vector<StateType::Level> lineage;
  std::string identity;
  for (const std::type_info* type : lineage_of(*layouts.front().type)) {
    StateType::Level& level = lineage.emplace_back(StateType::Level{demangled(type->name()), {}});
    const auto known =
        std::ranges::find_if(layouts, [&](const auto& layout) { return *layout.type == *type; });
    if (known != layouts.end()) level.layout = {known->size, known->alignment, known->version};
    identity += fmt::format("{} {};", type->name(), level.layout ? describe(*level.layout) : "");
  }
  if (lineage.empty()) {
    throw error(
        ErrorCode::state_mismatch,
        "the state type {} does not start with graft::Object; make that, or the superclass's "
        "state type, its first base",
        demangled(layouts.front().type->name()));
  }
  return intern<StateType>(&state_space, identity,
                           [&](StateType& fresh) { fresh.lineage = std::move(lineage); });
}

std::optional<std::string> misfit(const StateType& actual, std::string_view actual_is,
                                  const StateType& expected, std::string_view expected_is) {
  if (&actual == &expected) return std::nullopt;
  const std::size_t depth = expected.lineage.size();
  const std::span shared{actual.lineage.data(), std::min(depth, actual.lineage.size())};
  if (!std::ranges::equal(shared, expected.lineage, {}, &StateType::Level::name,
                          &StateType::Level::name)) {
    return fmt::format("{} state type {} is not {} {}, and does not derive from it", actual_is,
                       actual.name(), expected_is, expected.name());
  }
  for (std::size_t level = depth; level-- > 0;) {
    const auto& ours = actual.lineage[level].layout;
    const auto& theirs = expected.lineage[level].layout;
    if (ours && theirs && *ours != *theirs) {
      return fmt::format("{} {} has {}, but {} has {}; build both from the same header", actual_is,
                         actual.lineage[level].name, describe(*ours), expected_is,
                         describe(*theirs));
    }
  }
  // All that can be told about a base whose layout is unknown.
  const auto& whole = actual.lineage.back().layout;
  const auto& part = expected.lineage.back().layout;
  if (whole && part && (whole->size < part->size || whole->alignment < part->alignment)) {
    return fmt::format(
        "{} {} has {}, which cannot hold {} {} with {}; build both from the same header", actual_is,
        actual.name(), describe(*whole), expected_is, expected.name(), describe(*part));
  }
  return std::nullopt;
}

}  // namespace graft::detail
