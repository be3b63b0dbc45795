// A plugin that does what its script says: a label, and then any of these words.
//
//   >NAME, <NAME  it ranks above, or below, that patch
//   new           it adds `trail` as a new method, which is a conflict
//   count         its label is followed by how often it has been asked, from its named state
//   maker         it defines the class Maker
//   hook          its on_load hook calls `scripted_entry` with "hook"
//   class=NAME    it defines that class, with a method of the same name
#include "scripted.hpp"

#include <sstream>

namespace {

// Volatile, since the tests write over it in the file.
const volatile char script[256] = "the script goes here";

struct Sample : graft::Object {};

}  // namespace

GRAFT_PLUGIN("the name goes here, and may be as long as this sentence is", patch) {
  using graft::test::trail;
  std::string text;
  for (const volatile char* at = script; *at != '\0'; ++at) text += *at;
  std::istringstream words{text};
  std::string label;
  words >> label;
  scripted_entry(label.c_str());

  bool counts = false;
  for (std::string word; words >> word;) {
    if (word.starts_with('>')) patch.above(word.substr(1));
    if (word.starts_with('<')) patch.below(word.substr(1));
    counts = counts || word == "count";
    if (word == "new") {
      patch.extend("Cart").method(trail, [](graft::Object&) { return std::string{}; });
      return;
    }
    if (word == "hook") patch.extend("Cart").on_load([](graft::Class&) { scripted_entry("hook"); });
    if (word == "maker") {
      patch.define<Sample>("Maker").class_method(graft::test::sample, [](graft::Class& self) {
        return graft::Ref<graft::Object>{graft::make<Sample>(self)};
      });
    }
    if (word.starts_with("class=")) {
      const std::string name = word.substr(word.find('=') + 1);
      patch.define(name).method(graft::Selector<int()>{name}, [](graft::Object&) { return 1; });
    }
  }
  const auto asked = patch.state<int>("asked");
  patch.extend("Cart").override(trail, [label, counts, asked](auto next, graft::Object&) {
    return label + (counts ? std::to_string(++asked.get()) : "") + " " + next();
  });
}
