# Objective-C in graft's own build. Only clang compiles it, whichever compiler builds the C++.
#
# If there is a clang, this enables the OBJC and OBJCXX languages and sets GRAFT_HAS_OBJC_COMPILER.

# Without -fobjc-arc-exceptions, ARC leaks what the frames hold that an exception leaves.
set(graft_objc_flags -fobjc-runtime=gnustep-2.2 -fblocks -fexceptions -fobjc-exceptions -fno-plt
                     --start-no-unused-arguments -fobjc-arc-exceptions --end-no-unused-arguments)

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # The same one, so that both languages have one sanitizer runtime.
  set(GRAFT_OBJC_COMPILER ${CMAKE_CXX_COMPILER})
elseif(NOT GRAFT_SANITIZE)
  function(graft_check_clang is_fit program)
    execute_process(COMMAND ${program} -dumpversion OUTPUT_VARIABLE version)
    if(NOT version VERSION_GREATER_EQUAL graft_least_Clang)
      set(${is_fit} FALSE PARENT_SCOPE)
    endif()
  endfunction()
  find_program(GRAFT_OBJC_COMPILER NAMES clang-${graft_least_Clang} clang VALIDATOR graft_check_clang
               DOC "The clang that compiles Objective-C")
endif()

if(CMAKE_OBJC_COMPILER_ID STREQUAL "Clang")
  set(GRAFT_OBJC_COMPILER ${CMAKE_OBJC_COMPILER})
endif()

# A project that fetches graft gets the languages only if it uses Objective-C itself.
if(GRAFT_OBJC_COMPILER AND (PROJECT_IS_TOP_LEVEL OR CMAKE_OBJC_COMPILER_LOADED))
  set(GRAFT_HAS_OBJC_COMPILER TRUE)
  # All languages share these two, and clang's values would make g++ miss its precompiled headers.
  set(graft_pch_settings "${CMAKE_PCH_EXTENSION}" "${CMAKE_PCH_PROLOGUE}")
  foreach(language OBJC OBJCXX)
    if(NOT CMAKE_${language}_COMPILER)
      set(CMAKE_${language}_COMPILER ${GRAFT_OBJC_COMPILER})
      set(CMAKE_${language}_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
      set(CMAKE_${language}_FLAGS_DEBUG "${CMAKE_CXX_FLAGS_DEBUG}" CACHE STRING "")
    endif()
    enable_language(${language})
  endforeach()
  list(POP_FRONT graft_pch_settings CMAKE_PCH_EXTENSION CMAKE_PCH_PROLOGUE)
  set(CMAKE_OBJCXX_STANDARD 23)
  set(CMAKE_OBJCXX_EXTENSIONS OFF)
endif()

# For a target with .m or .mm sources. graft::objc brings their flags. It is linked as C++ is, so
# that it gets the parts of a sanitizer's runtime which graft's own code needs.
function(graft_objc_target target)
  target_link_libraries(${target} PUBLIC graft::objc)
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
endfunction()
