find_path(GRAFT_CLANG_TIDY_INCLUDE_DIR clang/Frontend/FrontendPluginRegistry.h
          HINTS /usr/lib/llvm-22/include REQUIRED)

add_library(tidy-plugin MODULE skip_system_headers.cpp)
set_target_properties(tidy-plugin PROPERTIES PREFIX "")
target_compile_features(tidy-plugin PRIVATE cxx_std_23)
target_include_directories(tidy-plugin SYSTEM PRIVATE ${GRAFT_CLANG_TIDY_INCLUDE_DIR})
graft_warnings(tidy-plugin)
