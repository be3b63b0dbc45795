#include "tests/support/errors.hpp"

namespace graft::test {

testing::AssertionResult throws(const Work& work, ErrorCode code,
                                std::initializer_list<std::string_view> phrases) {
  try {
    work();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (error.code() != code) {
      return testing::AssertionFailure()
             << "the code is " << static_cast<int>(error.code()) << ": " << message;
    }
    for (const std::string_view phrase : phrases) {
      if (!message.contains(phrase)) {
        return testing::AssertionFailure() << "'" << phrase << "' is missing from: " << message;
      }
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace graft::test
