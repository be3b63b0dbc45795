# One source makes both test plugins. The tests derive every other file by editing their bytes.
add_library(probe-library SHARED probe_library.cpp)
target_link_libraries(probe-library PRIVATE graft::graft)
graft_warnings(probe-library)

graft_add_plugin(probe UNLOADABLE SOURCES probe.cpp)
target_link_libraries(probe PRIVATE probe-library)
target_link_options(probe PRIVATE LINKER:-z,now)  # For an entry that can be edited into NODELETE.
graft_warnings(probe)

# As with -shared -fPIC and pkg-config's flags.
add_library(probe-by-hand MODULE probe.cpp)
target_link_libraries(probe-by-hand PRIVATE graft::graft probe-library)
graft_warnings(probe-by-hand)

graft_add_plugin(statics UNLOADABLE SOURCES statics_plugin.cpp)
graft_warnings(statics)
add_library(statics-by-hand MODULE statics_plugin.cpp)
target_link_libraries(statics-by-hand PRIVATE graft::graft)
graft_warnings(statics-by-hand)

graft_test(plugins
  SOURCES bad_file_test.cpp fixture.cpp loading_test.cpp unloading_test.cpp
  LIBRARIES graft::graft graft-test-support fmt::fmt)
graft_test_in_one_process(plugins)
add_dependencies(plugins-test probe probe-by-hand)
target_link_options(plugins-test PRIVATE LINKER:--export-dynamic-symbol=probe_script)
target_compile_definitions(plugins-test PRIVATE
  PROBE_FILE="$<TARGET_FILE:probe>"
  PROBE_BY_HAND_FILE="$<TARGET_FILE:probe-by-hand>"
  PROBE_LIBRARY_FILE="$<TARGET_FILE:probe-library>")

# A plugin that finds libprobe-rate.so through $ORIGIN, which in turn needs libprobe-base.so. The
# tests edit the libraries' bytes, which a build ID would not show.
file(CONFIGURE OUTPUT versions.map CONTENT "PROBE_1 { global: probe_*; local: *; };\n")
foreach(library probe-base probe-rate)
  add_library(${library} SHARED linked_library.cpp)
  target_link_libraries(${library} PRIVATE graft::graft)
  target_link_options(${library} PRIVATE
    LINKER:--build-id=none LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/versions.map)
  graft_warnings(${library})
endforeach()
target_compile_definitions(probe-base PRIVATE AS_BASE)
target_link_libraries(probe-rate PRIVATE probe-base)
add_library(linked MODULE linked.cpp)
target_link_libraries(linked PRIVATE graft::graft probe-rate)
graft_warnings(linked)
set_target_properties(probe-base probe-rate linked PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
# Not in the working directory, which the empty entry in a build tree's run paths stands for.
set_target_properties(probe-base probe-rate PROPERTIES LIBRARY_OUTPUT_DIRECTORY libraries)
set_target_properties(probe-rate PROPERTIES INSTALL_RPATH "$ORIGIN")
set_target_properties(linked PROPERTIES INSTALL_RPATH "$ORIGIN/lib;$ORIGIN")

graft_add_plugin(traced UNLOADABLE SOURCES traced.cpp)
add_executable(traced-host traced_host.cpp)
target_link_libraries(traced-host PRIVATE graft::graft stdc++exp)
foreach(target traced traced-host)
  target_compile_options(${target} PRIVATE -g -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer)
  graft_warnings(${target})
endforeach()

graft_test(plugin-files
  SOURCES cancellation_test.cpp copy_cache_test.cpp fixture.cpp linking_test.cpp symbols_test.cpp
  LIBRARIES graft::graft graft-test-program graft-test-support fmt::fmt)
add_dependencies(plugin-files-test probe probe-by-hand linked traced traced-host)
target_compile_definitions(plugin-files-test PRIVATE
  $<$<BOOL:${GRAFT_SANITIZE}>:SANITIZER>
  LINKED_FILE="$<TARGET_FILE:linked>"
  BASE_LIBRARY_FILE="$<TARGET_FILE:probe-base>"
  RATE_LIBRARY_FILE="$<TARGET_FILE:probe-rate>"
  TRACED_FILE="$<TARGET_FILE:traced>"
  TRACED_HOST="$<TARGET_FILE:traced-host>"
  PROBE_FILE="$<TARGET_FILE:probe>"
  PROBE_BY_HAND_FILE="$<TARGET_FILE:probe-by-hand>"
  PROBE_LIBRARY_FILE="$<TARGET_FILE:probe-library>")
foreach(symbol script own_function own_constant own_variable own_thread_local)
  target_link_options(plugin-files-test PRIVATE LINKER:--export-dynamic-symbol=probe_${symbol})
endforeach()
if(GRAFT_BUILD_CONTROL)
  target_link_libraries(plugin-files-test PRIVATE graft::control)
  target_compile_definitions(plugin-files-test PRIVATE HAS_CONTROL)
endif()

target_sources(plugins-test PRIVATE statics_test.cpp)
add_dependencies(plugins-test statics statics-by-hand)
target_compile_definitions(plugins-test PRIVATE
  STATICS_FILE="$<TARGET_FILE:statics>" STATICS_BY_HAND_FILE="$<TARGET_FILE:statics-by-hand>")
if(GRAFT_BUILD_CONTROL)
  add_dependencies(plugins-test graft-control)
  target_compile_definitions(plugins-test PRIVATE
    CONTROL_LIBRARY_FILE="$<TARGET_FILE:graft-control>")
endif()

if(GRAFT_HAS_OBJC_COMPILER)
  add_executable(own-helper-host own_helper.m)
  add_library(own-helper MODULE own_helper.m)
  graft_objc_target(own-helper-host)
  graft_objc_target(own-helper)
  target_compile_definitions(own-helper PRIVATE AS_PLUGIN)
  set_target_properties(own-helper-host PROPERTIES ENABLE_EXPORTS ON)
  add_test(NAME Linking.ObjectiveCPluginCallsItsOwnHelper
           COMMAND own-helper-host $<TARGET_FILE:own-helper>)
  set_tests_properties(Linking.ObjectiveCPluginCallsItsOwnHelper PROPERTIES LABELS plugin-files)
endif()

# Calls graft_add_plugin with <arguments> in a script, and expects an error that matches <message>.
function(bad_plugin_call name arguments message)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${name}.cmake)
  file(CONFIGURE OUTPUT ${script} CONTENT
       "include(\"${PROJECT_SOURCE_DIR}/cmake/GraftPlugin.cmake\")\ngraft_add_plugin(${arguments})\n")
  add_test(NAME AddPlugin.${name} COMMAND ${CMAKE_COMMAND} -P ${script})
  set_tests_properties(AddPlugin.${name} PROPERTIES
    LABELS plugins PASS_REGULAR_EXPRESSION "${message}")
endfunction()

bad_plugin_call(NoArguments "" "name must come first")
bad_plugin_call(NoName "UNLOADABLE SOURCES a.cpp" "name must come first")
bad_plugin_call(NoSources "sale UNLOADABLE SOURCES" "no source files")
bad_plugin_call(MisspeltOption "sale UNLOADBLE SOURCES a.cpp" "unexpected 'UNLOADBLE'")
bad_plugin_call(SourcesWithoutKeyword "sale a.cpp" "unexpected 'a.cpp'")
