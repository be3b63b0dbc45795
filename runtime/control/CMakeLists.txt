find_package(Boost 1.81 REQUIRED CONFIG)
find_package(nlohmann_json 3.11 REQUIRED)
find_path(GRAFT_NETTLE_INCLUDE_DIR nettle/sha2.h REQUIRED)
find_library(GRAFT_NETTLE nettle REQUIRED)

graft_find_sources(sources .)
graft_library(graft-control control ${sources})
target_link_libraries(graft-control
  PUBLIC graft::graft
  PRIVATE Boost::headers nlohmann_json::nlohmann_json fmt::fmt ${GRAFT_NETTLE})
target_include_directories(graft-control SYSTEM PRIVATE ${GRAFT_NETTLE_INCLUDE_DIR})
# No request of the host's runs this code, and -O3 would double the time that it takes to compile.
target_compile_options(graft-control PRIVATE $<$<CONFIG:Release>:-O1>)
# The only files with nlohmann/json and Beast.
set_source_files_properties(api.cpp http.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

graft_install_pkg_config(graft-control "graft's control endpoint" REQUIRES graft)
