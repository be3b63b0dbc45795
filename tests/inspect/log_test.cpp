#include <gmock/gmock.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <graft/log.hpp>
#include <graft/send.hpp>

#include "tests/inspect/shop.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/process.hpp"

namespace graft::test {
namespace {

using Lines = std::vector<std::string>;

/// Collects one topic's lines, with its trace on, for as long as it lives.
class Listener {
 public:
  explicit Listener(LogTopic topic, Work on_line = nullptr) {
    sink_->topic = topic;
    sink_->on_line = std::move(on_line);
    set_log_sink(sink_);
    set_trace(topic, true);
  }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() {
    set_trace(sink_->topic, false);
    set_log_sink(nullptr);
  }

  Lines take() { return std::exchange(sink_->lines, {}); }

 private:
  struct Sink : LogSink {
    void write(LogTopic about, std::string_view line) noexcept override {
      if (about != topic) return;
      lines.emplace_back(line);
      if (on_line) on_line();
    }
    LogTopic topic{};
    Work on_line;
    Lines lines;
  };
  std::shared_ptr<Sink> sink_ = std::make_shared<Sink>();
};

long total_of_a_new_shop() {
  Runtime runtime;
  apply_shop(runtime);
  const Scope scope;
  return send(runtime.make<Cart>("GiftCart"), total);
}

TEST(Trace, ASearchSaysInWhichClassOrCategoryTheMethodWasFound) {
  Runtime runtime;
  apply_shop(runtime);
  const Scope scope;
  const Ref<Cart> cart = runtime.make<Cart>("GiftCart");
  Listener listener{LogTopic::search};
  for (int round = 0; round < 2; ++round) {  // The second is cached, and makes no search.
    send(cart, total);
    send(cart, id);
    send(cart, audit);
  }
  EXPECT_EQ(listener.take(),
            (Lines{R"(-[GiftCart total]: found in a category of class "Cart", from patch "sale")",
                   R"(-[GiftCart id]: found in class "Model", from patch "shop")",
                   R"(-[GiftCart audit]: found in protocol "Audited", from patch "audit")"}));
  EXPECT_FALSE(search(class_of(*cart), capacity));
  EXPECT_EQ(listener.take(), Lines{"-[GiftCart capacity]: not found"});
  EXPECT_FALSE(search(class_of(*cart), "no selector has this"));
  EXPECT_EQ(listener.take(), Lines{"-[GiftCart no selector has this]: not found"});
}

TEST(Trace, DoesNotChangeWhatIsFound) {
  const auto findings = [] {
    Runtime runtime;
    apply_shop(runtime);
    const Scope scope;
    Lines found{std::to_string(total_of_a_new_shop())};
    for (const char* name : {"total", "tax", "audit", "capacity"}) {
      for (auto result = search(*runtime.find_class("GiftCart"), name); result;
           result = result.next())
        found.push_back(result.method().class_name + " " + result.method().patch);
    }
    return found;
  };
  const Lines expected{"900",           "Cart sale",  "Cart shop",
                       "GiftCart shop", "Taxed shop", "Audited audit"};
  EXPECT_EQ(findings(), expected);
  Listener listener{LogTopic::search};
  EXPECT_EQ(findings(), expected);
  EXPECT_FALSE(listener.take().empty());
}

TEST(Trace, ACommitNamesItsStepsAndMethodsAndARefusalItsReason) {
  Runtime runtime;
  apply_shop(runtime);
  Listener listener{LogTopic::commit};
  const std::string version = "version " + std::to_string(runtime.replace(discount("sale")));
  EXPECT_EQ(listener.take(), (Lines{version + R"(: replace "sale")",
                                    version + R"(: replaces -[Cart total] from patch "sale")"}));
  EXPECT_ERROR(runtime.remove("typo"), unknown_patch, "typo");
  EXPECT_THAT(listener.take(),
              testing::ElementsAre(testing::StartsWith(R"(refused remove "typo": )")));
  set_trace(LogTopic::commit, false);
  runtime.remove("sale");
  EXPECT_EQ(listener.take(), Lines{});
}

TEST(Trace, TheEnvironmentTurnsItOnAndItGoesToStandardError) {
  in_fresh_process_with(
      "GRAFT_TRACE", "search,commit", [] { total_of_a_new_shop(); },
      "graft: commit: version 2: apply \"shop\".*graft: search: .*found in a category");
}

TEST(Trace, AnUnknownTopicGetsAWarningAndTheOthersStillWork) {
  in_fresh_process_with(
      "GRAFT_TRACE", "serach,commit", [] { total_of_a_new_shop(); },
      "graft: warning: GRAFT_TRACE has no topic \"serach\"; the topics are search and commit.*"
      "graft: commit: ");
}

TEST(LogSink, MayCallGraftAndIsNotReentered) {
  Runtime runtime;
  long seen = 0;
  Listener listener{LogTopic::commit, [&] {
                      seen += static_cast<long>(inspect(runtime).patches.size());
                      seen += total_of_a_new_shop();
                    }};
  runtime.apply(Patch{"empty"});
  EXPECT_EQ(listener.take().size(), 1U);
  EXPECT_EQ(seen, 901);
}

TEST(LogSink, IsReleasedOnceItIsReplaced) {
  const auto token = std::make_shared<int>();
  {
    const Listener listener{LogTopic::warning, [token] {}};
    EXPECT_EQ(token.use_count(), 2);
  }
  free_retired();
  EXPECT_EQ(token.use_count(), 1);
}

TEST(LogSink, OneSignatureMismatchIsWarnedAboutOnceWithBothSignatures) {
  in_fresh_process([] {  // It is once for each process.
    Runtime runtime;
    Listener listener{LogTopic::warning};
    for (const std::string name : {"One", "Two", "Three"}) {
      Patch patch{name};
      patch.define("Long" + name).method(Selector<long()>{"size"}, zero);
      patch.define("Double" + name).method(Selector<double()>{"size"}, [](Object&) { return 0.5; });
      runtime.apply(std::move(patch));
    }
    using testing::HasSubstr;
    EXPECT_THAT(listener.take(),
                testing::ElementsAre(testing::AllOf(HasSubstr("size"), HasSubstr("long ()"),
                                                    HasSubstr("double ()"))));
  });
}

}  // namespace
}  // namespace graft::test
