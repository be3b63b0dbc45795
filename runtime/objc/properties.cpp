#include "runtime/objc/properties.hpp"

#include "runtime/objc/c_interface.hpp"
#include "runtime/objc/categories.hpp"
#include "runtime/objc/classes.hpp"
#include "runtime/objc/declared.hpp"

namespace graft::objc {
namespace {

/// Each is a letter and its value. A type may have commas of its own, inside brackets or quotes.
std::vector<std::string_view> attributes_of(objc_property_t property) {
  std::vector<std::string_view> attributes;
  const char* text = property_getAttributes(property);
  for (const char* start = text; start != nullptr && *start != '\0';) {
    const char* end = start;
    bool is_quoted = false;
    for (int depth = 0; *end != '\0' && (*end != ',' || depth > 0 || is_quoted); ++end) {
      is_quoted = is_quoted != (*end == '"');
      depth += static_cast<int>(*end == '{' || *end == '(') -
               static_cast<int>(*end == '}' || *end == ')');
    }
    if (end != start) attributes.emplace_back(start, end);
    start = *end == ',' ? end + 1 : end;
  }
  return attributes;
}

objc_property_t own_property(Class cls, const char* name) {
  return with_declared(cls, [&](const Declared& declared) {
    return find_property(declared.properties_of(side_of(cls)), name);
  });
}

}  // namespace

std::vector<objc_property_t> properties_in(compiled::PropertyList* list) {
  std::vector<objc_property_t> properties;
  for_each_entry<objc_property>(list,
                                [&](objc_property& property) { properties.push_back(&property); });
  return properties;
}

objc_property_t make_property(const char* name, const objc_property_attribute_t* attributes,
                              unsigned count) {
  struct Record : core::Interned, objc_property {};
  // Readers expect the type first and the variable last.
  std::string type;
  std::string others;
  std::string variable;
  for (const auto& [letter, value] : std::span{attributes, attributes != nullptr ? count : 0}) {
    if (letter == nullptr) continue;
    std::string& part = *letter == 'T' ? type : others;
    (*letter == 'V' ? variable : part) +=
        fmt::format(",{}{}", letter, value != nullptr ? value : "");
  }
  const std::string text = (type + others + variable).erase(0, 1);
  name = kept(name);
  return &core::intern<Record>(name, text, [&](Record& fresh) {
    fresh.name = name;
    fresh.attributes = kept(text.c_str());
  });
}

objc_property_t find_property(std::span<const objc_property_t> properties,
                              const char* name) noexcept {
  const auto found = std::ranges::find_if(properties, [name](objc_property_t property) {
    return name != nullptr && std::strcmp(property->name, name) == 0;
  });
  return found != properties.end() ? *found : nullptr;
}

}  // namespace graft::objc

using namespace graft::objc;

objc_property_t class_getProperty(Class cls, const char* name) {
  for (; cls != nullptr; cls = class_getSuperclass(cls)) {
    if (objc_property_t property = own_property(cls, name)) return property;
  }
  return nullptr;
}

objc_property_t* class_copyPropertyList(Class cls, unsigned* count) {
  const Side side = cls != nullptr ? side_of(cls) : Side::instance;
  return with_declared(cls, [=](const Declared& declared) {
    return copy_list(declared.properties_of(side), count);
  });
}

BOOL class_addProperty(Class cls, const char* name, const objc_property_attribute_t* attributes,
                       unsigned count) {
  const TableLock lock;
  if (info_of(cls) == nullptr || name == nullptr || own_property(cls, name) != nullptr) return NO;
  class_replaceProperty(cls, name, attributes, count);
  return YES;
}

void class_replaceProperty(Class cls, const char* name, const objc_property_attribute_t* attributes,
                           unsigned count) {
  const TableLock lock;
  if (info_of(cls) == nullptr || name == nullptr) return;
  objc_property_t fresh = make_property(name, attributes, count);
  forget_declared(*info_of(cls), lock);
  for (Members* members : members_of(cls, lock)) {
    auto& properties = members->of(side_of(cls)).properties;
    if (objc_property_t old = find_property(properties, name)) {
      std::ranges::replace(properties, old, fresh);
      return;
    }
  }
  info_of(cls)->of(side_of(cls)).properties.push_back(fresh);
}

const char* property_getName(objc_property_t property) {
  return property != nullptr ? property->name : nullptr;
}

const char* property_getAttributes(objc_property_t property) {
  return property != nullptr ? property->attributes : nullptr;
}

objc_property_attribute_t* property_copyAttributeList(objc_property_t property, unsigned* count) {
  std::vector<objc_property_attribute_t> attributes;
  for (const std::string_view text : attributes_of(property))
    attributes.push_back(
        {kept(std::string{text.substr(0, 1)}.c_str()), kept(std::string{text.substr(1)}.c_str())});
  return copy_list(attributes, count);
}

char* property_copyAttributeValue(objc_property_t property, const char* name) {
  for (const std::string_view text : attributes_of(property)) {
    if (name != nullptr && text.substr(0, 1) == name) return copy_text(text.substr(1));
  }
  return nullptr;
}
