// What a plugin's bytes say about it. These are pure functions: any bytes are safe to pass, and
// `file` only goes into the error messages.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <graft/detail/plugin_abi.hpp>
#include <graft/export.hpp>

namespace graft::detail {

inline constexpr char entry_symbol[] = "graft_plugin_entry";

/// The names point into the bytes.
struct PluginFacts {
  // From the note. The rest of it is only read if `abi` is this library's.
  std::uint32_t abi = 0;
  std::string_view name;
  bool unloadable = false;
  bool thread_sanitizer = false;
  std::uint8_t standard_library = 0;

  bool is_foreign = false;  // It is the front end's, and has no note, name or entry point.

  std::vector<const char*> libraries;  // Those that it links to.

  struct Initialisers {
    std::uint64_t address = 0;  // From where the plugin is mapped.
    std::size_t count = 0;
    std::size_t size_offset = 0;  // Where the file has the value of DT_INIT_ARRAYSZ.
  } initialisers;

  /// A field whose low 32 bits are an offset in the dynamic string table.
  struct StringField {
    std::size_t file_offset = 0;  // Zero if the file has no such field.
    const char* text = "";
  };
  std::vector<StringField> library_fields;  // DT_NEEDED entries, and version requirements.
  StringField soname;
  StringField run_path;  // DT_RUNPATH, or else DT_RPATH.
  bool is_rpath = false;
  std::uint64_t string_table_address = 0;

  std::string_view build_id;  // Reliable only for a library.

  // The dynamic loader reads this many bytes from the start of the file. They include every file
  // offset in this structure.
  std::size_t loaded_size = 0;

  // The file offsets of the dynamic symbols that it defines, except Objective-C metadata.
  std::vector<std::size_t> defined_symbols;

  // What can keep the C library from unmapping it.
  bool no_delete = false;
  bool has_thread_local_destructor = false;
};

/// Checks that the bytes are a whole plugin for this architecture, in which every table, segment
/// and section lies within the file. Throws `not_a_plugin` or `incompatible_plugin`.
/// `foreign_symbol` stands in for the front end's, if the process has none.
GRAFT_API PluginFacts inspect_plugin(std::string_view bytes, std::string_view file,
                                     std::string_view foreign_symbol = {});

/// The same checks for a library that a plugin links to. The result has nothing from graft's note,
/// and `is_foreign` says that the library contains Objective-C.
GRAFT_API PluginFacts inspect_library(std::string_view bytes, std::string_view file);

/// Throws `incompatible_plugin` unless the plugin was built in a way that suits this library and
/// the host.
GRAFT_API void check_compatible(const PluginFacts& facts, std::string_view file,
                                bool host_has_thread_sanitizer = GRAFT_NOTE_THREAD_SANITIZER != 0);

/// What may keep the plugin mapped once nothing uses it, and what to do about it.
std::vector<std::string> unmap_obstacles(const PluginFacts& facts);

/// The first of those, or empty.
GRAFT_API std::string unmap_obstacle(const PluginFacts& facts);

/// A foreign plugin is named after its file: "sale" for lib/sale.so or lib/sale.2.so.
GRAFT_API std::string_view patch_name(const PluginFacts& facts, std::string_view file) noexcept;

}  // namespace graft::detail
