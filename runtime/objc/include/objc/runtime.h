// Classes, methods, instance variables, properties, protocols and selectors.
//
// Any thread may call any of these. Given nil or null, each does nothing and returns zero. A change
// is one commit: if graft refuses it, the function returns zero and the log says why. What has
// "copy" in its name returns memory to `free`, or null for an empty list; a list also ends in a
// zero element. All else that is returned stays valid for the life of the process.
#pragma once

// This is C, and the language has chosen its names.
// NOLINTBEGIN(modernize-*,performance-enum-size,*-identifier-naming,*-reserved-identifier)

#include <objc/encoding.h>
#include <objc/message.h>
#include <objc/objc.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct objc_method* Method;
typedef struct objc_ivar* Ivar;
typedef struct objc_property* objc_property_t;

struct objc_method_description {
  SEL name;
  const char* types;
};

typedef struct {
  const char* name;
  const char* value;
} objc_property_attribute_t;

// Selectors. A name is up to 4,096 bytes without control characters.

OBJC_EXPORT SEL sel_registerName(const char* name);
OBJC_EXPORT SEL sel_getUid(const char* name);
OBJC_EXPORT const char* sel_getName(SEL selector);
OBJC_EXPORT BOOL sel_isEqual(SEL one, SEL other);

/// Types are for a forwarder to read. Sends and sel_isEqual go by the name alone.
OBJC_EXPORT SEL sel_registerTypedName_np(const char* name, const char* types);
OBJC_EXPORT const char* sel_getType_np(SEL selector);

// Finding classes. A name may be an alias, or a C++ class of graft::objc::runtime().

OBJC_EXPORT Class objc_lookUpClass(const char* name);
/// Also asks the `_objc_lookup_class` hook.
OBJC_EXPORT id objc_getClass(const char* name);
OBJC_EXPORT id objc_getMetaClass(const char* name);
/// Stops the program if there is none.
OBJC_EXPORT id objc_getRequiredClass(const char* name);
/// Fills in up to `capacity`, and returns how many Objective-C classes there are.
OBJC_EXPORT int objc_getClassList(Class* classes, int capacity);
OBJC_EXPORT Class* objc_copyClassList(unsigned* count);
OBJC_EXPORT BOOL class_registerAlias_np(Class cls, const char* alias);
OBJC_EXPORT Class alias_getClass(const char* alias);

// Making classes.

/// Nil if the name is taken. The class can be used at once; registering it makes it known by name.
OBJC_EXPORT Class objc_allocateClassPair(Class superclass, const char* name, size_t extra_bytes);
OBJC_EXPORT void objc_registerClassPair(Class cls);
/// For a class from objc_allocateClassPair that has no instance, subclass or category, and that no
/// other thread is using.
OBJC_EXPORT void objc_disposeClassPair(Class cls);

// Classes.

OBJC_EXPORT const char* class_getName(Class cls);
OBJC_EXPORT BOOL class_isMetaClass(Class cls);
OBJC_EXPORT Class class_getSuperclass(Class cls);
/// Returns the old one. Refused for a root, for a cycle, or if the instance variables would
/// overlap.
OBJC_EXPORT Class class_setSuperclass(Class cls, Class superclass);
OBJC_EXPORT size_t class_getInstanceSize(Class cls);
OBJC_EXPORT int class_getVersion(Class cls);
OBJC_EXPORT void class_setVersion(Class cls, int version);

// Methods. The look-ups ask +resolveInstanceMethod: or +resolveClassMethod: before they give up.

OBJC_EXPORT Method class_getInstanceMethod(Class cls, SEL selector);
OBJC_EXPORT Method class_getClassMethod(Class cls, SEL selector);
OBJC_EXPORT BOOL class_respondsToSelector(Class cls, SEL selector);
/// With no method, the IMP forwards as a send would. It reaches a forwarding target only if the
/// program uses the selector with one signature, and passes on no variadic arguments.
OBJC_EXPORT IMP class_getMethodImplementation(Class cls, SEL selector);
OBJC_EXPORT IMP class_getMethodImplementation_stret(Class cls, SEL selector);
/// The class's own and its categories', the highest ranked category first.
OBJC_EXPORT Method* class_copyMethodList(Class cls, unsigned* count);
/// NO if the class or one of its categories has the method already.
OBJC_EXPORT BOOL class_addMethod(Class cls, SEL selector, IMP imp, const char* types);
/// Returns the old implementation, or null if it added the method.
OBJC_EXPORT IMP class_replaceMethod(Class cls, SEL selector, IMP imp, const char* types);

