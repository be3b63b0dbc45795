// Random hierarchies and patch histories, compared with the model after every commit.
#include <algorithm>
#include <map>
#include <random>

#include <graft/search.hpp>

#include "tests/runtime/commit/model.hpp"
#include "tests/runtime/fixture.hpp"

namespace graft::test {
namespace {

using model::Side;
using Action = model::Step::Action;
using Kind = model::Part::Kind;

const Names class_names{"A", "B", "C", "D", "E"};
const Names protocol_names{"P", "Q", "R"};

/// Each has a usual definer, so that most replaces keep their classes.
const std::map<std::string, std::string> definers{{"A", "p"}, {"B", "p"}, {"C", "q"}, {"D", "q"},
                                                  {"E", "r"}, {"P", "s"}, {"Q", "s"}, {"R", "t"}};
const Names patch_names{"p", "q", "r", "s", "t", "u", "v"};
const Names selector_names{"x", "y", "z"};

/// Proposes changes. Most are near to what the world would accept, so that histories grow deep.
class Author {
 public:
  explicit Author(unsigned seed) : random_(seed) {}

  bool one_in(unsigned count) { return random_() % count == 0; }

  /// A change that the world accepts if one turns up soon, or at times any change.
  model::Steps propose(const model::World& world) {
    const bool is_small = !one_in(5);
    for (int tries = one_in(4) ? 1 : 20;; --tries) {
      model::Steps steps{is_small ? small_step(world) : step(world)};
      while (one_in(is_small ? 6 : 3)) steps.push_back(step(world));
      if (tries == 1 || model::World{world}.commit(steps)) return steps;
    }
  }

  /// A change that the world accepts, with one method's claim turned round.
  model::Steps propose_near_miss(const model::World& world) {
    model::Steps steps = propose(world);
    for (model::Part& part : steps.back().patch.parts) {
      if (part.methods.empty()) continue;
      part.methods.back().overrides = !part.methods.back().overrides;
      break;
    }
    return steps;
  }

  /// Each is off one time in `count`.
  model::Flags flags(unsigned count) {
    return {!one_in(count), !one_in(count), !one_in(count), !one_in(count)};
  }

 private:
  template <class Items>
  auto pick(Items& items) -> decltype(items[0]) {
    return items[random_() % items.size()];
  }

  /// Mostly adds one thing to the world. Whole random patches are seldom sound once it is
  /// intricate.
  model::Step small_step(const model::World& world) {
    const bool is_protocol = one_in(3);
    const std::string& target = pick(is_protocol ? protocol_names : class_names);
    const bool exists = world.definition_of(target) != nullptr;
    const std::string& name = exists && one_in(2) ? pick(patch_names) : definers.at(target);
    model::Step step{Action::apply, {name, {}, {}, {}, {}}};
    for (const model::Step& applied : world.as_steps()) {
      if (applied.patch.name == name) step = {Action::replace, applied.patch};
    }
    step.patch.label = name + std::to_string(++labels_);

    std::vector<model::Part>& parts = step.patch.parts;
    auto part = std::ranges::find(parts, target, &model::Part::class_name);
    if (part == parts.end()) {
      part = parts.emplace(part);
      part->class_name = target;
      part->kind = is_protocol ? Kind::protocol : Kind::definition;
      if (exists) part->kind = Kind::category;
    }
    amend(*part, world);
    return step;
  }

  void amend(model::Part& part, const model::World& world) {
    const model::Method method{pick(selector_names), one_in(4) ? Side::meta : Side::instance,
                               !one_in(3), one_in(3)};
    for (auto* methods : {&part.methods, &part.required}) {
      std::erase_if(*methods, [&](const model::Method& other) {
        return other.selector == method.selector && other.side == method.side;
      });
    }
    if (part.kind == Kind::protocol && one_in(3)) {
      part.required.push_back(method);
    } else if (!one_in(4)) {
      part.methods.push_back(method);
    }
    if (one_in(8)) part.adopts.clear();
    if (const std::string& protocol = pick(protocol_names);
        world.definition_of(protocol) != nullptr && one_in(2))
      part.adopts.push_back(protocol);
    if (part.kind != Kind::definition) return;
    if (one_in(3)) part.flags = flags(8);
    if (one_in(part.superclass.empty() ? 2 : 6)) part.superclass = pick(class_names);
  }

