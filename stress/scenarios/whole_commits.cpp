// One commit replaces two patches, which give one amount to classes, subclasses, metaclasses, a
// protocol class and categories. Whatever a scope asks, in whichever order, must have that amount.
#include <array>
#include <string>
#include <vector>

#include <graft/runtime.hpp>

#include "harness/run.hpp"

namespace graft::stress::whole_commits {
namespace {

using Question = Selector<Amount()>;

constexpr std::size_t family_size = 4;

// Enough to make caches grow. Each answers the amount plus its index.
const std::vector<Question> questions = [] {
  std::vector<Question> made;
  made.reserve(12);
  for (int index = 0; index < 12; ++index) made.emplace_back(fmt::format("question{}", index));
  return made;
}();
const Question from_protocol{"fromProtocol"};
const Question of_class{"ofClass"};
const Question through_next{"throughNext"};
const Question unchanged{"unchanged"};

std::string class_name(std::size_t index) { return fmt::format("Member{}", index); }

auto answering(Amount amount) {
  return [held = Canary{amount}](Object& /*self*/) { return held.get(); };
}

Patch classes(Amount amount) {
  Patch patch{"classes"};
  patch.protocol("Shared").method(from_protocol, answering(amount));
  for (std::size_t index = 0; index < family_size; ++index) {
    auto member = patch.define(class_name(index), "Ancestor");
    member.adopt("Shared").class_method(of_class, answering(amount));
    member.method(through_next, answering(3 * amount));
    for (std::size_t at = 0; at < questions.size(); at += 2) {
      member.method(questions[at], answering(amount + at));
    }
  }
  if (amount % 2 != 0) patch.define("Odd");
  return patch;
}

Patch categories(Amount amount) {
  Patch patch{"categories"};
  for (std::size_t index = 0; index < family_size; ++index) {
    auto category = patch.extend(class_name(index));
    category.override(through_next, [held = Canary{2 * amount}](auto next, Object& /*self*/) {
      return next() - held.get();
    });
    for (std::size_t at = 1; at < questions.size(); at += 2) {
      category.method(questions[at], answering(amount + at));
    }
  }
  return patch;
}

// No later commit names these. Subclasses that override a changed method get the empty cache
// from a commit, and the others share its answers.
Patch relatives() {
  Patch patch{"relatives"};
  patch.define("Ancestor").method(unchanged, answering(1));
  for (std::size_t index = 0; index < family_size; ++index) {
    auto subclass = patch.define(class_name(family_size + index), class_name(index));
    if (index % 2 == 0) continue;
    subclass.override(through_next, [](auto next, Object& /*self*/) { return next(); });
  }
  return patch;
}

void examine(Object& object, Amount amount) {
  const std::size_t first = random_below(questions.size());
  for (std::size_t step = 0; step < questions.size(); ++step) {
    const std::size_t at = (first + step) % questions.size();
    expect_equal(ask(object, questions[at]) - at, amount, "a method's answer in the same scope");
    // A commit has cached what it changed. This makes the class fill a cache of its own.
    if (at == 0) expect_equal(ask(object, unchanged), 1, "an unchanged method's answer");
  }
  expect_equal(ask(object, from_protocol), amount, "a protocol's answer in the same scope");
  expect_equal(ask(object, through_next), amount, "the answer through next in the same scope");
  expect_equal(ask(class_of(object), of_class), amount, "a class's answer in the same scope");
}

void body(Run& run) {
  Runtime runtime;
  runtime.commit(Change{}.apply(classes(0)).apply(categories(0)).apply(relatives()));
  std::array<Ref<Object>, 2 * family_size> objects;
  for (std::size_t index = 0; index < objects.size(); ++index) {
    objects[index] = runtime.make<Object>(class_name(index));
  }
  const auto any_object = [&]() -> Object& { return *objects[random_below(objects.size())]; };

  const auto change = [&](Worker& worker) {
    const Amount amount = random_amount();
    Change both = Change{}.replace(classes(amount)).replace(categories(amount));
    worker.commit(0, amount, [&] { return runtime.commit(std::move(both)); });
    rest();
  };
  const auto answer = [&] {
    const Amount amount = ask(any_object(), questions[0]);
    for (int round = 0; round < 4; ++round) {
      maybe_pause(1024);
      const Scope nested{runtime};
      examine(any_object(), amount);
    }
    expect(static_cast<bool>(runtime.find_class("Odd")) == (amount % 2 != 0),
           "lookup by name saw another version than the sends of its scope");
    return amount;
  };
  run.race({{"commit", run.writers(), change},
            {"send", run.readers(), [&](Worker& worker) { worker.read(answer); }}});
}

const Scenario scenario{"whole-commits", "patches of many classes against readers of all of them",
                        body};

}  // namespace
}  // namespace graft::stress::whole_commits
