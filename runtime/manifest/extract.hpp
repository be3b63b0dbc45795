// Makes a module's manifest from its DWARF and its symbol tables.
#pragma once

#include <string>

#include "runtime/manifest/elf_module.hpp"

namespace graft::manifest {

/// Returns the manifest's bytes. Throws ManifestError if the module uses selectors, state types or
/// named state and has no debug information for one of them.
[[nodiscard]] std::string extract_manifest(const ElfModule& module);

/// Returns a copy of the embedded manifest, or else the result of `extract_manifest`.
[[nodiscard]] std::string read_manifest(const ElfModule& module);

}  // namespace graft::manifest
