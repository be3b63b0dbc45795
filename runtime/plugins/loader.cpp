// The life of a plugin. The table has one image for each distinct content that is mapped, and the
// loader lock covers both. Entry points run under no lock. What `describe` reads is written under
// the record lock too, so that a static initialiser which hangs holds up no report.
//
// All patches from an image share one Origin. An unloadable image also has a Lease, which counts
// its methods, objects, exceptions and deferred actions. The Origin's end closes the count, its
// zero retires the lease, and the lease then unloads the image. A load that comes in between joins
// the count while it is above zero. After that it gives the image a new lease, and the old one
// unloads nothing.
//
// An unload runs the static destructors with the count raised again. If they retire anything or
// leave a user behind, the unmap waits for the count's next zero and another grace period. A load
// of the same content then maps a new copy.
#include "runtime/plugins/loader.hpp"

#include <cxxabi.h>
#include <oneapi/tbb/concurrent_hash_map.h>

#include <algorithm>
#include <exception>
#include <map>
#include <memory>
#include <ranges>
#include <tuple>
#include <type_traits>

#include <graft/concurrent/threads.hpp>
#include <graft/detail/coroutine_call.hpp>
#include <graft/plugin.hpp>

#include "concurrent/checker/hooks.hpp"
#include "concurrent/immortal.hpp"
#include "concurrent/reclaimer.hpp"
#include "runtime/commit/check_types.hpp"
#include "runtime/manifest/type_name.hpp"
#include "runtime/plugins/file_check.hpp"
#include "runtime/plugins/loader_lock.hpp"
#include "runtime/plugins/mapping.hpp"
#include "runtime/plugins/plugin_statics.hpp"
#include "runtime/plugins/read_file.hpp"
#include "runtime/plugins/refusal.hpp"
#include "runtime/plugins/shared_variables.hpp"
#include "runtime/registry/front_end.hpp"
#include "runtime/registry/patch_spec.hpp"

namespace graft {
namespace detail {
namespace {

class Lease;

struct Origin : PatchOrigin {
  Origin() = default;
  Origin(const Origin&) = delete;
  Origin& operator=(const Origin&) = delete;
  ~Origin() {
    if (opened != nullptr) opened->close();
    if (joined != nullptr) joined->drop();
  }

  CodeUses* opened = nullptr;
  CodeUses* joined = nullptr;
};

struct Content {
  std::size_t hash;
  std::string_view bytes;
};

struct ContentCompare {
  static std::size_t hash(const Content& content) noexcept { return content.hash; }
  static bool equal(const Content& left, const Content& right) noexcept {
    return left.hash == right.hash &&
           (left.bytes.data() == right.bytes.data() || left.bytes == right.bytes);
  }
};

struct Image final : PluginContent, PluginStatics {
  enum class Phase : std::uint8_t {
    changing,  // Its static initialisers or destructors are running, on the lock holder's stack.
    ready,
    broken,  // A static initialiser threw.
  };

  Image(String file_bytes, std::string_view label, const PluginContent* earlier)
      : PluginContent{std::move(file_bytes), {}, {}}, facts(inspect_plugin(bytes, label)) {
    check_compatible(facts, label);
    types = std::make_shared<PluginTypes>(bytes, label);
    dependencies = earlier != nullptr ? earlier->dependencies : find_dependencies(facts, label);
    content = {hash_content(bytes, dependencies), bytes};
  }

  [[nodiscard]] bool is_in_use(const RecordLock& lock) const noexcept override;

  const PluginFacts facts;
  Content content{};

  std::size_t copy_hash = 0;  // Names its private copy, so no other mapped image has this value.
  String file;
  Mapping mapping;
  std::uintptr_t load_address = 0;
  SharedVariables variables;
  std::uint64_t load_number = 0;          // Orders the images by their latest load.
  std::string_view constructed_variable;  // The symbol of a shared variable that keeps it mapped.
  Phase phase = Phase::changing;
  String failure;  // Why it is broken. Empty if memory ran out.
  std::weak_ptr<Origin> origin;
  Lease* lease = nullptr;
  concurrent::checker::Anchor anchor;
};

using ImageMap = std::map<const Image*, std::shared_ptr<Image>>;

class Table {
 public:
  [[nodiscard]] std::shared_ptr<Image> find(const Content& content) const {
    Index::const_accessor place;
    return index_.find(place, content) ? place->second : nullptr;
  }

