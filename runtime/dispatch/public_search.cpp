// graft::search: the one search, a step at a time.
#include <graft/search.hpp>

#include <new>
#include <type_traits>

#include "runtime/dispatch/chain.hpp"
#include "runtime/dispatch/initialization.hpp"
#include "runtime/dispatch/resolve.hpp"
#include "runtime/registry/log.hpp"
#include "runtime/registry/names.hpp"
#include "runtime/registry/search.hpp"
#include "runtime/support/errors.hpp"

namespace graft {
namespace detail {

namespace {
[[noreturn, gnu::noinline]] void throw_unscoped_search() {
  throw Error{ErrorCode::no_scope,
              "a search was made outside a scope; open a graft::Scope on this thread first"};
}
}  // namespace

/// What a SearchResult holds.
struct SearchState {
  Search search;  // Just after `found`.
  Found found;
  const ClassNode* start;
  const SelectorKey* named;  // Any selector with the name, or null if there is none.
  RuntimeId runtime;
  Version request_version;  // The thread's view of `runtime` when the search began.
  Version search_version;   // Newer than that if the class is.

  static SearchResult begin(const Class& start, const SelectorKey* named, SearchOptions options) {
    if (context.view == no_view) {
      throw_unscoped_search();
    }
    const ClassNode& node =
        Access::node(start)->pair->node(options.class_methods ? Side::meta : Side::instance);
    const View view = view_of_living(node);
    SearchResult result;
    if (node.pair->is_removed_in(view)) [[unlikely]]
      result.removed_class_ = Ref<Class>{node.pair};
    const RuntimeId runtime = node.pair->get_runtime_id();
    auto* state = new (result.state_.data()) SearchState{{node, view, options.inheritance},
                                                         {},
                                                         &node,
                                                         named,
                                                         runtime,
                                                         View::in_scope(runtime).version(),
                                                         view.version()};
    result.kind_ = state->step();
    return result;
  }

  static SearchResult resume(const SearchResult& previous) {
    SearchResult result;
    result.removed_class_ = previous.removed_class_;
    result.kind_ = (new (result.state_.data()) SearchState{of(previous)})->step();
    return result;
  }

  // A view that is the same is also still protected, even in a later scope: it was the newest. Only
  // a removed class can lose its lists with no new version, when its last instance goes.
  static SearchState of(const SearchResult& result) {
    static_assert(sizeof(SearchState) <= sizeof result.state_ &&
                  std::is_trivially_copyable_v<SearchState>);
    auto state = *std::launder(reinterpret_cast<const SearchState*>(result.state_.data()));
    if (state.request_version == View::in_scope(state.runtime).version()) {
      if (result.removed_class_) view_of_living(*state.start);
      return state;
    }
    throw Error{
        ErrorCode::no_scope,
        "a search result was used after its scope had closed or its view had moved; search again"};
  }

  [[gnu::always_inline]] SearchResult::Kind step() {
    if (named == nullptr) return SearchResult::Kind::not_found;
    found = search.next(named->name_id);
    if (is_logged(LogTopic::search)) [[unlikely]]
      trace_search(*start, named->name(), found);
    if (!found) return SearchResult::Kind::not_found;
    // In a class's own order, the commits have made sure that only a protocol's method can hide
    // one.
    const bool may_hide = found.method->flags.hidden_override_fatal &&
                          (found.list->holder->pair->is_protocol || search.has_own_flags());
    return may_hide && hides() ? SearchResult::Kind::conflict : SearchResult::Kind::found;
  }

  [[nodiscard, gnu::noinline]] bool hides() const {
    return static_cast<bool>(Search{search}.next(named->name_id));
  }

  [[nodiscard]] Found require_found() const {
    if (found) return found;
    throw error(ErrorCode::unknown_selector,
                "the search of class {} found no method; look at the result's kind first",
                quoted(start->pair->name()));
  }
};

}  // namespace detail

using detail::SearchState;

SearchResult search(const Class& start, const AnySelector& selector, SearchOptions options) {
  return SearchState::begin(start, &selector.key(), options);
}

SearchResult search(const Class& start, std::string_view name, SearchOptions options) {
  const detail::SelectorKey* named = detail::find_selector(name);
  const SearchResult result = SearchState::begin(start, named, options);
  if (named == nullptr) detail::trace_search(*SearchState::of(result).start, name, {});
  return result;
}

MethodInfo SearchResult::method() const {
  const detail::Found found = SearchState::of(*this).require_found();
  return found.list->info(*found.method);
}

SearchResult SearchResult::next() const { return SearchState::resume(*this); }

SearchResult SearchResult::from(std::string_view patch) const {
  SearchResult result = *this;
  while (result && SearchState::of(result).found.list->owner->name != patch) result = result.next();
  return result;
}

detail::OwnedChain SearchResult::bind(const Object* receiver, const AnySelector& selector,
                                      detail::TemporaryView& call_view) const {
  using namespace detail;
  const SearchState state = SearchState::of(*this);
  const Found found = state.require_found();
  if (found.method->name != selector.key().name_id) {
    throw error(ErrorCode::signature_mismatch, "the search found {}, so it cannot be called as {}",
                found.list->describe(*found.method), quoted(selector.name()));
  }
  require_signature(*state.start, selector.key(), found);

  const ClassNode* node = receiver != nullptr ? &node_of(*receiver, selector.name()) : nullptr;
  if (node == nullptr || node->side != state.start->side ||
      !node->inherits_from(*state.start->pair, view_of_living(*node))) {
    throw error(ErrorCode::invalid_argument,
                "{} was searched for, and the receiver is {}; search the receiver's own class",
                state.start->describe(selector.name()),
                node == nullptr ? "nil" : "not of that class");
  }
  {
    const TemporaryView hook_view{get_temporary_version(*node->pair)};
    initialize(*node->pair);
  }
  // A hook may have committed. What was found stays protected, but the chain would be outdated.
  OwnedChain chain = make_chain(nullptr, selector.key(), found, SearchState::of(*this).search);
  if (state.search_version != state.request_version) call_view.advance_to(state.search_version);
  return chain;
}

}  // namespace graft
