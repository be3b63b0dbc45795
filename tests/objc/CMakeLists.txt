# Google Test cannot be used from Objective-C, and would take longer to compile than all of these.

function(objc_test_target target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  graft_objc_target(${target})
  target_compile_options(${target} PRIVATE -Wall -Wshadow)
  set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ${GRAFT_WARNINGS_AS_ERRORS})
endfunction()

add_library(objc-harness SHARED harness.mm root.m)
objc_test_target(objc-harness)
target_compile_definitions(objc-harness PRIVATE LIBRARY_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")

set(sources api_test.m exception_test.m lookup_exception_test.m memory_test.m newer_class_test.m
  send_test.m)
set(arc_flags -fobjc-arc -fobjc-arc-exceptions)
set(manual_flags -fno-objc-arc)

foreach(counting arc manual)
  foreach(level O0 O2)
    set(program objc-${counting}-${level}-test)
    add_executable(${program} ${sources})
    objc_test_target(${program})
    target_link_libraries(${program} PRIVATE objc-harness)
    target_compile_options(${program} PRIVATE ${${counting}_flags} -${level})
    graft_test_both_ways(ObjC.${counting}.${level} objc ${program})
  endforeach()
endforeach()

# Debian 12's or 13's oldest compiler, and the oldest ABI, with the send that other processors use. Its
# sanitizers are not this build's.
find_program(GRAFT_OLD_CLANG NAMES clang-14 clang-17 DOC "Also builds the Objective-C tests")
if(GRAFT_OLD_CLANG AND NOT GRAFT_SANITIZE)
  list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  set(arc_flags ${arc_flags} -O2)
  set(manual_flags ${manual_flags} -O0 -Xclang -fobjc-dispatch-method=legacy)
  foreach(counting arc manual)
    set(program ${CMAKE_CURRENT_BINARY_DIR}/objc-${counting}-old-clang-test)
    add_custom_command(OUTPUT ${program}
      COMMAND ${GRAFT_OLD_CLANG} ${graft_objc_flags} -fobjc-runtime=gnustep-2.0 ${${counting}_flags}
              -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/runtime/objc/include ${sources}
              $<TARGET_FILE:objc-harness> $<TARGET_FILE:graft-objc> -o ${program}
              -Wl,-rpath,$<TARGET_FILE_DIR:objc-harness>:$<TARGET_FILE_DIR:graft-objc>
              ${graft_libstdcxx_link_flags}
      DEPENDS ${sources} harness.h objc-harness graft-objc
      VERBATIM)
    add_custom_target(objc-${counting}-old-clang ALL DEPENDS ${program})
    graft_test_both_ways(ObjC.${counting}.old_clang objc ${program})
  endforeach()
endif()

add_library(objc-eager SHARED libraries/eager.m)
objc_test_target(objc-eager)

add_executable(objc-graft-test
  abi_test.mm extensions_test.m fiber_test.mm interop_test.mm introspection_test.m loading_test.m
  log_sink_test.mm)
objc_test_target(objc-graft-test)
target_compile_options(objc-graft-test PRIVATE -fobjc-arc -fobjc-arc-exceptions -O0)
target_link_libraries(objc-graft-test PRIVATE objc-eager objc-harness)
target_link_options(objc-graft-test PRIVATE LINKER:--no-as-needed)
set_target_properties(objc-graft-test PROPERTIES ENABLE_EXPORTS ON)
graft_test_both_ways(ObjC.graft objc objc-graft-test)
add_test(NAME ObjC.graft.leaks COMMAND objc-graft-test)
add_test(NAME ObjC.arc.leaks COMMAND objc-arc-O2-test)
set_tests_properties(ObjC.graft.leaks ObjC.arc.leaks PROPERTIES
  LABELS objc TIMEOUT 120 ENVIRONMENT GRAFT_CHECK_LEAKS=1 COST 1)

# Adds <file>.so, which the tests open by that name.
function(objc_layer file source)
  add_library(objc-layer-${file} MODULE libraries/${source})
  objc_test_target(objc-layer-${file})
  target_compile_definitions(objc-layer-${file} PRIVATE ${ARGN})
  set_target_properties(objc-layer-${file} PROPERTIES PREFIX "" OUTPUT_NAME ${file})
  add_dependencies(objc-graft-test objc-layer-${file})
endfunction()

objc_layer(sale.2 layer.m DIGIT=2 HELPER)
objc_layer(sale.3 layer.m DIGIT=3 HELPER)
objc_layer(tax layer.m DIGIT=4)
objc_layer(rival layer.m DIGIT=5 HELPER)
objc_layer(unused layer.m DIGIT=6 HELPER)
objc_layer(plain7 layer.m DIGIT=7)
objc_layer(plain8 layer.m DIGIT=8)
objc_layer(caller misfit.m CALLS_BACK)
objc_layer(mistyped misfit.m MISTYPES)
objc_layer(misshapen misfit.m MISTYPES_STRUCTURE)
objc_layer(stray misfit.m MISTYPES_IN_SUBCLASS)
objc_layer(respelt misfit.m RESPELLS)
objc_layer(self_sender self_sender.m)
objc_layer(warner warner.m)
objc_layer(swizzler misfit.m)
objc_layer(redefiner misfit.m REDEFINES)
# AddressSanitizer would stop at the second definition before graft could refuse it.
target_compile_options(objc-layer-redefiner PRIVATE "SHELL:-mllvm -asan-globals=0")

graft_add_plugin(marked SOURCES libraries/misfit.m)
objc_test_target(marked)
target_compile_definitions(marked PRIVATE OVERRIDES_MARKED)
add_dependencies(objc-graft-test marked)

add_executable(objc-late-literals late_literals.m)
objc_test_target(objc-late-literals)
graft_test_both_ways(ObjC.late_literals objc objc-late-literals $<TARGET_FILE:objc-harness>)
