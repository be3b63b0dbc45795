// The text of any NSString.
#pragma once

#include <objc/objc.h>

#include <atomic>
#include <string_view>

#include "runtime/foundation/text/literal.hpp"
#include "runtime/foundation/text/stored_text.hpp"

namespace graft::foundation {

/// Asks a subclass's instance for its characters. It is defined with NSString.
Owned copy_of_subclass(id object);

/// Its text has the narrowest width, and lasts as long as both it and the string do.
class Contents {
 public:
  /// Raises for nil.
  [[gnu::always_inline]] explicit Contents(id string) {
    if (TaggedLiteral::is_one(string)) {
      text_ = Text::of_ascii(TaggedLiteral{string}.unpack(room_));
      return;
    }
    Class cls = class_of(string);
    if (cls == string_classes.literal) {
      Literal& literal = Literal::of(string);
      if (literal.is_ascii()) {
        text_ = Text::of_ascii(literal.ascii());
        return;
      }
      stored_ = &literal.stored();
    } else if (string_classes.has_stored(cls)) {
      stored_ = &StoredText::of(string);
    } else {
      copy_ = copy_of_subclass(required(string, "string"));
      stored_ = &StoredText::of(copy_.get());
    }
    text_ = stored_->text();
  }
  Contents(const Contents&) = delete;
  Contents& operator=(const Contents&) = delete;

  /// Whether it is one of the cluster's own strings, which never change.
  static bool is_built_in(id object) noexcept {
    return TaggedLiteral::is_one(object) || string_classes.has(class_of(object));
  }

  [[nodiscard]] const Text& text() const noexcept { return text_; }

  [[nodiscard]] std::string_view utf8() const {
    return stored_ != nullptr ? stored_->utf8() : text_.bytes();
  }

  [[nodiscard]] std::size_t hash() const noexcept {
    return stored_ != nullptr ? stored_->hash() : hash_of(text_);
  }

  bool operator==(const Contents& other) const noexcept {
    return text_.width == other.text_.width && text_.bytes() == other.text_.bytes();
  }

 private:
  /// Nil for nil and for a tagged pointer.
  static Class class_of(id object) noexcept {
    const auto bits = reinterpret_cast<std::uintptr_t>(object);
    if (bits == 0 || bits % alignof(Class) != 0) return nullptr;
    const auto& isa = *reinterpret_cast<concurrent::Atomic<void*>*>(bits);
    return static_cast<Class>(isa.load(std::memory_order_relaxed));
  }

  Text text_;
  const StoredText* stored_ = nullptr;
  Owned copy_;
  TaggedLiteral::Room room_;
};

}  // namespace graft::foundation
