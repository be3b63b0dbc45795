// Protocols. Each image has its own copy of those that it uses, so they go by name. The first copy
// that is met is the object for that name, and the first that is loaded gives its members.
//
// All of this is under the table lock, but for reading the edition.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "runtime/objc/records.hpp"

namespace graft::objc {

struct ClassInfo;

/// The same for all copies of one protocol.
using ProtocolId = const void*;

/// It rises when a protocol that some class may have comes to adopt others.
extern Atomic<std::uint64_t> protocol_edition;

/// Those of the protocols, and of all that they adopt.
std::vector<ProtocolId> ids_with_adopted(std::span<Protocol* const> protocols);

/// The image's selectors are registered.
void load_protocols(const compiled::Image& image);

std::vector<Protocol*> protocols_in(compiled::ProtocolList* list);

/// The names in the core of the protocol classes that adopting these brings, but for `adopter`.
/// `beside` has classes that are about to be defined with it.
std::vector<std::string_view> protocol_classes_among(std::span<Protocol* const> protocols,
                                                     const char* adopter,
                                                     std::span<ClassInfo* const> beside = {});

/// For a protocol class that has come after some that adopt its protocol.
void offer_to_earlier_adopters(const ClassInfo& protocol_class);

}  // namespace graft::objc