OBJC_EXPORT SEL method_getName(Method method);
OBJC_EXPORT const char* method_getTypeEncoding(Method method);
OBJC_EXPORT IMP method_getImplementation(Method method);
OBJC_EXPORT IMP method_setImplementation(Method method, IMP imp);
OBJC_EXPORT void method_exchangeImplementations(Method one, Method other);
/// `self` and `_cmd` are arguments 0 and 1.
OBJC_EXPORT unsigned method_getNumberOfArguments(Method method);
OBJC_EXPORT char* method_copyReturnType(Method method);
OBJC_EXPORT char* method_copyArgumentType(Method method, unsigned index);
/// These two fill `buffer` as strncpy does.
OBJC_EXPORT void method_getReturnType(Method method, char* buffer, size_t size);
OBJC_EXPORT void method_getArgumentType(Method method, unsigned index, char* buffer, size_t size);

/// The block takes `self` and then the method's arguments, and is copied. Null if its signature has
/// a type that cannot be passed on. Its signature does not show variadic arguments, nor that an
/// argument's class has a user-defined copy constructor or destructor, so it must have neither.
OBJC_EXPORT IMP imp_implementationWithBlock(id block);
OBJC_EXPORT id imp_getBlock(IMP imp);
/// No method may have the IMP any more. The block is released, on any thread, once the scopes that
/// are open and the calls that are in it have ended. A send that has found the IMP and calls it
/// later runs what its method has then.
OBJC_EXPORT BOOL imp_removeBlock(IMP imp);

// Objects.

/// Zeroed, with one reference, and with its C++ instance variables constructed.
OBJC_EXPORT id class_createInstance(Class cls, size_t extra_bytes) OBJC_RETURNS_RETAINED;
/// What a root class's -dealloc ends with: destroys the instance variables and frees the object.
OBJC_EXPORT id object_dispose(id object);
OBJC_EXPORT Class object_getClass(id object);
OBJC_EXPORT Class object_setClass(id object, Class cls);
OBJC_EXPORT const char* object_getClassName(id object);
OBJC_EXPORT BOOL object_isClass(id object);
/// The `extra_bytes` of an instance or a class.
OBJC_EXPORT void* object_getIndexedIvars(id object);

/// Gives a class to the pointers whose three low bits are `tag`, from 1 to 7. Clang writes short
/// string literals with tag 4. NO if another class has that tag.
OBJC_EXPORT BOOL objc_registerSmallObjectClass_np(Class cls, uintptr_t tag);

// Instance variables.

/// `alignment` is a logarithm to base 2. NO once the class is registered or has had an instance or
/// a subclass.
OBJC_EXPORT BOOL class_addIvar(Class cls, const char* name, size_t size, uint8_t alignment,
                               const char* types);
OBJC_EXPORT Ivar class_getInstanceVariable(Class cls, const char* name);
OBJC_EXPORT Ivar* class_copyIvarList(Class cls, unsigned* count);
OBJC_EXPORT const char* ivar_getName(Ivar ivar);
OBJC_EXPORT const char* ivar_getTypeEncoding(Ivar ivar);
OBJC_EXPORT ptrdiff_t ivar_getOffset(Ivar ivar);
/// These two follow the strong or weak ownership that ARC gave the variable.
OBJC_EXPORT id object_getIvar(id object, Ivar ivar);
OBJC_EXPORT void object_setIvar(id object, Ivar ivar, id value);
/// `value` is the variable itself if that is a pointer, and otherwise the address of one like it.
OBJC_EXPORT Ivar object_getInstanceVariable(id object, const char* name, void** value);
OBJC_EXPORT Ivar object_setInstanceVariable(id object, const char* name, void* value);

// Properties. A metaclass has the class properties.

OBJC_EXPORT objc_property_t class_getProperty(Class cls, const char* name);
OBJC_EXPORT objc_property_t* class_copyPropertyList(Class cls, unsigned* count);
OBJC_EXPORT BOOL class_addProperty(Class cls, const char* name,
                                   const objc_property_attribute_t* attributes, unsigned count);
OBJC_EXPORT void class_replaceProperty(Class cls, const char* name,
                                       const objc_property_attribute_t* attributes, unsigned count);
