#include "runtime/objc/protocols.hpp"

#include <graft/objc.hpp>

#include "concurrent/immortal.hpp"
#include "runtime/commit/amend.hpp"
#include "runtime/objc/builtins.hpp"
#include "runtime/objc/c_interface.hpp"
#include "runtime/objc/classes.hpp"
#include "runtime/objc/declared.hpp"
#include "runtime/objc/properties.hpp"
#include "runtime/objc/selectors.hpp"

namespace graft::objc {
namespace {

/// How a compiled protocol starts, and all that one which is made at run time has.
struct ProtocolObject : objc_object {
  const char* name;
};

struct ProtocolInfo : core::Interned {
  struct Requirement {
    objc_method_description description;
    const char* extended_types;
  };
  struct Part {
    std::vector<Requirement> methods;
    std::vector<objc_property_t> properties;
  };
  enum class Stage : std::uint8_t { named, being_built, registered };

  Part& part(bool is_required, bool is_instance) noexcept {
    return parts[is_required ? 0 : 1][is_instance ? 0 : 1];
  }

  Protocol* object = nullptr;
  Stage stage = Stage::named;
  ProtocolObject own_object{};
  std::vector<Protocol*> adopted;
  Part parts[2][2];
};

constinit Names<ProtocolInfo> protocol_names;

std::vector<Protocol*>& registered_protocols() {
  static concurrent::Immortal<std::vector<Protocol*>> protocols;
  return protocols.value;
}

/// A library may be given the copy of a program that has yet to be loaded.
ProtocolInfo& protocol_info(Protocol* copy) {
  if (isa_of(copy) != &class_of_protocols) set_isa(copy, &class_of_protocols);
  ProtocolInfo& info = protocol_names.intern(protocol_getName(copy));
  if (info.object == nullptr) info.object = copy;
  return info;
}

ProtocolInfo* being_built(Protocol* protocol) {
  ProtocolInfo* info = protocol != nullptr ? &protocol_info(protocol) : nullptr;
  return info != nullptr && info->stage == ProtocolInfo::Stage::being_built ? info : nullptr;
}

void register_protocol(ProtocolInfo& info) {
  registered_protocols().push_back(info.object);
  info.stage = ProtocolInfo::Stage::registered;
}

void adopt(ProtocolInfo& info, Protocol* adopted) {
  info.adopted.push_back(adopted);
  protocol_edition.fetch_add(1, std::memory_order_relaxed);
}

void load_protocol(compiled::Protocol& copy) {
  ProtocolInfo& info = protocol_info(&copy.object);
  if (info.stage != ProtocolInfo::Stage::named) return;
  for (Protocol* adopted : protocols_in(copy.protocols)) adopt(info, adopted);
  for (const int optional : {0, 1}) {
    for (const int of_class : {0, 1}) {
      ProtocolInfo::Part& part = info.parts[optional][of_class];
      part.properties = properties_in(copy.properties[of_class][optional]);
      for_each_entry<objc_method_description>(
          copy.methods[optional][of_class], [&](const auto& method) {
            part.methods.push_back({{method.name, sel_getType_np(method.name)}, method.types});
          });
    }
  }
  register_protocol(info);
}

/// Each of these and all that they adopt, once, and after those that it adopts.
std::vector<ProtocolInfo*> with_adopted(std::span<Protocol* const> protocols) {
  std::vector<ProtocolInfo*> met;
  std::vector<ProtocolInfo*> ordered;
  const auto visit = [&](this const auto& again, Protocol* protocol) -> void {
    ProtocolInfo* info = protocol != nullptr ? &protocol_info(protocol) : nullptr;
    if (info == nullptr || std::ranges::contains(met, info)) return;
    met.push_back(info);
    for (Protocol* adopted : info->adopted) again(adopted);
    ordered.push_back(info);
  };
  for (Protocol* protocol : protocols) visit(protocol);
  return ordered;
}

/// The protocol first.
std::vector<ProtocolInfo*> search_order(Protocol* protocol) {
  std::vector<ProtocolInfo*> order = with_adopted({&protocol, 1});
  std::ranges::reverse(order);
  return order;
}

bool includes(std::span<const ProtocolId> ids, Protocol* wanted) noexcept {
  return !ids.empty() && wanted != nullptr &&
         std::ranges::contains(ids, protocol_names.find(protocol_getName(wanted)));
}

ProtocolInfo::Requirement find_requirement(Protocol* protocol, SEL selector, BOOL is_required,
                                           BOOL is_instance) {
  const TableLock lock;
  for (ProtocolInfo* info : search_order(protocol)) {
    for (const auto& method : info->part(is_required != NO, is_instance != NO).methods) {
      if (sel_isEqual(method.description.name, selector) != NO) return method;
    }
  }
  return {};
}

/// For a class that is defined.
void adopt_protocol_classes(const ClassInfo& adopter, std::span<const std::string_view> names) {
  std::vector<core::ClassPair*> protocols;
  for (const std::string_view name : names) protocols.push_back(node_of(find_in_core(name)).pair);
  core::amend(runtime(), [&](core::Amendments& amendments) {
    for (const Side side : core::both_sides) {
      const core::Shape& shape = adopter.cls->node->pair->node(side).shape_in(amendments.view);
      for (core::ClassPair* protocol : protocols) {
        if (!shape.has_protocol(protocol->node(side)))
          amendments.of(shape.own()).protocols.push_back(&protocol->node(side));
      }
    }
  });
}

}  // namespace

constinit Atomic<std::uint64_t> protocol_edition{0};

std::vector<ProtocolId> ids_with_adopted(std::span<Protocol* const> protocols) {
  return {std::from_range, with_adopted(protocols)};
}

void load_protocols(const compiled::Image& image) {
  for (Protocol*& reference : image.protocol_references) {
    Protocol* first = reference != nullptr ? protocol_info(reference).object : nullptr;
    if (reference != first) reference = first;  // Other libraries may be reading it.
  }
  for (compiled::Protocol& copy : image.protocols) {
    if (copy.name != nullptr) load_protocol(copy);
  }
}

std::vector<Protocol*> protocols_in(compiled::ProtocolList* list) {
  std::vector<Protocol*> protocols;
  if (list == nullptr) return protocols;
  for (Protocol* copy : std::span{reinterpret_cast<Protocol**>(list + 1), list->count})
    protocols.push_back(protocol_info(copy).object);
  return protocols;
}

std::vector<std::string_view> protocol_classes_among(std::span<Protocol* const> protocols,
                                                     const char* adopter,
                                                     std::span<ClassInfo* const> beside) {
  std::vector<std::string_view> names;
  for (const ProtocolInfo* protocol : with_adopted(protocols)) {
    const ClassInfo* info = class_among(beside, protocol->text.c_str());
    if (info == nullptr) info = claimant_of(protocol->text.c_str());
    if (info == nullptr) info = info_of(find_in_core(protocol->text));
    if (info != nullptr && info->is_protocol_class && protocol->text != adopter)
      names.emplace_back(info->core_name);
  }
  return names;
}

void offer_to_earlier_adopters(const ClassInfo& protocol_class) {
  const TableLock lock;
  Protocol* protocol = objc_getProtocol(protocol_class.cls->name);
  const std::string_view name = protocol_class.core_name;
  for (Class cls : registered_classes()) {
    if (cls != protocol_class.cls && class_conformsToProtocol(cls, protocol) != NO)
      or_zero([&] { adopt_protocol_classes(*info_of(cls), {&name, 1}); });
  }
}

}  // namespace graft::objc

