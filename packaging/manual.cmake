# The docs, and the man page and completion, which the tool writes from its option tables.
set(doc_folder "${CMAKE_INSTALL_DATADIR}/doc/fatbin")
install(FILES README.md CHANGELOG.md CONTRIBUTING.md DESTINATION "${doc_folder}")
install(FILES CONTRIBUTING.md DESTINATION "${doc_folder}" OPTIONAL)
install(DIRECTORY docs examples DESTINATION "${doc_folder}" PATTERN build EXCLUDE)

if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(
    STATUS
    "Fatbin: the man page and the shells' completion are left out, since the tool that writes "
    "them cannot run here. Set CMAKE_CROSSCOMPILING_EMULATOR to get them."
  )
  return()
endif()

set(manual_folder "${PROJECT_BINARY_DIR}/manual/$<CONFIG>")
add_custom_command(
  OUTPUT "${manual_folder}/fatbin.1" "${manual_folder}/fatbin" "${manual_folder}/_fatbin"
  COMMAND "${CMAKE_COMMAND}" -E make_directory "${manual_folder}"
  COMMAND fatbin_tool manual -o "${manual_folder}/fatbin.1"
  COMMAND fatbin_tool completion bash -o "${manual_folder}/fatbin"
  COMMAND fatbin_tool completion zsh -o "${manual_folder}/_fatbin"
  DEPENDS fatbin_tool
  COMMENT "Writing the man page and the shells' completion"
  VERBATIM
)
add_custom_target(fatbin_manual ALL DEPENDS "${manual_folder}/fatbin.1")

install(FILES "${manual_folder}/fatbin.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(
  FILES "${manual_folder}/fatbin"
  DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions"
)
install(FILES "${manual_folder}/_fatbin" DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/site-functions")
