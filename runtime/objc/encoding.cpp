#include "runtime/objc/encoding.hpp"

#include <objc/encoding.h>

#include <algorithm>
#include <charconv>
#include <climits>

#include "runtime/support/arithmetic.hpp"

namespace graft::objc {
namespace {

constexpr std::string_view offset_characters = "+-0123456789";

/// Zero for any other code. Clang writes a 64-bit long as `q`.
std::size_t scalar_size(char code) noexcept {
  const auto is_one_of = [code](std::string_view codes) { return codes.contains(code); };
  if (is_one_of("cCB")) return 1;
  if (is_one_of("sS")) return 2;
  if (is_one_of("iIlLf")) return 4;
  if (is_one_of("qQd")) return 8;
  if (is_one_of("tT")) return 16;
  if (is_one_of("*@#:^")) return sizeof(void*);
  return code == 'D' ? sizeof(long double) : 0;
}

/// Whether `text`, which starts at the tag of a structure or a union, is the part of a libstdc++
/// class that owns a resource. A class that contains one has a non-trivial destructor, so the
/// Itanium C++ ABI passes it by address. An encoding has no other sign of that.
bool is_owning_library_type(std::string_view text) noexcept {
  constexpr std::string_view prefixes[] = {
      "_Alloc_hider=",    "_Any_data=",       "_Bvector_impl=",   "_Deque_impl=",
      "_Fwd_list_impl=",  "_Hashtable<",      "_List_impl=",      "_Rb_tree<",
      "_Vector_impl=",    "__shared_count<",  "__uniq_ptr_data<", "__weak_count<",
      "any=^?(_Storage=", "exception_ptr=^v}"};
  return std::ranges::any_of(prefixes,
                             [text](std::string_view prefix) { return text.starts_with(prefix); });
}

void add_part(EncodedType& whole, const EncodedType& part, std::size_t offset) {
  whole.is_indirect = whole.is_indirect || part.is_indirect;
  whole.size = std::max(whole.size, offset + part.size);
  whole.alignment = std::max(whole.alignment, part.alignment);
  for (const EncodedType::Scalar& scalar : part.scalars) {
    if (offset + scalar.offset < EncodedType::largest_in_registers)
      whole.scalars.push_back({offset + scalar.offset, scalar.size, scalar.is_float});
  }
}

class TypeReader {
 public:
  explicit TypeReader(std::string_view text) noexcept : rest_(text) {}

  EncodedType read(unsigned depth = 0) {
    constexpr unsigned deepest = 256;
    const std::string_view start = rest_;
    skip_any_of("rnNoORVA");
    EncodedType type;
    if (rest_.empty() || depth == deepest) fail();
    if (!is_malformed_) {
      type.code = rest_.front();
      rest_.remove_prefix(1);
      read_after_code(type, depth + 1);
    }
    if (type.size > largest) fail();
    if (is_malformed_) type = {};
    type.text = start.substr(0, start.size() - rest_.size());
    return type;
  }

 private:
  static constexpr std::size_t largest = INT_MAX;

  void read_after_code(EncodedType& type, unsigned depth) {
    switch (type.code) {
      case 'v':
      case '?':
        return;
      case '[': {
        const std::size_t count = read_number();
        repeat(type, read(depth), count);
        if (!take(']')) fail();
        return;
      }
      case 'j':
        repeat(type, read(depth), 2);
        return;
      case '{':
      case '(':
        read_fields(type, depth);
        return;
      case '^':
        read(depth);
        break;
      case '@':
        skip_object_details();
        break;
      default:
        break;
    }
    type.size = type.alignment = scalar_size(type.code);
    type.scalars.push_back(
        {0, type.size, type.code == 'f' || type.code == 'd' || type.code == 'D'});
    if (type.size == 0) fail();
  }

  static void repeat(EncodedType& type, const EncodedType& element, std::size_t count) {
    // Empty elements all lie in one place. Listing each would multiply with every level of nesting.
    const std::size_t listed = element.size != 0 ? EncodedType::largest_in_registers : 1;
    for (std::size_t index = 0; index < std::min(count, listed); ++index)
      add_part(type, element, index * element.size);
    type.size = count * element.size;
    type.alignment = element.alignment;
  }

  void read_fields(EncodedType& type, unsigned depth) {
    const bool is_union = type.code == '(';
    type.is_indirect = is_owning_library_type(rest_);
    skip_to_any_of(is_union ? "=)" : "=}");
    take('=');
    while (!take(is_union ? ')' : '}') && !is_malformed_) {
      if (take('"')) skip_past('"');
      if (take('b')) {
        read_bit_field(type, depth);
      } else {
        const EncodedType field = read(depth);
        add_part(type, field, is_union ? 0 : detail::round_up(type.size, field.alignment));
      }
    }
    type.size = detail::round_up(type.size, type.alignment);
  }

