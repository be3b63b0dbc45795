#include "runtime/plugins/shared_variables.hpp"

#include <dlfcn.h>

#include <atomic>
#include <utility>

#include "runtime/manifest/compare.hpp"
#include "runtime/manifest/type_name.hpp"
#include "runtime/plugins/library_image.hpp"
#include "runtime/plugins/loaded_library.hpp"
#include "runtime/plugins/refusal.hpp"
#include "runtime/support/descriptor.hpp"

namespace graft::detail {
namespace {

#ifdef __x86_64__
constexpr std::uint32_t got_relocation = R_X86_64_GLOB_DAT;
constexpr std::uint32_t pointer_relocation = R_X86_64_64;
constexpr std::uint32_t tls_module_relocation = R_X86_64_DTPMOD64;
constexpr std::uint32_t tls_offset_relocation = R_X86_64_DTPOFF64;
constexpr std::string_view traditional_tls_option = "-mtls-dialect=gnu";
#else
constexpr std::uint32_t got_relocation = R_AARCH64_GLOB_DAT;
constexpr std::uint32_t pointer_relocation = R_AARCH64_ABS64;
constexpr std::uint32_t tls_module_relocation = R_AARCH64_TLS_DTPMOD;
constexpr std::uint32_t tls_offset_relocation = R_AARCH64_TLS_DTPREL;
constexpr std::string_view traditional_tls_option = "-mtls-dialect=trad";
#endif

/// The first byte of a guard is nonzero once the constructor has returned, and the second while it
/// runs. Another thread may write them, with atomic stores.
bool has_construction_started(std::uintptr_t guard_address) noexcept {
  return std::atomic_ref{*reinterpret_cast<std::uint32_t*>(guard_address)}.load(
             std::memory_order_relaxed) != 0;
}

void* find_global_symbol(const std::string& symbol) noexcept {
  void* address = dlsym(RTLD_DEFAULT, symbol.c_str());
  if (address == nullptr) take_loader_error();
  return address;
}

Error make_sharing_error(std::string_view file, std::string_view symbol, std::string_view cause) {
  return refusal(ErrorCode::incompatible_plugin, file, "it cannot share the variable {}: {}",
                 quoted(manifest::demangle_symbol(symbol)), cause);
}

}  // namespace

void SharedVariables::bind(const manifest::Manifest& manifest, const link_map& plugin,
                           std::span<const HostModule> host, std::span<const Peer> peers,
                           std::string_view file) {
  manifest_ = &manifest;
  const auto variables = manifest.find_entries(manifest::EntryKind::variable);
  if (variables.empty()) return;
  std::size_t tls_module_id = 0;
  // A link map is also its library's handle.
  dlinfo(const_cast<link_map*>(&plugin), RTLD_DI_TLS_MODID, &tls_module_id);
  for (const manifest::Manifest::Index index : variables) {
    const manifest::Manifest::Entry variable = manifest.get_entry(index);
    if (variable.location.is_rebindable == 0) continue;
    Binding own = locate(variable.location, plugin.l_addr, tls_module_id);
    own.is_own = true;
    std::optional<Binding> shared = find_in_host(variable, host);
    if (!shared) shared = find_exported(variable);
    if (!shared) shared = find_in_peers(index, peers);
    if (shared) reconcile_guards(variable.name, own, *shared, file);
    bindings_.emplace(variable.name, shared.value_or(own));
  }
  rewrite_relocations(plugin, file);
}

std::string_view SharedVariables::find_constructed_variable() const noexcept {
  for (const auto& [symbol, binding] : bindings_) {
    if (binding.was_unconstructed && has_construction_started(binding.guard_address.value_or(0)))
      return symbol;
  }
  return {};
}

SharedVariables::Binding SharedVariables::locate(const manifest::VariableLocation& location,
                                                 std::uintptr_t load_address,
                                                 std::size_t tls_module_id) {
  Binding binding;
  const std::uintptr_t base = location.is_thread_local != 0 ? 0 : load_address;
  if (location.is_thread_local != 0) binding.tls_module_id = tls_module_id;
  binding.address = base + location.address;
  if (location.has_guard != 0) binding.guard_address = base + location.guard_address;
  return binding;
}

std::optional<SharedVariables::Binding> SharedVariables::find_in_host(
    const manifest::Manifest::Entry& variable, std::span<const HostModule> host) {
  for (const HostModule& module : host) {
    const auto matches = module.manifest.find_entries(variable.kind, variable.name);
    if (matches.empty()) continue;
    const manifest::VariableLocation location = module.manifest.get_entry(matches.front()).location;
    Binding binding = locate(location, module.load_address, module.tls_module_id);
    // The dynamic loader may have bound an exported variable to another module's.
    const auto exported = location.is_rebindable != 0 ? find_exported(variable) : std::nullopt;
    if (exported &&
        (exported->address != binding.address || exported->tls_module_id != binding.tls_module_id))
      binding = *exported;
    binding.owner = module.handle;
    return binding;
  }
  return std::nullopt;
}

std::optional<SharedVariables::Binding> SharedVariables::find_exported(
    const manifest::Manifest::Entry& variable) {
  Binding binding;
  binding.address =
      reinterpret_cast<std::uintptr_t>(find_global_symbol(std::string{variable.name}));
  if (binding.address == 0) return std::nullopt;
  const void* guard = find_global_symbol(manifest::get_guard_symbol(variable.name));
  std::uintptr_t base = 0;
  if (variable.location.is_thread_local != 0) {
    // dlsym has returned the calling thread's instance, which lies in the nearest block below it.
    for_each_loaded_module([&](const dl_phdr_info& module) {
      const auto block = reinterpret_cast<std::uintptr_t>(module.dlpi_tls_data);
      if (block <= base || block > binding.address) return;
      base = block;
      binding.tls_module_id = module.dlpi_tls_modid;
    });
  }
  binding.address -= base;
  if (guard != nullptr) binding.guard_address = reinterpret_cast<std::uintptr_t>(guard) - base;
  return binding;
}

std::optional<SharedVariables::Binding> SharedVariables::find_in_peers(
    manifest::Manifest::Index variable, std::span<const Peer> peers) const {
  for (const Peer& peer : peers) {
    const auto found = peer.variables->bindings_.find(manifest_->get_entry(variable).name);
    if (found == peer.variables->bindings_.end()) continue;
    // With another type, the commit goes through only if it removes or replaces the peer.
    manifest::Comparison comparison{*manifest_, *peer.variables->manifest_, ""};
    comparison.compare_common_root(variable);
    if (!comparison.describe_differences().empty()) continue;
    Binding binding = found->second;
    if (std::exchange(binding.is_own, false)) binding.owner = peer.owner;
    return binding;
  }
  return std::nullopt;
}

// A compiler may turn a dynamic initialisation into a static one, so one module can lack a guard.
void SharedVariables::reconcile_guards(std::string_view symbol, const Binding& own, Binding& shared,
                                       std::string_view file) {
  const bool is_thread_local = shared.tls_module_id != 0;
  shared.was_unconstructed =
      shared.guard_address && !is_thread_local && !has_construction_started(*shared.guard_address);
  if (own.guard_address.has_value() == shared.guard_address.has_value()) return;
  if (is_thread_local || shared.was_unconstructed) {
    throw make_sharing_error(file, symbol,
                             "only one of the two modules initialises it at run time; build both "
                             "from the same headers, or declare it constinit");
  }
  // The plugin must not construct the shared variable again.
  if (own.guard_address) *reinterpret_cast<char*>(*own.guard_address) = 1;
}

void SharedVariables::rewrite_relocations(const link_map& plugin, std::string_view file) const {
  struct Redirection {
    std::size_t tls_module_id;
    std::uintptr_t address;
  };
  std::map<std::string, Redirection, std::less<>> targets;
  for (const auto& [symbol, binding] : bindings_) {
    if (binding.is_own) continue;
    targets.emplace(symbol, Redirection{binding.tls_module_id, binding.address});
    if (binding.guard_address) {
      targets.emplace(manifest::get_guard_symbol(symbol),
                      Redirection{binding.tls_module_id, *binding.guard_address});
    }
  }
  if (targets.empty()) return;

  const LibraryImage image{plugin};
  image.for_each_relocation([&](const Elf64_Rela& relocation, std::string_view symbol) {
    const auto target = targets.find(symbol);
    if (target == targets.end()) return;
    std::uint64_t value = target->second.address + static_cast<std::uint64_t>(relocation.r_addend);
    const auto type = static_cast<std::uint32_t>(ELF64_R_TYPE(relocation.r_info));
    if (type == tls_module_relocation) {
      value = target->second.tls_module_id;
    } else if (type != got_relocation && type != pointer_relocation &&
               type != tls_offset_relocation) {
      throw make_sharing_error(
          file, symbol,
          fmt::format("it has a relocation of type {}; compile with {} and the default TLS model",
                      type, traditional_tls_option));
    }
    if (!image.write_slot(relocation, value))
      throw make_sharing_error(file, symbol, "mprotect failed: " + system_cause());
  });
}

}  // namespace graft::detail
