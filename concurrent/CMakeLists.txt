graft_find_sources(sources .)
graft_library(graft-concurrent concurrent ${sources})
target_link_libraries(graft-concurrent PUBLIC Threads::Threads
  PRIVATE TBB::tbb TBB::tbbmalloc fmt::fmt-header-only ${GRAFT_LIBDW})
target_include_directories(graft-concurrent SYSTEM PRIVATE ${GRAFT_LIBDW_INCLUDE_DIR})
