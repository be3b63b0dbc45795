# Comparisons of what the compilers really emit. The subjects are read and never loaded, so they have
# no sanitizer, and one build of the project is enough for them.
add_library(manifest-subject OBJECT EXCLUDE_FROM_ALL subject.cpp)  # For clang-tidy.
target_link_libraries(manifest-subject PRIVATE graft::graft)

# Builds <name>.so from subject.cpp with the compiler and the flags that follow.
function(add_subject name compiler)
  set(linker_directory $<TARGET_FILE_DIR:graft-ld>)
  add_custom_command(OUTPUT ${name}.so
    COMMAND ${compiler} -std=c++23 -w -fPIC -shared -g -fstandalone-debug --start-no-unused-arguments
            -specs=${PROJECT_SOURCE_DIR}/cmake/gcc.specs --end-no-unused-arguments ${ARGN}
            -I${PROJECT_SOURCE_DIR}/runtime/include -I${PROJECT_SOURCE_DIR}/concurrent/include
            -B${linker_directory} ${CMAKE_CURRENT_SOURCE_DIR}/subject.cpp -o ${name}.so
    DEPENDS subject.cpp graft-ld)
  target_sources(manifest-test PRIVATE ${name}.so)
endfunction()

if(GRAFT_HAS_OBJC_COMPILER AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  graft_find_sources(manifest_sources ${PROJECT_SOURCE_DIR}/runtime/manifest)
  graft_test(manifest SOURCES compilers_test.cpp ${manifest_sources}
                      LIBRARIES graft::graft fmt::fmt ${GRAFT_LIBDW} ${GRAFT_LIBELF})
  target_compile_definitions(manifest-test PRIVATE SUBJECT_DIRECTORY="${CMAKE_CURRENT_BINARY_DIR}")
  set(gcc ${CMAKE_CXX_COMPILER})
  set(clang ${GRAFT_OBJC_COMPILER} --driver-mode=g++ ${graft_clang_flags})
  add_subject(gcc ${gcc} -Wl,--dependency-file=gcc-link.d)
  add_subject(gcc-lto ${gcc} -O2 -flto -s -ffunction-sections -fdata-sections -Wl,--gc-sections)
  add_subject(gcc-split ${gcc} -gdwarf-4 -gsplit-dwarf)
  add_subject(gcc-debug-mode ${gcc} -D_GLIBCXX_DEBUG)
  add_subject(gcc-no-debug-information ${gcc} -g0)
  add_subject(gcc-changed ${gcc} -DCHANGED)
  add_subject(clang ${clang} -O2)
  add_subject(clang-type-units ${clang} -fdebug-types-section)
  add_subject(clang-changed ${clang} -O2 -DCHANGED)
else()
  target_sources(manifest-subject PRIVATE compilers_test.cpp)
  target_include_directories(manifest-subject PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(manifest-subject PRIVATE SUBJECT_DIRECTORY="")
endif()

# A library with an STB_GNU_UNIQUE symbol cannot be unloaded, so graft's headers must add none.
add_test(NAME Manifest.HeadersAddNoUniqueSymbol
         COMMAND ${CMAKE_READELF} --dyn-syms --wide $<TARGET_FILE:probe-library>)
set_tests_properties(Manifest.HeadersAddNoUniqueSymbol PROPERTIES
  PASS_REGULAR_EXPRESSION visibility_probe FAIL_REGULAR_EXPRESSION UNIQUE LABELS types TIMEOUT 120)

# Loads and commits of real plugins.
graft_test(types SOURCES loading_test.cpp LIBRARIES graft::graft graft-test-support)
graft_test_in_one_process(types)
target_compile_definitions(types-test PRIVATE PLUGIN_DIRECTORY="$<TARGET_FILE_DIR:types-first>")
if(GRAFT_BUILD_CONTROL)
  target_sources(types-test PRIVATE command_test.cpp)
  target_link_libraries(types-test PRIVATE graft::control graft-test-program)
  target_compile_definitions(types-test PRIVATE GRAFT_COMMAND="$<TARGET_FILE:graft-command>")
  add_dependencies(types-test graft-command)
endif()

# Builds plugin.cpp with the macros that follow the target's name.
function(add_types_plugin name)
  graft_add_plugin(types-${name} UNLOADABLE SOURCES plugin.cpp)
  target_compile_definitions(types-${name} PRIVATE ${ARGN})
  target_compile_options(types-${name} PRIVATE ${test_optimisation})
  graft_warnings(types-${name})
  add_dependencies(types-test types-${name})
endfunction()

add_types_plugin(first)
add_types_plugin(changed-quote CHANGED_QUOTE)
add_types_plugin(changed-totals CHANGED_TOTALS)
add_types_plugin(changed-ticket CHANGED_TICKET)
add_types_plugin(peer PEER)
add_types_plugin(peer-changed-ticket PEER CHANGED_TICKET)
add_types_plugin(initial-exec)
target_compile_options(types-initial-exec PRIVATE -ftls-model=initial-exec)
set_target_properties(types-initial-exec PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
add_types_plugin(hidden)
set_target_properties(types-hidden PROPERTIES CXX_VISIBILITY_PRESET hidden DISABLE_PRECOMPILE_HEADERS ON)
