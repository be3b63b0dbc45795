// What a search looks at besides a class's own methods.
#pragma once

namespace graft {

/// On a class, it holds for that class's step of every search; a superclass has its own. On one
/// search, it holds for every step, on top of the classes' own.
struct alignas(4) Inheritance {  // Aligned, so that it is copied as one word.
  bool categories = true;
  bool protocol_classes = true;
  bool protocol_categories = true;  ///< The categories of the protocol classes.
  bool superclass = true;

  bool operator==(const Inheritance&) const = default;
};

}  // namespace graft
