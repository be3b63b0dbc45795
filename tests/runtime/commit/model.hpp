// The rules of commits and sends, written to be plainly right rather than quick: it keeps only the
// patches in rank order, and works everything out afresh. It uses nothing of graft's.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace graft::test::model {

enum class Side : std::uint8_t { instance, meta };

struct Method {
  std::string selector;
  Side side = Side::instance;
  bool overrides = false;  // And so calls `next`.
  bool takes_any_self = false;
};

struct Flags {
  bool categories = true;
  bool protocol_classes = true;
  bool protocol_categories = true;
  bool superclass = true;
};

/// The definition of a class or a protocol, or a category on one.
struct Part {
  enum class Kind : std::uint8_t { definition, protocol, category };

  [[nodiscard]] bool is_category() const { return kind == Kind::category; }

  std::string class_name;
  Kind kind = Kind::definition;
  std::string superclass;
  Flags flags;
  std::vector<std::string> adopts;
  std::vector<Method> methods;
  std::vector<Method> required;
};

struct Patch {
  std::string name;
  std::string label;
  std::vector<Part> parts;
  std::vector<std::string> above;
  std::vector<std::string> below;
};

struct Step {
  enum class Action : std::uint8_t { apply, replace, remove };

  Action action = Action::apply;
  Patch patch;
};

using Steps = std::vector<Step>;

/// A class's or a protocol's place in a search order.
struct Stop {
  [[nodiscard]] bool has_holder_of(const Stop& other) const {
    return holder == other.holder && side == other.side;
  }
  [[nodiscard]] bool is_protocol() const { return holder->kind == Part::Kind::protocol; }

  const Part* holder = nullptr;
  Side side = Side::instance;
  int level = 0;  // How many superclasses away from the receiver.
  bool with_categories = true;
  const Part* adopter = nullptr;
  bool has_moved_up = false;  // A level nearer to the receiver adopts it too.
};

/// A method that a search finds. It points into its world.
struct Match {
  Stop stop;
  const Patch* patch;
  const Part* part;
  const Method* method;
};

using Matches = std::vector<Match>;

/// The places that a call of the first passes through, spelt as a Sketch does, or an error below.
std::string answer(std::span<const Match> matches);

std::string describe(Flags flags);

/// One line for each step, for a failure's message.
std::string describe(const Steps& steps);

inline constexpr const char* unknown_selector = "unknown selector";
inline constexpr const char* no_next_method = "no next method";

class World {
 public:
  /// Returns false, and changes nothing, if the commit must be refused.
  bool commit(const Steps& steps);

  /// Which of this world's classes are still the same class in `after`, which `steps` made of it.
  [[nodiscard]] std::set<std::string> survivors(const Steps& steps, const World& after) const;

  /// Every method of that name, in search order.
  [[nodiscard]] Matches search(const std::string& class_name, Side side,
                               const std::string& selector, Flags allowed = {}) const;

  /// The steps that would make this world from an empty one.
  [[nodiscard]] Steps as_steps() const;

  /// Lowest rank first.
  [[nodiscard]] std::vector<std::string> patch_names() const;

  /// The protocols' too.
  [[nodiscard]] std::set<std::string> class_names() const;

  [[nodiscard]] const Part* definition_of(const std::string& class_name) const;

 private:
  using Owned = std::pair<const Patch*, const Part*>;

  bool take(const Step& step);
  [[nodiscard]] long rank_of(const std::string& name) const;
  [[nodiscard]] bool has_sound_classes() const;
  [[nodiscard]] bool has_sound_ancestry(const Part& definition, std::set<const Part*> heirs) const;
  [[nodiscard]] bool has_sound_methods() const;
  [[nodiscard]] bool has_sound_overrides(const Part& definition, Side side,
                                         const std::string& selector) const;
  [[nodiscard]] bool is_settled_rivalry(const Matches& order, std::size_t upper) const;
  [[nodiscard]] bool meets_requirements(const Part& definition) const;
  [[nodiscard]] bool strands_a_patch(const Steps& steps, const World& after) const;
  [[nodiscard]] std::vector<Owned> parts_of(const std::string& class_name) const;
  [[nodiscard]] std::vector<Stop> protocols_of(const Part& definition) const;
  [[nodiscard]] std::vector<Stop> stops(const Part& start, Side side, Flags allowed) const;

  std::vector<Patch> patches_;
};

}  // namespace graft::test::model
