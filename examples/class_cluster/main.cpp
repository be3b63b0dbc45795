// A class cluster: callers ask the class Number for a number, and get whichever private subclass
// suits the text. The choosing lives in a protocol class, so any class can become a cluster by
// adopting it, and a later patch can add a representation.
#include <charconv>
#include <cstdint>
#include <iostream>
#include <string>
#include <string_view>

#include <graft/graft.hpp>

namespace {

using Instance = graft::Ref<graft::Object>;

const graft::Selector<Instance(std::string_view)> from_text{"fromText:"};
const graft::Selector<graft::Ref<graft::Class>(std::string_view)> member_for{"memberFor:"};
const graft::Selector<Instance(std::string_view)> parse{"parse:"};
const graft::Selector<std::string()> describe{"describe"};

struct Small : graft::Object {
  std::int64_t value = 0;
};

struct Spelled : graft::Object {
  std::string digits;
};

bool read_small(std::string_view text, std::int64_t& value) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && end == text.end();
}

/// Knows nothing of numbers: an adopter says which member suits a text, and this makes one.
graft::Patch cluster() {
  graft::Patch patch{"cluster"};
  patch.protocol("Cluster")
      .class_require(member_for)
      .class_method(from_text, [](graft::Class& self, std::string_view text) {
        return graft::send(graft::send(self, member_for, text), parse, text);
      });
  return patch;
}

graft::Patch numbers(graft::Runtime& runtime) {
  graft::Patch patch{"numbers"};
  patch.define("Number").adopt("Cluster").class_method(
      member_for,
      [&runtime](graft::Class&, std::string_view) { return runtime.find_class("SpelledNumber"); });
  patch.define<Spelled>("SpelledNumber", "Number")
      .class_method(parse,
                    [](graft::Class& self, std::string_view text) {
                      return graft::make<Spelled>(self, std::string{text});
                    })
      .method(describe,
              [](Spelled& self) { return std::to_string(self.digits.size()) + " digits"; });
  return patch;
}

graft::Patch small_numbers(graft::Runtime& runtime) {
  graft::Patch patch{"small numbers"};
  patch.extend("Number").class_override(
      member_for, [&runtime](auto next, graft::Class&, std::string_view text) {
        std::int64_t value = 0;
        return read_small(text, value) ? runtime.find_class("SmallNumber") : next(text);
      });
  patch.define<Small>("SmallNumber", "Number")
      .class_method(parse,
                    [](graft::Class& self, std::string_view text) {
                      auto number = graft::make<Small>(self);
                      read_small(text, number->value);
                      return number;
                    })
      .method(describe, [](Small& self) { return "the word " + std::to_string(self.value); });
  return patch;
}

void show(const graft::Runtime& runtime, std::string_view text) {
  const graft::Scope scope{runtime};
  const Instance number = graft::send(runtime.find_class("Number"), from_text, text);
  std::cout << text << " is a " << graft::class_of(*number).name() << ": "
            << graft::send(number, describe) << '\n';
}

}  // namespace

int main() try {
  graft::Runtime runtime;
  runtime.apply(cluster());
  runtime.apply(numbers(runtime));
  show(runtime, "42");
  runtime.apply(small_numbers(runtime));
  show(runtime, "42");
  show(runtime, "123456789012345678901234567890");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
