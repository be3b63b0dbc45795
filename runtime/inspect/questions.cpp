// Questions about one receiver or one send. All go through the one search, and none fills a cache.
#include <fmt/format.h>

#include <graft/forwarding.hpp>
#include <graft/inspect.hpp>
#include <graft/scope.hpp>
#include <graft/send.hpp>

#include "runtime/dispatch/resolve.hpp"
#include "runtime/registry/front_end.hpp"
#include "runtime/registry/names.hpp"
#include "runtime/registry/search.hpp"
#include "runtime/support/errors.hpp"

namespace graft {
namespace {

using namespace detail;

const ClassNode& side_of(const Class& subject, Side side) {
  return Access::node(subject)->pair->node(side);
}

/// Where the receiver's messages go, or null for nil.
const ClassNode* node_or_nil(Receiver receiver, std::string_view question) {
  return receiver.get() != nullptr ? &node_of(*receiver.get(), question) : nullptr;
}

/// The selector of the winning method with the name of `named`, or `named` itself if the method can
/// be called as that. Null for none, or for a null.
const SelectorKey* winner(const ClassNode* node, const SelectorKey* named) {
  if (node == nullptr) return nullptr;
  return in_scope([&] {
    Search search{*node, view_of_living(*node)};
    const Found found = named != nullptr ? search.next(named->name_id) : Found{};
    if (found && is_callable_as(*found.list, *found.method, *named)) return named;
    return found ? found.method->key : nullptr;
  });
}

const ClassPair& of_kind(const Class& given, bool is_protocol) {
  const ClassPair& pair = *Access::node(given)->pair;
  if (pair.is_protocol == is_protocol) return pair;
  throw error(ErrorCode::bad_hierarchy, "{} is a {}; ask about it with {}", quoted(pair.name()),
              pair.kind(), pair.is_protocol ? "conforms_to" : "is_kind_of");
}

Explanation explain_named(const Class& start, std::string_view name, SearchOptions options) {
  const ClassNode& node = side_of(start, options.class_methods ? Side::meta : Side::instance);
  Explanation explanation;
  explanation.class_name = start.name();
  explanation.selector = name;
  explanation.is_class_method = options.class_methods;
  in_scope([&] {
    const View view = view_of_living(node);
    explanation.version = view.version();
    const Search from_top{node, view, options.inheritance};
    if (const SelectorKey* named = find_selector(name)) {
      for (Search search = from_top; const Found found = search.next(named->name_id);) {
        explanation.methods.push_back(
            {found.list->info(*found.method), std::string{found.list->owner->file},
             found.method->flags.takes_next || found.method->key->is_foreign});
      }
    }
    const auto has = [&](const AnySelector& selector) {
      return static_cast<bool>(Search{from_top}.next(selector.key().name_id));
    };
    explanation.is_forwarded =
        explanation.methods.empty() && (has(forwarding_target) || has(forward_invocation));
  });
  return explanation;
}

std::string outcome(const Explanation& explanation) {
  if (explanation.methods.empty())
    return explanation.is_forwarded ? "no method; a send goes to forwarding" : "no method";
  const std::string& found = explanation.methods.front().signature;
  if (explanation.signature.empty() || explanation.signature == found) return found;
  return fmt::format("{}; a send as {} is refused", found, explanation.signature);
}

}  // namespace

bool responds_to(Receiver receiver, const AnySelector& selector) {
  return probe(receiver.get(), selector).imp != nullptr ||
         winner(node_or_nil(receiver, "responds_to"), &selector.key()) == &selector.key();
}

bool responds_to(Receiver receiver, std::string_view name) {
  return winner(node_or_nil(receiver, "responds_to"), find_selector(name)) != nullptr;
}

bool instances_respond_to(const Class& subject, const AnySelector& selector) {
  return winner(&side_of(subject, Side::instance), &selector.key()) == &selector.key();
}

bool instances_respond_to(const Class& subject, std::string_view name) {
  return winner(&side_of(subject, Side::instance), find_selector(name)) != nullptr;
}

bool is_kind_of(Receiver receiver, const Class& ancestor) {
  const ClassPair& pair = of_kind(ancestor, false);
  const ClassNode* node = node_or_nil(receiver, "is_kind_of");
  return node != nullptr &&
         in_scope([&] { return node->inherits_from(pair, view_of_living(*node)); });
}

bool conforms_to(Receiver receiver, const Class& protocol) {
  const ClassPair& pair = of_kind(protocol, true);
  const ClassNode* node = node_or_nil(receiver, "conforms_to");
  return node != nullptr && in_scope([&] {
           const View view = view_of_living(*node);
           for (const ClassNode* level = &node->pair->node(Side::instance); level != nullptr;) {
             const Shape& shape = level->shape_in(view);
             if (level->pair == &pair || shape.has_protocol(side_of(pair, Side::instance)))
               return true;
             level = shape.superclass;
           }
           return false;
         });
}

Explanation explain(const Class& start, const AnySelector& selector, SearchOptions options) {
  Explanation explanation = explain_named(start, selector.name(), options);
  explanation.signature = selector.signature();
  return explanation;
}

Explanation explain(const Class& start, std::string_view name, SearchOptions options) {
  return explain_named(start, checked_name("selector", name), options);
}

std::string Explanation::text() const {
  const auto side = [](bool is_meta) { return is_meta ? Side::meta : Side::instance; };
  std::string lines = fmt::format(
      "{}: {}\n", describe_method(side(is_class_method), class_name, selector), outcome(*this));
  const char* role = "runs";
  bool is_reached = true;
  for (const Step& step : methods) {
    lines += fmt::format("  {:<6}  {} in {}{}, from {}\n", role,
                         describe_method(side(step.is_class_method), step.class_name, selector),
                         step.is_in_category ? "a category of the " : "the ",
                         step.is_in_protocol ? "protocol" : "class",
                         describe_patch(step.patch, step.file));
    is_reached = is_reached && step.takes_next;
    role = is_reached ? "next" : "hidden";
  }
  return lines;
}

}  // namespace graft
