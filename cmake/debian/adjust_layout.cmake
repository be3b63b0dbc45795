# CPack runs this on the staged files, to apply the conventions in which Debian differs from `cmake --install`.

if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()
set(prefix ${CPACK_TEMPORARY_DIRECTORY}/runtime${CPACK_PACKAGING_INSTALL_PREFIX})

# graft's library directory is first in each run path, so a libstdc++ there would shadow GCC's.
file(GLOB_RECURSE library RELATIVE ${CPACK_TEMPORARY_DIRECTORY}/runtime ${prefix}/libgraft.so.*)
list(POP_BACK library library_path)
cmake_path(GET library_path PARENT_PATH library_directory)
if(CPACK_GRAFT_LIBSTDCXX_DIRECTORY AND EXISTS /${library_directory}/libstdc++.so.6)
  message(FATAL_ERROR "/${library_directory}/libstdc++.so.6 would be loaded instead of the one in "
                      "${CPACK_GRAFT_LIBSTDCXX_DIRECTORY}; configure with -DCMAKE_INSTALL_LIBDIR=lib")
endif()

# Debian's zsh searches site-functions only under /usr/local.
if(EXISTS ${prefix}/share/zsh/site-functions)
  file(RENAME ${prefix}/share/zsh/site-functions ${prefix}/share/zsh/vendor-completions)
endif()

file(GLOB man_pages ${prefix}/share/man/man1/*.1)
if(man_pages)
  execute_process(COMMAND gzip -9 --no-name ${man_pages} COMMAND_ERROR_IS_FATAL ANY)
endif()
