add_executable(rate-limiter main.cpp)
target_link_libraries(rate-limiter PRIVATE graft::graft fmt::fmt Threads::Threads)
graft_warnings(rate-limiter)

# Two builds of one source give two versions of the patch "limiter".
foreach(rate IN ITEMS 100 1000)
  graft_add_plugin(limiter-${rate} UNLOADABLE SOURCES limiter.cpp)
  target_compile_definitions(limiter-${rate} PRIVATE REQUESTS_PER_SECOND=${rate})
endforeach()
graft_add_plugin(logger UNLOADABLE SOURCES logger.cpp)
target_link_libraries(logger PRIVATE fmt::fmt)

foreach(plugin IN ITEMS limiter-100 limiter-1000 logger)
  graft_warnings(${plugin})
  add_dependencies(rate-limiter ${plugin})
endforeach()

if(BUILD_TESTING)
  add_test(NAME Example.RateLimiterLosesNoCount COMMAND rate-limiter)
  set_tests_properties(Example.RateLimiterLosesNoCount PROPERTIES LABELS plugins TIMEOUT 120)
endif()
