// Functions that are made at run time, by libffi or from a stock of entry points.
#pragma once

#include <ffi.h>

#include <forward_list>
#include <memory>
#include <span>
#include <vector>

#include "runtime/objc/encoding.hpp"
#include "runtime/objc/records.hpp"
#include "runtime/objc/register_entries.hpp"
#include "runtime/registry/intern_table.hpp"

namespace graft::objc {

/// A function whose first two arguments are pointers. It may change those and pass the call on.
class GRAFT_API Thunk {
 public:
  Thunk(const Thunk&) = delete;
  Thunk& operator=(const Thunk&) = delete;
  virtual ~Thunk() = default;

  [[nodiscard]] IMP imp() const noexcept { return reinterpret_cast<IMP>(code_); }

  /// Calls another function of the same types. libffi may write to `arguments` itself.
  void call(void (*function)(), void* result, void** arguments) const;

  /// For its entry point, if that is from the stock.
  void enter(id self, SEL selector, Registers& rest) const {
    std::array<void*, 2> first_two{static_cast<void*>(&self), static_cast<void*>(&selector)};
    run({this, nullptr, first_two.data(), &rest});
  }

 protected:
  enum class Reads : std::uint8_t { first_two_arguments, all };

  /// One call of the function.
  struct Call {
    [[nodiscard]] id self() const noexcept { return *static_cast<id*>(arguments[0]); }
    [[nodiscard]] SEL selector() const noexcept { return *static_cast<SEL*>(arguments[1]); }

    /// Calls `function` with these in place of the first two arguments, and takes its result.
    template <class Function>
    void pass_on(Function* function, const void* first, const void* second) const {
      const auto callee = reinterpret_cast<void (*)()>(function);
      if (registers != nullptr) {
        registers->pass_to(callee, first, second);
        return;
      }
      arguments[0] = static_cast<void*>(&first);
      arguments[1] = static_cast<void*>(&second);
      thunk->call(callee, result, arguments);
    }

    const Thunk* thunk;
    void* result;
    void** arguments;
    Registers* registers = nullptr;  // If it is set, it has the result and the further arguments.
  };

  /// `types` has the result and the arguments. Throws `signature_mismatch` if one cannot be passed,
  /// or if `reads` is `all` and one is indirect, since such a value cannot be copied as bytes.
  explicit Thunk(std::span<const EncodedType> types, Reads reads = Reads::first_two_arguments);

 private:
  struct Aggregate {
    ffi_type type{};
    std::vector<ffi_type*> elements;
  };

  virtual void run(const Call& call) const = 0;

  ffi_type* get_result_type(const EncodedType& type);
  ffi_type* passed_as(const EncodedType& type);
  ffi_type* aggregate_for(const EncodedType& type);
  ffi_type* with_long_double(const EncodedType& type);
  void plan_calls();

  std::forward_list<Aggregate> aggregates_;
  std::vector<ffi_type*> arguments_{&ffi_type_pointer, &ffi_type_pointer};
  ffi_cif signature_;
  std::vector<ffi_type*> arguments_out_;  // The same, with some structures as their two halves.
  ffi_cif signature_out_;
  void* code_ = nullptr;
  std::unique_ptr<void, decltype(&ffi_closure_free)> closure_{nullptr, &ffi_closure_free};
};

/// The one thunk of that kind and identity, which lasts for good. The arguments are for a new one.
template <class Kind, class... Args>
Kind& interned_thunk(std::string_view identity, const Args&... args) {
  struct Record : core::Interned {
    std::unique_ptr<Kind> thunk;
  };
  static constinit char space = 0;
  return *core::intern<Record>(&space, identity, [&](Record& fresh) {
            fresh.thunk = std::make_unique<Kind>(args...);
          }).thunk;
}

}  // namespace graft::objc
