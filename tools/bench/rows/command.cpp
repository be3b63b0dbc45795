// The graft command from its start to its exit, and the demo server while it is patched.
#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <iterator>

#include <graft/control.hpp>

#include "shell.hpp"
#include "world.hpp"

namespace graft::bench {
namespace {

namespace fs = std::filesystem;

/// A private folder with two versions of each plugin, in the subfolders 0 and 1.
class Plugins {
 public:
  explicit Plugins(std::size_t count) {
    if (mkdtemp(folder.data()) == nullptr) throw std::runtime_error{"cannot make " + folder};
    std::ifstream file{BENCH_FOLDER "/bench-small.so"};
    std::string bytes{std::istreambuf_iterator<char>{file}, {}};
    const auto renumber = [&](std::string_view label, std::size_t number) {
      for (auto at = bytes.find(label); at != std::string::npos; at = bytes.find(label, at + 1))
        fmt::format_to(&bytes[at + label.size()], "{:05}", number);
    };
    static std::size_t versions = 0;  // So that no two servers share a mapped plugin.
    for (const char* side : {"0", "1"}) {
      fs::create_directory(fs::path{folder} / side);
      renumber("version-0", ++versions);
      for (std::size_t index = 0; index < count; ++index) {
        renumber("small-0", index);
        std::ofstream{fmt::format("{}/{}/{}.so", folder, side, index)} << bytes;
      }
    }
    set_variable("FOLDER", folder.c_str());
    output_of(R"(chmod -R go-w "$FOLDER")");
  }
  Plugins(const Plugins&) = delete;
  Plugins& operator=(const Plugins&) = delete;
  ~Plugins() { fs::remove_all(folder); }

  std::string folder = fs::temp_directory_path() / "graft-bench.XXXXXX";
};

/// Classes of ten methods under one root, whose method each plugin overrides.
class Server {
 public:
  Server(std::size_t classes, std::size_t plugins) : plugins_(plugins) {
    Patch patch{"host"};
    patch.define<Counter>("Root").method(get, Get<0>{});
    const std::vector<Getter> selectors = getters("own", 10);
    for (std::size_t index = 0; index < classes; ++index) {
      auto builder = patch.define<Counter>(fmt::format("Class{}", index), "Root");
      for (const Getter& selector : selectors) builder.method(selector, Get<0>{});
    }
    runtime_.apply(std::move(patch));
    control::sync(runtime_, plugins_.folder + "/0");
  }

  /// In the arguments, {0} takes turns as 1 and 0, and so ends as it began.
  void run(const char* arguments, benchmark::State& state) const {
    set_variable("FOLDER", plugins_.folder.c_str());
    const std::string command = R"(cd "$FOLDER" && GRAFT_SOCKET=graft.sock exec "$GRAFT" )";
    while (state.KeepRunningBatch(2)) {
      for (const int side : {1, 0}) output_of(command + fmt::format(fmt::runtime(arguments), side));
    }
  }

 private:
  Plugins plugins_;
  Runtime runtime_;
  control::Endpoint endpoint_{runtime_, plugins_.folder + "/graft.sock", {plugins_.folder}};
};

Body command(const char* arguments, std::size_t classes, std::size_t plugins) {
  const auto run = [=](Server& server, benchmark::State& state) { server.run(arguments, state); };
  return with_world<Server>(run, classes, plugins);
}

struct Silence final : LogSink {
  void write(LogTopic /*topic*/, std::string_view /*line*/) noexcept override {}
};

void start_nothing(benchmark::State& state) {
  while (state.KeepRunning()) output_of("exec /bin/true");
}

/// A ratio from the last lines of tools/demo --measure.
double demo_figure(std::string_view label) {
  static const std::string report = output_of(R"("$DEMO" --measure 31 --programs "$SHOP")");
  return std::stod(report.substr(report.rfind(label) + label.size()));
}

}  // namespace

void add_command_rows(Rows& rows) {
  set_variable("GRAFT", GRAFT_COMMAND);
  set_log_sink(std::make_shared<Silence>());
  for (const char* arguments : {"--version", "list", "why Class0 get", "replace {0}/0.so --wait"}) {
    const std::string_view name = arguments;
    rows.push_back({fmt::format("command, {}", name.substr(0, name.find(' '))),
                    command(arguments, 10, 10), "starting /bin/true", start_nothing, no_target(), 1,
                    4});
  }
  const auto add_large = [&](const char* name, const char* arguments, bool by_class) {
    const auto tenths = [&](std::size_t count) {
      return by_class ? command(arguments, 1000 * count, 1) : command(arguments, 1, 40 * count);
    };
    rows.push_back(
        {fmt::format("command, {}, {}", name, by_class ? "10000 classes" : "400 plugins"),
         tenths(10), "a tenth as many", tenths(1), at_most(12), 1, 2});
  };
  add_large("classes", "classes", true);
  add_large("graph", "graph", true);
  add_large("sync of the same", "sync 0", false);
  add_large("sync of others", "sync {0} --wait", false);
}

void add_demo_rows(Rows& rows) {
  set_variable("DEMO", BENCH_SOURCES "/../demo");
  set_variable("SHOP", SHOP_FOLDER);
  const auto add = [&](const char* name, const char* label, Target target) {
    rows.push_back(figure(name, [label] { return demo_figure(label); }, "x quiet", target));
  };
  add("demo, requests at 100 replaces a second", "unloadable, requests", at_least(0.95));
  add("demo, their 99th percentile", "unloadable, p99 latency", at_most(1.2));
  add("demo, resident plugin, requests", "resident, requests", no_target());
  add("demo, resident plugin, 99th percentile", "resident, p99 latency", no_target());
  add("demo, bare dlopen, requests", "dlopen, requests", no_target());
  add("demo, bare dlopen, 99th percentile", "dlopen, p99 latency", no_target());
}

}  // namespace graft::bench