  model::Step step(const model::World& world) {
    const std::string& name = pick(patch_names);
    const Names applied = world.patch_names();
    Action action = one_in(4) ? Action::remove : Action::replace;
    if ((std::ranges::find(applied, name) == applied.end()) != one_in(10)) action = Action::apply;
    return {action, patch(name, world)};
  }

  model::Patch patch(const std::string& name, const model::World& world) {
    model::Patch patch{name, name + std::to_string(++labels_), {}, {}, {}};
    for (Names* others : {&patch.above, &patch.below}) {
      while (one_in(6)) others->push_back(pick(patch_names));
      std::erase(*others, name);
    }
    const auto existing = world.class_names();
    for (const auto& [class_name, definer] : definers) {
      if (definer == name ? !one_in(8) : one_in(40)) {
        const bool is_protocol = std::ranges::contains(protocol_names, class_name);
        patch.parts.push_back(
            part(class_name, is_protocol ? Kind::protocol : Kind::definition, world));
      }
      if (one_in(existing.contains(class_name) ? 5 : 60))
        patch.parts.push_back(part(class_name, Kind::category, world));
    }
    return patch;
  }

  model::Part part(const std::string& name, Kind kind, const model::World& world) {
    model::Part part;
    part.class_name = name;
    part.kind = kind;
    if (kind == Kind::definition) {
      if (!one_in(5)) part.superclass = pick(one_in(40) ? protocol_names : class_names);
      part.flags = flags(10);
    }
    while (one_in(kind == Kind::definition ? 2 : 3))
      part.adopts.push_back(pick(one_in(40) ? class_names : protocol_names));
    for (const std::string& selector : selector_names) {
      for (const Side side : {Side::instance, Side::meta}) {
        if (one_in(side == Side::meta ? 6 : 3)) {
          const bool hides = would_hide(part, side, selector, world);
          part.methods.push_back({selector, side, hides != one_in(8), one_in(3)});
        } else if (kind == Kind::protocol && one_in(20)) {
          part.required.push_back({selector, side});
        }
      }
    }
    return part;
  }

  /// A guess, from what the part builds on as it is now.
  static bool would_hide(const model::Part& part, Side side, const std::string& selector,
                         const model::World& world) {
    const auto has_it = [&](const std::string& name) {
      return world.definition_of(name) != nullptr && !world.search(name, side, selector).empty();
    };
    return has_it(part.is_category() ? part.class_name : part.superclass) ||
           std::ranges::any_of(part.adopts, has_it);
  }

  std::mt19937 random_;
  int labels_ = 0;
};

void add_method(Sketch& sketch, const model::Method& method) {
  const Question selector{method.selector};
  if (method.side == Side::meta) {
    method.overrides ? sketch.class_override(selector) : sketch.class_method(selector);
  } else if (method.takes_any_self) {
    method.overrides ? sketch.any_override(selector) : sketch.any_method(selector);
  } else {
    method.overrides ? sketch.override(selector) : sketch.method(selector);
  }
}

Inheritance build(model::Flags flags) {
  return {flags.categories, flags.protocol_classes, flags.protocol_categories, flags.superclass};
}

void add_part(Sketch& sketch, const model::Part& part) {
  if (part.kind == Kind::definition)
    sketch.define(part.class_name, part.superclass).inherit(build(part.flags));
  if (part.kind == Kind::protocol) sketch.protocol(part.class_name);
  if (part.kind == Kind::category) sketch.extend(part.class_name);
  for (const std::string& protocol : part.adopts) sketch.adopt(protocol);
  for (const model::Method& method : part.methods) add_method(sketch, method);
  for (const model::Method& method : part.required) {
    const Question selector{method.selector};
    method.side == Side::meta ? sketch.class_require(selector) : sketch.require(selector);
  }
}

Patch build(const model::Patch& patch) {
  Sketch sketch{patch.name, patch.label};
  for (const std::string& other : patch.above) sketch.above(other);
  for (const std::string& other : patch.below) sketch.below(other);
  for (const model::Part& part : patch.parts) add_part(sketch, part);
  return sketch;
}

Change build(const model::Steps& steps) {
  Change change;
  for (const auto& [action, patch] : steps) {
    if (action == Action::apply) change.apply(build(patch));
    if (action == Action::replace) change.replace(build(patch));
    if (action == Action::remove) change.remove(patch.name);
  }
  return change;
}

std::string outcome(const std::function<std::string()>& call) {
  try {
    return call();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::unknown_selector) return model::unknown_selector;
    return error.code() == ErrorCode::no_next_method ? model::no_next_method : error.what();
  }
}

/// What the public search should say of a match.
MethodInfo info_of(const model::Match& match, std::string signature) {
  return {.class_name = match.part->class_name,
          .selector = match.method->selector,
          .signature = std::move(signature),
          .patch = match.patch->name,
          .is_class_method = match.method->side == Side::meta,
          .is_in_category = match.part->is_category(),
          .is_in_protocol = match.stop.is_protocol(),
          .is_override = match.method->overrides};
}

/// How often the histories reached each case that they are meant to.
class Coverage {
 public:
  void note(const std::string& what, bool is_reached = true) {
    counts_[what] += is_reached ? 1 : 0;
  }

