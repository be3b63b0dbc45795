// Two editions of an unloadable plugin replace each other while threads are inside their methods,
// and keep their objects and exceptions beyond the scope. A removed edition must really go.
#include <exception>
#include <fstream>
#include <string>

#include <graft/plugin.hpp>
#include <graft/runtime.hpp>

#include "harness/run.hpp"
#include "plugin/socket.hpp"
#include "scenarios/plugin_path.hpp"

namespace graft::stress::plugins {
namespace {

/// Returns the first line of the memory map that names an edition's private copy, in the cache
/// directory or in memory. Returns an empty string if there is none.
std::string find_edition_mapping() {
  std::ifstream maps{"/proc/self/maps"};
  for (std::string line; std::getline(maps, line);) {
    const std::string name = line.substr(line.rfind('/') + 1);
    if (name.starts_with("edition-") || name.starts_with("memfd:graft:edition-")) return line;
  }
  return {};
}

Patch load_edition(Amount number) {
  return load(plugin_path(fmt::format("edition-{}.so", number)));
}

void await_unmapping() {
  await("a removed plugin to be unmapped", [] {
    concurrent::collect();
    const std::vector<LoadedPlugin> mapped = loaded_plugins();
    for (const LoadedPlugin& plugin : mapped) {
      expect(plugin.state != LoadedPlugin::State::resident, "{} stayed mapped: {}", plugin.file,
             plugin.cause);
    }
    return mapped.empty();
  });
  const std::string mapping = find_edition_mapping();
  expect(mapping.empty(), "the kernel still has {}", mapping);
}

void call(Worker& worker, Object& socket) {
  Amount number = 0;
  std::uint64_t witness = 0;
  Ref<Object> keepsake;
  std::exception_ptr error;
  worker.read([&] {
    number = ask(socket, edition, [] { maybe_pause(); });
    expect_equal(ask(socket, edition, [] {}), number, "the plugin's edition in the same scope");
    if (number != 0 && one_in(16)) keepsake = ask(socket, make_keepsake, &witness);
    try {
      if (number != 0 && one_in(64)) ask(socket, throw_edition);
    } catch (const std::exception&) {
      error = std::current_exception();
    }
    return number;
  });
  if (!keepsake && !error) return;

  // Long enough, at times, for the plugin to be replaced and for two grace periods.
  for (std::size_t pauses = one_in(16) ? 16 : 0; pauses > 0; --pauses) maybe_pause(1);
  if (keepsake) {
    keepsake.reset();
    expect_equal(witness, number, "the edition that an object's destructor saw");
  }
  try {
    if (error) std::rethrow_exception(error);
  } catch (const std::exception& thrown) {
    expect(thrown.what() == std::to_string(number), "an exception of edition {} says \"{}\"",
           number, thrown.what());
  }
}

void body(Run& run) {
  Runtime runtime;
  Patch host{"host"};
  host.define("Socket").method(
      edition, [](Object& /*self*/, void (* /*meanwhile*/)()) { return Amount{0}; });
  runtime.apply(std::move(host));
  const Ref<Object> socket = runtime.make<Object>("Socket");

  {
    // Otherwise the check in await_unmapping could never fail.
    const Patch unapplied = load_edition(1);
    expect(!find_edition_mapping().empty(), "the memory map does not name loaded edition {}", 1);
  }

  Amount applied = 0;
  const auto change = [&](Worker& worker) {
    const Amount before = applied;
    const Amount after = before == 0 ? 1 + random_below(2) : random_below(3);
    worker.commit(0, after, [&] {
      if (after == 0) return runtime.remove("plugin");
      return before == 0 ? runtime.apply(load_edition(after))
                         : runtime.replace(load_edition(after));
    });
    applied = after;
    if (after == 0 && one_in(2)) await_unmapping();
    rest();
  };
  run.race({{"load", 1, change},
            {"call", run.threads() - 1, [&](Worker& worker) { call(worker, *socket); }}});
  if (applied != 0) runtime.remove("plugin");
  await_unmapping();
}

const Scenario scenario{"plugins", "plugins are loaded, replaced and unmapped under calls", body};

}  // namespace
}  // namespace graft::stress::plugins