  /// Its first bit, its type and its width.
  void read_bit_field(EncodedType& whole, unsigned depth) {
    const std::size_t first_bit = read_number();
    EncodedType field = read(depth);
    const std::size_t width = read_number();
    if (width == 0) field.alignment = 1;
    field.size = detail::round_up((first_bit % CHAR_BIT) + width, CHAR_BIT) / CHAR_BIT;
    field.scalars = {{0, field.size, false}};
    add_part(whole, field, first_bit / CHAR_BIT);
  }

  /// As in @"Cart", and for a block @? or @?<v@?i>.
  void skip_object_details() {
    if (take('"')) {
      skip_past('"');
    } else if (take('?') && take('<')) {
      for (int open = 1; open > 0 && !is_malformed_;) {
        skip_to_any_of("<>");
        if (take('<')) {
          ++open;
        } else {
          skip_past('>');
          --open;
        }
      }
    }
  }

  std::size_t read_number() {
    std::size_t number = 0;
    const auto [end, failure] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number);
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    if (failure != std::errc{} || number > largest) fail();
    return is_malformed_ ? 0 : number;
  }

  bool take(char wanted) noexcept {
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void skip(std::size_t count) noexcept { rest_.remove_prefix(std::min(count, rest_.size())); }
  void skip_any_of(std::string_view these) noexcept { skip(rest_.find_first_not_of(these)); }
  void skip_to_any_of(std::string_view these) noexcept { skip(rest_.find_first_of(these)); }

  void skip_past(char last) noexcept {
    skip(rest_.find(last));
    if (!take(last)) fail();
  }

  void fail() noexcept {
    is_malformed_ = true;
    skip(rest_.size());
  }

  std::string_view rest_;
  bool is_malformed_ = false;
};

std::string_view after_offset(std::string_view text) noexcept {
  return text.substr(std::min(text.find_first_not_of(offset_characters), text.size()));
}

}  // namespace

bool EncodedType::has_integer_in(std::size_t start, std::size_t bytes) const noexcept {
  return std::ranges::any_of(scalars, [&](const Scalar& scalar) {
    return !scalar.is_float && scalar.offset < start + bytes && start < scalar.offset + scalar.size;
  });
}

bool EncodedType::has_long_double() const noexcept {
  return std::ranges::any_of(scalars, &Scalar::is_long_double);
}

EncodedType first_type(std::string_view text) { return TypeReader{text}.read(); }

std::vector<EncodedType> method_types(const char* text) {
  std::vector<EncodedType> types;
  // Zero where there is none. The result's is the end of them all.
  std::vector<std::size_t> offsets;
  for (std::string_view rest = text != nullptr ? text : ""; !rest.empty();) {
    types.push_back(first_type(rest));
    rest.remove_prefix(types.back().text.size());
    std::from_chars(rest.begin(), rest.end(), offsets.emplace_back());
    // Clang writes no type for a vector, so the digits of its offset run on from those before.
    if (offsets.front() != 0 && offsets.back() > std::max<std::size_t>(offsets.front(), 99)) {
      types.emplace_back().text = rest;
      return types;
    }
    rest = after_offset(rest);
  }
  // Only its offsets show that an argument is packed, over-aligned or holds a vector, and then not
  // how.
  for (std::size_t index = 3; index < types.size(); ++index) {
    const std::size_t start = offsets[index];
    const std::size_t end = offsets[(index + 1) % types.size()];
    if (!types[index].is_one_of("{(") || start == 0 || end <= start) continue;
    std::size_t& size = types[index].size;
    if (end - start < size || end - start >= size + sizeof(void*)) size = 0;
  }
  return types;
}

}  // namespace graft::objc

using namespace graft::objc;

size_t objc_sizeof_type(const char* type) { return type != nullptr ? first_type(type).size : 0; }

size_t objc_alignof_type(const char* type) {
  const EncodedType first = first_type(type != nullptr ? type : "");
  return first.size != 0 ? first.alignment : 0;
}

const char* objc_skip_typespec(const char* type) {
  return type != nullptr ? type + first_type(type).text.size() : nullptr;
}

const char* objc_skip_argspec(const char* type) {
  return type != nullptr ? after_offset(objc_skip_typespec(type)).data() : nullptr;
}