  void note_send(const model::Matches& matches, Side side, bool is_orphan) {
    note("three methods or more", matches.size() >= 3);
    for (const model::Match& match : matches) {
      if (!match.stop.is_protocol()) continue;
      const model::Part& adopter = *match.stop.adopter;
      note("a protocol's class method", match.method->side == Side::meta);
      note("a protocol's instance method, for a class", match.method->side != side);
      note("a protocol's category", match.part->is_category());
      note("a protocol's override", match.method->overrides);
      note("adoption by a class", adopter.kind == Kind::definition);
      note("adoption by a category", adopter.is_category());
      note("adoption by a protocol", adopter.kind == Kind::protocol);
      note("adoption at several levels", match.stop.has_moved_up);
      note("a removed class's protocol", is_orphan);
      note("settled rivals", !match.method->overrides && &match != &matches.back());
    }
  }

  void expect_at_least(int count) const {
    for (const auto& [what, reached] : counts_) EXPECT_GE(reached, count) << what;
  }

  [[nodiscard]] int count(const std::string& what) const { return counts_.at(what); }

  std::map<ErrorCode, int> refusals;

 private:
  std::map<std::string, int> counts_;
};

class History {
 public:
  History(unsigned seed, Coverage& coverage) : author_(seed), coverage_(coverage) {}

  void advance() {
    const model::Steps steps =
        author_.one_in(8) ? author_.propose_near_miss(world_) : author_.propose(world_);
    SCOPED_TRACE("after\n" + describe(world_.as_steps()) + "the change\n" + describe(steps));
    model::World after = world_;
    const bool is_sound = after.commit(steps);
    if (author_.one_in(4)) {
      EXPECT_EQ(runtime_.dry_run(build(steps)).conflicts.empty(), is_sound);
    }
    if (author_.one_in(4)) {
      const Scope older;
      on_other_thread([&] { commit(steps, is_sound); });
      expect_agreement();
    } else {
      commit(steps, is_sound);
    }
    coverage_.note("accepted", is_sound);
    coverage_.note("refused", !is_sound);
    if (testing::Test::HasFailure()) return;
    if (is_sound) follow(steps, std::move(after));
    EXPECT_EQ(runtime_.patches(), world_.patch_names());
    if (!author_.one_in(4)) expect_agreement();  // Otherwise the next commit meets cold caches.
  }

 private:
  /// An instance of a removed class, and the world as it was just before.
  struct Orphan {
    Ref<Cart> object;
    model::World world;
  };

  void commit(const model::Steps& steps, bool is_sound) {
    try {
      runtime_.commit(build(steps));
      EXPECT_TRUE(is_sound) << "the commit should have been refused";
    } catch (const Error& error) {
      EXPECT_FALSE(is_sound) << error.what();
      ++coverage_.refusals[error.code()];
    }
  }

  void follow(const model::Steps& steps, model::World after) {
    const auto survivors = world_.survivors(steps, after);
    for (const std::string& name : world_.class_names()) {
      if (!survivors.contains(name) && objects_.contains(name))
        orphans_.push_back({objects_.extract(name).mapped(), world_});
    }
    while (orphans_.size() > 3) orphans_.erase(orphans_.begin());
    world_ = std::move(after);
    for (const std::string& name : world_.class_names()) {
      if (!objects_.contains(name) && world_.definition_of(name)->kind == Kind::definition)
        objects_[name] = runtime_.make<Cart>(name);
    }
  }

