# The tests derive every plugin from this one, by editing its bytes.
graft_add_plugin(scripted UNLOADABLE SOURCES scripted.cpp)
graft_warnings(scripted)

graft_test(control OWN_FLAGS
  SOURCES changes_test.cpp command_test.cpp files_test.cpp fixture.cpp history_test.cpp
          http_test.cpp safeguards_test.cpp socket_test.cpp sync_test.cpp
          ${PROJECT_SOURCE_DIR}/runtime/control/history.cpp  # The library does not export it.
  LIBRARIES graft::control graft-test-program graft-test-support fmt::fmt)
target_compile_options(control-test PRIVATE $<$<CONFIG:Release>:-O0>)  # They wait for processes.
target_link_options(control-test PRIVATE LINKER:--export-dynamic-symbol=scripted_entry)
target_compile_definitions(control-test PRIVATE
  GRAFT_COMMAND="$<TARGET_FILE:graft-command>"
  SCRIPTED_FILE="$<TARGET_FILE:scripted>")
add_dependencies(control-test graft-command scripted)

# A program of its own, since graft::objc starts up before the tests' allocator can be set.
if(GRAFT_HAS_OBJC_COMPILER)
  graft_test(control-objc SOURCES objc_test.cpp
                          LIBRARIES graft::control graft::objc graft-test-program)
  target_compile_definitions(control-objc-test PRIVATE
    GRAFT_COMMAND="$<TARGET_FILE:graft-command>"
    LIBRARY_FOLDER="$<TARGET_FILE_DIR:till-100>")
  add_dependencies(control-objc-test graft-command)
  foreach(price IN ITEMS 100 200 90)
    add_library(till-${price} MODULE till.m)
    graft_objc_target(till-${price})
    target_compile_definitions(till-${price} PRIVATE PRICE=${price})
    add_dependencies(control-objc-test till-${price})
  endforeach()
  target_compile_definitions(till-90 PRIVATE AS_CATEGORY)
  add_library(failing-load MODULE failing_load.m)
  graft_objc_target(failing-load)
  add_dependencies(control-objc-test failing-load)
endif()
