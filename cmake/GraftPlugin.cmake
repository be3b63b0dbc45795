# graft_add_plugin(<name> [UNLOADABLE] SOURCES <file>...)
#
# Adds the target <name>, which builds <name>.so for graft::load. With UNLOADABLE the plugin is
# unmapped once graft sees no more users of it, so it must leave no other pointer to its code or
# data behind.
function(graft_add_plugin)
  set(usage "use graft_add_plugin(<name> [UNLOADABLE] SOURCES <file>...)")
  cmake_parse_arguments(PARSE_ARGV 0 arg "UNLOADABLE" "" "SOURCES")
  if(ARGC EQUAL 0 OR "${ARGV0}" MATCHES "^(UNLOADABLE|SOURCES|)$")
    message(FATAL_ERROR "graft_add_plugin: the plugin's name must come first; ${usage}")
  endif()
  list(POP_FRONT arg_UNPARSED_ARGUMENTS name)
  if(NOT "${arg_UNPARSED_ARGUMENTS}" STREQUAL "")
    list(JOIN arg_UNPARSED_ARGUMENTS " " unexpected)
    message(FATAL_ERROR "graft_add_plugin(${name}): unexpected '${unexpected}'; ${usage}")
  endif()
  if("${arg_SOURCES}" STREQUAL "")
    message(FATAL_ERROR "graft_add_plugin(${name}): no source files; ${usage}")
  endif()

  add_library(${name} MODULE ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE graft::graft)

  # The loader can point a variable at the host's only if it has default visibility, and a
  # thread_local one only in the traditional TLS dialect. Functions bind to the plugin's own.
  set_target_properties(${name} PROPERTIES
    PREFIX ""
    CXX_VISIBILITY_PRESET default
    OBJCXX_VISIBILITY_PRESET default
    VISIBILITY_INLINES_HIDDEN ON)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX,OBJCXX>:-mtls-dialect=gnu>)
  else()
    target_compile_options(${name} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-mtls-dialect=trad>)
  endif()
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX,OBJCXX>:-fno-semantic-interposition>)
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-gnu-unique>)
  target_link_options(${name} PRIVATE LINKER:-Bsymbolic-functions)
  # A removed Objective-C plugin's running code is recognised by its stack frame.
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:OBJC,OBJCXX>:-fno-optimize-sibling-calls>)

  if(arg_UNLOADABLE)
    target_compile_definitions(${name} PRIVATE GRAFT_UNLOADABLE)
    target_link_options(${name} PRIVATE
      LINKER:--wrap=__cxa_throw,--wrap=__cxa_init_primary_exception,--wrap=__cxa_free_exception)
  endif()
endfunction()
