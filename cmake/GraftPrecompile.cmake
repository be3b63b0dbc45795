# Precompiled system headers, for the builds that run graft's tests. Parsing them again for each
# source would take about a third of clang's time.

set(graft_usual_headers <algorithm> <atomic> <chrono> <condition_variable> <filesystem> <functional>
                        <map> <memory> <mutex> <random> <ranges> <set> <span> <thread> <unordered_map>)

# Adds a target that only holds the usual headers, and those that follow its name.
function(graft_add_headers target)
  file(CONFIGURE OUTPUT no_code.cpp CONTENT "")
  add_library(${target} OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/no_code.cpp)
  target_link_libraries(${target} PRIVATE graft::concurrent)
  target_precompile_headers(${target} PRIVATE ${graft_usual_headers} ${ARGN})
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  graft_warnings(${target})
endfunction()

# The target must be all C++, and have the same options for code as the holder.
function(graft_use_headers target holder)
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM ${holder})
  endif()
endfunction()

# In a sanitizer build all that links graft has one of three sets of options, unless it says otherwise
# with DISABLE_PRECOMPILE_HEADERS.
function(graft_precompile_for_sanitizers)
  graft_add_headers(program-headers)
  graft_add_headers(library-headers)
  graft_add_headers(plugin-headers <graft/graft.hpp>)
  target_link_libraries(plugin-headers PRIVATE graft::graft)
  target_compile_definitions(plugin-headers PRIVATE GRAFT_UNLOADABLE)
  target_compile_options(plugin-headers PRIVATE -fno-semantic-interposition)
  set_target_properties(library-headers plugin-headers PROPERTIES
    POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON)
  set_target_properties(library-headers PROPERTIES CXX_VISIBILITY_PRESET hidden)
  graft_precompile_folder(${PROJECT_SOURCE_DIR})
endfunction()

function(graft_precompile_folder folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    foreach(property TYPE SOURCES LINK_LIBRARIES COMPILE_DEFINITIONS CXX_VISIBILITY_PRESET
                     PRECOMPILE_HEADERS PRECOMPILE_HEADERS_REUSE_FROM DISABLE_PRECOMPILE_HEADERS)
      get_target_property(${property} ${target} ${property})
    endforeach()
    if(PRECOMPILE_HEADERS OR PRECOMPILE_HEADERS_REUSE_FROM OR DISABLE_PRECOMPILE_HEADERS
       OR SOURCES MATCHES "[.]mm?(;|$)" OR NOT LINK_LIBRARIES MATCHES "graft::|stress-harness")
      continue()
    elseif(GRAFT_UNLOADABLE IN_LIST COMPILE_DEFINITIONS)
      graft_use_headers(${target} plugin-headers)
    elseif(CXX_VISIBILITY_PRESET STREQUAL "hidden")
      graft_use_headers(${target} library-headers)
    elseif(NOT TYPE MATCHES "SHARED|MODULE")
      graft_use_headers(${target} program-headers)
    endif()
  endforeach()
  get_directory_property(folders DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(inner IN LISTS folders)
    graft_precompile_folder(${inner})
  endforeach()
endfunction()
