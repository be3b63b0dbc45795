// The dynamic section and the relocated pointers of a shared library that dlopen has mapped.
#pragma once

#include <link.h>

#include <functional>
#include <span>
#include <string_view>

namespace graft::detail {

class LibraryImage {
 public:
  using Function = void (*)();

  explicit LibraryImage(const link_map& library) noexcept : library_(&library) {}

  /// Returns DT_FINI_ARRAY, which dlclose and exit run from the last entry to the first.
  [[nodiscard]] std::span<Function> get_finalizers() const noexcept;

  /// Whether it links to a library whose name starts with `prefix`.
  [[nodiscard]] bool needs_library(std::string_view prefix) const noexcept;

  /// Calls `visit` with each dynamic relocation and the name of its symbol.
  void for_each_relocation(
      const std::function<void(const Elf64_Rela&, std::string_view)>& visit) const;

  /// Sets a relocated `slot`, also in the RELRO segment. Returns false, with errno set, if that
  /// segment cannot be made writable. No other thread may write to the library's slots meanwhile.
  [[nodiscard]] bool write_slot(Function& slot, Function value) const noexcept;

  /// The same for the slot of `relocation`.
  [[nodiscard]] bool write_slot(const Elf64_Rela& relocation, Elf64_Addr value) const noexcept;

  /// Binds each of the library's references to the imported `symbol` to `replacement`. Fails as
  /// `write_slot` does.
  [[nodiscard]] bool redirect_import(std::string_view symbol, Function replacement) const;

 private:
  /// Returns 0 if the dynamic section has no entry with `tag`.
  [[nodiscard]] Elf64_Xword get_value(Elf64_Sxword tag) const noexcept;

  template <class Entry>
  [[nodiscard]] Entry* get_table(Elf64_Sxword address_tag) const noexcept;

  template <class Entry>
  [[nodiscard]] std::span<Entry> get_array(Elf64_Sxword address_tag,
                                           Elf64_Sxword size_tag) const noexcept;

  [[nodiscard]] bool is_read_only(Elf64_Addr page, Elf64_Addr page_size) const noexcept;

  const link_map* library_;
};

}  // namespace graft::detail
