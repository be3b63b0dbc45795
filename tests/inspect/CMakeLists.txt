graft_test(inspect
  SOURCES graph_test.cpp inspect_test.cpp log_test.cpp shop.cpp
  LIBRARIES graft::graft graft-test-program graft-test-support)

graft_add_plugin(inspect-plugin SOURCES plugin.cpp)
graft_warnings(inspect-plugin)
add_dependencies(inspect-test inspect-plugin)
target_compile_definitions(inspect-test PRIVATE PLUGIN_FILE="$<TARGET_FILE:inspect-plugin>")
