// Values, and their conversion to a method's parameters.
#include <graft/value.hpp>

#include <bit>
#include <cmath>
#include <optional>

#include <graft/detail/value_call.hpp>

#include "runtime/registry/class_node.hpp"
#include "runtime/registry/names.hpp"
#include "runtime/support/errors.hpp"

namespace graft {
namespace {

using detail::error;

struct Describe {
  std::string operator()(std::monostate /*nothing*/) const { return "nothing"; }
  std::string operator()(const std::string& text) const { return detail::quoted(text); }
  template <class T>
  std::string operator()(const Ref<T>& object) const {
    if (!object) return "nil";
    const Class& of = class_of(*object);
    constexpr bool is_const = std::is_const_v<T>;
    if (&of == object.get())
      return fmt::format("the {}class {}", is_const ? "const " : "", of.name());
    return fmt::format("{} instance of {}", is_const ? "a const" : "an", of.name());
  }
  std::string operator()(const Value::Borrowed& thing) const {
    return fmt::format("a borrowed {}{}", thing.is_const ? "const " : "",
                       detail::tag_name(*thing.pointer_type));
  }
  std::string operator()(auto number) const { return fmt::format("{}", number); }
};

}  // namespace

Value::Value() noexcept = default;
Value::Value(std::string_view text) : held_(std::string{text}) {}
Value::Value(const char* text) {
  if (text != nullptr) held_.emplace<std::string>(text);
}
Value::Value(Ref<Object> object) noexcept : held_(std::move(object)) {}
Value::Value(Ref<const Object> object) noexcept : held_(std::move(object)) {}
Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value::~Value() = default;

Value& Value::operator=(Value other) noexcept {
  held_ = std::move(other.held_);
  return *this;
}

std::string Value::describe() const { return std::visit(Describe{}, held_); }

void Value::throw_not_a(const std::type_info& wanted) const {
  throw error(ErrorCode::signature_mismatch, "the value is {}, and not of type {}", describe(),
              detail::demangled(wanted.name()));
}

namespace detail {

void ValueCall::require_count(std::size_t count) const {
  if (values_.size() == count) return;
  throw error(ErrorCode::signature_mismatch, "{} is {}, and takes {} argument{}, not {}",
              receiver_->describe(selector_->name()), selector_->signature(), count,
              count == 1 ? "" : "s", values_.size());
}

void ValueCall::refuse(std::size_t index, std::string_view wanted) const {
  throw error(ErrorCode::signature_mismatch, "{} is {}: argument {} must be {}, and is {}",
              receiver_->describe(selector_->name()), selector_->signature(), index, wanted,
              values_[index].describe());
}

void ValueCall::refuse_result() const {
  throw error(ErrorCode::signature_mismatch,
              "{} is {}, and a Value cannot hold its result; use graft::send",
              receiver_->describe(selector_->name()), selector_->signature());
}

bool ValueCall::flag(std::size_t index) const {
  if (const auto* flag = std::get_if<bool>(&values_[index].variant())) return *flag;
  refuse(index, "true or false");
}

std::uint64_t ValueCall::integer(std::size_t index, std::int64_t lowest,
                                 std::uint64_t highest) const {
  const Value::Variant& held = values_[index].variant();
  if (const auto* number = std::get_if<std::int64_t>(&held)) {
    if (*number >= lowest && std::cmp_less_equal(*number, highest))
      return static_cast<std::uint64_t>(*number);
  }
  if (const auto* number = std::get_if<std::uint64_t>(&held);
      number != nullptr && *number <= highest)
    return *number;
  refuse(index, fmt::format("an integer from {} to {}", lowest, highest));
}

long double ValueCall::real(std::size_t index, int digits, long double highest) const {
  const Value::Variant& held = values_[index].variant();
  if (const auto* number = std::get_if<double>(&held)) {
    if (!std::isfinite(*number) || std::abs(*number) <= highest) return *number;
  }
  const auto is_exact = [digits](std::uint64_t size) {
    return std::countl_zero(size) + std::countr_zero(size) + digits >= 64;
  };
  if (const auto* number = std::get_if<std::int64_t>(&held)) {
    const auto bits = static_cast<std::uint64_t>(*number);
    if (is_exact(*number < 0 ? -bits : bits)) return static_cast<long double>(*number);
  }
  if (const auto* number = std::get_if<std::uint64_t>(&held);
      number != nullptr && is_exact(*number)) {
    return static_cast<long double>(*number);
  }
  refuse(index, "a number that the parameter can hold");
}

const std::string& ValueCall::text(std::size_t index) const {
  if (const auto* text = std::get_if<std::string>(&values_[index].variant())) return *text;
  refuse(index, "text");
}

Object* ValueCall::object(std::size_t index, const StateType* state, bool may_be_nil,
                          bool may_be_const) const {
  const Value::Variant& held = values_[index].variant();
  std::optional<Receiver> argument;
  if (const auto* ref = std::get_if<Ref<Object>>(&held)) argument.emplace(*ref);
  if (const auto* ref = std::get_if<Ref<const Object>>(&held)) argument.emplace(*ref);
  if (std::holds_alternative<std::monostate>(held)) argument.emplace(nullptr);
  if (argument && argument->get() != nullptr) {
    if (argument->is_const() && !may_be_const) refuse(index, "a non-const object");
    const ClassNode& node = *Access::node(*Access::isa(*argument->get()));
    const bool is_class = node.side == Side::meta;
    if (state == nullptr ? is_class
                         : state->lineage.size() == 1 ||
                               (!is_class && !misfit(node.pair->state, "", *state, ""))) {
      return argument->get();
    }
  } else if (argument && may_be_nil) {
    return nullptr;
  }
  refuse(index,
         state == nullptr ? "a class" : fmt::format("an object whose state is {}", state->name()));
}

std::uintptr_t ValueCall::borrowed(std::size_t index, const std::type_info& tag, bool is_changed,
                                   bool is_moved) const {
  const auto* thing = std::get_if<Value::Borrowed>(&values_[index].variant());
  if (thing != nullptr && *thing->pointer_type == tag && !(is_changed && thing->is_const) &&
      (!is_moved || thing->is_movable)) {
    return thing->address;
  }
  refuse(index, fmt::format("a {} given as Value::borrow({})", tag_name(tag),
                            is_moved ? "std::move(x)" : "x"));
}

}  // namespace detail
}  // namespace graft
