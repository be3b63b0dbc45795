find_package(Boost 1.81 REQUIRED CONFIG)

# Adds an example from <name>.cpp, and a test that expects it to print that line.
function(async_example name test line library)
  add_executable(async-${name} ${name}.cpp)
  target_link_libraries(async-${name} PRIVATE graft::graft ${library})
  target_compile_options(async-${name} PRIVATE $<$<CONFIG:Release>:-O1>)
  graft_warnings(async-${name})
  if(BUILD_TESTING)
    add_test(NAME Example.${test} COMMAND async-${name})
    set_tests_properties(Example.${test} PROPERTIES PASS_REGULAR_EXPRESSION "^${line}\n$" TIMEOUT 120)
  endif()
endfunction()

async_example(coroutines CoroutinesKeepTheirViewAcrossThreads
  "100 requests changed threads, and 100 saw one version" Boost::headers)
# ThreadSanitizer cannot see oneTBB's library hand a task over. The stress scenario "arena" runs
# snapshots on that scheduler in a way that it can follow.
if(NOT GRAFT_SANITIZE STREQUAL "thread")
  async_example(fan_out FanOutKeepsEachRequestsView "100 requests saw one version" TBB::tbb)
endif()
