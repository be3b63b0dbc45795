graft_test(demo SOURCES audit_test.cpp server_test.cpp
                LIBRARIES shop-core graft::control graft-test-program)
target_compile_definitions(demo-test PRIVATE SHOP_DIRECTORY="$<TARGET_FILE_DIR:shop-server>")
add_dependencies(demo-test shop-demo)

# The script is the same in every build, so the sanitizer builds leave it out.
if(NOT GRAFT_SANITIZE)
  foreach(case IN ITEMS passes fails_on_mixed_answers fails_on_another_refusal measures
                        cleans_up_when_signalled)
    add_test(NAME DemoScript.${case}
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/script_test.sh ${case} $<TARGET_FILE_DIR:shop-server>
              $<TARGET_FILE:wrong-receipt>)
    set_tests_properties(DemoScript.${case} PROPERTIES LABELS demo TIMEOUT 120 SKIP_RETURN_CODE 77)
  endforeach()
  graft_add_plugin(wrong-receipt UNLOADABLE SOURCES wrong_receipt.cpp)
  graft_warnings(wrong-receipt)
  add_dependencies(demo-test wrong-receipt)
endif()