using namespace graft::objc;

Protocol* objc_getProtocol(const char* name) {
  const TableLock lock;
  const ProtocolInfo* info = name != nullptr ? protocol_names.find(name) : nullptr;
  return info != nullptr && info->stage == ProtocolInfo::Stage::registered ? info->object : nullptr;
}

Protocol** objc_copyProtocolList(unsigned* count) {
  const TableLock lock;
  return copy_list(registered_protocols(), count);
}

BOOL class_conformsToProtocol(Class cls, Protocol* protocol) {
  return with_declared(cls, [protocol](const Declared& declared) {
    return as_bool(includes(declared.conformance, protocol));
  });
}

Protocol** class_copyProtocolList(Class cls, unsigned* count) {
  return with_declared(
      cls, [count](const Declared& declared) { return copy_list(declared.protocols, count); });
}

BOOL class_addProtocol(Class cls, Protocol* protocol) {
  return or_zero([&] {
    const TableLock lock;
    ClassInfo* info = info_of(cls);
    if (info == nullptr || protocol == nullptr || class_conformsToProtocol(cls, protocol) != NO)
      return NO;
    if (info->is_defined.load(std::memory_order_relaxed))
      adopt_protocol_classes(*info, protocol_classes_among({&protocol, 1}, cls->name));
    info->protocols.push_back(protocol_info(protocol).object);
    forget_declared(*info, lock);
    return YES;
  });
}

