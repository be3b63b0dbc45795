# What `cmake --install` writes. No installed file names the prefix, so it can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The component `development` has the files that only a build needs. All others are in `runtime`.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME runtime)

# In a pkg-config file, this makes the compiler link through graft-ld.
set(graft_linker_flag "-B\${libdir}/graft/linker")

# Installs a library and the public headers in ./include, as part of the CMake package.
function(graft_install_library target)
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
  install(TARGETS ${target} EXPORT graft-targets LIBRARY NAMELINK_COMPONENT development
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY include/ TYPE INCLUDE COMPONENT development)
endfunction()

# Installs a program, which finds the libraries relative to its own directory.
# Sets lib_from_bin to that path.
function(graft_install_program target)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR}
             OUTPUT_VARIABLE lib_from_bin)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN/${lib_from_bin}")
  install(TARGETS ${target})
  set(lib_from_bin ${lib_from_bin} PARENT_SCOPE)
endfunction()

# Installs what find_package(graft) reads.
function(graft_install_package)
  set(source ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  set(generated ${PROJECT_BINARY_DIR}/package)
  set(destination ${CMAKE_INSTALL_LIBDIR}/cmake/graft)
  configure_package_config_file(${source}/graft-config.cmake.in ${generated}/graft-config.cmake
                                INSTALL_DESTINATION ${destination} NO_SET_AND_CHECK_MACRO)
  write_basic_package_version_file(${generated}/graft-config-version.cmake
                                   COMPATIBILITY SameMinorVersion)
  install(EXPORT graft-targets NAMESPACE graft:: DESTINATION ${destination} COMPONENT development)
  install(FILES ${generated}/graft-config.cmake ${generated}/graft-config-version.cmake
                ${source}/GraftPlugin.cmake
          DESTINATION ${destination} COMPONENT development)
endfunction()

# Installs <target>.pc. REQUIRES names the other libraries of graft's that its users must link.
# WITH_MANIFEST adds the flags that give its users a type manifest.
function(graft_install_pkg_config target description)
  cmake_parse_arguments(PARSE_ARGV 2 arg "WITH_MANIFEST" "" "REQUIRES")
  list(TRANSFORM arg_REQUIRES APPEND " = ${PROJECT_VERSION}")
  list(JOIN arg_REQUIRES ", " requires)
  set(language -std=c++23)
  set(libraries "")
  if(arg_WITH_MANIFEST)
    string(APPEND language " -g -fstandalone-debug --start-no-unused-arguments"
                           " -specs=\${libdir}/graft/gcc.specs --end-no-unused-arguments")
    set(libraries " ${graft_linker_flag}")
  endif()
  graft_write_pkg_config(${target} "${description}" "${requires}" "${language}" "${libraries}")
endfunction()

# The same for a library that Objective-C uses. LIBRARIES names others, besides graft's C++ ones.
# It requires none of them, since their -std=c++23 is an error in Objective-C.
function(graft_install_objc_pkg_config target description)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "LIBRARIES")
  list(APPEND arg_LIBRARIES graft graft-concurrent stdc++)
  list(JOIN arg_LIBRARIES " -l" libraries)
  list(JOIN graft_objc_flags " " language)
  graft_write_pkg_config(${target} "${description}" "" "${language} -g -fstandalone-debug"
                         " -l${libraries} ${graft_linker_flag}")
endfunction()

function(graft_write_pkg_config target description requires language libraries)
  set(flags -pthread ${graft_sanitize_flags})
  list(JOIN flags " " flags)
  list(JOIN graft_libstdcxx_link_flags " " libstdcxx_flags)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}
             OUTPUT_VARIABLE include_from_lib)
  set(file ${PROJECT_BINARY_DIR}/package/${target}.pc)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/library.pc.in ${file} @ONLY)
  install(FILES ${file} DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)
endfunction()
