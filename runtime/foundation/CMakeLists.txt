find_package(ICU QUIET REQUIRED COMPONENTS uc)
find_package(Boost 1.81 CONFIG REQUIRED)

graft_find_sources(sources .)
graft_library(graft-foundation foundation ${sources})
target_include_directories(graft-foundation SYSTEM PRIVATE ${GRAFT_LIBFFI_INCLUDE_DIR})
graft_objc_target(graft-foundation)
target_link_libraries(graft-foundation PRIVATE Boost::headers fmt::fmt ICU::uc)
# Decoding UTF-8 takes a third longer if its short loop lies across two cache lines.
target_compile_options(graft-foundation PRIVATE -falign-loops=32)
# A method cannot leave out the name of a parameter that it does not use.
target_compile_options(graft-foundation PRIVATE $<$<COMPILE_LANGUAGE:OBJCXX>:-Wno-unused-parameter>)
graft_install_objc_pkg_config(graft-foundation "A small Foundation for Objective-C on graft"
                              LIBRARIES graft-objc)
