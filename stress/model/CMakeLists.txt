# The models run the libraries as clang instruments them for ThreadSanitizer, with the engine in the
# place of that tool's runtime. They find functions by their debug information. Other builds make
# neither target, but clang-tidy needs their commands.
add_library(graft-model-engine SHARED
  engine/memory.cpp
  engine/run.cpp
  engine/schedule.cpp
  engine/seam.cpp
  engine/shadow.cpp
  engine/system.cpp
  engine/trace.cpp
  ${PROJECT_SOURCE_DIR}/concurrent/checker/symbols.cpp)
find_path(GRAFT_RELACY_INCLUDE_DIR relacy/relacy.hpp REQUIRED)
set_target_properties(graft-model-engine PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_compile_features(graft-model-engine PUBLIC cxx_std_23)
target_include_directories(graft-model-engine
  PUBLIC ${PROJECT_SOURCE_DIR} PRIVATE ${PROJECT_SOURCE_DIR}/concurrent/include)
target_include_directories(graft-model-engine SYSTEM
  PRIVATE ${GRAFT_RELACY_INCLUDE_DIR} ${GRAFT_LIBDW_INCLUDE_DIR})
# Relacy's threads jump from stack to stack, which a fortified longjmp refuses.
target_compile_options(graft-model-engine PRIVATE -O2 -U_FORTIFY_SOURCE)
target_link_options(graft-model-engine PRIVATE LINKER:-Bsymbolic-functions LINKER:-z,now)
target_link_libraries(graft-model-engine PRIVATE fmt::fmt ${GRAFT_LIBDW})
graft_warnings(graft-model-engine)

add_executable(graft-model
  concurrent_models.cpp engine_models.cpp intern_models.cpp runtime_models.cpp)
target_link_libraries(graft-model PRIVATE graft-model-engine graft::graft)
target_link_options(graft-model PRIVATE -fno-sanitize-link-runtime LINKER:-z,now)
graft_warnings(graft-model)

if(NOT (GRAFT_SANITIZE STREQUAL "thread" AND CMAKE_BUILD_TYPE STREQUAL "Debug"))
  set_target_properties(graft-model-engine graft-model PROPERTIES EXCLUDE_FROM_ALL ON)
  return()
endif()

foreach(group engine array epoch hold count intern cache commit object progress)
  graft_test_both_ways(Model.${group} model graft-model ${group}.)
endforeach()
