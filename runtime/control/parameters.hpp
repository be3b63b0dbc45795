// Reading a request's parameters.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <graft/change.hpp>
#include <graft/control/client.hpp>

#include "runtime/control/rejection.hpp"

namespace graft::control {

/// Each is taken once. One that is missing, malformed or left over throws a Rejection.
class ParameterReader {
 public:
  explicit ParameterReader(Parameters parameters) : parameters_(std::move(parameters)) {}

  std::optional<std::string> take(std::string_view name) {
    known_.push_back(name);
    const auto found = parameters_.find(name);
    if (found == parameters_.end()) return std::nullopt;
    return std::move(parameters_.extract(found).mapped());
  }

  std::string require(std::string_view name) {
    if (std::optional<std::string> value = take(name)) return *std::move(value);
    throw bad_request(fmt::format("the parameter {} is missing", name));
  }

  bool flag(std::string_view name) {
    const std::string value = take(name).value_or("false");
    if (value == "true" || value == "false") return value == "true";
    throw bad_request(
        fmt::format("the value of {:?} is {:?}; it must be true or false", name, value));
  }

  template <class Number>
  std::optional<Number> number(std::string_view name, Number most, std::string_view wanted) {
    const std::optional<std::string> digits = take(name);
    if (!digits) return std::nullopt;
    Number value{};
    const char* end = digits->data() + digits->size();
    const auto [stop, error] = std::from_chars(digits->data(), end, value);
    if (error == std::errc{} && stop == end && !digits->starts_with('-') && value <= most) {
      return value;
    }
    throw bad_request(
        fmt::format("the value of {:?} is {:?}; it must be {}", name, *digits, wanted));
  }

  std::optional<Version> version(std::string_view name) {
    return number(name, ~Version{0}, "the number of a version");
  }

  // A misspelt dry_run or if_version must not turn into a plain commit.
  void no_more() const {
    if (parameters_.empty()) return;
    throw bad_request(
        fmt::format("there is no parameter {:?}; this path takes {}", parameters_.begin()->first,
                    known_.empty() ? "none" : fmt::to_string(fmt::join(known_, ", "))));
  }

 private:
  Parameters parameters_;
  std::vector<std::string_view> known_;
};

}  // namespace graft::control
