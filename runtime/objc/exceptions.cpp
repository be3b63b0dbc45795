// A thrown object travels in a C++ exception, so both languages unwind through each other's frames
// and share one stack of caught exceptions. The records are the Itanium C++ ABI's.
#include <cxxabi.h>
#include <objc/objc-arc.h>
#include <objc/objc-exception.h>
#include <unwind.h>

#include <typeinfo>

#include <graft/objc.hpp>
#include <graft/weak.hpp>

#include "concurrent/immortal.hpp"
#include "runtime/objc/handlers.hpp"
#include "runtime/objc/lookup.hpp"
#include "runtime/objc/objects.hpp"
#include "runtime/objc/traits.hpp"

// NOLINTNEXTLINE(*-reserved-identifier,*-identifier-naming): the C++ library has it.
extern "C" _Unwind_Reason_Code __gxx_personality_v0(int, _Unwind_Action, _Unwind_Exception_Class,
                                                    _Unwind_Exception*, _Unwind_Context*);

namespace graft::objc {
namespace {

/// What comes before a C++ exception's object.
struct ExceptionRecord {
  static constexpr _Unwind_Exception_Class primary = 0x474e5543432b2b00;  // "GNUCC++"
  static constexpr _Unwind_Exception_Class dependent = primary + 1;  // From std::rethrow_exception.

  /// For another language's exception, only `unwind` is there.
  static ExceptionRecord* around(_Unwind_Exception* unwind) noexcept {
    return reinterpret_cast<ExceptionRecord*>(unwind + 1) - 1;
  }

  void* type_or_object;  // A dependent one has its primary's object.
  void* handlers_and_next[4];
  int handler_count;  // Negative while it is being thrown again.
  int switch_value;
  void* cached[4];
  _Unwind_Exception unwind;
};

struct CaughtExceptions {
  ExceptionRecord* newest;
  unsigned uncaught;
};

CaughtExceptions& caught() noexcept {
  return *reinterpret_cast<CaughtExceptions*>(abi::__cxa_get_globals());
}

bool is_newest_caught(const void* unwind) noexcept {
  return caught().newest != nullptr &&
         reinterpret_cast<std::uintptr_t>(caught().newest) + offsetof(ExceptionRecord, unwind) ==
             reinterpret_cast<std::uintptr_t>(unwind);
}

bool is_from_cpp(const _Unwind_Exception* unwind) noexcept {
  return unwind->exception_class == ExceptionRecord::primary ||
         unwind->exception_class == ExceptionRecord::dependent;
}

/// Null unless it carries an Objective-C object.
const Exception* thrown_in(_Unwind_Exception* unwind) noexcept {
  if (!is_from_cpp(unwind)) return nullptr;
  void* object = unwind->exception_class == ExceptionRecord::primary
                     ? unwind + 1
                     : ExceptionRecord::around(unwind)->type_or_object;
  const auto& type = *static_cast<const std::type_info*>(
      (static_cast<ExceptionRecord*>(object) - 1)->type_or_object);
  return type == typeid(Exception) ? static_cast<const Exception*>(object) : nullptr;
}

/// `wanted` is a class's name, or "@id".
bool is_caught_as(const Exception& thrown, const char* wanted) {
  Class cls = object_getClass(static_cast<id>(thrown.object()));
  while (cls != nullptr && std::strcmp(class_getName(cls), wanted) != 0)
    cls = class_getSuperclass(cls);
  return cls != nullptr || std::strcmp(wanted, "@id") == 0;
}

constinit Atomic<objc_uncaught_exception_handler> uncaught_handler{nullptr};
constinit Atomic<std::terminate_handler> earlier_terminate{nullptr};

[[noreturn]] void tell_handler_and_terminate() {
  ExceptionRecord* record = caught().newest;
  const Exception* thrown = record != nullptr ? thrown_in(&record->unwind) : nullptr;
  // Once only, in case it throws in turn. Acquire pairs with objc_setUncaughtExceptionHandler.
  const auto handler = uncaught_handler.exchange(nullptr, std::memory_order_acquire);
  if (thrown != nullptr && handler != nullptr) handler(static_cast<id>(thrown->object()));
  if (const auto earlier = earlier_terminate.load(std::memory_order_relaxed)) earlier();
  std::abort();
}

}  // namespace

// A handler may send -dealloc to what it caught, so the block is held as well as the object.
Exception::Exception(void* object)
    : object_(object),
      class_name_(object_getClassName(static_cast<id>(object))),
      is_held_(traits_of_object(static_cast<id>(object)).has(Trait::header) &&
               core::make_weak(core_object(static_cast<id>(object))) != nullptr) {
  if (is_held_) objc_retain(static_cast<id>(object_));
}

Exception::Exception(const Exception& other) : Exception(other.object_) {}

Exception::~Exception() {
  if (!is_held_) return;
  id object = static_cast<id>(object_);
  if (core::is_alive(references_of(object).load(std::memory_order_relaxed))) objc_release(object);
  core::drop_weak(core_object(object));
}

}  // namespace graft::objc

