// What the runtime's tests share: a state type, two selectors, and patches in one line.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <graft/graft.hpp>

#include "tests/support/errors.hpp"
#include "tests/support/threads.hpp"

namespace graft::test {

struct Cart : Object {
  long cents = 0;
};

struct GiftCart : Cart {
  long wrapping = 0;
};

/// Runs some work in its destructor.
struct Mortal : Object {
  explicit Mortal(Work work);
  Mortal(const Mortal&) = delete;
  Mortal& operator=(const Mortal&) = delete;
  ~Mortal();

  Work at_end;
};

using Names = std::vector<std::string>;
using Question = Selector<std::string()>;

inline const Question total{"total"};
inline const Question tax{"tax"};

/// Builds a patch on classes whose state is Cart. Each method answers with its own place, as
/// `label-Class` or, for a class method, `label+Class`. An override adds what `next` answers:
///
///   runtime.apply(Sketch{"sale"}.extend("Cart").override(total));
///   ask(cart, total) == "sale-Cart shop-Cart"
class Sketch {
 public:
  /// The label is the name, unless two versions of a patch have to be told apart.
  explicit Sketch(std::string_view name, std::string_view label = {});

  Sketch& define(std::string_view name, std::string_view superclass = {});
  Sketch& protocol(std::string_view name);
  Sketch& extend(std::string_view name);
  Sketch& adopt(std::string_view protocol);
  Sketch& inherit(Inheritance inheritance);
  Sketch& require(const Question& selector);
  Sketch& class_require(const Question& selector);
  Sketch& above(std::string_view other);
  Sketch& below(std::string_view other);

  Sketch& method(const Question& selector);
  Sketch& override(const Question& selector, Work before_next = {});
  Sketch& class_method(const Question& selector);
  Sketch& class_override(const Question& selector);

  /// Instance methods that take any object as `self`.
  Sketch& any_method(const Question& selector);
  Sketch& any_override(const Question& selector);

  /// Gives the patch away.
  operator Patch();

 private:
  [[nodiscard]] std::string place(char side) const;

  Patch patch_;
  std::string label_;
  std::string class_name_;
  std::vector<ClassBuilder<Cart>> builders_;
};

/// Defines Cart with `total`, and its subclass Gift with no methods.
Sketch shop(std::string_view label = "shop");

/// Overrides `total` in a category on Cart.
Sketch layer(std::string_view name, std::string_view label = {});

/// Sends in a scope of its own, which is a nested one if the thread has one open.
std::string ask(Object& receiver, const Question& selector = total);
std::string ask(const Ref<Object>& receiver, const Question& selector = total);

/// A runtime with `shop` applied, and an instance of each of its classes.
class Shop {
 public:
  Shop();
  Shop(const Shop&) = delete;
  Shop& operator=(const Shop&) = delete;
  ~Shop();

  [[nodiscard]] Ref<Cart> make(std::string_view class_name) const;

  /// An object that answers `total`, and runs `at_end` when it is destroyed.
  [[nodiscard]] Ref<Mortal> mortal(Work at_end) const;

  Runtime runtime;
  Ref<Cart> cart;
  Ref<Cart> gift;

 private:
  Runtime mortals_;
};

class ShopTest : public testing::Test, public Shop {};

}  // namespace graft::test
