// The mutex comes before the commit lock, and keeps a listed runtime from being destroyed. A forked
// child never takes it, since the file is its parent's.
#include "runtime/inspect/graph_file.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <map>
#include <mutex>
#include <system_error>
#include <utility>

#include <graft/concurrent/threads.hpp>

#include "runtime/inspect/graph.hpp"
#include "runtime/registry/log.hpp"
#include "runtime/registry/names.hpp"

namespace graft::detail {
namespace {

constexpr std::size_t most_destroyed = 100;

using Drawings = std::map<std::size_t, std::string>;  // By the runtime's number.

struct GraphFile {
  std::string path;
  pid_t process = getpid();

  std::mutex mutex;
  std::size_t runtimes_made = 0;
  std::map<const Registry*, std::size_t> living;
  Drawings destroyed;
  std::size_t left_out = 0;
  bool is_written = false;
};

constinit GraphFile* graph_file = nullptr;  // Set as the library loads, and never freed.

[[gnu::constructor]] void read_graph_setting() {
  const char* setting = secure_getenv("GRAFT_GRAPH");
  if (setting == nullptr || *setting == '\0') return;
  // Made absolute now, since a server may change its directory.
  std::error_code no_directory;
  const std::filesystem::path path = std::filesystem::absolute(setting, no_directory);
  graph_file = new GraphFile;
  graph_file->path = no_directory ? setting : path.string();
}

bool is_writer() noexcept { return graph_file != nullptr && graph_file->process == getpid(); }

/// Runs `work` under the mutex, if this process is to write the file. A failure is a warning.
template <class Work>
void with_graph_file(Work work) noexcept {
  if (!is_writer()) return;
  try {
    const concurrent::Guard guard;  // Closes after the unlock, since closing may free.
    const std::scoped_lock lock{graph_file->mutex};
    if (!graph_file->is_written) work(*graph_file, guard);
  } catch (const std::exception& failure) {
    log(LogTopic::warning, [&] {
      return fmt::format("cannot write the graph to {}: {}; check GRAFT_GRAPH",
                         detail::quoted(graph_file->path), failure.what());
    });
  }
}

void add_drawing(Drawings& drawings, const Census& census, std::size_t number) {
  if (!census.classes.empty()) drawings.emplace(number, draw(census, number));
}

std::string statements_of(const Drawings& drawings, std::size_t left_out) {
  if (drawings.size() == 1) return drawings.begin()->second;
  std::string text;
  for (const auto& [number, drawing] : drawings) {
    text += fmt::format("subgraph cluster_{0} {{\n  label=\"runtime {0}\"; labelloc=b;\n{1}}}\n",
                        number, drawing);
  }
  if (left_out != 0) text += fmt::format("  label=\"earlier runtimes left out: {}\";\n", left_out);
  return text;
}

void write_file(const std::string& path, std::string_view text) {
  std::FILE* file = std::fopen(path.c_str(), "we");
  if (file == nullptr) throw std::system_error{errno, std::generic_category()};
  int failure = std::fwrite(text.data(), 1, text.size(), file) == text.size() ? 0 : errno;
  if (std::fclose(file) != 0 && failure == 0) failure = errno;
  if (failure != 0) throw std::system_error{failure, std::generic_category()};
}

void write_at_exit() {
  with_graph_file([](GraphFile& file, const concurrent::Guard& guard) {
    file.is_written = true;
    Drawings drawings = std::move(file.destroyed);
    for (const auto& [registry, number] : file.living)
      add_drawing(drawings, take_census(*registry, guard), number);
    write_file(file.path, as_digraph(statements_of(drawings, file.left_out)));
  });
}

}  // namespace

void add_to_graph_file(const Registry& registry) noexcept {
  with_graph_file([&](GraphFile& file, const concurrent::Guard& /*guard*/) {
    if (file.runtimes_made == 0 && !concurrent::detail::at_process_exit(write_at_exit))
      throw std::bad_alloc{};
    file.living.emplace(&registry, ++file.runtimes_made);
  });
}

void draw_before_destruction(const Registry& registry) noexcept {
  with_graph_file([&](GraphFile& file, const concurrent::Guard& guard) {
    const auto entry = file.living.extract(&registry);
    if (entry.empty()) return;
    add_drawing(file.destroyed, take_census(registry, guard), entry.mapped());
    if (file.destroyed.size() > most_destroyed) {
      file.destroyed.erase(file.destroyed.begin());
      ++file.left_out;
    }
  });
  if (!is_writer()) return;
  const std::scoped_lock lock{graph_file->mutex};
  graph_file->living.erase(&registry);  // Even if there was no memory for the guard.
}

}  // namespace graft::detail
