#include "runtime/objc/bridge.hpp"

#include <tuple>

#include <graft/objc.hpp>
#include <graft/plugin_file.hpp>

#include "concurrent/immortal.hpp"
#include "runtime/dispatch/chain.hpp"
#include "runtime/objc/c_interface.hpp"
#include "runtime/objc/forwarding.hpp"
#include "runtime/objc/libraries.hpp"
#include "runtime/objc/lookup.hpp"
#include "runtime/objc/methods.hpp"
#include "runtime/objc/objects.hpp"
#include "runtime/objc/place.hpp"
#include "runtime/objc/selectors.hpp"
#include "runtime/objc/thunk.hpp"

namespace graft::objc {
namespace {

/// For a C++ type as it is demangled. Empty unless it is void, a number or a pointer to data.
std::string_view encoding_of(std::string_view type) noexcept {
  constexpr std::pair<std::string_view, std::string_view> codes[] = {{"void", "v"},
                                                                     {"bool", "B"},
                                                                     {"char", "c"},
                                                                     {"signed char", "c"},
                                                                     {"unsigned char", "C"},
                                                                     {"short", "s"},
                                                                     {"unsigned short", "S"},
                                                                     {"int", "i"},
                                                                     {"unsigned int", "I"},
                                                                     {"long", "q"},
                                                                     {"unsigned long", "Q"},
                                                                     {"long long", "q"},
                                                                     {"unsigned long long", "Q"},
                                                                     {"float", "f"},
                                                                     {"double", "d"},
                                                                     {"long double", "D"},
                                                                     {"char*", "*"},
                                                                     {"char const*", "r*"},
                                                                     {"objc_object*", "@"},
                                                                     {"objc_class*", "#"},
                                                                     {"objc_selector*", ":"}};
  for (const auto& [name, code] : codes) {
    if (name == type) return code;
  }
  return type.ends_with('*') && !type.ends_with("::*") ? "^v" : "";
}

/// For a signature such as "long (int, char const*)". Empty if Objective-C cannot express it.
std::string encode_signature(std::string_view signature) {
  const std::size_t open = signature.find(" (");
  if (open == std::string_view::npos || !signature.ends_with(')')) return {};
  std::string types{encoding_of(signature.substr(0, open))};
  if (types.empty()) return {};
  types += "@:";
  int depth = 0;
  for (std::size_t start = open + 2, end = start; end < signature.size(); ++end) {
    const char letter = signature[end];
    if (depth == 0 && (letter == ',' || letter == ')') && end > start) {
      const std::string_view code = encoding_of(signature.substr(start, end - start));
      if (code.empty()) return {};
      types += code;
      start = end + 2;
    }
    depth += static_cast<int>(letter == '<' || letter == '(') -
             static_cast<int>(letter == '>' || letter == ')');
  }
  return types;
}

/// The same for types that are passed alike: pointers and arrays, integers of one size, or
/// structures of one size whose words are in the same kinds of register.
std::tuple<char, std::size_t, unsigned, std::string_view> kind_of(
    const EncodedType& type) noexcept {
  if (type.is_pointer() || type.code == '[') return {'^', 0, 0, {}};
  // With no layout to go by, only the same spelling will do.
  if (type.size == 0 && type.is_one_of("{(")) return {type.code, 0, 0, type.text};
  unsigned registers = type.has_long_double() ? 1 : 0;
  for (std::size_t start = 0; start < EncodedType::largest_in_registers; start += sizeof(void*))
    registers = (registers << 1U) | (type.has_integer_in(start, sizeof(void*)) ? 1 : 0);
  return {type.is_one_of("BcCsSiIlLqQ") ? 'i' : type.code, type.size, registers, {}};
}

/// Both last for good, so the answer is kept.
bool has_types(const core::SelectorKey& selector, const char* types) {
  struct Verdict : core::Interned {
    bool fits = false;
  };
  static constinit char space = 0;
  const std::array<const void*, 2> identity{selector.space, types};
  return core::intern<Verdict>(
             &space, as_text(identity),
             [&](Verdict& fresh) {
               const std::string own = encode_signature(selector.get_unqualified_signature());
               fresh.fits =
                   !own.empty() && std::ranges::equal(method_types(own.c_str()),
                                                      method_types(types), {}, kind_of, kind_of);
             })
      .fits;
}

class ThunkToObjC final : public Thunk {
 public:
  ThunkToObjC(const core::Method& method, const objc_method& record)
      : Thunk(method_types(record.types)), imp_(method.imp), selector_(record.selector) {}

 private:
  void run(const Call& call) const override {
    call.pass_on(imp_, to_id(&core_object(call.self())), selector_);
  }

  core::Imp imp_;
  SEL selector_;
};

/// Stands for the method that one patch has for one selector in one class, in any of its versions.
class ThunkToCpp final : public Thunk {
 public:
  ThunkToCpp(const core::MethodList& list, const core::SelectorKey& key, const char* types)
      : Thunk(method_types(types)),
        method{imp(),   selector_named(key.text.c_str(), types), types, record_of(*list.holder),
               nullptr, list.holder->side == Side::meta,         true},
        key_(&key),
        holder_(list.holder),
        patch_(list.owner->name) {}

