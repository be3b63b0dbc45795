# Finds GCC 16's libstdc++, which neither clang nor the dynamic loader finds by itself when that GCC is
# not the system's. The interface target graft::libstdcxx has the flags, for every target of graft's
# and for all that links one. For pkg-config and for direct compiler calls, this also sets:
#   graft_libstdcxx_link_flags  for any link
#   graft_clang_flags           for any clang that compiles C++
#   graft_cxx_flags             for CMAKE_CXX_COMPILER

include(CheckCXXSourceCompiles)

# Sets <result> to the directory in which <compiler> finds its library <file>.
function(graft_get_library_directory result compiler file)
  cmake_parse_arguments(PARSE_ARGV 3 arg RESOLVE_FILE "" "")
  execute_process(COMMAND ${compiler} -print-file-name=${file} OUTPUT_VARIABLE path
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  if(NOT IS_ABSOLUTE "${path}")
    message(FATAL_ERROR "'${compiler}' does not find ${file}; install GCC ${graft_least_GNU}'s libstdc++")
  endif()
  if(arg_RESOLVE_FILE)
    file(REAL_PATH "${path}" path)
  endif()
  cmake_path(GET path PARENT_PATH directory)
  file(REAL_PATH "${directory}" directory)
  set(${result} "${directory}" PARENT_SCOPE)
endfunction()

function(graft_check_gcc is_valid program)
  execute_process(COMMAND ${program} -dumpfullversion OUTPUT_VARIABLE version ERROR_QUIET)
  if(NOT version VERSION_GREATER_EQUAL graft_least_GNU)
    set(${is_valid} FALSE PARENT_SCOPE)
  endif()
endfunction()

block(PROPAGATE graft_libstdcxx_link_flags graft_clang_flags graft_cxx_flags)
  set(graft_cxx_flags "")
  set(graft_libstdcxx_link_flags "")
  set(graft_clang_flags "")
  add_library(graft-libstdcxx INTERFACE)
  set_target_properties(graft-libstdcxx PROPERTIES EXPORT_NAME libstdcxx)
  install(TARGETS graft-libstdcxx EXPORT graft-targets)

  check_cxx_source_compiles("#include <version>
    static_assert(_GLIBCXX_RELEASE >= ${graft_least_GNU});
    int main() {}" GRAFT_COMPILER_FINDS_LIBSTDCXX)
  if(GRAFT_COMPILER_FINDS_LIBSTDCXX)
    separate_arguments(driver UNIX_COMMAND "${CMAKE_CXX_COMPILER_ARG1} ${CMAKE_CXX_FLAGS}")
    list(PREPEND driver ${CMAKE_CXX_COMPILER})
  else()
    find_program(GRAFT_GCC NAMES g++-${graft_least_GNU} g++ VALIDATOR graft_check_gcc
                 DOC "The g++ whose libstdc++ clang uses")
    if(NOT GRAFT_GCC)
      message(FATAL_ERROR "${CMAKE_CXX_COMPILER} needs GCC ${graft_least_GNU}'s libstdc++; put that "
                          "GCC's g++ in PATH, or set GRAFT_GCC to it")
    endif()
    set(driver ${GRAFT_GCC})
  endif()

  graft_get_library_directory(install_directory "${driver}" libgcc.a)
  graft_get_library_directory(link_directory "${driver}" libstdc++.so)
  graft_get_library_directory(run_directory "${driver}" libstdc++.so RESOLVE_FILE)
  set(GRAFT_GCC_INSTALL_DIR "${install_directory}" CACHE INTERNAL "For tools/check")

  if(NOT run_directory MATCHES "^(/usr)?/lib(64|/${CMAKE_LIBRARY_ARCHITECTURE})?$")
    set(graft_clang_flags --gcc-install-dir=${install_directory})
    set(graft_libstdcxx_link_flags -L${link_directory} -Wl,-rpath,${run_directory})
    if(NOT GRAFT_COMPILER_FINDS_LIBSTDCXX)
      set(graft_cxx_flags ${graft_clang_flags})
    endif()

    foreach(language CXX OBJCXX)
      # Older clangs, which graft supports for Objective-C, lack the option.
      set(flags "$<$<VERSION_GREATER_EQUAL:$<${language}_COMPILER_VERSION>,16>:${graft_clang_flags}>")
      if(GRAFT_COMPILER_FINDS_LIBSTDCXX AND language STREQUAL "CXX")
        set(flags "$<INSTALL_INTERFACE:${flags}>")
      endif()
      target_compile_options(graft-libstdcxx INTERFACE
        "$<$<COMPILE_LANG_AND_ID:${language},Clang>:${flags}>")
    endforeach()
    # As options, these precede the system GCC's directory, which CMake adds for Objective-C sources.
    target_link_options(graft-libstdcxx INTERFACE -L${link_directory} -L${install_directory})
    # As a library, it follows the target's own run path, so another graft there is never preferred.
    target_link_libraries(graft-libstdcxx INTERFACE -Wl,-rpath,${run_directory})
  endif()
endblock()

link_libraries(graft-libstdcxx)
