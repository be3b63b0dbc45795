// Declared properties, as introspection sees them.
#pragma once

#include <span>
#include <vector>

#include "runtime/objc/records.hpp"

namespace graft::objc {

std::vector<objc_property_t> properties_in(compiled::PropertyList* list);

/// It lasts for good.
objc_property_t make_property(const char* name, const objc_property_attribute_t* attributes,
                              unsigned count);

objc_property_t find_property(std::span<const objc_property_t> properties,
                              const char* name) noexcept;

}  // namespace graft::objc
