// The members of the cluster: three for strings that are made at run time, and two for literals.
#include <graft/objc.h>

#include "runtime/foundation/classes/shell.h"
#include "runtime/foundation/text/literal.hpp"
#include "runtime/foundation/text/stored_text.hpp"

using namespace graft::foundation;

namespace graft::foundation {
namespace {

template <class Unit>
unichar stored_character(id string, NSUInteger index) {
  const Text text = StoredText::of(string).text();
  if (index >= text.length) Text::raise_beyond(index, text.length);
  return static_cast<const Unit*>(text.units)[index];
}

/// The plug-in for `%@`.
id describe_object(GraftFormatValue value, const GraftFormatSpecifier* specifier) {
  if (value.object == nil) return nil;
  NSString* text = [value.object description];
  const auto most = static_cast<NSUInteger>(specifier->precision);
  const bool is_cut = text != nil && specifier->precision >= 0 && [text length] > most;
  return is_cut ? [text substringToIndex:most] : text;
}

}  // namespace
}  // namespace graft::foundation

@interface GraftStoredString : NSString
@end

@interface GraftASCIIString : GraftStoredString
@end

/// It may have a shadow to free.
@interface GraftWideString : GraftStoredString
@end

/// It has no surrogates.
@interface GraftUTF16String : GraftWideString
@end

@interface GraftUTF32String : GraftWideString
@end

@interface GraftTaggedString : NSString
@end

@implementation GraftStoredString

+ (void)load {
  string_classes.ascii = objc_lookUpClass("GraftASCIIString");
  string_classes.bmp = objc_lookUpClass("GraftUTF16String");
  string_classes.full = objc_lookUpClass("GraftUTF32String");
  GraftSetFormatter('@', GraftFormatTakesPointer, describe_object);
}

- (NSUInteger)length {
  return StoredText::of(self).text().length;
}

- (const char*)UTF8String {
  return StoredText::of(self).utf8().data();
}

@end

@implementation GraftASCIIString
- (unichar)characterAtIndex:(NSUInteger)index {
  return stored_character<unsigned char>(self, index);
}
@end

@implementation GraftWideString
- (void)dealloc {
  StoredText::of(self).~StoredText();
  [super dealloc];
}
@end

@implementation GraftUTF16String
- (unichar)characterAtIndex:(NSUInteger)index {
  return stored_character<char16_t>(self, index);
}
@end

@implementation GraftUTF32String
- (unichar)characterAtIndex:(NSUInteger)index {
  return stored_character<char32_t>(self, index);
}
@end

@implementation NSConstantString

+ (void)load {
  string_classes.literal = self;
  graft_setConstantStringClass(self);
  string_classes.tagged = objc_lookUpClass("GraftTaggedString");
  objc_registerSmallObjectClass_np(string_classes.tagged, TaggedLiteral::tag);
}

- (NSUInteger)length {
  return Literal::of(self).text().length;
}

- (unichar)characterAtIndex:(NSUInteger)index {
  return Literal::of(self).text().at(index);
}

- (const char*)UTF8String {
  Literal& literal = Literal::of(self);
  return (literal.is_ascii() ? literal.ascii() : literal.stored().utf8()).data();
}

@end

@implementation GraftTaggedString

- (NSUInteger)length {
  return TaggedLiteral{self}.length();
}

- (unichar)characterAtIndex:(NSUInteger)index {
  const TaggedLiteral literal{self};
  if (index >= literal.length()) Text::raise_beyond(index, literal.length());
  return static_cast<unichar>(literal[index]);
}

- (const char*)UTF8String {
  return TaggedLiteral{self}.c_string();
}

@end
