graft_test(foundation OWN_FLAGS
  SOURCES arc_test.mm format_test.mm invocation_test.mm object_test.mm string_test.mm
  LIBRARIES graft::foundation)
set_source_files_properties(arc_test.mm PROPERTIES COMPILE_OPTIONS -fobjc-arc)
target_compile_options(foundation-test PRIVATE -Wno-unused-parameter)
math(EXPR version "${graft_VERSION_MAJOR} * 10000 + ${graft_VERSION_MINOR} * 100 + ${graft_VERSION_PATCH}")
target_compile_definitions(foundation-test PRIVATE PROJECT_VERSION_NUMBER=${version})
set_target_properties(foundation-test PROPERTIES LINKER_LANGUAGE CXX)

# The one that is left out makes thousands of classes for a race, and would take most of the time.
add_test(NAME foundation.LeaksNothing
         COMMAND foundation-test --gtest_brief=1 --gtest_filter=-*AnotherThreadsInitialize*)
set_tests_properties(foundation.LeaksNothing PROPERTIES
  LABELS foundation TIMEOUT 300 ENVIRONMENT GRAFT_CHECK_LEAKS=1)

if(GRAFT_BUILD_EXAMPLES)
  add_test(NAME foundation.Examples COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/examples_test.sh
                                            $<TARGET_FILE_DIR:foundation-hello>)
  set_tests_properties(foundation.Examples PROPERTIES LABELS foundation TIMEOUT 300)
endif()