using namespace graft::objc;

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): clang names these.

namespace gnustep::libobjc {

/// Clang makes one for each class that Objective-C++ catches, with this table of functions.
class GRAFT_API __objc_class_type_info : public std::type_info {
 public:
  __objc_class_type_info() : type_info("@id") {}
  ~__objc_class_type_info() override;

  bool __do_catch(const std::type_info* type, void** object, unsigned /*outer*/) const override {
    if (*type != typeid(Exception)) return false;
    const auto& thrown = *static_cast<const Exception*>(*object);
    if (!is_caught_as(thrown, name())) return false;
    *object = thrown.object();
    return true;
  }
};

__objc_class_type_info::~__objc_class_type_info() = default;

}  // namespace gnustep::libobjc

extern "C" {

GRAFT_API graft::concurrent::Immortal<gnustep::libobjc::__objc_class_type_info> __objc_id_type_info;

GRAFT_API _Unwind_Reason_Code __gnustep_objc_personality_v0(int version, _Unwind_Action actions,
                                                            _Unwind_Exception_Class /*language*/,
                                                            _Unwind_Exception* unwind,
                                                            _Unwind_Context* context) {
  if (version != 1) return _URC_FATAL_PHASE1_ERROR;
  const Exception* thrown = thrown_in(unwind);
  const Landing landing = find_landing(context, [thrown](const char* wanted) {
    return wanted == nullptr || (thrown != nullptr && is_caught_as(*thrown, wanted));
  });
  if ((actions & _UA_SEARCH_PHASE) != 0)
    return landing.handler != 0 ? _URC_HANDLER_FOUND : _URC_CONTINUE_UNWIND;
  if (landing.pad == 0) return _URC_CONTINUE_UNWIND;
  _Unwind_SetGR(context, __builtin_eh_return_data_regno(0),
                reinterpret_cast<std::uintptr_t>(unwind));
  _Unwind_SetGR(context, __builtin_eh_return_data_regno(1),
                static_cast<std::uintptr_t>(landing.handler));
  _Unwind_SetIP(context, landing.pad);
  return _URC_INSTALL_CONTEXT;
}

// In Objective-C++, @finally catches the exception and raises it again behind the C++ library's
// back, which would then free it in flight. This does what __cxa_rethrow would have.
GRAFT_API _Unwind_Reason_Code __gnustep_objcxx_personality_v0(int version, _Unwind_Action actions,
                                                              _Unwind_Exception_Class language,
                                                              _Unwind_Exception* unwind,
                                                              _Unwind_Context* context) {
  if (is_newest_caught(unwind)) {
    if (!is_from_cpp(unwind)) {
      caught().newest = nullptr;
    } else if (int& count = caught().newest->handler_count; count > 0) {
      count = -count;
      ++caught().uncaught;
    }
  }
  return __gxx_personality_v0(version, actions, language, unwind, context);
}

/// For an exception with no object it returns the exception itself, which `@throw;` passes back.
GRAFT_API void* objc_begin_catch(_Unwind_Exception* unwind) {
  abi::__cxa_begin_catch(unwind);
  const Exception* thrown = thrown_in(unwind);
  return thrown != nullptr ? thrown->object() : unwind;
}

GRAFT_API void objc_end_catch() { abi::__cxa_end_catch(); }

[[noreturn]] GRAFT_API void objc_exception_rethrow(_Unwind_Exception* /*newest_caught*/) {
  abi::__cxa_rethrow();
}
}

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

void objc_exception_throw(id object) {
  if (is_newest_caught(object)) abi::__cxa_rethrow();
  throw Exception{object};
}

objc_uncaught_exception_handler objc_setUncaughtExceptionHandler(
    objc_uncaught_exception_handler handler) {
  const std::terminate_handler earlier = std::set_terminate(tell_handler_and_terminate);
  std::terminate_handler none = nullptr;
  if (earlier != tell_handler_and_terminate)
    earlier_terminate.compare_exchange_strong(none, earlier, std::memory_order_relaxed);
  return uncaught_handler.exchange(handler, std::memory_order_acq_rel);
}
