find_path(GRAFT_LIBFFI_INCLUDE_DIR ffi.h REQUIRED)
find_library(GRAFT_LIBFFI ffi REQUIRED)

graft_find_sources(sources .)
graft_library(graft-objc objc ${sources})
target_include_directories(graft-objc SYSTEM
  PRIVATE ${GRAFT_LIBFFI_INCLUDE_DIR} ${GRAFT_LIBDW_INCLUDE_DIR})
target_link_libraries(graft-objc PUBLIC graft::graft PRIVATE fmt::fmt TBB::tbb ${GRAFT_LIBFFI})
# A short function takes a cycle more for each further line of the processor's cache that it is in.
target_compile_options(graft-objc PRIVATE $<$<NOT:$<CONFIG:Debug>>:-falign-functions=64>)
target_compile_options(graft-objc INTERFACE "$<$<COMPILE_LANGUAGE:OBJC,OBJCXX>:${graft_objc_flags}>")
graft_install_objc_pkg_config(graft-objc "Objective-C on graft")
