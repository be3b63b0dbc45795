find_package(CLI11 2.1 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)

# The whole program but its scenarios. The tests link it with some that go wrong on purpose.
add_library(stress-harness OBJECT
  harness/board.cpp harness/chance.cpp harness/history.cpp harness/oracle.cpp harness/process.cpp
  harness/run.cpp
  program/main.cpp program/options.cpp program/outcome.cpp program/report.cpp
  program/supervisor.cpp)
target_include_directories(stress-harness PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(stress-harness PUBLIC graft::graft fmt::fmt
                                     PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
# The harness uses fences because ThreadSanitizer ignores them, which g++ warns of.
target_compile_options(stress-harness PUBLIC $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)

# A new scenario is a file that defines a Scenario, and a line here.
add_executable(graft-stress
  scenarios/aba.cpp
  scenarios/arena.cpp
  scenarios/arrays.cpp
  scenarios/categories.cpp
  scenarios/fork.cpp
  scenarios/forwarding.cpp
  scenarios/gauges.cpp
  scenarios/lifetimes.cpp
  scenarios/plugins.cpp
  scenarios/pools.cpp
  scenarios/snapshots.cpp
  scenarios/stalled_reader.cpp
  scenarios/task_arena.cpp
  scenarios/thread_churn.cpp
  scenarios/weak.cpp
  scenarios/whole_commits.cpp
  scenarios/writers.cpp)
target_link_libraries(graft-stress PRIVATE stress-harness TBB::tbb)

foreach(target IN ITEMS stress-harness graft-stress)
  graft_warnings(${target})
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O2>)
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${GRAFT_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 0)
endforeach()
# These only parse and print, and optimising their libraries would double the build's time.
set_source_files_properties(program/options.cpp program/report.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O0)
# Optimised, so that it shares no inline function with the instrumented files.
set_source_files_properties(scenarios/task_arena.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS "-fno-sanitize=all;-O2")

# The program finds its plugins from its own place, in the build tree as in any prefix.
graft_install_program(graft-stress)
target_compile_definitions(graft-stress PRIVATE PLUGIN_DIRECTORY="${lib_from_bin}/graft/stress")

# Builds and installs <target> as <file>.so, where the program looks.
function(stress_library target file)
  set_target_properties(${target} PROPERTIES
    PREFIX ""
    OUTPUT_NAME ${file}
    INSTALL_RPATH "$ORIGIN/../.."
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/$<1:${lib_from_bin}>/graft/stress)
  graft_warnings(${target})
  add_dependencies(graft-stress ${target})
  install(TARGETS ${target} DESTINATION ${CMAKE_INSTALL_LIBDIR}/graft/stress)
endfunction()

foreach(edition IN ITEMS 1 2)
  set(plugin stress-edition-${edition})
  graft_add_plugin(${plugin} UNLOADABLE SOURCES plugin/plugin.cpp)
  target_compile_definitions(${plugin} PRIVATE EDITION=${edition})
  stress_library(${plugin} edition-${edition})
endforeach()

function(stress_objc_library file source)
  add_library(stress-${file} MODULE objc/${source})
  graft_objc_target(stress-${file})
  target_compile_options(stress-${file} PRIVATE -fobjc-arc -fobjc-arc-exceptions ${ARGN})
  stress_library(stress-${file} ${file})
endfunction()

if(GRAFT_HAS_OBJC_COMPILER)
  target_sources(graft-stress PRIVATE scenarios/objective_c.cpp)
  # It does not link graft::objc, whose sanitizer_symbols.cpp would see to this.
  target_link_options(graft-stress PRIVATE LINKER:--export-dynamic-symbol=__tsan_ignore_thread_begin
                                           LINKER:--export-dynamic-symbol=__tsan_ignore_thread_end)
  stress_objc_library(objc-subject subject.m)
  stress_objc_library(objc-edition-1 edition.m -DEDITION=1)
  stress_objc_library(objc-edition-2 edition.m -DEDITION=2)
endif()
