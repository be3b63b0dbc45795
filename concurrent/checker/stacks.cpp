#include "concurrent/checker/stacks.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <filesystem>

namespace graft::concurrent::checker {
namespace {

/// A path that still opens the library after a change of directory, and in a forked child.
std::pmr::string lasting_path(std::string_view loaded_as, std::pmr::memory_resource* memory) {
  if (loaded_as.empty()) return {"/proc/thread-self/exe", memory};
  // The descriptor of a plugin's copy in memory is closed, and its number may be another file's.
  if (loaded_as.starts_with("/proc/") && loaded_as.contains("/task/")) return {"", memory};
  std::pmr::string path{loaded_as, memory};
  std::array<char, PATH_MAX> resolved{};
  if (realpath(path.c_str(), resolved.data()) != nullptr) path = resolved.data();
  return path;
}

/// As in `libc.so.6`.
std::string short_name(const std::filesystem::path& path) {
  constexpr std::string_view unlinked = " (deleted)";
  std::error_code not_a_link;
  const std::filesystem::path target = read_symlink(path, not_a_link);
  std::string name = (not_a_link ? path : target).filename();
  if (name.ends_with(unlinked)) name.resize(name.size() - unlinked.size());
  std::ranges::replace_if(name, [](unsigned char byte) { return byte < ' '; }, '?');
  return name;
}

}  // namespace

Backtrace::Backtrace(const void* return_address) noexcept
    : end_(static_cast<std::size_t>(backtrace(addresses_.data(), depth))) {
  const auto all = addresses();
  const auto start = std::ranges::find(all, return_address);
  if (start != all.end()) first_ = static_cast<std::size_t>(start - all.begin());
}

const Stack& Stacks::intern(const Backtrace& trace) {
  Stack stack{memory_};
  stack.reserve(trace.addresses().size());
  const link_map* last_map = nullptr;
  Library* library = nullptr;
  for (void* return_address : trace.addresses()) {
    // The call itself. What follows it may belong to another line, or another function.
    void* call = static_cast<char*>(return_address) - 1;
    const auto address = reinterpret_cast<std::uintptr_t>(call);
    dl_find_object found;  // Unlike dladdr, this does not wait for another thread's dlopen.
    if (_dl_find_object(call, &found) != 0) {
      stack.push_back({nullptr, address});
      continue;
    }
    if (found.dlfo_link_map != last_map) {
      last_map = found.dlfo_link_map;
      library = &library_named(last_map->l_name);
    }
    stack.push_back({library, address - last_map->l_addr});
  }
  if (const auto known = stacks_.find(stack); known != stacks_.end()) return *known;
  for (const Frame& frame : stack) {
    if (frame.library != nullptr) frame.library->calls.try_emplace(frame.address);
  }
  return *stacks_.insert(std::move(stack)).first;
}

Library& Stacks::library_named(const char* loaded_as) {
  const auto known = std::ranges::find(mapped_, std::string_view{loaded_as}, &Library::loaded_as);
  if (known != mapped_.end()) return *known;
  return mapped_.emplace_back(Library{.loaded_as{loaded_as, memory_},
                                      .path = lasting_path(loaded_as, memory_),
                                      .calls = decltype(Library::calls){memory_},
                                      .name{}});
}

void Stacks::keep_symbols_of(std::string_view path) {
  const auto library = std::ranges::find(mapped_, path, &Library::loaded_as);
  if (library == mapped_.end()) return;
  unmapped_.splice(unmapped_.end(), mapped_, library);
  try {
    StackPrinter printer;
    for (const auto& [address, calls] : library->calls) printer.calls_at(*library, address);
  } catch (...) {
    library->path.clear();  // No names are better than those of the path's next file.
    throw;
  }
}

const std::vector<Call>& StackPrinter::calls_at(Library& library, std::uintptr_t address) {
  std::vector<Call>& calls = library.calls.at(address);
  if (calls.empty()) {
    if (library.name.empty()) library.name = short_name(library.path);
    calls = files_.try_emplace(&library, library.path.c_str()).first->second.calls_at(address);
  }
  return calls;
}

std::string StackPrinter::lines(const Stack& stack) {
  std::string text;
  for (const auto& [library, address] : stack) {
    if (library == nullptr) {
      text += fmt::format("    ?? ({:#x})\n", address);
      continue;
    }
    const std::vector<Call>& calls = calls_at(*library, address);
    for (const auto& [function, place] : calls) {
      text += fmt::format("    {} ", function.empty() ? "??" : function);
      text += place.empty() ? fmt::format("({}+{:#x})\n", library->name, address)
                            : fmt::format("at {}\n", place);
    }
    if (calls.back().function == "main") break;
  }
  return text;
}

}  // namespace graft::concurrent::checker
