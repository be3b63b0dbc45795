graft_test(stress OWN_FLAGS
  SOURCES figures_test.cpp history_test.cpp ${PROJECT_SOURCE_DIR}/stress/harness/history.cpp
  LIBRARIES fmt::fmt)
target_include_directories(stress-test PRIVATE ${PROJECT_SOURCE_DIR}/stress)
target_compile_features(stress-test PRIVATE cxx_std_23)

add_executable(faulty-stress faulty_scenarios.cpp)
target_link_libraries(faulty-stress PRIVATE stress-harness)
target_compile_options(faulty-stress PRIVATE -O0)
graft_warnings(faulty-stress)

foreach(name IN ITEMS list bad_options table_and_json seed violations crashes hangs repeat_command
                      progress interruption)
  add_test(NAME StressProgram.${name}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/program_test.sh ${name} $<TARGET_FILE:graft-stress>
                   $<TARGET_FILE:faulty-stress>)
  set_tests_properties(StressProgram.${name} PROPERTIES LABELS stress TIMEOUT 300)
endforeach()

foreach(threads IN ITEMS 2 8 64)
  graft_test_both_ways(Stress.${threads}Threads scenarios
    graft-stress --threads ${threads} --seconds 2 --seed ${threads} --hang-seconds 120)
endforeach()

add_test(NAME PlantedBugs.StillFitTheCode COMMAND ${PROJECT_SOURCE_DIR}/tools/plant-bugs --dry-run)
set_tests_properties(PlantedBugs.StillFitTheCode PROPERTIES LABELS stress TIMEOUT 120)
