#include "tests/control/fixture.hpp"

#include <elf.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstring>
#include <mutex>

namespace graft::test {
namespace {

std::mutex entry_mutex;
std::function<void(const std::string&)> entry_hook;

detail::Descriptor socket_at(const fs::path& path, decltype(&connect) attach) {
  sockaddr_un address{AF_UNIX, {}};
  path.native().copy(address.sun_path, sizeof address.sun_path - 1);
  detail::Descriptor made{checked(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")};
  checked(attach(made.number(), reinterpret_cast<sockaddr*>(&address), sizeof address),
          path.c_str());
  return made;
}

}  // namespace

std::size_t get_patch_name_offset() {
  static const std::size_t offset = contents_of(SCRIPTED_FILE).find("the name goes here");
  return offset;
}

std::string plugin_bytes(const std::string& name, const std::string& script) {
  static const std::string original = contents_of(SCRIPTED_FILE);
  std::string bytes = original;
  const std::string text = (script.empty() ? name : script) + '\0';
  bytes.replace(bytes.find("the script goes here"), text.size(), text);

  // In the note, the size of its contents comes 16 bytes before those, and the name 8 bytes in.
  const std::size_t at = get_patch_name_offset();
  const auto size = static_cast<std::uint32_t>(8 + name.size());
  std::uint32_t original_size = 0;
  std::memcpy(&original_size, &bytes[at - 8 - 16], sizeof size);
  std::memcpy(&bytes[at - 8 - 16], &size, sizeof size);

  // A second note covers the rest of the placeholder, so that the segment stays well-formed.
  const auto align = [](std::uint32_t length) { return (length + 3U) & ~3U; };
  constexpr std::uint32_t header_size = sizeof(Elf64_Nhdr);
  const Elf64_Nhdr padding{0, align(original_size) - align(size) - header_size, 0};
  std::memcpy(&bytes[at - 8 + align(size)], &padding, sizeof padding);
  return bytes.replace(at, name.size(), name);
}

Patch own_layer(const std::string& name) {
  Patch patch{name};
  patch.extend("Cart").override(trail, [name](auto next, Object&) { return name + " " + next(); });
  return patch;
}

RawClient::RawClient(const fs::path& socket) : socket_(socket_at(socket, connect)) {}

void RawClient::send(std::string_view bytes) const {
  ::send(socket_.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

void RawClient::finish_sending() const { shutdown(socket_.number(), SHUT_WR); }

std::string RawClient::read_all() const {
  std::string all;
  std::array<char, 4096> piece{};
  for (ssize_t count = 0; (count = recv(socket_.number(), piece.data(), piece.size(), 0)) > 0;) {
    all.append(piece.data(), static_cast<std::size_t>(count));
  }
  return all;
}

detail::Descriptor bound_socket(const fs::path& path) { return socket_at(path, bind); }

Host::Host() {
  Patch shop{"shop"};
  shop.define("Cart").method(trail, [](Object&) { return std::string{"shop"}; });
  runtime.apply(std::move(shop));
}

std::string Host::ask() const {
  const Scope scope;
  return send(runtime.make<Object>("Cart"), trail);
}

class ControlTest::Log final : public LogSink {
 public:
  void write(LogTopic /*topic*/, std::string_view line) noexcept override {
    const std::scoped_lock lock{mutex_};
    text_.append(line) += '\n';
  }

  std::string text() {
    const std::scoped_lock lock{mutex_};
    return text_;
  }

 private:
  std::mutex mutex_;
  std::string text_;
};

ControlTest::ControlTest() : root(scratch_directory()), log_(std::make_shared<Log>()) {
  set_log_sink(log_);
  fs::create_directory(plugins);
  restart();
}

ControlTest::~ControlTest() {
  endpoint.reset();
  on_entry({});
  set_log_sink(nullptr);
  fs::remove_all(root);
}

void ControlTest::restart(control::Limits limits) {
  endpoint.emplace(runtime, socket, control::Directories{plugins}, limits);
}

std::string ControlTest::put(const std::string& file, const std::string& name,
                             const std::string& script) const {
  write_file(plugins / file, plugin_bytes(name, script));
  return "plugins/" + file;
}

Process ControlTest::start(Words arguments) const {
  arguments.insert(arguments.begin(), GRAFT_COMMAND);
  return {std::move(arguments), root, {"GRAFT_SOCKET=" + socket.native()}};
}

void ControlTest::must(Words arguments) const { EXPECT_TRUE(ends(graft(std::move(arguments)), 0)); }

std::string ControlTest::jq(const std::string& filter, const std::string& json) const {
  write_file(root / "answer.json", json);
  const Ended ended = Process{{"jq", "-cj", filter, "answer.json"}, root}.wait();
  EXPECT_TRUE(ends(ended, 0)) << json;
  return ended.out;
}

std::string ControlTest::query(Words arguments, const std::string& filter) const {
  arguments.emplace_back("--json");
  const Ended ended = graft(std::move(arguments));
  EXPECT_EQ(ended.err, "");
  return jq(filter, ended.out);
}

control::Reply ControlTest::post(const char* path, const control::Parameters& parameters) const {
  return control::request(socket, "POST", path, parameters, patient().client_time);
}

std::string ControlTest::log() const { return log_->text(); }

bool ControlTest::logs(const std::string& phrase) const { return log().contains(phrase); }

void ControlTest::on_entry(std::function<void(const std::string&)> hook) {
  const std::scoped_lock lock{entry_mutex};
  entry_hook = std::move(hook);
}

}  // namespace graft::test

void scripted_entry(const char* label) {
  std::unique_lock lock{graft::test::entry_mutex};
  const auto hook = graft::test::entry_hook;
  lock.unlock();
  if (hook) hook(label);
}
