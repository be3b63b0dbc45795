// Comparing and searching text.
#include <fmt/format.h>
#include <unicode/uchar.h>

#include <algorithm>
#include <bit>
#include <boost/algorithm/searching/knuth_morris_pratt.hpp>
#include <boost/iterator/counting_iterator.hpp>
#include <boost/iterator/transform_iterator.hpp>
#include <cstring>
#include <functional>

#include "runtime/foundation/text/text.hpp"

namespace graft::foundation {
namespace {

char32_t folded(char32_t character) noexcept {
  if (character < 0x80) return character - U'A' < 26 ? character | 0x20U : character;
  return static_cast<char32_t>(u_foldCase(static_cast<UChar32>(character), U_FOLD_CASE_DEFAULT));
}

/// The length of a start that the two share, which need not be the longest.
std::size_t skip_equal_blocks(Text one, Text other) noexcept {
  constexpr std::size_t block = 64;
  const std::size_t shorter = std::min(one.bytes().size(), other.bytes().size());
  std::size_t done = 0;
  while (one.width == other.width && done + block <= shorter &&
         std::memcmp(&one.bytes()[done], &other.bytes()[done], block) == 0) {
    done += block;
  }
  return done >> std::countr_zero(size_of(one.width));
}

/// A text's characters as a search meets them.
struct Reading {
  char32_t operator()(std::size_t step) const {
    const char32_t character = text.at(matching.is_backwards ? text.length - 1 - step : step);
    return matching.folds_case ? folded(character) : character;
  }

  [[nodiscard]] auto after(std::size_t steps) const {
    return boost::make_transform_iterator(boost::counting_iterator<std::size_t>{steps}, *this);
  }

  Text text;
  Matching matching;
};

[[gnu::noinline]] std::size_t find_by_characters(Text whole, Text part, Matching matching) {
  const Reading in_whole{whole, matching};
  const Reading in_part{part, matching};
  const auto [first, last] =
      boost::algorithm::knuth_morris_pratt_search(in_whole.after(0), in_whole.after(whole.length),
                                                  in_part.after(0), in_part.after(part.length));
  if (first == last) return not_found;
  return matching.is_backwards ? whole.length - *last.base() : *first.base();
}

/// The other searches take longer to set up than this takes in all, though it is quadratic.
constexpr std::size_t longest_for_plain_search = 32;

std::size_t find_plainly(const Text& whole, const Text& part) {
  return whole.visit([&](auto all) {
    return part.visit([all](auto wanted) -> std::size_t {
      const auto found = std::search(all.begin(), all.end(), wanted.begin(), wanted.end(),
                                     std::equal_to<char32_t>{});
      if (found == all.end()) return not_found;
      return static_cast<std::size_t>(found - all.begin());
    });
  });
}

[[gnu::noinline]] std::size_t find_by_bytes(Text whole, Text part) {
  if (part.width != whole.width && part.least_width() > whole.width) return not_found;
  const std::size_t unit = size_of(whole.width);
  std::string_view wanted = part.bytes();
  fmt::basic_memory_buffer<char32_t, 32> room;
  if (part.width != whole.width) {
    room.resize(part.length);
    part.copy_to(room.data(), whole.width);
    wanted = Text{room.data(), part.length, whole.width}.bytes();
  }
  const std::string_view bytes = whole.bytes();
  const void* found = memmem(bytes.data(), bytes.size(), wanted.data(), wanted.size());
  if (found == nullptr) return not_found;
  const auto offset = static_cast<std::size_t>(static_cast<const char*>(found) - bytes.data());
  if ((offset & (unit - 1)) == 0) return offset >> std::countr_zero(unit);
  // It straddles characters. Going on from each such match would take quadratic time.
  return find_by_characters(whole, part, {});
}

}  // namespace

int compare(Text one, Text other, bool folds_case) {
  const std::size_t start = skip_equal_blocks(one, other);
  return one.visit([&](auto left) {
    return other.visit([&](auto right) {
      for (std::size_t index = start; index < std::min(left.size(), right.size()); ++index) {
        const char32_t mine = left[index];
        const char32_t theirs = right[index];
        if (mine == theirs) continue;
        if (!folds_case) return mine < theirs ? -1 : 1;
        if (folded(mine) != folded(theirs)) return folded(mine) < folded(theirs) ? -1 : 1;
      }
      return static_cast<int>(left.size() > right.size()) -
             static_cast<int>(left.size() < right.size());
    });
  });
}

std::size_t find(const Text& whole, const Text& part, Matching matching) {
  if (part.length == 0 || part.length > whole.length) return not_found;
  if (matching.is_anchored) {
    const std::size_t start = matching.is_backwards ? whole.length - part.length : 0;
    if (compare(whole.slice(start, part.length), part, matching.folds_case) == 0) return start;
    return not_found;
  }
  if (matching.folds_case || matching.is_backwards)
    return find_by_characters(whole, part, matching);
  return whole.length <= longest_for_plain_search ? find_plainly(whole, part)
                                                  : find_by_bytes(whole, part);
}

}  // namespace graft::foundation
