find_package(CLI11 2.1 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)

add_executable(graft-command arguments.cpp external_programs.cpp main.cpp present.cpp terminal.cpp)
target_link_libraries(graft-command
  PRIVATE graft::control CLI11::CLI11 nlohmann_json::nlohmann_json fmt::fmt)
target_compile_definitions(graft-command PRIVATE GRAFT_VERSION="${PROJECT_VERSION}")
# Its time goes into starting up and waiting. CLI11 runs once, and takes long to optimise.
target_compile_options(graft-command PRIVATE $<$<CONFIG:Release>:-O1>)
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O0>)
graft_warnings(graft-command)

set_target_properties(graft-command PROPERTIES
  OUTPUT_NAME graft UNITY_BUILD ${GRAFT_UNITY_BUILD} GRAFT_NO_MANIFEST ON)  # It loads no plugin.
graft_install_program(graft-command)

# The man page and the completion scripts are generated from the program's help output, which a cross
# build cannot obtain.
if(NOT CMAKE_CROSSCOMPILING)
  set(output_directory ${CMAKE_CURRENT_BINARY_DIR}/help)
  set(outputs ${output_directory}/graft.1 ${output_directory}/graft.bash ${output_directory}/_graft)
  add_custom_command(OUTPUT ${outputs}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/help/generate $<TARGET_FILE:graft-command> ${output_directory}
    DEPENDS graft-command help/generate help/header.roff help/footer.roff help/completion.bash
            help/completion.zsh
    COMMENT "Generating graft's man page and completion scripts" VERBATIM)
  add_custom_target(graft-help ALL DEPENDS ${outputs})
  install(FILES ${output_directory}/graft.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${output_directory}/graft.bash RENAME graft
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install(FILES ${output_directory}/_graft DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
endif()