OBJC_EXPORT const char* property_getName(objc_property_t property);
OBJC_EXPORT const char* property_getAttributes(objc_property_t property);
OBJC_EXPORT objc_property_attribute_t* property_copyAttributeList(objc_property_t property,
                                                                  unsigned* count);
OBJC_EXPORT char* property_copyAttributeValue(objc_property_t property, const char* name);

// Protocols.

OBJC_EXPORT Protocol* objc_getProtocol(const char* name);
OBJC_EXPORT Protocol * OBJC_UNRETAINED * objc_copyProtocolList(unsigned* count);
/// Whether the class or one of its categories adopts it. Superclasses do not count.
OBJC_EXPORT BOOL class_conformsToProtocol(Class cls, Protocol* protocol);
OBJC_EXPORT Protocol * OBJC_UNRETAINED * class_copyProtocolList(Class cls, unsigned* count);
OBJC_EXPORT BOOL class_addProtocol(Class cls, Protocol* protocol);

OBJC_EXPORT const char* protocol_getName(Protocol* protocol);
OBJC_EXPORT BOOL protocol_isEqual(Protocol* one, Protocol* other);
OBJC_EXPORT BOOL protocol_conformsToProtocol(Protocol* protocol, Protocol* other);
OBJC_EXPORT Protocol * OBJC_UNRETAINED *
    protocol_copyProtocolList(Protocol* protocol, unsigned* count);
OBJC_EXPORT struct objc_method_description protocol_getMethodDescription(Protocol* protocol,
                                                                         SEL selector,
                                                                         BOOL is_required,
                                                                         BOOL is_instance);
/// With the classes of objects and the signatures of blocks.
OBJC_EXPORT const char* _protocol_getMethodTypeEncoding(Protocol* protocol, SEL selector,
                                                        BOOL is_required, BOOL is_instance);
OBJC_EXPORT struct objc_method_description* protocol_copyMethodDescriptionList(Protocol* protocol,
                                                                               BOOL is_required,
                                                                               BOOL is_instance,
                                                                               unsigned* count);
OBJC_EXPORT objc_property_t protocol_getProperty(Protocol* protocol, const char* name,
                                                 BOOL is_required, BOOL is_instance);
/// The required instance properties.
OBJC_EXPORT objc_property_t* protocol_copyPropertyList(Protocol* protocol, unsigned* count);
OBJC_EXPORT objc_property_t* protocol_copyPropertyList2(Protocol* protocol, unsigned* count,
                                                        BOOL is_required, BOOL is_instance);

/// Nil if the name is taken. The three that add to a protocol work until it is registered.
OBJC_EXPORT Protocol* objc_allocateProtocol(const char* name);
OBJC_EXPORT void objc_registerProtocol(Protocol* protocol);
OBJC_EXPORT void protocol_addProtocol(Protocol* protocol, Protocol* adopted);
OBJC_EXPORT void protocol_addMethodDescription(Protocol* protocol, SEL selector, const char* types,
                                               BOOL is_required, BOOL is_instance);
OBJC_EXPORT void protocol_addProperty(Protocol* protocol, const char* name,
                                      const objc_property_attribute_t* attributes, unsigned count,
                                      BOOL is_required, BOOL is_instance);

// Associated objects.

typedef uintptr_t objc_AssociationPolicy;
enum {
  OBJC_ASSOCIATION_ASSIGN = 0,
  OBJC_ASSOCIATION_RETAIN_NONATOMIC = 1,
  OBJC_ASSOCIATION_COPY_NONATOMIC = 3,
  OBJC_ASSOCIATION_RETAIN = 0x301,
  OBJC_ASSOCIATION_COPY = 0x303
};

OBJC_EXPORT void objc_setAssociatedObject(id object, const void* key, id value,
                                          objc_AssociationPolicy policy);
OBJC_EXPORT id objc_getAssociatedObject(id object, const void* key);
OBJC_EXPORT void objc_removeAssociatedObjects(id object);

// Fast enumeration.

/// Called when a collection changes during for-in. Without a handler it throws a graft::Error.
OBJC_EXPORT void objc_enumerationMutation(id collection);
OBJC_EXPORT void objc_setEnumerationMutationHandler(void (*handler)(id collection));

#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-*,performance-enum-size,*-identifier-naming,*-reserved-identifier)
