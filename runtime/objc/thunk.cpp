#include "runtime/objc/thunk.hpp"

#include <algorithm>
#include <mutex>

#include "runtime/objc/c_interface.hpp"
#include "runtime/objc/tables.hpp"

namespace graft::objc {
namespace {

ffi_type* number_type(std::size_t size, bool is_float, bool is_signed = false) noexcept {
  if (is_float && size > sizeof(double)) return &ffi_type_longdouble;
  if (is_float) return size == sizeof(double) ? &ffi_type_double : &ffi_type_float;
  if (size == 1) return is_signed ? &ffi_type_sint8 : &ffi_type_uint8;
  if (size == 2) return is_signed ? &ffi_type_sint16 : &ffi_type_uint16;
  if (size == 4) return is_signed ? &ffi_type_sint32 : &ffi_type_uint32;
  return &ffi_type_uint64;
}

[[noreturn]] void refuse_type(const EncodedType& type) {
  refuse(ErrorCode::signature_mismatch,
         "a value of the type {:?} cannot be passed on, being a vector, empty, packed, "
         "over-aligned, incomplete or too large; pass its address as a void*",
         type.text);
}

void require_trivially_copyable(std::span<const EncodedType> types) {
  for (const EncodedType& type : types) {
    if (!type.is_indirect || type.code == '[') continue;
    refuse(ErrorCode::signature_mismatch,
           "the C++ class {:?} is not trivially copyable; pass it by pointer or by reference",
           type.text.substr(1, type.text.find('=') - 1));
  }
}

#ifdef __x86_64__
constexpr bool is_x86_64 = true;
#else
constexpr bool is_x86_64 = false;
#endif
constexpr std::size_t eightbyte = sizeof(std::uint64_t);

/// Whether it is a structure for one integer register and then one floating-point register.
bool is_integer_then_real(const ffi_type& type) noexcept {
  if (type.type != FFI_TYPE_STRUCT || type.size <= eightbyte || type.size > 2 * eightbyte)
    return false;
  std::array<bool, 2> has_integer{};
  std::size_t offset = 0;
  for (ffi_type** element = type.elements; *element != nullptr; offset += (*element++)->size) {
    if (*element != &ffi_type_float && *element != &ffi_type_double)
      has_integer.at(offset / eightbyte) = true;
  }
  return offset == type.size && has_integer[0] && !has_integer[1];
}

ffi_cif signature_of(ffi_type* result, std::span<ffi_type*> arguments) {
  ffi_cif signature;
  if (ffi_prep_cif(&signature, FFI_DEFAULT_ABI, static_cast<unsigned>(arguments.size()), result,
                   arguments.data()) != FFI_OK) {
    refuse(ErrorCode::signature_mismatch, "libffi cannot pass the types of this signature");
  }
  return signature;
}

void* allocate_closure(void*& code) noexcept {
  // libffi makes its allocator's mutex in the first call, with nothing to order that before another
  // thread's first use of it.
  static constinit std::once_flag first;
  std::call_once(first, [&code] {
    if (void* closure = ffi_closure_alloc(sizeof(ffi_closure), &code)) ffi_closure_free(closure);
  });
  return ffi_closure_alloc(sizeof(ffi_closure), &code);
}

}  // namespace

Thunk::Thunk(std::span<const EncodedType> types, Reads reads) {
  if (reads == Reads::all) require_trivially_copyable(types);
  ffi_type* result = types.empty() ? &ffi_type_void : get_result_type(types.front());
  for (std::size_t index = 3; index < types.size(); ++index) {
    const EncodedType& type = types[index];
    arguments_.push_back(type.code == '[' || type.is_indirect ? &ffi_type_pointer
                                                              : passed_as(type));
  }
  signature_ = signature_of(result, arguments_);
  plan_calls();
  if (reads == Reads::first_two_arguments) code_ = take_register_entry(*this, signature_);
  if (code_ != nullptr) return;
  closure_.reset(concurrent::detail::or_bad_alloc(allocate_closure(code_)));
  const auto handler = [](ffi_cif* /*signature*/, void* room, void** arguments, void* self) {
    const auto* thunk = static_cast<const Thunk*>(self);
    thunk->run({thunk, room, arguments});
  };
  if (ffi_prep_closure_loc(static_cast<ffi_closure*>(closure_.get()), &signature_, handler, this,
                           code_) != FFI_OK) {
    refuse(ErrorCode::signature_mismatch, "libffi cannot make a function of this signature");
  }
}

// If such a structure starts in the last integer register, libffi 3.4.4 writes its second half over
// the first floating-point argument too. Its halves, as two arguments, take the same registers.
void Thunk::plan_calls() {
  const auto on_stack = [this](std::size_t count) {
    return signature_of(signature_.rtype, std::span{arguments_}.first(count)).bytes;
  };
  for (std::size_t index = 0; index < arguments_.size(); ++index) {
    ffi_type* type = arguments_[index];
    if (is_x86_64 && is_integer_then_real(*type) && on_stack(index + 1) == on_stack(index)) {
      arguments_out_.push_back(&ffi_type_uint64);
      type = number_type(type->size - eightbyte, true);
    }
    arguments_out_.push_back(type);
  }
  signature_out_ = signature_of(signature_.rtype, arguments_out_);
}

void Thunk::call(void (*function)(), void* result, void** arguments) const {
  std::vector<void*> halved;
  if (arguments_out_.size() != arguments_.size()) [[unlikely]] {
    for (const ffi_type* type : arguments_) {
      const bool is_halved = arguments_out_[halved.size()] != type;
      halved.push_back(*arguments++);
      if (is_halved) halved.push_back(static_cast<std::byte*>(halved.back()) + eightbyte);
    }
    arguments = halved.data();
  }
  ffi_call(const_cast<ffi_cif*>(&signature_out_), function, result, arguments);
}

ffi_type* Thunk::get_result_type(const EncodedType& type) {
  if (type.code == 'v') return &ffi_type_void;
  // For a result that is too large for registers, libffi passes on the caller's address and copies
  // nothing. So any such type can stand in for an indirect one.
  return passed_as(type.is_indirect ? first_type("{?=[16Q]}") : type);
}

ffi_type* Thunk::passed_as(const EncodedType& type) {
  if (type.size == 0) refuse_type(type);
  const EncodedType::Scalar& first = type.scalars.front();
  if (!first.is_float && first.size > eightbyte) return aggregate_for(type);
  if (type.code == 'j' && first.size > sizeof(double)) return &ffi_type_complex_longdouble;
  if (type.scalars.size() > 1 || type.code == '{' || type.code == '(') {
    const bool is_one_long_double = type.size == 2 * eightbyte && type.has_long_double();
    return is_one_long_double ? with_long_double(type) : aggregate_for(type);
  }
  return number_type(type.size, first.is_float, type.code >= 'a');
}

// On x86-64 a long double comes back in a register even from inside a structure. In a union it
// gives way to integers that cover both its halves, and with anything else the union goes by
// memory.
ffi_type* Thunk::with_long_double(const EncodedType& type) {
  if (std::ranges::all_of(type.scalars, &EncodedType::Scalar::is_long_double))
    return &ffi_type_longdouble;
  ffi_type* aggregate = aggregate_for(type);
  if (!type.has_integer_in(0, eightbyte) || !type.has_integer_in(eightbyte, eightbyte)) {
    // An element that is too large for registers is how libffi can be told so.
    static ffi_type* none = nullptr;
    static ffi_type too_large{EncodedType::largest_in_registers, 1, FFI_TYPE_STRUCT, &none};
    aggregates_.front().elements = {&too_large, nullptr};
    aggregate->elements = aggregates_.front().elements.data();
  }
  return aggregate;
}

// libffi has no unions, arrays or bit-fields. A structure of equal units, each an integer unless it
// holds floating-point numbers only, travels the same way.
ffi_type* Thunk::aggregate_for(const EncodedType& type) {
  constexpr std::size_t largest = std::size_t{1} << 20U;
  if (type.size > largest) refuse_type(type);
  Aggregate& aggregate = aggregates_.emplace_front();
  const std::size_t unit = std::min(type.alignment, eightbyte);
  for (std::size_t start = 0; start < type.size; start += unit) {
    const bool has_integer = type.has_integer_in(start, unit);
    aggregate.elements.push_back(number_type(unit, unit >= sizeof(float) && !has_integer));
  }
  aggregate.elements.push_back(nullptr);
  // libffi keeps a size and an alignment that are given, and has no integer aligned to 16 bytes.
  aggregate.type.size = type.size;
  aggregate.type.alignment = static_cast<unsigned short>(type.alignment);
  aggregate.type.type = FFI_TYPE_STRUCT;
  aggregate.type.elements = aggregate.elements.data();
  return &aggregate.type;
}

}  // namespace graft::objc
