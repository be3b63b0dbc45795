// What all strings do, on top of their contents.
#include <algorithm>
#include <array>
#include <vector>

#include "runtime/foundation/classes/shell.h"
#include "runtime/foundation/format/format.hpp"
#include "runtime/foundation/text/contents.hpp"
#include "runtime/foundation/text/encodings.hpp"
#include "runtime/foundation/text/numbers.hpp"
#include "runtime/foundation/text/unicode.hpp"

namespace graft::foundation {
namespace {

Matching matching_of(NSStringCompareOptions options) {
  constexpr NSUInteger known =
      NSCaseInsensitiveSearch | NSLiteralSearch | NSBackwardsSearch | NSAnchoredSearch;
  if ((options & ~known) != 0)
    raise(Fault::invalid_argument, "{:#x} is not an option that NSString.h names",
          options & ~known);
  return {(options & NSCaseInsensitiveSearch) != 0, (options & NSBackwardsSearch) != 0,
          (options & NSAnchoredSearch) != 0};
}

BOOL has_part(NSString* whole, NSString* part, Matching matching) {
  return BOOL{find(Contents{whole}.text(), Contents{part}.text(), matching) != not_found};
}

/// A subclass is asked for that range alone.
Owned copy_of_range(NSString* string, NSRange range) {
  if (Contents::is_built_in(string))
    return copy_of(Contents{string}.text().slice(range.location, range.length));
  Text::require_range(range.location, range.length, [string length]);
  std::vector<char32_t> characters(range.length);
  for (std::size_t index = 0; index < characters.size(); ++index)
    characters[index] = [string characterAtIndex:range.location + index];
  if (Owned copy = from_characters(characters)) return copy;
  raise(Fault::conversion, "an instance of {} has a surrogate, or a character beyond Unicode",
        object_getClassName(string));
}

}  // namespace

Owned copy_of_subclass(id object) {
  return copy_of_range(object, NSMakeRange(0, [static_cast<NSString*>(object) length]));
}

}  // namespace graft::foundation

using namespace graft::foundation;

@implementation NSString

- (NSUInteger)length {
  raise_abstract(self, _cmd);
}

- (unichar)characterAtIndex:(NSUInteger)index {
  raise_abstract(self, _cmd);
}

- (id)copyWithZone:(NSZone*)zone {
  return Contents::is_built_in(self) ? objc_retain(self) : copy_of_subclass(self).release();
}

- (NSString*)description {
  return self;
}

- (NSUInteger)hash {
  return Contents{self}.hash();
}

- (BOOL)isEqual:(id)other {
  const bool is_string =
      Contents::is_built_in(other) || descends_from(object_getClass(other), [NSString class]);
  return BOOL{is_string && Contents{self} == Contents{other}};
}

@end

@implementation NSString (Text)

- (const char*)UTF8String {
  return [static_cast<NSString*>(autoreleased(copy_of_subclass(self))) UTF8String];
}

- (const char*)cString {
  return autoreleased_bytes(to_locale_bytes(Contents{self}.utf8()));
}

- (const char*)cStringUsingEncoding:(NSStringEncoding)encoding {
  if (encoding == NSUTF8StringEncoding) return [self UTF8String];
  const auto bytes = to_bytes(Contents{self}.utf8(), Encoding{encoding});
  return bytes ? autoreleased_bytes(*bytes) : nullptr;
}

- (NSUInteger)lengthOfBytesUsingEncoding:(NSStringEncoding)encoding {
  const Contents contents{self};
  if (encoding == NSUTF8StringEncoding) return contents.utf8().size();
  return to_bytes(contents.utf8(), Encoding{encoding}).value_or("").size();
}

- (void)getCharacters:(unichar*)buffer range:(NSRange)range {
  const Owned part = Contents::is_built_in(self) ? nullptr : copy_of_range(self, range);
  const Contents contents{part ? part.get() : self};
  const Text text = part ? contents.text() : contents.text().slice(range.location, range.length);
  text.copy_to(required(buffer, "buffer"), Width::full);
}

- (BOOL)isEqualToString:(NSString*)other {
  return [self isEqual:other];
}

- (NSComparisonResult)compare:(NSString*)other {
  return [self compare:other options:0];
}

- (NSComparisonResult)caseInsensitiveCompare:(NSString*)other {
  return [self compare:other options:NSCaseInsensitiveSearch];
}

- (NSComparisonResult)compare:(NSString*)other options:(NSStringCompareOptions)options {
  return NSComparisonResult{
      compare(Contents{self}.text(), Contents{other}.text(), matching_of(options).folds_case)};
}

- (BOOL)hasPrefix:(NSString*)prefix {
  return has_part(self, prefix, {.is_anchored = true});
}

- (BOOL)hasSuffix:(NSString*)suffix {
  return has_part(self, suffix, {.is_backwards = true, .is_anchored = true});
}

- (BOOL)containsString:(NSString*)part {
  return has_part(self, part, {});
}

- (NSRange)rangeOfString:(NSString*)part {
  return [self rangeOfString:part options:0];
}

- (NSRange)rangeOfString:(NSString*)part options:(NSStringCompareOptions)options {
  return [self rangeOfString:part options:options range:NSMakeRange(0, [self length])];
}

- (NSRange)rangeOfString:(NSString*)part
                 options:(NSStringCompareOptions)options
                   range:(NSRange)range {
  const Contents whole{self};
  const Contents wanted{part};
  const auto index =
      find(whole.text().slice(range.location, range.length), wanted.text(), matching_of(options));
  return index != not_found ? NSMakeRange(range.location + index, wanted.text().length)
                            : NSMakeRange(NSNotFound, 0);
}

- (NSString*)substringFromIndex:(NSUInteger)index {
  return [self substringWithRange:NSMakeRange(index, [self length] - index)];
}

- (NSString*)substringToIndex:(NSUInteger)index {
  return [self substringWithRange:NSMakeRange(0, index)];
}

- (NSString*)substringWithRange:(NSRange)range {
  return autoreleased(copy_of_range(self, range));
}

- (NSString*)stringByAppendingString:(NSString*)other {
  return autoreleased(join(std::array{Contents{self}.text(), Contents{other}.text()}));
}

- (NSString*)stringByAppendingFormat:(NSString*)text, ... {
  GRAFT_ARGUMENTS(arguments, text);
  return [self stringByAppendingString:format(text, arguments).get()];
}

- (int)intValue {
  return static_cast<int>(std::clamp<long long>([self longLongValue], INT_MIN, INT_MAX));
}

- (NSInteger)integerValue {
  return [self longLongValue];
}

- (long long)longLongValue {
  return leading_integer(Contents{self}.utf8());
}

- (float)floatValue {
  return static_cast<float>([self doubleValue]);
}

- (double)doubleValue {
  return leading_real(Contents{self}.utf8());
}

- (BOOL)boolValue {
  return BOOL{leading_truth(Contents{self}.utf8())};
}

@end
