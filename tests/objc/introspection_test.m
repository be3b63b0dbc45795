// The functions that list what a program has, and those that reach variables by name.
#include <objc/encoding.h>

#include "tests/objc/harness.h"

@protocol Dated
- (id)since:(Root*)start;
@property(readonly) long day;
@end

@protocol Filed <Dated>
@end

@interface Record : Root <Filed> {
 @public
  __weak id owner;
  short number;
}
@property(readonly) long day;
@end

@implementation Record
- (id)since:(Root*)start {
  return start;
}
@end

/// Frees the list, which ends in a null pointer.
static bool lists(void* list, const void* wanted) {
  const void** entry = (const void**)list;
  while (entry != NULL && *entry != NULL && *entry != wanted) ++entry;
  const bool is_there = (bool)(entry != NULL && *entry != NULL);
  free(list);
  return is_there;
}

/// Frees the text.
static bool reads(char* text, const char* expected) {
  const bool is_equal = (bool)(text != NULL && strcmp(text, expected) == 0);
  free(text);
  return is_equal;
}

#define LISTS(list, wanted) lists((void*)(list), (__bridge const void*)(wanted))

TEST(a_class_is_listed_from_its_registration_to_its_disposal) {
  const int before = objc_getClassList(NULL, 0);
  Class made = objc_allocateClassPair([Record class], "Listed", 0);
  CHECK(!LISTS(objc_copyClassList(NULL), made) && LISTS(objc_copyClassList(NULL), [Record class]));
  objc_registerClassPair(made);
  __unsafe_unretained Class room[2] = {Nil, Nil};
  CHECK(objc_getClassList(room, 1) == before + 1 && room[0] != Nil && room[1] == Nil);
  class_setVersion(made, 3);
  CHECK(LISTS(objc_copyClassList(NULL), made) && class_getVersion(made) == 3);
  objc_disposeClassPair(made);
  CHECK(objc_getClassList(NULL, 0) == before);

  CHECK(class_registerAlias_np([Record class], "Entry") &&
        alias_getClass("Entry") == [Record class]);
  CHECK(!class_registerAlias_np([Root class], "Entry"));
}

TEST(variables_are_listed_and_reached_by_name) {
  Ivar owner = class_getInstanceVariable([Record class], "owner");
  unsigned count = 0;
  CHECK(lists((void*)class_copyIvarList([Record class], &count), owner) && count == 3);
  CHECK_TEXT(ivar_getName(owner), "owner");
  CHECK(class_getInstanceSize([Record class]) == 4 * sizeof(void*));

  PRECISE Record* record = [Record make];
  short number = 12;
  void* address = NULL;
  CHECK(object_setInstanceVariable(record, "number", &number) ==
        object_getInstanceVariable(record, "number", &address));
  CHECK(record->number == 12 && address == &record->number);
  @autoreleasepool {
    PRECISE Root* other = [Root make];
    object_setIvar(record, owner, other);
    CHECK(object_getRetainCount_np(record) > 0 && object_getIvar(record, owner) == other);
  }
  CHECK(object_getIvar(record, owner) == nil);
}

TEST(a_method_s_types_are_copied_and_skipped) {
  Method since = class_getInstanceMethod([Record class], sel_getUid("since:"));
  char type[4];
  method_getReturnType(since, type, sizeof type);
  CHECK(reads(method_copyReturnType(since), type) && reads(method_copyArgumentType(since, 1), ":"));
  CHECK(method_copyArgumentType(since, 3) == NULL);
  CHECK_TEXT(objc_skip_typespec("{a=i[2^f]}8q"), "8q");
  CHECK_TEXT(objc_skip_argspec("{a=i[2^f]}8q"), "q");
  CHECK(reads(block_copyIMPTypeEncoding_np((__bridge void*)^(id self, int more) {
                return 1.5;
              }),
              "d@:i"));
}

