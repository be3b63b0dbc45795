// Expectations about graft::Error.
#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <string_view>

#include <graft/error.hpp>

#include "tests/support/threads.hpp"

namespace graft::test {

testing::AssertionResult throws(const Work& work, ErrorCode code,
                                std::initializer_list<std::string_view> phrases);

}  // namespace graft::test

/// Expects a graft::Error with that code, whose message holds each of the phrases that follow.
#define EXPECT_ERROR(expression, code, ...)                                 \
  EXPECT_TRUE(::graft::test::throws([&] { static_cast<void>(expression); }, \
                                    ::graft::ErrorCode::code, {__VA_ARGS__}))
