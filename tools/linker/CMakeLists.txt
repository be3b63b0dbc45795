# graft-ld runs at build time, so it has its own copy of the manifest code and no sanitizer.
file(GLOB manifest_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime/manifest/*.cpp)
list(FILTER manifest_sources EXCLUDE REGEX "/compare[.]cpp$")
add_executable(graft-ld link_command.cpp main.cpp placeholder.cpp ${manifest_sources})
target_compile_features(graft-ld PRIVATE cxx_std_23)
target_include_directories(graft-ld PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(graft-ld SYSTEM PRIVATE ${GRAFT_LIBDW_INCLUDE_DIR})
target_link_libraries(graft-ld PRIVATE fmt::fmt ${GRAFT_LIBDW} ${GRAFT_LIBELF})
target_compile_options(graft-ld PRIVATE -O2)
graft_warnings(graft-ld)

# The generator expression keeps a multi-configuration generator from adding a subdirectory.
set(directory ${CMAKE_CURRENT_BINARY_DIR}/bin)
set_target_properties(graft-ld PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY $<1:${directory}> UNITY_BUILD ${GRAFT_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 0)

set(destination ${CMAKE_INSTALL_LIBDIR}/graft/linker)
install(TARGETS graft-ld DESTINATION ${destination})
file(MAKE_DIRECTORY ${directory})
foreach(linker IN ITEMS ld ld.bfd ld.gold ld.lld ld.mold)
  file(CREATE_LINK graft-ld ${directory}/${linker} SYMBOLIC)
  install(FILES ${directory}/${linker} DESTINATION ${destination})
endforeach()
install(FILES ${PROJECT_SOURCE_DIR}/cmake/gcc.specs DESTINATION ${CMAKE_INSTALL_LIBDIR}/graft)

# All that links graft gets complete debug information, and a manifest that is made from it. g++ and
# clang otherwise leave out a class whose vtable or constructor is in another module.
set(has_manifest $<NOT:$<BOOL:$<TARGET_PROPERTY:GRAFT_NO_MANIFEST>>>)
target_compile_options(graft INTERFACE
  "$<$<AND:${has_manifest},$<COMPILE_LANG_AND_ID:CXX,GNU>>:-g;-femit-class-debug-always>"
  "$<$<AND:${has_manifest},$<COMPILE_LANG_AND_ID:CXX,Clang>>:-g;-fstandalone-debug>"
  "$<$<AND:${has_manifest},$<COMPILE_LANGUAGE:OBJC,OBJCXX>>:-g;-fstandalone-debug>")
# A cross build cannot run graft-ld. Its modules are checked from their debug information.
if(NOT CMAKE_CROSSCOMPILING)
  add_dependencies(graft graft-ld)
  target_link_options(graft INTERFACE
    "$<BUILD_INTERFACE:$<${has_manifest}:-B${directory}>>"
    "$<INSTALL_INTERFACE:-B$<INSTALL_PREFIX>/${destination}>")
  set_property(TARGET graft APPEND PROPERTY INTERFACE_LINK_DEPENDS
    "$<BUILD_INTERFACE:$<${has_manifest}:${directory}/graft-ld>>")
endif()
