# The programs under test have debug information in every build, but for the plugin "bare".
add_executable(leaks-subject subject.cpp)
target_link_libraries(leaks-subject PRIVATE graft::graft)
graft_warnings(leaks-subject)

foreach(plugin IN ITEMS first bare)
  graft_add_plugin(leaks-${plugin} UNLOADABLE SOURCES plugin.cpp)
  graft_warnings(leaks-${plugin})
  target_compile_definitions(leaks-${plugin} PRIVATE LOSE=lose_in_${plugin})
  add_dependencies(leaks-subject leaks-${plugin})
endforeach()
target_link_options(leaks-bare PRIVATE LINKER:--strip-debug)
graft_add_plugin(leaks-resident SOURCES resident.cpp)
graft_warnings(leaks-resident)

graft_test(leaks SOURCES leaks_test.cpp LIBRARIES graft-test-program)
target_compile_definitions(leaks-test PRIVATE SUBJECT_DIRECTORY="$<TARGET_FILE_DIR:leaks-subject>")
add_dependencies(leaks-test leaks-subject leaks-resident)
