# How graft's own code is built: options, dependencies, warnings and library defaults.

set(GRAFT_SANITIZE "" CACHE STRING "Instrument graft and all that links it: thread or address")
set_property(CACHE GRAFT_SANITIZE PROPERTY STRINGS "" thread address)
option(GRAFT_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
option(GRAFT_UNITY_BUILD "Compile each folder of the libraries as one translation unit" ON)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)  # graft has none, and the scan would preprocess each file twice.

# Not every linker does this by default, and the older kind of run path overrides LD_LIBRARY_PATH.
add_link_options(LINKER:--enable-new-dtags)

set(graft_least_GNU 16)
set(graft_least_Clang 22)
if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS "${graft_least_${CMAKE_CXX_COMPILER_ID}}")
  message(FATAL_ERROR "graft needs GCC ${graft_least_GNU} or clang ${graft_least_Clang}, and "
                      "${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}; set CXX to a newer one")
endif()

set(graft_sanitize_flags "")
if(GRAFT_SANITIZE STREQUAL "thread")
  set(graft_sanitize_flags -fsanitize=thread)
elseif(GRAFT_SANITIZE STREQUAL "address")
  set(graft_sanitize_flags -fsanitize=address,undefined -fno-sanitize-recover=undefined
                           -fno-omit-frame-pointer)
elseif(GRAFT_SANITIZE)
  message(FATAL_ERROR "GRAFT_SANITIZE is '${GRAFT_SANITIZE}'; it can be thread, address or empty")
endif()

find_package(Threads REQUIRED)
find_package(TBB REQUIRED COMPONENTS tbb tbbmalloc)
find_package(fmt 9 REQUIRED)
# libcds's own CMake package is broken, and graft uses only its headers.
find_path(GRAFT_LIBCDS_INCLUDE_DIR cds/intrusive/free_list.h REQUIRED)
find_path(GRAFT_LIBDW_INCLUDE_DIR elfutils/libdwfl.h REQUIRED)
find_library(GRAFT_LIBDW dw REQUIRED)
find_library(GRAFT_LIBELF elf REQUIRED)

include(${CMAKE_CURRENT_LIST_DIR}/GraftInstall.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/GraftLibstdcxx.cmake)

# Turns on the project's warnings for a target.
function(graft_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion)
  set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ${GRAFT_WARNINGS_AS_ERRORS})
endfunction()

# Adds a test twice: as it is, and without membarrier. Both start early, since they take long.
function(graft_test_both_ways name label)
  foreach(test IN ITEMS ${name} ${name}.WithoutMembarrier)
    add_test(NAME ${test} COMMAND ${ARGN})
    set_tests_properties(${test} PROPERTIES LABELS ${label} TIMEOUT 900 COST 1)
  endforeach()
  set_tests_properties(${name}.WithoutMembarrier PROPERTIES ENVIRONMENT GRAFT_MEMBARRIER=0)
endfunction()

# Sets <result> to the sources in and below the given directories, as paths relative to the current one.
function(graft_find_sources result)
  set(patterns "")
  foreach(directory IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH directory NORMALIZE)
    list(APPEND patterns ${directory}/*.cpp ${directory}/*.mm)
  endforeach()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${patterns})
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Adds one of graft's libraries, as graft::<name>, with its public headers in ./include. They are
# always shared, so that a host and its plugins have one registry, and never unloaded, since threads
# call them as they exit.
function(graft_library target name)
  add_library(${target} SHARED ${ARGN})
  add_library(graft::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name}
    GRAFT_NO_MANIFEST ON
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
  # A folder is one translation unit. That builds several times sooner, and lets a slow path inline.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${GRAFT_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH folder)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP "in_${folder}")
  endforeach()
  target_compile_features(${target} PUBLIC cxx_std_23)
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    PRIVATE ${PROJECT_SOURCE_DIR})
  target_include_directories(${target} SYSTEM PRIVATE ${GRAFT_LIBCDS_INCLUDE_DIR})
  target_compile_options(${target} PUBLIC ${graft_sanitize_flags}
                                   PRIVATE -fno-plt -fno-semantic-interposition)
  # Binding now keeps the dynamic loader out of a reader's first call.
  target_link_options(${target} PUBLIC ${graft_sanitize_flags}
                                PRIVATE LINKER:-z,nodelete LINKER:-z,now LINKER:-Bsymbolic-functions)
  # A project that fetches graft and names neither a build type nor a level still gets it optimised.
  if(NOT CMAKE_CXX_FLAGS MATCHES "(^| )-O")
    target_compile_options(${target} BEFORE PRIVATE $<$<CONFIG:>:-O2>)
  endif()
  graft_warnings(${target})
  graft_install_library(${target})
endfunction()
