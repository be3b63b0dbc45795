find_package(GTest REQUIRED)
include(GoogleTest)

# The libraries and the examples keep -O3. Here it would double the build's time.
set(test_optimisation $<$<CONFIG:Release>:-O1>)

graft_add_headers(test-headers <fstream> <gmock/gmock.h>)
# g++ uses a precompiled header with -g only if the header was compiled with it.
target_link_libraries(test-headers PRIVATE GTest::gmock graft::graft)
target_compile_options(test-headers PRIVATE ${test_optimisation})

# For an executable or a static library, all in C++.
function(graft_use_test_headers target)
  target_compile_options(${target} PRIVATE ${test_optimisation})
  graft_use_headers(${target} test-headers)
endfunction()

# Adds a Google Test program. Its tests carry the CTest label <name>. With OWN_FLAGS it is in another
# language, or has options that the precompiled headers lack.
function(graft_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "OWN_FLAGS" "" "SOURCES;LIBRARIES")
  add_executable(${name}-test ${arg_SOURCES})
  target_include_directories(${name}-test PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name}-test PRIVATE ${arg_LIBRARIES} GTest::gmock_main)
  graft_warnings(${name}-test)
  set_target_properties(${name}-test PROPERTIES UNITY_BUILD ${GRAFT_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 13)
  if(arg_OWN_FLAGS)
    target_compile_options(${name}-test PRIVATE ${test_optimisation})
  else()
    graft_use_test_headers(${name}-test)
  endif()
  gtest_discover_tests(${name}-test DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${name} TIMEOUT 120)
endfunction()

# Also runs all of a program's tests in one process, where each meets what the others left, and
# there without membarrier.
function(graft_test_in_one_process name)
  add_test(NAME ${name}.InOneProcess COMMAND ${name}-test --gtest_brief=1)
  set_tests_properties(${name}.InOneProcess PROPERTIES
    LABELS ${name} TIMEOUT 300 ENVIRONMENT GRAFT_MEMBARRIER=0 COST 2)
endfunction()

add_subdirectory(support)
add_subdirectory(concurrent)
add_subdirectory(runtime)
add_subdirectory(fibers)
add_subdirectory(inspect)
add_subdirectory(leaks)
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_subdirectory(fuzz)
endif()

if(GRAFT_BUILD_FOUNDATION)
  add_subdirectory(foundation)
endif()

# The manual's examples need every library, and one build of them is enough.
if(GRAFT_BUILD_CONTROL AND GRAFT_BUILD_FOUNDATION AND NOT GRAFT_SANITIZE)
  add_subdirectory(docs)
endif()

add_subdirectory(package)
if(GRAFT_BUILD_EXAMPLES AND GRAFT_BUILD_CONTROL)
  add_subdirectory(demo)
endif()
add_subdirectory(plugins)
add_subdirectory(manifest)
if(GRAFT_BUILD_CONTROL)
  add_subdirectory(control)
endif()
if(GRAFT_BUILD_STRESS)
  add_subdirectory(stress)
endif()
if(GRAFT_BUILD_BENCHMARKS)
  add_test(NAME Bench.WritesItsRowsAndChart
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/bench/bench_test.sh $<TARGET_FILE:graft-bench>)
  set_tests_properties(Bench.WritesItsRowsAndChart PROPERTIES LABELS bench TIMEOUT 120)
endif()
if(GRAFT_HAS_OBJC_COMPILER)
  add_subdirectory(objc)
endif()
