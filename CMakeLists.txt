cmake_minimum_required(VERSION 3.25)
project(graft VERSION 0.1.0 DESCRIPTION "An object runtime for multithreaded servers" LANGUAGES CXX)

include(cmake/GraftBuild.cmake)
include(cmake/GraftPlugin.cmake)

add_subdirectory(concurrent)
add_subdirectory(runtime)

graft_install_package()
graft_install_pkg_config(graft-concurrent "Lock-free pointer arrays, epochs and deferred frees")
graft_install_pkg_config(graft "${PROJECT_DESCRIPTION}" REQUIRES graft-concurrent)

if(PROJECT_IS_TOP_LEVEL)
  # Both follow BUILD_TESTING, so that turning it off leaves only the libraries' dependencies.
  option(BUILD_TESTING "Build the tests" ON)
  option(GRAFT_BUILD_EXAMPLES "Build the examples" ${BUILD_TESTING})
  option(GRAFT_BUILD_BENCHMARKS "Build graft-bench" ${BUILD_TESTING})

  if(BUILD_TESTING)
    enable_testing()
  endif()
  if(GRAFT_BUILD_EXAMPLES)
  endif()
  if(GRAFT_BUILD_BENCHMARKS)
    add_subdirectory(tools/bench)
  endif()
  if(BUILD_TESTING)
    add_subdirectory(tests)
  endif()
endif()