TEST(a_property_is_listed_and_replaced) {
  objc_property_t day = class_getProperty([Record class], "day");
  CHECK(lists((void*)class_copyPropertyList([Record class], NULL), day));
  const objc_property_attribute_t attributes[] = {{"V", "when"}, {"T", "i"}};
  class_replaceProperty([Record class], property_getName(day), attributes, 2);
  unsigned count = 0;
  objc_property_attribute_t* now =
      property_copyAttributeList(class_getProperty([Record class], "day"), &count);
  CHECK(count == 2 && *now[0].name == 'T' && strcmp(now[1].value, "when") == 0);
  free(now);
}

TEST(what_a_class_gains_shows_after_it_has_been_asked) {
  Class cls = objc_allocateClassPair([Root class], "Gaining", 0);
  CHECK(class_getInstanceVariable(cls, "late") == NULL && class_addIvar(cls, "late", 8, 3, "q"));
  objc_registerClassPair(cls);
  CHECK(class_getInstanceVariable(cls, "late") != NULL);

  CHECK(class_getProperty(cls, "day") == NULL && class_addProperty(cls, "day", NULL, 0));
  CHECK(class_getProperty(cls, "day") != NULL &&
        class_getProperty(object_getClass(cls), "day") == NULL);

  Protocol* growing = objc_allocateProtocol("Growing");
  CHECK(!class_conformsToProtocol(cls, growing) && class_addProtocol(cls, growing));
  CHECK(class_conformsToProtocol(cls, growing) && !class_conformsToProtocol(cls, @protocol(Dated)));
  protocol_addProtocol(growing, @protocol(Filed));
  CHECK(class_conformsToProtocol(cls, @protocol(Dated)));

  objc_disposeClassPair(cls);
  CHECK(class_getInstanceVariable(cls, "absent") == NULL &&
        !class_conformsToProtocol(Nil, growing));
}

TEST(a_class_whose_patch_is_removed_keeps_its_variables) {
  Class cls = objc_allocateClassPair([Root class], "Dying", 0);
  CHECK(class_addIvar(cls, "last", 8, 3, "q"));
  objc_registerClassPair(cls);
  CHECK(graft_removePatch("class Dying"));
  settle();
  CHECK(class_getInstanceVariable(cls, "last") != NULL);
}

TEST(a_protocol_lists_what_it_was_compiled_or_built_with) {
  Protocol* dated = @protocol(Dated);
  CHECK(LISTS(objc_copyProtocolList(NULL), dated));
  CHECK(LISTS(class_copyProtocolList([Record class], NULL), @protocol(Filed)));
  CHECK(LISTS(protocol_copyProtocolList(@protocol(Filed), NULL), dated));
  CHECK(protocol_conformsToProtocol(@protocol(Filed), dated) &&
        !protocol_conformsToProtocol(dated, @protocol(Filed)));
  CHECK(protocol_isEqual(dated, objc_getProtocol("Dated")) &&
        !protocol_isEqual(dated, @protocol(Filed)));
  CHECK(strstr(_protocol_getMethodTypeEncoding(dated, @selector(since:), YES, YES), "\"Root\""));
  CHECK(lists((void*)protocol_copyPropertyList(dated, NULL),
              protocol_getProperty(dated, "day", YES, YES)));

  Protocol* built = objc_allocateProtocol("Built");
  protocol_addMethodDescription(built, @selector(day), "q@:", NO, YES);
  protocol_addProperty(built, "day", NULL, 0, NO, NO);
  objc_registerProtocol(built);
  protocol_addMethodDescription(built, @selector(since:), "@@:@", NO, YES);
  unsigned count = 0;
  struct objc_method_description* methods =
      protocol_copyMethodDescriptionList(built, NO, YES, &count);
  CHECK(count == 1 && sel_isEqual(methods[0].name, @selector(day)));
  free(methods);
  CHECK(lists((void*)protocol_copyPropertyList2(built, NULL, NO, NO),
              protocol_getProperty(built, "day", NO, NO)));
}
