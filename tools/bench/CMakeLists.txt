if(NOT TARGET shop-demo)
  message(FATAL_ERROR "graft-bench measures the graft command and the demo; turn on "
                      "GRAFT_BUILD_CONTROL and GRAFT_BUILD_EXAMPLES, or turn off GRAFT_BUILD_BENCHMARKS")
endif()
find_package(benchmark REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_library(GRAFT_LIBCDS_LIBRARY cds REQUIRED)

# Where a loop of a few cycles happens to lie would otherwise decide its time, on either side.
set(bench_alignment -falign-functions=64 -falign-loops=64)

add_executable(graft-bench
  rows/array.cpp
  rows/commit.cpp
  rows/growth.cpp
  rows/message.cpp
  rows/modules.cpp
  rows/object.cpp
  rows/plugin.cpp
  rows/scope.cpp
  rows/search.cpp
  rows/send.cpp
  rows/shape.cpp)

# Nothing in these is timed. They are linked last, so that their inline functions are not the ones kept.
add_library(bench-untimed STATIC
  main.cpp measure.cpp report.cpp rows/command.cpp rows/cost.cpp rows/memory.cpp)
set_target_properties(bench-untimed PROPERTIES UNITY_BUILD ${GRAFT_UNITY_BUILD})
target_compile_options(bench-untimed PRIVATE -O0)

target_precompile_headers(graft-bench PRIVATE ${graft_usual_headers} <benchmark/benchmark.h>)
target_include_directories(graft-bench SYSTEM PRIVATE ${GRAFT_LIBCDS_INCLUDE_DIR})
target_link_libraries(graft-bench PRIVATE bench-untimed TBB::tbb ${GRAFT_LIBCDS_LIBRARY})
target_link_libraries(bench-untimed PUBLIC graft::control benchmark::benchmark fmt::fmt
                                    PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(bench-untimed PUBLIC
  BENCH_FOLDER="${CMAKE_CURRENT_BINARY_DIR}"
  BENCH_SOURCES="${CMAKE_CURRENT_SOURCE_DIR}"
  BENCH_COMPILER="${CMAKE_CXX_COMPILER}"
  GRAFT_COMMAND="$<TARGET_FILE:graft-command>"
  SHOP_FOLDER="$<TARGET_FILE_DIR:shop-server>")

graft_add_plugin(bench-looper SOURCES programs/looper.cpp)
graft_add_plugin(bench-looper-unloadable UNLOADABLE SOURCES programs/looper.cpp)
graft_add_plugin(bench-small UNLOADABLE SOURCES programs/small.cpp)
set_source_files_properties(programs/host.cpp PROPERTIES COMPILE_OPTIONS -O0)
add_executable(bench-host programs/host.cpp)
target_link_libraries(bench-host PRIVATE graft::graft)
add_executable(bench-host-without programs/host.cpp)
target_compile_definitions(bench-host-without PRIVATE WITHOUT_GRAFT)

set(programs bench-looper bench-looper-unloadable bench-small bench-host bench-host-without)
add_dependencies(graft-bench shop-demo ${programs})
foreach(target IN ITEMS graft-bench bench-untimed ${programs})
  target_compile_options(${target} PRIVATE ${bench_alignment})
  graft_warnings(${target})
endforeach()

add_subdirectory(objc)
