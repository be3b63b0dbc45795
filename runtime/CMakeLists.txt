graft_find_sources(sources commit dispatch inspect manifest objects plugins registry)
graft_library(graft graft ${sources} runtime.cpp throwing_nil_receiver.cpp)
target_link_libraries(graft PUBLIC graft::concurrent PRIVATE fmt::fmt TBB::tbb ${GRAFT_LIBDW} ${GRAFT_LIBELF})
target_include_directories(graft SYSTEM PRIVATE ${GRAFT_LIBDW_INCLUDE_DIR})