const char* protocol_getName(Protocol* protocol) {
  return protocol != nullptr ? static_cast<ProtocolObject*>(protocol)->name : nullptr;
}

BOOL protocol_isEqual(Protocol* one, Protocol* other) {
  return as_bool(one != nullptr && other != nullptr &&
                 std::strcmp(protocol_getName(one), protocol_getName(other)) == 0);
}

BOOL protocol_conformsToProtocol(Protocol* protocol, Protocol* other) {
  const TableLock lock;
  return as_bool(includes(ids_with_adopted({&protocol, 1}), other));
}

Protocol** protocol_copyProtocolList(Protocol* protocol, unsigned* count) {
  const TableLock lock;
  return copy_list(protocol != nullptr ? protocol_info(protocol).adopted : std::vector<Protocol*>{},
                   count);
}

objc_method_description protocol_getMethodDescription(Protocol* protocol, SEL selector,
                                                      BOOL is_required, BOOL is_instance) {
  return find_requirement(protocol, selector, is_required, is_instance).description;
}

const char* _protocol_getMethodTypeEncoding(Protocol* protocol, SEL selector, BOOL is_required,
                                            BOOL is_instance) {
  return find_requirement(protocol, selector, is_required, is_instance).extended_types;
}

objc_method_description* protocol_copyMethodDescriptionList(Protocol* protocol, BOOL is_required,
                                                            BOOL is_instance, unsigned* count) {
  const TableLock lock;
  std::vector<objc_method_description> descriptions;
  if (protocol == nullptr) return copy_list(descriptions, count);
  for (const auto& method :
       protocol_info(protocol).part(is_required != NO, is_instance != NO).methods)
    descriptions.push_back(method.description);
  return copy_list(descriptions, count);
}

objc_property_t protocol_getProperty(Protocol* protocol, const char* name, BOOL is_required,
                                     BOOL is_instance) {
  const TableLock lock;
  for (ProtocolInfo* info : search_order(protocol)) {
    if (objc_property_t found =
            find_property(info->part(is_required != NO, is_instance != NO).properties, name))
      return found;
  }
  return nullptr;
}

objc_property_t* protocol_copyPropertyList(Protocol* protocol, unsigned* count) {
  return protocol_copyPropertyList2(protocol, count, YES, YES);
}

objc_property_t* protocol_copyPropertyList2(Protocol* protocol, unsigned* count, BOOL is_required,
                                            BOOL is_instance) {
  const TableLock lock;
  if (protocol == nullptr) return copy_list(std::vector<objc_property_t>{}, count);
  return copy_list(protocol_info(protocol).part(is_required != NO, is_instance != NO).properties,
                   count);
}

Protocol* objc_allocateProtocol(const char* name) {
  const TableLock lock;
  ProtocolInfo* info = name != nullptr ? &protocol_names.intern(name) : nullptr;
  if (info == nullptr || info->object != nullptr) return nullptr;
  info->own_object = {{&class_of_protocols}, info->text.c_str()};
  info->stage = ProtocolInfo::Stage::being_built;
  return info->object = &info->own_object;
}

void objc_registerProtocol(Protocol* protocol) {
  const TableLock lock;
  if (ProtocolInfo* info = being_built(protocol)) register_protocol(*info);
}

void protocol_addProtocol(Protocol* protocol, Protocol* adopted) {
  const TableLock lock;
  ProtocolInfo* info = being_built(protocol);
  if (info != nullptr && adopted != nullptr) adopt(*info, protocol_info(adopted).object);
}

void protocol_addMethodDescription(Protocol* protocol, SEL selector, const char* types,
                                   BOOL is_required, BOOL is_instance) {
  const TableLock lock;
  ProtocolInfo* info = being_built(protocol);
  if (info == nullptr || selector == nullptr) return;
  types = kept(types);
  info->part(is_required != NO, is_instance != NO).methods.push_back({{selector, types}, types});
}

void protocol_addProperty(Protocol* protocol, const char* name,
                          const objc_property_attribute_t* attributes, unsigned count,
                          BOOL is_required, BOOL is_instance) {
  const TableLock lock;
  ProtocolInfo* info = being_built(protocol);
  if (info == nullptr || name == nullptr) return;
  info->part(is_required != NO, is_instance != NO)
      .properties.push_back(make_property(name, attributes, count));
}
