# CPack's settings for two Debian packages: graft (component runtime) and graft-dev (development).

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "^${PROJECT_SOURCE_DIR}/(build|[.]git)/" "^${PROJECT_BINARY_DIR}/")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "The graft project" CACHE STRING "The Debian packages' Maintainer field")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian/adjust_layout.cmake)

set(CPACK_COMPONENTS_ALL runtime development)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_RUNTIME_PACKAGE_NAME graft)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SUGGESTS graphviz)
set(CPACK_DEBIAN_RUNTIME_DESCRIPTION "This package has the shared libraries and the programs.")

set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME graft-dev)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS "graft (= ${PROJECT_VERSION}), binutils, libc6-dev")
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_RECOMMENDS pkgconf)
set(CPACK_DEBIAN_DEVELOPMENT_DESCRIPTION
    "This package has the headers, the CMake and pkg-config files, and graft-ld.")
if(GRAFT_BUILD_OBJC)
  set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SUGGESTS clang-${graft_least_Clang})
  set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_CONFLICTS libblocksruntime-dev)  # It also has Block.h.
endif()

# A Depends field cannot name a libstdc++ that is outside dpkg, so preinst checks for that one.
if(graft_libstdcxx_link_flags MATCHES "-rpath,([^;]+)")
  set(CPACK_GRAFT_LIBSTDCXX_DIRECTORY ${CMAKE_MATCH_1})
  configure_file(${CMAKE_CURRENT_LIST_DIR}/debian/preinst.in package/preinst @ONLY)
  set(CPACK_DEBIAN_RUNTIME_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/package/preinst)
  string(APPEND CPACK_DEBIAN_RUNTIME_DESCRIPTION
         "\nIt needs GCC ${graft_least_GNU}'s libstdc++ in ${CPACK_GRAFT_LIBSTDCXX_DIRECTORY}.")
else()
  string(APPEND CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS ", libstdc++-${graft_least_GNU}-dev")
endif()

include(CPack)