  /// Returns the content's hash, unless an image whose unmap is pending still uses that.
  [[nodiscard]] std::size_t find_unused_copy_hash(const Content& content) const noexcept {
    constexpr std::size_t stride = 0x10000;  // The cache probes the values just above a hash.
    std::size_t hash = content.hash;
    while (std::ranges::contains(all_ | std::views::keys, hash, &Image::copy_hash)) hash += stride;
    return hash;
  }

  /// If it throws, call `erase`.
  void insert(const std::shared_ptr<Image>& image) {
    index_.emplace(image->content, image);
    const RecordLock lock;
    all_.emplace(image.get(), image);
  }

  /// Hides `image` from `find`. It is still listed, until `erase`.
  void erase_from_index(const Image& image) noexcept {
    if (find(image.content).get() == &image) index_.erase(image.content);
  }

  /// The caller owns `image` too.
  void erase(const Image& image) noexcept {
    {
      const RecordLock lock;
      all_.erase(&image);
    }
    erase_from_index(image);
  }

  [[nodiscard]] const ImageMap& all(const RecordLock& /*lock*/) const noexcept { return all_; }

 private:
  using Index =
      tbb::concurrent_hash_map<Content, std::shared_ptr<Image>, ContentCompare,
                               std::allocator<std::pair<const Content, std::shared_ptr<Image>>>>;

  Index index_;
  ImageMap all_;  // The index's own iterator makes a cast that UBSan reports.
};

// Under either lock, so that no fork finds it half made.
Table& the_table() {
  static concurrent::Immortal<Table> table;
  return table.value;
}

Table& images(const LoaderLock& /*lock*/) { return the_table(); }

const ImageMap& all_images(const RecordLock& lock) { return the_table().all(lock); }

/// Sets a member of an image that `describe` reads. The old value goes once the lock is released.
template <class Value>
void record(Value& member, std::type_identity_t<Value> value) noexcept {
  const RecordLock lock;
  std::swap(member, value);
}

// Once set, nothing is unmapped: `exit` may be in the middle of a plugin's static destructors.
constinit concurrent::Atomic<bool> exiting{false};

void stop_unmapping_at_exit(const LoaderLock& /*lock*/) {
  static bool registered = false;
  registered = registered || concurrent::detail::at_process_exit(
                                 [] { exiting.store(true, std::memory_order_relaxed); });
  if (!registered) throw std::bad_alloc{};
}

class Lease final : public LoaderJob, public concurrent::Allocated {
 public:
  explicit Lease(std::shared_ptr<Image> image) : image_(std::move(image)) {}

  CodeUses& uses() noexcept { return uses_; }

  [[nodiscard]] bool has_ended() const noexcept {
    return has_ended_.load(std::memory_order_relaxed);
  }

 private:
  class Uses final : public CodeUses {
   public:
    explicit Uses(Lease& lease) : lease_(&lease) {}

   private:
    // It retires, since the last user may still have the plugin's code on its stack. Not while it
    // is retired already: a thread_local or static destructor can raise the count from zero again.
    void on_zero() noexcept override {
      // Acquire pairs with `wait_for_users`: the previous retirement is over.
      if (lease_->has_ended_.exchange(true, std::memory_order_acquire)) return;
      concurrent::retire(*lease_, lease_->image_->bytes.size());
    }

    Lease* lease_;
  };

  bool run(const LoaderLock& lock) noexcept override {
    if (uses_.try_add()) return wait_for_users();
    if (image_->lease == this) {
      if (exiting.load(std::memory_order_relaxed)) return true;
      record(image_->constructed_variable, image_->variables.find_constructed_variable());
      const bool is_unloading = can_unmap();  // A thread's exit can change the result at any time.
      if (is_unloading) {
        uses_.add();
        const std::uint64_t retired_before = concurrent::detail::get_retirement_count();
        if (!destroy_statics(lock)) return true;  // The process is exiting.
        // What the host's code retires for them is not counted, and may hold the plugin's code too.
        if (concurrent::detail::get_retirement_count() != retired_before || !uses_.try_drop_last())
          return wait_for_users();
      }
      *image_->mapping.entry().code = nullptr;
      if (is_unloading && can_unmap() && image_->mapping.unmap(lock)) {
        image_->untrack_statics(lock);
        images(lock).erase(*image_);
        image_->variables.release_bindings();
      }
      record(image_->lease, nullptr);  // Only now, or it would look resident meanwhile.
    }
    delete this;
    return true;
  }

