graft_test(concurrent
  SOURCES allocator_test.cpp pointer_array_test.cpp reclaimer_test.cpp spread_count_test.cpp
          process_test.cpp threads_test.cpp
  LIBRARIES graft::concurrent graft-test-support)
graft_test_in_one_process(concurrent)

add_executable(main-exits main_exits.cpp)
target_link_libraries(main-exits PRIVATE graft::concurrent)
graft_warnings(main-exits)
add_test(NAME Exit.ReclamationContinuesAfterPthreadExitInMain COMMAND main-exits)
set_tests_properties(Exit.ReclamationContinuesAfterPthreadExitInMain PROPERTIES
  LABELS concurrent TIMEOUT 120)
