# libFuzzer programs for graft's own parsers. Each compiles its parser again, with the coverage that
# guides the fuzzer. Only the address build makes them, but clang-tidy needs their commands.
set(public_headers $<TARGET_PROPERTY:graft::graft,INTERFACE_INCLUDE_DIRECTORIES>)
set(fuzzes OFF)
if(GRAFT_SANITIZE STREQUAL "address")
  set(fuzzes ON)
endif()

function(graft_fuzzed_target target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${public_headers})
  target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
  set_target_properties(${target} PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
  target_link_libraries(${target} PRIVATE graft::concurrent fmt::fmt)
  graft_warnings(${target})
  if(NOT fuzzes)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

add_library(fuzzed-names OBJECT ${PROJECT_SOURCE_DIR}/runtime/registry/names.cpp)
graft_fuzzed_target(fuzzed-names)

# Adds fuzz-<name>, from <name>.cpp and the PARSER's sources, and a seeded run of it with OPTIONS.
function(graft_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PARSER;OPTIONS")
  list(TRANSFORM arg_PARSER PREPEND ${PROJECT_SOURCE_DIR}/)
  add_executable(fuzz-${name} ${name}.cpp ${arg_PARSER})
  graft_fuzzed_target(fuzz-${name})
  target_link_libraries(fuzz-${name} PRIVATE fuzzed-names)
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  if(fuzzes)
    add_test(NAME Fuzz.${name}
             COMMAND fuzz-${name} -seed=1 -verbosity=0 -print_funcs=0 ${arg_OPTIONS})
    set_tests_properties(Fuzz.${name} PROPERTIES LABELS fuzz TIMEOUT 600)
  endif()
endfunction()

# As small as a plugin can be, so that most mutations hit a table. It is never loaded.
add_library(seed-plugin MODULE EXCLUDE_FROM_ALL seed_plugin.cpp)
target_compile_features(seed-plugin PRIVATE cxx_std_23)
target_include_directories(seed-plugin PRIVATE ${public_headers})
target_link_options(seed-plugin PRIVATE -s LINKER:-z,noseparate-code,-z,norelro)
graft_warnings(seed-plugin)

graft_fuzzer(plugin_file PARSER runtime/plugins/file_check.cpp
  OPTIONS -runs=20000 -seed_inputs=$<TARGET_FILE:seed-plugin>)
add_dependencies(fuzz-plugin_file seed-plugin)
# With a front end, the check also reads libraries that have no note of graft's.
target_link_libraries(fuzz-plugin_file PRIVATE graft::objc)
target_link_options(fuzz-plugin_file PRIVATE LINKER:--no-as-needed)

graft_fuzzer(manifest
  PARSER runtime/manifest/compare.cpp runtime/manifest/manifest.cpp runtime/manifest/type_name.cpp
  OPTIONS -runs=20000 -max_len=256)

graft_fuzzer(trace_setting PARSER runtime/registry/log.cpp OPTIONS -runs=20000 -max_len=64)
graft_fuzzer(names OPTIONS -runs=1500 -max_len=300 -len_control=0)
target_link_libraries(fuzz-names PRIVATE graft::graft)

graft_fuzzer(target PARSER runtime/control/target.cpp OPTIONS -runs=10000 -max_len=48)
target_include_directories(fuzz-target PRIVATE ${PROJECT_SOURCE_DIR}/runtime/control/include)

graft_fuzzer(type_encoding PARSER runtime/objc/encoding.cpp
  OPTIONS -runs=20000 -max_len=64 -dict=${CMAKE_CURRENT_SOURCE_DIR}/type_encoding.dict
          -seed_inputs=${CMAKE_CURRENT_SOURCE_DIR}/type_encoding.seed)
target_include_directories(fuzz-type_encoding PRIVATE ${PROJECT_SOURCE_DIR}/runtime/objc/include)