  /// Drops the caller's use, so that the count's next zero retires this lease again.
  bool wait_for_users() noexcept {
    has_ended_.store(false, std::memory_order_release);  // Pairs with `on_zero`.
    uses_.drop();
    return false;
  }

  [[nodiscard]] bool can_unmap() const noexcept {
    return !image_->facts.no_delete && !image_->has_thread_local_objects() &&
           image_->constructed_variable.empty();
  }

  bool destroy_statics(const LoaderLock& lock) noexcept {
    image_->phase = Image::Phase::changing;
    const bool has_run = image_->destroy_statics(lock);
    images(lock).erase_from_index(*image_);
    return has_run;
  }

  std::shared_ptr<Image> image_;
  concurrent::Atomic<bool> has_ended_{false};
  Uses uses_{*this};
};

bool Image::is_in_use(const RecordLock& /*lock*/) const noexcept {
  return !origin.expired() || (lease != nullptr && !lease->has_ended());
}

/// Turns whatever the plugin throws into an error that does not depend on the plugin's code.
template <class Work>
void run_plugin_code(std::string_view file, std::string_view part, Work work) {
  try {
    work();
  } catch (const std::bad_alloc&) {
    throw std::bad_alloc{};
  } catch (const std::exception& thrown) {
    throw refusal(ErrorCode::plugin_failed, file, "{} threw {}: {}", part,
                  demangled(typeid(thrown).name()), quoted(thrown.what()));
  } catch (...) {
    if (!std::current_exception()) throw;  // The thread is being cancelled.
    throw refusal(ErrorCode::plugin_failed, file, "{} threw a value of type {}", part,
                  demangled(abi::__cxa_current_exception_type()->name()));
  }
}

/// What a load holds on to while it runs the entry point.
struct Hold {
  std::shared_ptr<Origin> origin;
  void (*build)(Patch&);  // Null for a foreign plugin.
  Image* image;           // `origin` keeps it mapped.
};

/// A new origin for an image that has none, in two steps of which only the first can fail.
class NewOrigin {
 public:
  explicit NewOrigin(const std::shared_ptr<Image>& image)
      : image_(image.get()),
        lease_(image->facts.unloadable ? std::make_unique<Lease>(image) : nullptr) {
    origin_->content = image;
    origin_->types = image->types;
    record(image->origin, origin_);
  }

  std::shared_ptr<Origin> attach() noexcept {
    if (image_->lease != nullptr && image_->lease->uses().try_add()) {
      origin_->joined = &image_->lease->uses();
    } else if (lease_) {
      record(image_->lease, lease_.release());
      *image_->mapping.entry().code = origin_->opened = &image_->lease->uses();
    }
    return origin_;
  }

