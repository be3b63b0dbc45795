// Text that never changes. A character is a Unicode scalar value, and indexing takes constant time.
#pragma once

// It is also read as C, and its names are Objective-C's.
// NOLINTBEGIN(bugprone-macro-parentheses,modernize-*,performance-enum-size,*-identifier-naming)

#include <Foundation/GraftClassCluster.h>
#include <Foundation/NSObject.h>

typedef uint32_t unichar;

typedef NS_OPTIONS(NSUInteger, NSStringCompareOptions) {
  NSCaseInsensitiveSearch = 1,  ///< By Unicode's simple case folding.
  NSLiteralSearch = 2,          ///< All searches are: text is not normalised.
  NSBackwardsSearch = 4,
  NSAnchoredSearch = 8
};

typedef NS_OPTIONS(NSUInteger, NSStringEncoding) {
  NSASCIIStringEncoding = 1,
  NSUTF8StringEncoding = 4,
  NSISOLatin1StringEncoding = 5,
  NSUnicodeStringEncoding = 10,
  NSWindowsCP1252StringEncoding = 12,
  NSUTF16StringEncoding = NSUnicodeStringEncoding,  ///< Native order, or a byte-order mark's.
  NSUTF16BigEndianStringEncoding = 0x90000100,
  NSUTF16LittleEndianStringEncoding = 0x94000100,
  NSUTF32StringEncoding = 0x8c000100,
  NSUTF32BigEndianStringEncoding = 0x98000100,
  NSUTF32LittleEndianStringEncoding = 0x9c000100
};

/// A class cluster. A subclass implements `length`, `characterAtIndex:` and initialisers of its
/// own.
///
/// Input that is not valid in its encoding gives nil, and a byte-order mark at its start is
/// dropped. An index or a range beyond the end raises NSRangeException. A nil or null argument
/// raises NSInvalidArgumentException, except in a test for equality.
GRAFT_FOUNDATION_CLASS @interface NSString : NSObject<NSCopying>
@property(readonly) NSUInteger length;
- (unichar)characterAtIndex:(NSUInteger)index;
@end

@interface NSString (ClassCluster) <GraftClassCluster>
@end

@interface NSString (Creation)
+ (instancetype)string;
+ (instancetype)stringWithString:(NSString*)string;
+ (instancetype)stringWithUTF8String:(const char*)bytes;
+ (instancetype)stringWithCString:(const char*)bytes encoding:(NSStringEncoding)encoding;
+ (instancetype)stringWithCharacters:(const unichar*)characters length:(NSUInteger)length;
+ (instancetype)stringWithFormat:(NSString*)format, ... NS_FORMAT_FUNCTION(1, 2);
+ (instancetype)stringWithFormat:(NSString*)format
                       arguments:(va_list)arguments NS_FORMAT_FUNCTION(1, 0);

- (instancetype)initWithString:(NSString*)string;
- (instancetype)initWithUTF8String:(const char*)bytes;
- (instancetype)initWithCString:(const char*)bytes encoding:(NSStringEncoding)encoding;
- (instancetype)initWithBytes:(const void*)bytes
                       length:(NSUInteger)length
                     encoding:(NSStringEncoding)encoding;
- (instancetype)initWithCharacters:(const unichar*)characters length:(NSUInteger)length;
- (instancetype)initWithFormat:(NSString*)format, ... NS_FORMAT_FUNCTION(1, 2);
- (instancetype)initWithFormat:(NSString*)format
                     arguments:(va_list)arguments NS_FORMAT_FUNCTION(1, 0);
@end

@interface NSString (Text)
/// It lasts as long as the string. A subclass's is autoreleased.
@property(readonly) const char* UTF8String NS_RETURNS_INNER_POINTER;
/// In the encoding of the thread's locale, autoreleased. Raises NSCharacterConversionException if
/// that lacks a character.
- (const char*)cString NS_RETURNS_INNER_POINTER;
/// Autoreleased, or null if the encoding lacks a character.
- (const char*)cStringUsingEncoding:(NSStringEncoding)encoding NS_RETURNS_INNER_POINTER;
/// Without the terminator, or 0 if the encoding lacks a character.
- (NSUInteger)lengthOfBytesUsingEncoding:(NSStringEncoding)encoding;
- (void)getCharacters:(unichar*)buffer range:(NSRange)range;

- (BOOL)isEqualToString:(NSString*)other;
/// By code point.
- (NSComparisonResult)compare:(NSString*)other;
- (NSComparisonResult)compare:(NSString*)other options:(NSStringCompareOptions)options;
- (NSComparisonResult)caseInsensitiveCompare:(NSString*)other;

/// As in Cocoa, no string has the empty one as a prefix, a suffix or a part.
- (BOOL)hasPrefix:(NSString*)prefix;
- (BOOL)hasSuffix:(NSString*)suffix;
- (BOOL)containsString:(NSString*)part;
/// The location is NSNotFound if there is none.
- (NSRange)rangeOfString:(NSString*)part;
- (NSRange)rangeOfString:(NSString*)part options:(NSStringCompareOptions)options;
- (NSRange)rangeOfString:(NSString*)part
                 options:(NSStringCompareOptions)options
                   range:(NSRange)range;

- (NSString*)substringFromIndex:(NSUInteger)index;
- (NSString*)substringToIndex:(NSUInteger)index;
- (NSString*)substringWithRange:(NSRange)range;
- (NSString*)stringByAppendingString:(NSString*)other;
- (NSString*)stringByAppendingFormat:(NSString*)format, ... NS_FORMAT_FUNCTION(1, 2);

/// The decimal number after any spaces, clamped to the type, or 0. The locale plays no part.
@property(readonly) int intValue;
@property(readonly) NSInteger integerValue;
@property(readonly) long long longLongValue;
@property(readonly) float floatValue;
@property(readonly) double doubleValue;
/// Whether it starts, after any spaces, with Y, y, T, t or an integer other than 0.
@property(readonly) BOOL boolValue;
@end

/// The class of literals. Clang makes them.
GRAFT_FOUNDATION_CLASS @interface NSConstantString : NSString
@end

// NOLINTEND(bugprone-macro-parentheses,modernize-*,performance-enum-size,*-identifier-naming)
