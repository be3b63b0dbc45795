// The private copies that plugins are mapped from, and loads in hosts with restricted resources.
#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <thread>
#include <vector>

#include "fixture.hpp"
#include "runtime/plugins/cache_directory.hpp"
#include "tests/support/out_of_memory.hpp"
#include "tests/support/program.hpp"

namespace probe {
namespace {

using graft::detail::evict_unused_copies;
using graft::detail::max_unused_copy_bytes;
using graft::detail::max_unused_copy_count;

void set_variable(const char* name, const std::string& value) {
  setenv(name, value.c_str(), 1);  // NOLINT(concurrency-mt-unsafe): only in a forked child.
}

void set_limit(int resource, rlim_t value) {
  const rlimit limit{value, value};
  checked(setrlimit(resource, &limit), "setrlimit");
}

void set_access_time(const fs::path& file, time_t seconds) {
  const timespec times[] = {{seconds, 0}, {0, UTIME_OMIT}};
  checked(utimensat(AT_FDCWD, file.c_str(), times, 0), "utimensat");
}

std::vector<fs::path> list_files(const fs::path& directory) {
  return {fs::directory_iterator{directory}, fs::directory_iterator{}};
}

/// Gives the calling process private mounts. Returns false if the system forbids that.
bool unshare_mounts() {
  return unshare(CLONE_NEWNS) == 0 &&
         mount("none", "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0;
}

class CopyCache : public PluginTest {
 protected:
  static fs::path get_cache_in(const fs::path& parent) {
    return parent / fmt::format("graft-{}", geteuid());
  }

  /// Runs `work` in a child process, with GRAFT_CACHE_DIR set to `parent`.
  static void run_with_cache(const std::string& parent, const Work& work) {
    in_forked_child([&] {
      set_variable("GRAFT_CACHE_DIR", parent);
      work();
    });
  }

  /// Runs `work` with a cache directory, and again with copies in memory.
  void run_with_each_kind_of_copy(const Work& work) const {
    run_with_cache(directory, work);
    run_with_cache("none", work);
  }

  void expect_new_build_to_run() {
    const Bytes bytes = unloadable();
    runtime.apply(graft::load(write(bytes)));
    EXPECT_EQ(ask(reading), bytes.edition);
    runtime.remove("probe");
  }

  /// Adds `count` unused files to `cache_directory`, more recently used than any that it has.
  static void add_unused_files(const fs::path& cache_directory, std::size_t count) {
    for (const fs::path& file : list_files(cache_directory)) {
      set_access_time(file, 1);
    }
    for (std::size_t index = 0; index < count; ++index) {
      const fs::path file = cache_directory / fmt::format("unused-{}.so", index);
      write_file(file, "x");
      set_access_time(file, 2);
    }
  }

  static fs::path find_plugin_copy(const fs::path& cache_directory) {
    for (const fs::path& file : list_files(cache_directory)) {
      if (file.filename().native().starts_with("plugin.")) return file;
    }
    return {};
  }

  /// Whether a child process can make a private mount with `mount_file_system`.
  static bool can_mount(const std::function<bool()>& mount_file_system) {
    const pid_t child = checked(fork(), "fork");
    if (child == 0) _exit(unshare_mounts() && mount_file_system() ? 0 : 1);
    int status = 0;
    return waitpid(child, &status, 0) == child && status == 0;
  }

  const fs::path cache = get_cache_in(directory);
};

TEST_F(CopyCache, CopyIsPrivateAndReadOnlyAndOutlivesItsProcess) {
  const std::string file = write(unloadable());
  const auto load = [&] { runtime.apply(graft::load(file)); };
  run_with_cache(directory, load);
  const std::vector<fs::path> copies = list_files(cache);
  EXPECT_THAT(find_plugin_copy(cache).filename(),
              testing::MatchesRegex("plugin\\.[0-9a-f]{16}\\.so"));
  EXPECT_EQ(fs::status(cache).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(find_plugin_copy(cache)).permissions(), fs::perms::owner_read);
  run_with_cache(directory, load);
  EXPECT_THAT(list_files(cache), testing::UnorderedElementsAreArray(copies));
}

TEST_F(CopyCache, DamagedCopyIsNotRun) {
  const Bytes bytes = unloadable();
  const std::string file = write(bytes);
  const auto load = [&] {
    runtime.apply(graft::load(file));
    EXPECT_EQ(ask(reading), bytes.edition);
  };
  run_with_cache(directory, load);
  const fs::path copy = find_plugin_copy(cache);
  Bytes damaged{copy.c_str()};
  damaged.replace(fmt::format("edition={:05}", bytes.edition), "edition=99999");
  fs::remove(copy);
  write_file(copy, damaged.text);
  run_with_cache(directory, load);
}

TEST_F(CopyCache, EvictionKeepsACopyThatAnotherProcessHasMapped) {
  run_with_cache(directory, [&] {
    apply_unloadable();
    const fs::path copy = find_plugin_copy(cache);
    add_unused_files(cache, max_unused_copy_count + 10);
    in_forked_child([&] { evict_unused_copies(cache); });
    EXPECT_TRUE(fs::exists(copy));
    EXPECT_EQ(std::ranges::count_if(list_files(cache),
                                    [](const fs::path& file) {
                                      return file.filename().native().starts_with("unused-");
                                    }),
              max_unused_copy_count);
  });

  // Its process has ended. It was in use at the last eviction, so it is among the newest.
  EXPECT_EQ(evict_unused_copies(cache), max_unused_copy_count);
  ASSERT_NE(find_plugin_copy(cache), fs::path{});
  for (const fs::path& file : list_files(cache)) {
    if (file != find_plugin_copy(cache)) fs::remove(file);
  }
  add_unused_files(cache, max_unused_copy_count);
  evict_unused_copies(cache);
  EXPECT_EQ(find_plugin_copy(cache), fs::path{});
}

TEST_F(CopyCache, EvictionBoundsTheUnusedBytes) {
  fs::create_directory(cache);
  add_unused_files(cache, 5);
  for (const fs::path& file : list_files(cache)) fs::resize_file(file, max_unused_copy_bytes / 2);
  evict_unused_copies(cache);
  EXPECT_EQ(list_files(cache).size(), 2);
}

#ifndef SANITIZER  // A sanitizer's operator new cannot be made to fail.
TEST_F(CopyCache, EvictionSurvivesEachFailedAllocation) {
  fs::create_directory(cache);
  add_unused_files(cache, 3);
  const std::string path = cache;
  int index = 0;
  while (runs_out_of_memory(index, [&] { evict_unused_copies(path); })) ++index;
  EXPECT_GT(index, 0);
  EXPECT_EQ(list_files(cache).size(), 3);
}
#endif

TEST_F(CopyCache, EvictionKeepsAMappedCopyOnOverlayfs) {
  const auto mount_overlay = [&] {
    if (mount("tmpfs", directory.c_str(), "tmpfs", 0, "mode=700") != 0) return false;
    for (const char* name : {"lower", "upper", "work", "merged"})
      fs::create_directory(directory / name);
    const std::string options =
        fmt::format("lowerdir={0}/lower,upperdir={0}/upper,workdir={0}/work", directory.native());
    return mount("overlay", (directory / "merged").c_str(), "overlay", 0, options.c_str()) == 0;
  };
  if (!can_mount(mount_overlay)) GTEST_SKIP() << "this process may not mount overlayfs";
  run_with_cache(directory / "merged", [&] {
    ASSERT_TRUE(unshare_mounts() && mount_overlay());
    const fs::path merged_cache = get_cache_in(directory / "merged");
    apply_unloadable();
    add_unused_files(merged_cache, max_unused_copy_count + 10);
    evict_unused_copies(merged_cache);
    EXPECT_NE(find_plugin_copy(merged_cache), fs::path{});
    EXPECT_LE(list_files(merged_cache).size(), max_unused_copy_count + 2);  // With its library.
  });
}

TEST_F(CopyCache, ThousandBuildsNeedNoDescriptorsAndABoundedCache) {
  run_with_cache(directory, [&] {
    set_limit(RLIMIT_NOFILE, 64);
    for (int index = 0; index < 1000; ++index) {
      expect_new_build_to_run();
      if (index % 8 == 0) settled();
    }
    EXPECT_LE(list_files(cache).size(), max_unused_copy_count + 64);
  });
}

TEST_F(CopyCache, ResidentBuildsNeedNoDescriptors) {
  run_with_each_kind_of_copy([&] {
    set_limit(RLIMIT_NOFILE, 64);
    apply_unloadable();
    for (int index = 0; index < 100; ++index) {
      const Bytes bytes = built_by_hand();
      runtime.replace(graft::load(write(bytes)));
      ASSERT_EQ(ask(reading), bytes.edition);
    }
    EXPECT_EQ(settled(), baseline.with_copies(100));
  });
}

TEST_F(CopyCache, UnloadClosesNoDescriptorOfTheHost) {
  run_with_each_kind_of_copy([&] {
    apply_unloadable();
    closefrom(3);
    std::vector<int> descriptors(16);
    for (int& descriptor : descriptors) descriptor = open("/dev/null", O_WRONLY | O_CLOEXEC);
    runtime.remove("probe");
    settled();
    expect_new_build_to_run();
    for (const int descriptor : descriptors) EXPECT_EQ(::write(descriptor, "x", 1), 1);
  });
}

TEST_F(CopyCache, FileSizeLimitIsAnErrorOnlyForALargerCopy) {
  run_with_each_kind_of_copy([&] {
    const std::string first = write(unloadable(), "first.so");
    const std::string second = write(unloadable(), "second.so");
    set_limit(RLIMIT_FSIZE,
              std::max(fs::file_size(first), fs::file_size(PROBE_LIBRARY_FILE)) + 70'000);
    runtime.apply(graft::load(first));
    set_limit(RLIMIT_FSIZE, 4096);
    EXPECT_ERROR(graft::load(second), plugin_failed, "RLIMIT_FSIZE is 4096");
  });
}

TEST_F(CopyCache, LoadsAfterTheMainThreadHasExited) {
  for (const char* parent : {"none", ""}) {
    in_fresh_process_with("GRAFT_CACHE_DIR", parent, [&] {
      std::thread{[&] {
        EXPECT_TRUE(eventually([] {
          std::string status;
          std::getline(std::ifstream{"/proc/self/stat"}, status);
          return status.contains(") Z ");
        }));
        expect_new_build_to_run();
        fs::remove_all(directory);
        std::_Exit(HasFailure() ? 1 : 0);
      }}.detach();
      syscall(SYS_exit, 0);  // pthread_exit would unwind through the test framework.
    });
  }
}

TEST_F(CopyCache, DirectoryThatOthersCanWriteIsSkipped) {
  const fs::path shared = directory / "shared";
  fs::create_directories(get_cache_in(shared));
  run_with_cache("", [&] {
    set_variable("XDG_CACHE_HOME", shared);
    set_variable("TMPDIR", directory);
    for (const fs::path& writable : {shared, get_cache_in(shared)}) {
      fs::permissions(writable, fs::perms::all);
      expect_new_build_to_run();
      fs::permissions(writable, fs::perms::owner_all);
    }
    EXPECT_TRUE(fs::is_empty(get_cache_in(shared)));
    EXPECT_NE(find_plugin_copy(cache), fs::path{});
    expect_new_build_to_run();
    EXPECT_FALSE(fs::is_empty(get_cache_in(shared)));
  });
}

TEST_F(CopyCache, UnusableExplicitDirectoryIsAnError) {
  fs::create_directory_symlink(directory, cache);
  run_with_cache(directory, [&] {
    expect_refusal(write(unloadable()), graft::ErrorCode::plugin_failed,
                   {"GRAFT_CACHE_DIR", "only this user can write"});
  });
}

TEST_F(CopyCache, LoadsWithOnlyReadOnlyAndNoexecDirectories) {
  const auto restrict_directories = [&] {
    const auto remount = [](const fs::path& path, unsigned long flag) {
      return mount(path.c_str(), path.c_str(), nullptr, MS_BIND | MS_REC, nullptr) == 0 &&
             mount(nullptr, path.c_str(), nullptr, MS_REMOUNT | MS_BIND | flag, nullptr) == 0;
    };
    return remount(directory, MS_NOEXEC) && remount("/tmp", MS_RDONLY) &&
           remount("/var/tmp", MS_RDONLY);
  };
  if (!can_mount(restrict_directories)) GTEST_SKIP() << "this process may not change mounts";
  run_with_cache("", [&] {
    ASSERT_TRUE(unshare_mounts() && restrict_directories());
    for (const char* name : {"XDG_CACHE_HOME", "TMPDIR", "HOME"}) set_variable(name, directory);
    // A read-only cache would still serve a copy that another process has made of the same bytes.
    Bytes bytes = unloadable();
    bytes.text += directory.native();
    runtime.apply(graft::load(write(bytes)));
    std::string maps;
    std::getline(std::ifstream{"/proc/self/maps"}, maps, '\0');
    EXPECT_THAT(maps, testing::HasSubstr("memfd:graft:plugin"));
  });
}

}  // namespace
}  // namespace probe
