// Exceptions. One that nothing catches has its name and reason logged, and stops the program.
#pragma once

// It is also read as C, and its names are Objective-C's.
// NOLINTBEGIN(bugprone-macro-parentheses,modernize-*,performance-enum-size,*-identifier-naming)

#include <Foundation/NSObject.h>

@class NSDictionary;

typedef NSString* NSExceptionName;
FOUNDATION_EXPORT NSExceptionName const NSGenericException;
FOUNDATION_EXPORT NSExceptionName const NSRangeException;
FOUNDATION_EXPORT NSExceptionName const NSInvalidArgumentException;
FOUNDATION_EXPORT NSExceptionName const NSInternalInconsistencyException;
FOUNDATION_EXPORT NSExceptionName const NSCharacterConversionException;

/// It never changes, so threads may share it.
GRAFT_FOUNDATION_CLASS @interface NSException : NSObject<NSCopying>
@property(nonatomic, readonly, copy) NSExceptionName name;
@property(nonatomic, readonly, copy) NSString* reason;
/// There is no NSDictionary here, so it is any object.
@property(nonatomic, readonly, retain) id userInfo;

+ (instancetype)exceptionWithName:(NSExceptionName)name
                           reason:(NSString*)reason
                         userInfo:(id)userInfo;
- (instancetype)initWithName:(NSExceptionName)name reason:(NSString*)reason userInfo:(id)userInfo;

+ (void)raise:(NSExceptionName)name format:(NSString*)format, ... NS_FORMAT_FUNCTION(2, 3);
+ (void)raise:(NSExceptionName)name
       format:(NSString*)format
    arguments:(va_list)arguments NS_FORMAT_FUNCTION(2, 0);
- (void)raise;
@end

/// Each raises NSInternalInconsistencyException if the condition is false.
#ifdef NS_BLOCK_ASSERTIONS
#define NSAssert(condition, ...) ((void)0)
#else
#define NSAssert(condition, ...) \
  ((condition) ? (void)0 : [NSException raise:NSInternalInconsistencyException format:__VA_ARGS__])
#endif
#define NSParameterAssert(condition) NSAssert(condition, @"%s: %s is false", __func__, #condition)
#define NSCAssert NSAssert
#define NSCParameterAssert NSParameterAssert

/// It is called before the exception is logged.
typedef void NSUncaughtExceptionHandler(NSException* exception);
FOUNDATION_EXPORT void NSSetUncaughtExceptionHandler(NSUncaughtExceptionHandler* handler);
FOUNDATION_EXPORT NSUncaughtExceptionHandler* NSGetUncaughtExceptionHandler(void);

// NOLINTEND(bugprone-macro-parentheses,modernize-*,performance-enum-size,*-identifier-naming)
