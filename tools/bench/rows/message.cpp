// The other ways that a message can go, and questions about its receiver, against a plain send.
#include "world.hpp"

namespace graft::bench {
namespace {

struct Proxy : Object {
  Ref<Counter> target;
};

class Receivers {
 public:
  /// An empty name is nil.
  explicit Receivers(std::string_view name) {
    Patch patch{"receivers"};
    patch.protocol<Counter>("Gettable").method(get, Get<0>{});
    patch.define<Counter>("Plain").method(get, Get<0>{});
    patch.define<Counter>("Adopter").adopt("Gettable").on_initialize([](Class& /*self*/) {});
    patch.define<Proxy>("Redirect").method(forwarding_target, [](Proxy& self, const AnySelector&) {
      return self.target;
    });
    patch.define<Proxy>("Relay").method(
        forward_invocation, [](Proxy& self, Invocation& call) { call.send_to(self.target); });
    runtime_.apply(std::move(patch));
    if (name.starts_with("Re")) {
      receiver_ = runtime_.make<Proxy>(name, runtime_.make<Counter>("Plain"));
    } else if (!name.empty()) {
      receiver_ = runtime_.make<Counter>(name);
    }
  }

  void send_typed(benchmark::State& state) {
    time_batches<Scope>(state, 1024, [this](std::size_t) { return send(receiver_, get); });
  }
  void send_named(benchmark::State& state) {
    time_batches<Scope>(state, 1024, [this](std::size_t) {
      return send_by_name(receiver_, "get").as<std::int64_t>();
    });
  }

  /// Times `question(receiver, protocol)`.
  template <class Question>
  void ask(benchmark::State& state, Question question) {
    const Ref<Class> protocol = runtime_.find_class("Gettable");
    time_batches<Scope>(state, 1024, [&](std::size_t) {
      return static_cast<long>(question(*receiver_, *protocol));
    });
  }

 private:
  Runtime runtime_;
  Ref<Object> receiver_;
};

}  // namespace

void add_message_rows(Rows& rows) {
  const auto typed = [](std::string_view name) {
    return with_world<Receivers>(&Receivers::send_typed, name);
  };
  const auto add = [&](const char* name, Body body, Target target) {
    rows.push_back({name, std::move(body), "a plain send", typed("Plain"), target});
  };
  add("message, from a protocol class, with a hook", typed("Adopter"), at_most(1.1));
  add("message, to nil", typed(""), no_target());
  add("message, through forwarding_target", typed("Redirect"), no_target());
  add("message, through an invocation", typed("Relay"), no_target());
  add("message, by name", with_world<Receivers>(&Receivers::send_named, "Plain"), no_target());

  const auto add_question = [&](const char* name, auto question) {
    const auto measure = [question](Receivers& world, benchmark::State& state) {
      world.ask(state, question);
    };
    add(name, with_world<Receivers>(measure, "Adopter"), no_target());
  };
  add_question("message, responds_to", [](Object& self, Class&) { return responds_to(self, get); });
  add_question("message, is_kind_of",
               [](Object& self, Class&) { return is_kind_of(self, class_of(self)); });
  add_question("message, conforms_to",
               [](Object& self, Class& protocol) { return conforms_to(self, protocol); });
  add_question("message, explain",
               [](Object& self, Class&) { return explain(class_of(self), get).methods.size(); });
  add_question("message, inspect its class",
               [](Object& self, Class&) { return inspect(class_of(self)).instance_order.size(); });
}

}  // namespace graft::bench
