find_package(Boost 1.81 REQUIRED CONFIG)

graft_find_sources(sources .)
list(FILTER sources EXCLUDE REGEX "_plugin[.]cpp$")
graft_test(runtime SOURCES ${sources} LIBRARIES graft::graft graft-test-support Boost::headers)
graft_test_in_one_process(runtime)
# At -O1 g++ inlines std::generator's operator new and not its operator delete, and reports a mismatch.
target_compile_options(runtime-test PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-mismatched-new-delete>)
# Unoptimised, this plain model of the search would take most of these tests' time.
set_source_files_properties(commit/model.cpp PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)

graft_add_plugin(state-plugin UNLOADABLE SOURCES objects/state_plugin.cpp)
graft_warnings(state-plugin)
add_dependencies(runtime-test state-plugin)
target_compile_definitions(runtime-test PRIVATE STATE_PLUGIN_FILE="$<TARGET_FILE:state-plugin>")

graft_add_plugin(coroutine-plugin UNLOADABLE SOURCES dispatch/coroutine_plugin.cpp)
target_include_directories(coroutine-plugin PRIVATE ${PROJECT_SOURCE_DIR})
graft_warnings(coroutine-plugin)
add_dependencies(runtime-test coroutine-plugin)
target_compile_definitions(runtime-test PRIVATE COROUTINE_PLUGIN_FILE="$<TARGET_FILE:coroutine-plugin>")

# A thread that starts while a library is being loaded can get zeros for its initial-exec variables,
# whatever their initialisers say. So none may have a value, which would be in .tdata.
foreach(library IN ITEMS graft-concurrent graft graft-objc)
  if(TARGET ${library})
    add_test(NAME ThreadLocalsStartAsZeros.${library}
      COMMAND ${CMAKE_READELF} --sections --wide $<TARGET_FILE:${library}>)
    set_tests_properties(ThreadLocalsStartAsZeros.${library} PROPERTIES
      PASS_REGULAR_EXPRESSION "[.]tbss" FAIL_REGULAR_EXPRESSION "[.]tdata" LABELS runtime TIMEOUT 120)
  endif()
endforeach()

# Expects compile_errors.cpp, with the macro <mistake> defined, to fail with that message.
function(graft_compile_error mistake message)
  add_test(NAME CompileError.${mistake}
    COMMAND ${CMAKE_CXX_COMPILER} -std=c++23 -fsyntax-only -D${mistake} ${graft_cxx_flags}
            "-I$<JOIN:$<TARGET_PROPERTY:runtime-test,INCLUDE_DIRECTORIES>,;-I>"
            ${CMAKE_CURRENT_SOURCE_DIR}/compile_errors.cpp
    COMMAND_EXPAND_LISTS)
  set_tests_properties(CompileError.${mistake} PROPERTIES
    PASS_REGULAR_EXPRESSION "error: [^\n]*${message}" ENVIRONMENT LC_ALL=C LABELS compile TIMEOUT 120)
endfunction()

if(NOT GRAFT_SANITIZE)
  graft_compile_error(WRONG_ARGUMENT "(invalid conversion from 'const char|call to 'send')")
  graft_compile_error(WRONG_PARAMETER "a method takes .State& self, the selector")
  graft_compile_error(WRONG_RESULT "result does not fit")
  graft_compile_error(DANGLING_RESULT "result does not fit")
  graft_compile_error(MUTABLE_LAMBDA "cannot be mutable")
  graft_compile_error(SELF_BY_VALUE "take .self. by reference")
  graft_compile_error(WRONG_MAKE_ARGUMENT "arguments must fit a constructor")
  graft_compile_error(NEXT_IN_NEW_METHOD "a new method has nothing under it")
  graft_compile_error(POLYMORPHIC_STATE "cannot have virtual functions")
  graft_compile_error(CONST_RECEIVER "a const receiver accepts only const selectors")
  graft_compile_error(CONST_RECEIVER_OF_SEARCH_RESULT "a const receiver accepts only const selectors")
  graft_compile_error(MUTABLE_SELF_FOR_CONST_SELECTOR "a const selector takes .const State& self")
  graft_compile_error(THROWING_METHOD_FOR_NOEXCEPT_SELECTOR "must be declared noexcept")
  graft_compile_error(COROUTINE_WITHOUT_LIFETIME "cannot wrap this coroutine type")
  graft_compile_error(COROUTINE_NEXT_BY_REFERENCE "MethodLifetime by value")
  graft_compile_error(COROUTINE_LIFETIME_BY_REFERENCE "MethodLifetime by value")
endif()
