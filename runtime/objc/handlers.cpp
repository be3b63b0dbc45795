#include "runtime/objc/handlers.hpp"

#include <dwarf.h>

#include <cstring>

#include <graft/error.hpp>

namespace graft::objc {
namespace {

class TableReader {
 public:
  explicit TableReader(const void* start) noexcept : at(static_cast<const std::uint8_t*>(start)) {}

  std::uint8_t byte() noexcept { return *at++; }

  std::uintptr_t varying(bool is_signed = false) noexcept {
    std::uintptr_t value = 0;
    unsigned shift = 0;
    std::uintptr_t part = 0;
    do {
      part = byte();
      value |= (part & 0x7fU) << shift;
      shift += 7;
    } while ((part & 0x80U) != 0);
    return is_signed && (part & 0x40U) != 0 && shift < 64 ? value | UINTPTR_MAX << shift : value;
  }

  std::uintptr_t encoded(unsigned encoding) noexcept {
    const auto place = reinterpret_cast<std::uintptr_t>(at);
    std::uintptr_t value = plain(encoding & 0x0fU);
    if (value == 0) return 0;
    if ((encoding & 0x70U) == DW_EH_PE_pcrel) value += place;
    return (encoding & DW_EH_PE_indirect) != 0 ? *reinterpret_cast<const std::uintptr_t*>(value)
                                               : value;
  }

  const std::uint8_t* at;

 private:
  template <class Number>
  std::uintptr_t fixed() noexcept {
    Number number{};
    std::memcpy(&number, at, sizeof number);
    at += sizeof number;
    return static_cast<std::uintptr_t>(number);
  }

  std::uintptr_t plain(unsigned format) noexcept {
    switch (format) {
      case DW_EH_PE_uleb128:
        return varying();
      case DW_EH_PE_udata4:
        return fixed<std::uint32_t>();
      case DW_EH_PE_sdata4:
        return fixed<std::int32_t>();
      case DW_EH_PE_absptr:
      case DW_EH_PE_udata8:
      case DW_EH_PE_sdata8:
        return fixed<std::uintptr_t>();
      default:
        detail::fatal("an exception table has a form that clang does not write");
    }
  }
};

/// The names lie backwards from `end`.
struct ClassNames {
  [[nodiscard]] const char* of(std::intptr_t handler) const noexcept {
    const unsigned format = encoding & 0x0fU;
    const std::intptr_t size = format == DW_EH_PE_udata4 || format == DW_EH_PE_sdata4 ? 4 : 8;
    return reinterpret_cast<const char*>(TableReader{end - (handler * size)}.encoded(encoding));
  }

  unsigned encoding;
  const std::uint8_t* end;
};

Landing choose_action(std::uintptr_t pad, TableReader action, ClassNames names,
                      const std::function<bool(const char*)>& catches) {
  for (Landing cleanup;;) {
    const auto handler = static_cast<std::intptr_t>(action.varying(true));
    if (handler > 0 && catches(names.of(handler))) return {pad, handler};
    if (handler == 0) cleanup.pad = pad;
    const auto to_next = static_cast<std::intptr_t>(TableReader{action.at}.varying(true));
    if (to_next == 0) return cleanup;
    action.at += to_next;
  }
}

}  // namespace

Landing find_landing(_Unwind_Context* frame, const std::function<bool(const char*)>& catches) {
  TableReader table{_Unwind_GetLanguageSpecificData(frame)};
  if (table.at == nullptr) return {};
  const std::uintptr_t function = _Unwind_GetRegionStart(frame);
  int is_exact = 0;
  const std::uintptr_t after_call = _Unwind_GetIPInfo(frame, &is_exact) - function;
  const std::uintptr_t call = is_exact != 0 ? after_call : after_call - 1;

  const unsigned pads_encoding = table.byte();
  const std::uintptr_t pads =
      pads_encoding != DW_EH_PE_omit ? table.encoded(pads_encoding) : function;
  ClassNames names{table.byte(), nullptr};
  if (names.encoding != DW_EH_PE_omit) {
    const std::uintptr_t distance = table.varying();
    names.end = table.at + distance;
  }
  const unsigned encoding = table.byte();
  const std::uintptr_t length = table.varying();
  for (const std::uint8_t* actions = table.at + length; table.at < actions;) {
    const std::uintptr_t start = table.encoded(encoding);
    const std::uintptr_t size = table.encoded(encoding);
    const std::uintptr_t pad = table.encoded(encoding);
    const std::uintptr_t action = table.varying();
    if (call - start >= size || pad == 0) continue;
    return action == 0
               ? Landing{pads + pad, 0}
               : choose_action(pads + pad, TableReader{actions + action - 1}, names, catches);
  }
  return {};
}

}  // namespace graft::objc
