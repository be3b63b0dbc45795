# Tests of graft as its users get it: installed, fetched, or through pkg-config.

option(GRAFT_TEST_PACKAGE "Test the installed package; needs g++, clang++-19, Ninja, git and pkg-config" OFF)

# The tests build the consumers as projects of their own. This target shows them to clang-tidy.
add_library(package-consumers OBJECT EXCLUDE_FROM_ALL routes/routes.cpp shop/sale.cpp shop/shop.cpp)
target_link_libraries(package-consumers PRIVATE graft::graft)
graft_warnings(package-consumers)
if(GRAFT_BUILD_CONTROL)
  target_sources(package-consumers PRIVATE service/service.cpp)
  target_link_libraries(package-consumers PRIVATE graft::control)
endif()
if(GRAFT_HAS_OBJC_COMPILER)
  target_sources(package-consumers PRIVATE greeter/greeter.m)
  target_link_libraries(package-consumers PRIVATE graft::objc)
endif()

if(NOT GRAFT_TEST_PACKAGE)
  return()
endif()
if(GRAFT_SANITIZE)
  message(FATAL_ERROR "GRAFT_TEST_PACKAGE tests the ordinary package; turn GRAFT_SANITIZE off")
endif()

# Adds the test package.<name>, which runs the function test_<name> of <script> after those in AFTER.
function(package_test script name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "AFTER")
  add_test(NAME package.${name}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${script} ${name} ${PROJECT_BINARY_DIR})
  set_tests_properties(package.${name} PROPERTIES
    LABELS package TIMEOUT 900 FIXTURES_SETUP package.${name})
  list(TRANSFORM arg_AFTER PREPEND package.)
  set_tests_properties(package.${name} PROPERTIES FIXTURES_REQUIRED "${arg_AFTER}")
endfunction()

package_test(source fetch_content)
package_test(source fetch_content_under_tsan AFTER fetch_content)
package_test(source instrumented_package AFTER fetch_content_under_tsan)
package_test(source without_testing)

package_test(installed install)
package_test(installed find_package_gcc AFTER install)
package_test(installed find_package_clang AFTER install)
package_test(installed mixed_compilers AFTER find_package_gcc find_package_clang)
package_test(installed lock_free_library_alone AFTER install)
package_test(installed other_version_is_refused AFTER install)
package_test(installed headers_need_no_dependency AFTER install)
package_test(installed pkg_config_under_asan AFTER find_package_gcc)
package_test(installed tsan_is_refused AFTER install)
if(GRAFT_BUILD_CONTROL)
  package_test(installed control AFTER find_package_gcc)
endif()
if(GRAFT_BUILD_OBJC)
  package_test(installed objective_c AFTER install)
endif()
if(GRAFT_BUILD_STRESS)
  package_test(installed stress_program AFTER install)
endif()

foreach(name IN ITEMS nothing_missing installs_only_missing demo_installs_less conflict no_apt)
  package_test(apt ${name})
endforeach()
