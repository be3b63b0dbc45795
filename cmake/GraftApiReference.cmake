# The target api-reference, which generates HTML from the public headers. It is not built by default.

find_package(Doxygen 1.9.4 QUIET)
if(NOT DOXYGEN_FOUND)
  add_custom_target(api-reference
    COMMAND ${CMAKE_COMMAND} -E echo "api-reference needs Doxygen 1.9.4; install it and run cmake again"
    COMMAND ${CMAKE_COMMAND} -E false VERBATIM)
  return()
endif()

block()
  set(include_directories concurrent runtime runtime/control runtime/objc runtime/foundation)
  list(TRANSFORM include_directories REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/\\1/include")
  set(main_page ${CMAKE_CURRENT_LIST_DIR}/doxygen/main_page.dox)

  set(DOXYGEN_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/api-reference)
  set(DOXYGEN_STRIP_FROM_PATH ${include_directories} ${CMAKE_CURRENT_LIST_DIR}/doxygen)
  set(DOXYGEN_STRIP_FROM_INC_PATH ${include_directories})
  set(DOXYGEN_FILE_PATTERNS *.hpp *.h)
  set(DOXYGEN_EXCLUDE_PATTERNS */include/graft/detail/*)
  set(DOXYGEN_EXCLUDE_SYMBOLS detail *::detail *::detail::*)
  set(DOXYGEN_INPUT_FILTER "sed -E -f '${CMAKE_CURRENT_LIST_DIR}/doxygen/filter.sed'")
  set(DOXYGEN_EXTRACT_ALL YES)  # A declaration without a comment is still part of the API.
  set(DOXYGEN_EXTRACT_STATIC YES)
  set(DOXYGEN_HIDE_FRIEND_COMPOUNDS YES)
  set(DOXYGEN_JAVADOC_AUTOBRIEF YES)
  set(DOXYGEN_SORT_MEMBER_DOCS NO)
  set(DOXYGEN_VERBATIM_HEADERS NO)
  set(DOXYGEN_HAVE_DOT NO)
  set(DOXYGEN_QUIET YES)
  set(DOXYGEN_WARN_AS_ERROR FAIL_ON_WARNINGS)

  # Doxygen cannot parse declarations that contain these attribute macros.
  set(DOXYGEN_MACRO_EXPANSION YES)
  set(DOXYGEN_EXPAND_ONLY_PREDEF YES)
  set(DOXYGEN_PREDEFINED
    GRAFT_API= GRAFT_LOCAL= GRAFT_FAST_TLS=thread_local GRAFT_FOUNDATION_CLASS= FOUNDATION_EXPORT=
    OBJC_EXPORT= OBJC_RETURNS_RETAINED= OBJC_ROOT_CLASS= OBJC_UNRETAINED= NS_DESIGNATED_INITIALIZER=
    NS_INLINE=inline NS_REQUIRES_NIL_TERMINATION= NS_RETURNS_INNER_POINTER= NS_RETURNS_RETAINED=
    NS_ROOT_CLASS= NS_UNAVAILABLE= "NS_FORMAT_FUNCTION(text,first)=" "__attribute__(list)="
    "NS_ENUM(type,name)=enum name" "NS_OPTIONS(type,name)=enum name" __x86_64__)

  doxygen_add_docs(api-reference ${include_directories} ${main_page}
                   COMMENT "Generating api-reference/html/index.html")
endblock()
