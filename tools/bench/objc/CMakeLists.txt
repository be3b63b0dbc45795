set(GRAFT_BENCH_LIBOBJC2 "" CACHE PATH "The prefix of an installed libobjc2, to measure against")

file(GLOB gcc_headers /usr/lib/gcc/*/*/include)
find_path(GRAFT_GCC_OBJC_INCLUDE_DIR objc/runtime.h PATHS ${gcc_headers} REQUIRED)
find_library(GRAFT_GCC_LIBOBJC objc PATHS ${GRAFT_GCC_OBJC_INCLUDE_DIR}/.. NO_DEFAULT_PATH REQUIRED)
# GCC keeps libobjc's headers among its own, which must not come before another compiler's.
set(gcc_objc_headers -idirafter${GRAFT_GCC_OBJC_INCLUDE_DIR})
set(gcc_objc_options ${gcc_objc_headers} -fobjc-runtime=gcc -fobjc-exceptions)

# Adds bench-<name>.so, which graft-bench loads if it is there.
function(bench_module name source)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "OPTIONS;LIBRARIES")
  add_library(bench-${name} MODULE ${source})
  set_target_properties(bench-${name} PROPERTIES PREFIX "" LINKER_LANGUAGE CXX
    COMPILE_WARNING_AS_ERROR ${GRAFT_WARNINGS_AS_ERRORS})
  target_compile_options(bench-${name} PRIVATE -Wall ${bench_alignment} ${arg_OPTIONS})
  target_link_libraries(bench-${name} PRIVATE ${arg_LIBRARIES})
  add_dependencies(graft-bench bench-${name})
endfunction()

bench_module(gcc-commits gcc_commits.cpp OPTIONS ${gcc_objc_headers} -std=c++23
             LIBRARIES benchmark::benchmark fmt::fmt ${GRAFT_GCC_LIBOBJC})

if(GRAFT_HAS_OBJC_COMPILER)
  bench_module(graft runtime_work.m OPTIONS -DHAS_ARC_RUNTIME LIBRARIES graft::objc)
  bench_module(bridge bridge_work.mm LIBRARIES graft::objc
               OPTIONS -Wno-objc-protocol-method-implementation)
  bench_module(gcc runtime_work.m OPTIONS ${gcc_objc_options} LIBRARIES ${GRAFT_GCC_LIBOBJC})
  if(GRAFT_BENCH_LIBOBJC2)
    find_library(GRAFT_LIBOBJC2 objc PATHS ${GRAFT_BENCH_LIBOBJC2}/lib NO_DEFAULT_PATH REQUIRED)
    bench_module(libobjc2 runtime_work.m LIBRARIES ${GRAFT_LIBOBJC2}
                 OPTIONS -DHAS_ARC_RUNTIME ${graft_objc_flags} -isystem${GRAFT_BENCH_LIBOBJC2}/include)
  endif()
endif()

if(GRAFT_BUILD_FOUNDATION)
  bench_module(foundation foundation_work.mm LIBRARIES graft::foundation)
  bench_module(plain foundation_work.mm OPTIONS -DPLAIN LIBRARIES graft::objc)
  find_library(GRAFT_GNUSTEP_BASE gnustep-base)
  find_path(GRAFT_GNUSTEP_INCLUDE_DIR GNUstepBase/GSConfig.h PATH_SUFFIXES GNUstep)
  if(GRAFT_GNUSTEP_BASE AND GRAFT_GNUSTEP_INCLUDE_DIR)
    bench_module(gnustep foundation_work.mm LIBRARIES ${GRAFT_GNUSTEP_BASE} ${GRAFT_GCC_LIBOBJC}
                 OPTIONS ${gcc_objc_options} -fconstant-string-class=NSConstantString
                         -isystem${GRAFT_GNUSTEP_INCLUDE_DIR})
  endif()
endif()
