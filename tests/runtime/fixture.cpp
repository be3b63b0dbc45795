#include "tests/runtime/fixture.hpp"

#include <utility>

namespace graft::test {

Mortal::Mortal(Work work) : at_end(std::move(work)) {}

Mortal::~Mortal() { at_end(); }

Sketch::Sketch(std::string_view name, std::string_view label)
    : patch_(name), label_(label.empty() ? name : label) {}

Sketch& Sketch::define(std::string_view name, std::string_view superclass) {
  class_name_ = name;
  builders_.push_back(patch_.define<Cart>(name, superclass));
  return *this;
}

Sketch& Sketch::protocol(std::string_view name) {
  class_name_ = name;
  builders_.push_back(patch_.protocol<Cart>(name));
  return *this;
}

Sketch& Sketch::extend(std::string_view name) {
  class_name_ = name;
  builders_.push_back(patch_.extend<Cart>(name));
  return *this;
}

Sketch& Sketch::adopt(std::string_view protocol) {
  builders_.back().adopt(protocol);
  return *this;
}

Sketch& Sketch::inherit(Inheritance inheritance) {
  builders_.back().inherit(inheritance);
  return *this;
}

Sketch& Sketch::require(const Question& selector) {
  builders_.back().require(selector);
  return *this;
}

Sketch& Sketch::class_require(const Question& selector) {
  builders_.back().class_require(selector);
  return *this;
}

Sketch& Sketch::above(std::string_view other) {
  patch_.above(other);
  return *this;
}

Sketch& Sketch::below(std::string_view other) {
  patch_.below(other);
  return *this;
}

Sketch& Sketch::method(const Question& selector) {
  builders_.back().method(selector, [here = place('-')](Cart&) { return here; });
  return *this;
}

Sketch& Sketch::override(const Question& selector, Work before_next) {
  builders_.back().override(selector,
                            [here = place('-'), before = std::move(before_next)](auto next, Cart&) {
                              if (before) before();
                              return here + ' ' + next();
                            });
  return *this;
}

Sketch& Sketch::class_method(const Question& selector) {
  builders_.back().class_method(selector, [here = place('+')](Class&) { return here; });
  return *this;
}

Sketch& Sketch::class_override(const Question& selector) {
  builders_.back().class_override(
      selector, [here = place('+')](auto next, Class&) { return here + ' ' + next(); });
  return *this;
}

Sketch& Sketch::any_method(const Question& selector) {
  builders_.back().method(selector, [here = place('-')](Object&) { return here; });
  return *this;
}

Sketch& Sketch::any_override(const Question& selector) {
  builders_.back().override(
      selector, [here = place('-')](auto next, Object&) { return here + ' ' + next(); });
  return *this;
}

Sketch::operator Patch() { return std::move(patch_); }

std::string Sketch::place(char side) const { return label_ + side + class_name_; }

Sketch shop(std::string_view label) {
  return std::move(Sketch{"shop", label}.define("Cart").method(total).define("Gift", "Cart"));
}

Sketch layer(std::string_view name, std::string_view label) {
  return std::move(Sketch{name, label}.extend("Cart").override(total));
}

std::string ask(Object& receiver, const Question& selector) {
  const Scope scope;
  return send(receiver, selector);
}

std::string ask(const Ref<Object>& receiver, const Question& selector) {
  const Scope scope;
  return send(receiver, selector);
}

Shop::Shop() {
  runtime.apply(shop());
  cart = make("Cart");
  gift = make("Gift");

  Patch patch{"mortals"};
  patch.define<Mortal>("Mortal").method(total, [](Mortal&) { return "mortal"; });
  mortals_.apply(std::move(patch));
}

Shop::~Shop() = default;

Ref<Cart> Shop::make(std::string_view class_name) const { return runtime.make<Cart>(class_name); }

Ref<Mortal> Shop::mortal(Work at_end) const {
  return mortals_.make<Mortal>("Mortal", std::move(at_end));
}

}  // namespace graft::test
