// The one exception type that graft throws, besides std::bad_alloc.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include <graft/export.hpp>

namespace graft {

enum class ErrorCode : std::uint8_t {
  invalid_argument,  ///< An empty or overlong name, a null entry, a moved-from patch.
  no_scope,          ///< The call reads shared structures and the thread has no scope or guard.
  inside_scope,      ///< The call would wait for the calling thread's own scope.
  allocator_in_use,  ///< The allocator was replaced after its first use.
  checker_off,       ///< A leak report was asked for without GRAFT_CHECK_LEAKS=1.

  unknown_selector,    ///< The receiver has no method of that name.
  signature_mismatch,  ///< The name matches and the signature does not.
  no_next_method,      ///< `next` found nothing under the calling method.
  nil_result,          ///< A message to nil has a result type without a zero.
  foreign_object,      ///< graft did not make the object.
  nil_receiver,        ///< A message was sent to nil while the throwing nil receiver was set.

  unknown_class,        ///< No class has that name, or the class was removed.
  duplicate_class,      ///< Another patch defines that class.
  duplicate_method,     ///< One patch gives one class the same selector twice.
  bad_hierarchy,        ///< A cycle or too long a chain; a class and a protocol mixed up.
  state_mismatch,       ///< A state type does not fit its class.
  state_in_use,         ///< A replace changes a state type that others rely on.
  no_state,             ///< Named state was used before its patch was applied, or after its end.
  accidental_override,  ///< A new method would hide another.
  nothing_to_override,  ///< An override would have nothing under it.
  missing_requirement,  ///< A class would lack a method that its protocol requires.
  duplicate_patch,      ///< A patch of that name is applied already.
  unknown_patch,        ///< No patch of that name is applied.
  bad_rank,             ///< A patch's `above` and `below` cannot all hold.
  has_dependants,       ///< Other patches extend or subclass a class that would go.
  stale_version,        ///< The runtime has changed since the version given to `if_version`.

  unreadable_file,      ///< A plugin's file is missing, forbidden, too large or not a regular file.
  not_a_plugin,         ///< The file is empty, truncated, damaged, or something else.
  incompatible_plugin,  ///< Another architecture, ABI or sanitizer, or a missing symbol or library.
  plugin_failed,        ///< The plugin's set-up threw, or the system could not map it.

  untrusted_file,   ///< A plugin lies outside the host's directories, or others can write to it.
  unknown_version,  ///< No such version of the patch is kept.
  socket_failed,    ///< The endpoint cannot listen on its socket, or a client cannot connect.
  no_answer,        ///< The endpoint may have got the request, and did not answer it.
  force_required,  ///< An irreversible removal, or a sync that removes every plugin, is not forced.
};

/// `what()` says what happened, to what, and what to do next.
class GRAFT_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message);
  Error(const Error&) = default;
  Error& operator=(const Error&) = default;
  ~Error() override;

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

namespace detail {
/// Prints the message and aborts: for misuse that shows in a destructor, which cannot throw.
[[noreturn]] GRAFT_API void fatal(const char* message) noexcept;
}  // namespace detail

}  // namespace graft