 private:
  Image* image_;
  std::unique_ptr<Lease> lease_;
  std::shared_ptr<Origin> origin_ = make_counted<Origin>();
};

std::vector<HostModule> find_host(std::string_view file, const LoaderLock& lock) {
  const auto is_plugin = [](std::uintptr_t load_address) {
    const RecordLock records;
    return std::ranges::any_of(all_images(records) | std::views::keys, [&](const Image* image) {
      return image->load_address == load_address;
    });
  };
  return find_host_modules(is_plugin, file, lock);
}

/// Returns the plugins of other patches that have shared variables, the latest load first.
std::vector<SharedVariables::Peer> find_peers(const Image& image, const LoaderLock& /*lock*/) {
  std::vector<const Image*> others;
  {
    const RecordLock records;
    others.assign_range(all_images(records) | std::views::keys);
  }
  std::ranges::sort(others, std::greater{}, &Image::load_number);
  std::vector<SharedVariables::Peer> peers;
  for (const Image* other : others) {
    if (!other->variables.has_variables() ||
        patch_name(other->facts, other->file) == patch_name(image.facts, image.file)) {
      continue;
    }
    // One that is never unmapped may be applied again, with the variables that it has now.
    if (auto origin = other->origin.lock();
        origin || (!other->facts.unloadable && other->phase == Image::Phase::ready))
      peers.push_back({&other->variables, std::move(origin)});
  }
  return peers;
}

void bind_variables(Image& image, std::string_view file, const LoaderLock& lock) {
  const manifest::Manifest& manifest = image.types->get_manifest();
  if (manifest.find_entries(manifest::EntryKind::variable).empty()) return;
  image.variables.bind(manifest, *image.mapping.library(), find_host(file, lock),
                       find_peers(image, lock), file);
}

/// Whether the plugin's types differ from those of a plugin that is applied, or may yet be.
bool conflicts_with_loaded_plugin(const TypedPatch& plugin) {
  if (!plugin.types->has_own_types()) return false;
  const LoaderLock lock;
  std::vector<TypedPatch> loaded;
  {
    const RecordLock records;
    for (const Image* image : all_images(records) | std::views::keys) {
      if (!image->origin.expired())
        loaded.push_back({patch_name(image->facts, image->file), image->file, image->types.get()});
    }
  }
  return find_type_conflict({&plugin, 1}, loaded).has_value();
}

Hold hold_new(const std::shared_ptr<Image>& image, std::string_view file, const LoaderLock& lock) {
  stop_unmapping_at_exit(lock);
  image->file = file;
  image->copy_hash = images(lock).find_unused_copy_hash(image->content);
  NewOrigin fresh{image};
  try {
    images(lock).insert(image);
    image->mapping.map(image->bytes, image->copy_hash, image->facts, image->dependencies, file,
                       lock);
  } catch (...) {
    images(lock).erase(*image);
    throw;
  }

  // The plugin's code runs from here on, so a failure leaves it to its lease, or mapped for good.
  Hold hold{fresh.attach(), image->mapping.entry().build, image.get()};
  try {
    image->load_address = image->mapping.library()->l_addr;
    image->track_statics(*image->mapping.library(), file, lock);  // First: an unload requires it.
    bind_variables(*image, file, lock);
    run_plugin_code(file, "a static initialiser",
                    [&] { image->mapping.run_initialisers(image->facts, lock); });
  } catch (const Error& failure) {
    image->phase = Image::Phase::broken;
    image->failure = failure.what();
    throw;
  } catch (...) {
    image->phase = Image::Phase::broken;
    throw;
  }
  image->phase = Image::Phase::ready;
  return hold;
}

Hold hold_known(const std::shared_ptr<Image>& image, std::string_view file) {
  if (image->phase == Image::Phase::changing) {
    throw refusal(ErrorCode::plugin_failed, file,
                  "it is being loaded from its own static initialiser or destructor");
  }
  if (image->phase == Image::Phase::broken) {
    throw refusal(ErrorCode::plugin_failed, file,
                  "a half-initialised copy of it is still mapped; load a new build. The first "
                  "attempt ended with: {}",
                  image->failure.empty() ? "out of memory" : image->failure.c_str());
  }
  String label{file};
  std::shared_ptr<Origin> origin = image->origin.lock();
  if (!origin) origin = NewOrigin{image}.attach();
  record(image->file, std::move(label));
  return {std::move(origin), image->mapping.entry().build, image.get()};
}

Hold hold_image(const std::shared_ptr<Image>& candidate, std::string_view file) {
  const LoaderLock lock;
  const std::shared_ptr<Image> known = images(lock).find(candidate->content);
  static constinit std::uint64_t load_count = 0;
  (known ? known : candidate)->load_number = ++load_count;
  return known ? hold_known(known, file) : hold_new(candidate, file, lock);
}

void build_foreign(const Hold& hold, std::string_view file, Patch& patch) {
  try {
    front_end()->build_plugin(hold.image->mapping.library(), patch);
  } catch (const Error& failure) {
    throw refusal(failure.code(), file, "{}", failure.what());
  }
}

LoadedPlugin describe(const Image& image) {
  using State = LoadedPlugin::State;
  LoadedPlugin plugin{std::string{patch_name(image.facts, image.file)},
                      std::string{image.file},
                      image.facts.unloadable,
                      State::in_use,
                      {}};
  if (!image.origin.expired()) return plugin;
  if (image.lease != nullptr && is_code_retained_permanently(image.lease->uses())) {
    plugin.state = State::resident;
    plugin.cause =
        "one of its methods returned an asynchronous coroutine, whose code can run outside every "
        "scope";
    return plugin;
  }
  plugin.state = image.lease != nullptr ? State::draining : State::resident;
  if (plugin.state == State::resident) {
    plugin.cause = unmap_obstacle(image.facts);
    if (image.facts.unloadable && !image.constructed_variable.empty()) {
      plugin.cause = fmt::format(
          "its code may have constructed the shared variable {}; use that in the host first",
          quoted(manifest::demangle_symbol(image.constructed_variable)));
    }
    if (plugin.cause.empty())
      plugin.cause =
          "something else has it open with dlopen, or a library uses a symbol that it exports";
  }
  return plugin;
}

/// Maps the plugin unless it is mapped already, and has its entry point fill in `patch`.
void build_patch(const std::shared_ptr<Image>& candidate, std::string_view file, Patch& patch) {
  const std::string_view name = patch_name(candidate->facts, file);
  const Hold hold = hold_image(candidate, file);
  bool is_renamed = false;
  if (hold.build == nullptr) {
    build_foreign(hold, file, patch);
  } else {
    run_plugin_code(file, "its entry point", [&] {
      hold.build(patch);
      is_renamed = patch.name() != name;  // Throws if the patch was moved away.
    });
  }
  if (is_renamed) {
    throw refusal(ErrorCode::plugin_failed, file,
                  "it declares patch {} and built patch {}; use one name", quoted(name),
                  quoted(patch.name()));
  }
  hold.image->mapping.name_methods(hold.image->bytes, patch.spec());
  patch.spec().file = file;
  patch.spec().origin = hold.origin;
}

}  // namespace

Patch prepare_plugin(String bytes, std::string_view file, const PluginContent* earlier) {
  const auto candidate = make_counted<Image>(std::move(bytes), file, earlier);
  if (candidate->types->get_manifest().get_entry_count() != 0) {
    const LoaderLock lock;
    candidate->types->check_against_host(find_host(file, lock), file);
  }
  Patch patch{patch_name(candidate->facts, file)};
  patch.spec().file = file;
  patch.spec().deferred_build = std::make_shared<DeferredBuild>();
  patch.spec().deferred_build->types = candidate->types;
  patch.spec().deferred_build->build = [candidate, label = std::string{file}](Patch& prepared) {
    build_patch(candidate, label, prepared);
  };
  return patch;
}

Patch load_bytes(String bytes, std::string_view file, const PluginContent* earlier) {
  Patch patch = prepare_plugin(std::move(bytes), file, earlier);
  if (!conflicts_with_loaded_plugin({patch.name(), file, patch.spec().deferred_build->types.get()}))
    complete_load(patch);
  return patch;
}

void complete_load(Patch& patch) {
  std::exchange(patch.spec().deferred_build, nullptr)->build(patch);
}

std::optional<LoadedPlugin> mapped_copy(const PluginContent& content) {
  const auto& image = static_cast<const Image&>(content);
  const RecordLock lock;
  if (!all_images(lock).contains(&image)) return std::nullopt;
  return describe(image);
}

std::vector<LoadedPlugin> mapped_plugins() {
  std::vector<LoadedPlugin> plugins;
  const RecordLock lock;
  for (const auto& [image, owner] : all_images(lock)) plugins.push_back(describe(*image));
  return plugins;
}

}  // namespace detail

Patch load(std::string_view path) {
  return detail::load_bytes(detail::read_plugin_file(path), path);
}

std::vector<LoadedPlugin> loaded_plugins() {
  const detail::LoaderLock lock;
  std::vector<LoadedPlugin> plugins = detail::mapped_plugins();
  std::ranges::sort(plugins, {},
                    [](const LoadedPlugin& plugin) { return std::tie(plugin.name, plugin.file); });
  return plugins;
}

}  // namespace graft
