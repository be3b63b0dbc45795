# The examples of README.md and docs/. tests/package/docs.sh has those that need an installed graft.

# They are extracted while configuring, since clang-tidy runs with no build.
include(extract.cmake)
set(block_directory ${CMAKE_CURRENT_BINARY_DIR}/blocks)
file(GLOB top_level_pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/*.md)
file(GLOB_RECURSE pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
add_test(NAME docs.EveryLinkResolves
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_links.sh ${top_level_pages} ${pages})
list(APPEND pages ${PROJECT_SOURCE_DIR}/README.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
set(blocks "")
foreach(page IN LISTS pages)
  graft_extract_blocks(${page} ${block_directory})
endforeach()
file(GLOB_RECURSE written RELATIVE ${block_directory} ${block_directory}/*)
list(REMOVE_ITEM written ${blocks})
foreach(outdated IN LISTS written)
  file(REMOVE ${block_directory}/${outdated})
endforeach()

add_test(NAME docs.EveryBlockIsUsed COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/require_used.sh ${blocks})
set_tests_properties(docs.EveryBlockIsUsed docs.EveryLinkResolves PROPERTIES LABELS docs)

graft_add_plugin(docs-sale UNLOADABLE SOURCES ${block_directory}/plugins/sale.cpp)
graft_add_plugin(docs-meter UNLOADABLE SOURCES ${block_directory}/objects/meter.cpp)
target_link_options(docs-meter PRIVATE LINKER:-z,nodelete)  # One example lists what stays mapped.

find_package(Boost 1.81 REQUIRED CONFIG)
graft_test(docs OWN_FLAGS SOURCES cpp_test.cpp coroutine_test.cpp
  LIBRARIES graft::control graft-test-program Boost::headers)
graft_test(docs-objc OWN_FLAGS SOURCES objc_test.mm LIBRARIES graft::objc)
target_compile_options(docs-objc-test PRIVATE -Wno-objc-protocol-method-implementation)
set_target_properties(docs-objc-test PROPERTIES LINKER_LANGUAGE CXX)
add_dependencies(docs-test docs-sale docs-meter)
target_compile_definitions(docs-test PRIVATE BLOCKS="${block_directory}"
  SALE_PLUGIN="$<TARGET_FILE:docs-sale>" METER_PLUGIN="$<TARGET_FILE:docs-meter>"
  NO_PLUGIN="$<TARGET_FILE:graft::concurrent>")

foreach(target IN ITEMS docs-sale docs-meter docs-test docs-objc-test)
  target_include_directories(${target} PRIVATE ${block_directory} ${block_directory}/concepts)
  target_compile_options(${target} PRIVATE -O0)
  graft_warnings(${target})
endforeach()

find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS fiber)
add_executable(docs-fibers ${block_directory}/fibers/requests.cpp)
target_link_libraries(docs-fibers PRIVATE graft::graft Boost::fiber)
target_compile_options(docs-fibers PRIVATE -O0)
graft_warnings(docs-fibers)
add_test(NAME docs.Fibers COMMAND docs-fibers)
set_tests_properties(docs.Fibers PROPERTIES
  LABELS docs TIMEOUT 120 PASS_REGULAR_EXPRESSION "^new request: 900\nold request: 1000\n$")

add_test(NAME docs.LeakNothing COMMAND docs-test --gtest_brief=1)
set_tests_properties(docs.LeakNothing PROPERTIES
  LABELS docs TIMEOUT 120 ENVIRONMENT GRAFT_CHECK_LEAKS=1)
