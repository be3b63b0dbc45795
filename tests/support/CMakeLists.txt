# An object library, so that the allocator's static initialiser is always linked in.
add_library(graft-test-support OBJECT
  allocator.cpp errors.cpp out_of_memory.cpp process.cpp threads.cpp)
if(NOT GRAFT_SANITIZE)
  target_sources(graft-test-support PRIVATE global_new.cpp)  # A sanitizer brings its own.
endif()
target_include_directories(graft-test-support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(graft-test-support PUBLIC graft::concurrent GTest::gtest)
graft_use_test_headers(graft-test-support)
graft_warnings(graft-test-support)

add_library(graft-test-program STATIC EXCLUDE_FROM_ALL program.cpp)
target_include_directories(graft-test-program PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(graft-test-program PUBLIC graft::concurrent GTest::gtest)
graft_use_test_headers(graft-test-program)
graft_warnings(graft-test-program)
