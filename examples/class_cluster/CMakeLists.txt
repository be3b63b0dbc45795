add_executable(class-cluster main.cpp)
target_link_libraries(class-cluster PRIVATE graft::graft)
graft_warnings(class-cluster)

if(BUILD_TESTING)
  add_test(NAME Example.ClassClusterPicksItsMember COMMAND class-cluster)
  set_tests_properties(Example.ClassClusterPicksItsMember PROPERTIES
    PASS_REGULAR_EXPRESSION
      "^42 is a SpelledNumber: 2 digits\n42 is a SmallNumber: the word 42\n[0-9]+ is a SpelledNumber: 30 digits\n$"
    TIMEOUT 120)
endif()