  objc_method method;
  Place place;

 private:
  void run(const Call& call) const override {
    struct KeepingScope : Scope {  // The result may be in its pool.
      ~KeepingScope() { pass_pool_on(); }
    };
    KeepingScope scope;  // NOLINT(misc-const-correctness): its destructor changes it.
    Object& self = as_receiver(call.self());
    const core::ClassNode& node = node_of(class_of(call.self()));
    const core::TemporaryView temporary_view{core::get_temporary_version(*node.pair)};
    const core::View view = core::view_of_living(node);
    core::Search search{node, view};
    core::Found found = search.next(key_->name_id);
    if (found && stands_for(found) && found.method->key == key_) [[likely]] {
      const core::Target cached = resolve_in(node, *key_);
      // Unless that ran a +initialize which committed.
      if (core::view_with(*node.pair).version() == view.version()) {
        call.pass_on(cached.imp, &self, cached.frame);
        return;
      }
    }
    while (found && !stands_for(found)) found = search.next(key_->name_id);
    if (!found) {
      place.skip(search = core::Search{node, view});
      found = search.next(key_->name_id);
    }
    const core::OwnedChain chain = core::make_chain(nullptr, *key_, found, search);
    if (chain->imp == nullptr) throw_unrecognised(class_of(call.self()), method.selector);
    call.pass_on(chain->imp, &self, &chain->frame);
  }

  [[nodiscard]] bool stands_for(core::Found found) const noexcept {
    return found.list->holder == holder_ && std::string_view{found.list->owner->name} == patch_;
  }

  const core::SelectorKey* key_;
  const core::ClassNode* holder_;
  std::string patch_;
};

class ObjectiveC final : public core::FrontEnd {
  bool fits(const core::MethodList& list, const core::Method& method,
            const core::SelectorKey& selector) override {
    if (selector.is_foreign) return is_expressible(*method.key);
    if (selector.get_qualifiers().is_noexcept) return false;  // Any Objective-C method may throw.
    return has_types(selector, record_in(list, method).types);
  }

  bool agree(const core::MethodList& list, const core::Method& method,
             const core::MethodList& other_list, const core::Method& other) override {
    const std::vector<EncodedType> one = method_types(record_in(list, method).types);
    const std::vector<EncodedType> two = method_types(record_in(other_list, other).types);
    const auto [left, right] = std::ranges::mismatch(one, two, {}, kind_of, kind_of);
    return left == one.end() || right == two.end();
  }

  std::string signature_of(const core::MethodList& list, const core::Method& method) override {
    const char* types = record_in(list, method).types;
    return fmt::format("Objective-C's {:?}", types != nullptr ? types : "");
  }

  core::Callable adapt(const core::MethodList& list, const core::Method& method,
                       const core::SelectorKey& selector) override {
    if (selector.is_foreign) return bridge_to_cpp(list, method);
    const objc_method& record = record_in(list, method);
    const std::array<const void*, 3> identity{reinterpret_cast<const void*>(method.imp),
                                              record.selector->record, record.types};
    return {reinterpret_cast<core::Imp>(
                interned_thunk<ThunkToObjC>(as_text(identity), method, record).imp()),
            nullptr};
  }

  std::string borrower_of(const core::MethodList& list, const core::Method& method) override {
    const objc_method& lender = record_in(list, method);
    return lender.borrowers.load(std::memory_order_relaxed) != 0 ? lender.last_borrower : "";
  }

  void destroy(Object& object) noexcept override { objc::destroy(reinterpret_cast<id>(&object)); }

  [[nodiscard]] std::string_view plugin_symbol() const noexcept override {
    return objc_plugin_symbol;
  }
  void expect_plugin(const void* library) override { objc::expect_plugin(library); }
  void build_plugin(const void* library, Patch& patch) override {
    objc::build_plugin(library, patch);
  }
};

}  // namespace

void become_front_end() {
  static concurrent::Immortal<ObjectiveC> only;
  core::set_front_end(only.value);
}

bool is_expressible(const core::SelectorKey& key) {
  return !encode_signature(key.get_unqualified_signature()).empty();
}

core::Callable bridge_to_cpp(const core::MethodList& list, const core::Method& method) {
  const std::array<const void*, 2> pointers{list.holder, method.key};
  const std::string identity = std::string{as_text(pointers)}.append(list.owner->name);
  auto& thunk = interned_thunk<ThunkToCpp>(
      identity, list, *method.key,
      kept(encode_signature(method.key->get_unqualified_signature()).c_str()));
  thunk.place.note(list);
  return {reinterpret_cast<core::Imp>(thunk.imp()), &thunk.method};
}

Object& as_receiver(id object) {
  if (is_tagged(object)) {
    refuse(ErrorCode::foreign_object,
           "a C++ method cannot have a tagged pointer, such as a short string literal, as self");
  }
  return object_isClass(object) != NO ? *node_of(static_cast<Class>(object)).pair
                                      : core_object(object);
}

}  // namespace graft::objc