  void expect_agreement() {
    for (const std::string& name : class_names) {
      const auto known = objects_.find(name);
      EXPECT_EQ(runtime_.find_class(name).get(),
                known != objects_.end() ? &class_of(*known->second) : nullptr);
    }
    for (const std::string& name : protocol_names) {
      const Ref<Class> protocol = runtime_.find_class(name);
      ASSERT_EQ(protocol != nullptr, world_.definition_of(name) != nullptr) << name;
      if (protocol) expect_answers(*protocol, nullptr, world_);
    }
    for (const auto& [name, object] : objects_)
      expect_answers(class_of(*object), object.get(), world_);
    for (const Orphan& orphan : orphans_)
      expect_answers(class_of(*orphan.object), orphan.object.get(), orphan.world);
  }

  /// A protocol has no instance, and is only searched.
  void expect_answers(Class& start, Object* instance, const model::World& world) {
    const std::string name{start.name()};
    const Scope scope;
    for (const std::string& selector : selector_names) {
      for (const Side side : {Side::instance, Side::meta}) {
        const model::Flags flags = author_.flags(5);
        SCOPED_TRACE(testing::Message{} << (&world != &world_ ? "removed " : "") << name
                                        << (side == Side::meta ? " +" : " -") << selector
                                        << describe(flags));
        const Question question{selector};
        Object* receiver = side == Side::meta && instance != nullptr ? &start : instance;
        const model::Matches sent = world.search(name, side, selector);
        if (receiver != nullptr) {
          EXPECT_EQ(outcome([&] { return ask(*receiver, question); }), model::answer(sent));
          coverage_.note_send(sent, side, &world != &world_);
          coverage_.note("a class's flags", !describe(world.definition_of(name)->flags).empty());
        }
        const model::Matches searched = world.search(name, side, selector, flags);
        coverage_.note("a search's flags leave something out", searched.size() < sent.size());
        expect_walk(search(start, question, {side == Side::meta, build(flags)}), searched, receiver,
                    question);
      }
    }
  }

  void expect_walk(SearchResult result, std::span<const model::Match> rest, Object* receiver,
                   const Question& question) {
    for (; !rest.empty(); rest = rest.subspan(1), result = result.next()) {
      const bool hides = !rest.front().method->overrides && rest.size() > 1;
      coverage_.note("a conflict", hides);
      ASSERT_EQ(result.kind(), hides ? SearchResult::Kind::conflict : SearchResult::Kind::found);
      const MethodInfo found = result.method();
      EXPECT_TRUE(found == info_of(rest.front(), found.signature))
          << "found in " << found.class_name << " from " << found.patch;
      if (receiver == nullptr) continue;
      EXPECT_EQ(outcome([&] { return result.call(*receiver, question); }), model::answer(rest));
    }
    EXPECT_EQ(result.kind(), SearchResult::Kind::not_found);
  }

  Author author_;
  Coverage& coverage_;
  Runtime runtime_;
  model::World world_;
  std::map<std::string, Ref<Cart>> objects_;
  std::vector<Orphan> orphans_;
};

TEST(RandomHistories, AgreeWithTheModel) {
  Coverage coverage;
  for (unsigned seed = 1; seed <= 4; ++seed) {
    History history{seed, coverage};
    for (int commit = 0; commit < 160; ++commit) {
      history.advance();
      ASSERT_FALSE(HasFailure()) << "seed " << seed << ", commit " << commit;
    }
  }
  // The histories must be rich enough to mean something.
  EXPECT_GT(coverage.count("accepted"), 300);
  EXPECT_GT(coverage.count("refused"), 100);
  coverage.expect_at_least(50);
  for (const ErrorCode code :
       {ErrorCode::accidental_override, ErrorCode::nothing_to_override,
        ErrorCode::missing_requirement, ErrorCode::bad_hierarchy, ErrorCode::has_dependants}) {
    EXPECT_GT(coverage.refusals[code], 0) << "error code " << static_cast<int>(code);
  }
}

}  // namespace
}  // namespace graft::test
