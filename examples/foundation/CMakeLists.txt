# Adds the program foundation-<name> from <source>, with further compiler options.
function(foundation_example name source)
  add_executable(foundation-${name} ${source})
  target_link_libraries(foundation-${name} PRIVATE graft::foundation)
  target_compile_options(foundation-${name} PRIVATE -Wall -g ${ARGN})
  set_target_properties(foundation-${name} PROPERTIES LINKER_LANGUAGE CXX
    COMPILE_WARNING_AS_ERROR ${GRAFT_WARNINGS_AS_ERRORS})
endfunction()

foundation_example(leaky_hello leaky_hello.m)
foreach(name IN ITEMS hello categories ruby_nil)
  foundation_example(${name} ${name}.m)
  foundation_example(${name}-arc ${name}.m -fobjc-arc)
endforeach()
