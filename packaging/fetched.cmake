# What was fetched is a part of the tool, so its licences go along.
get_property(fetched GLOBAL PROPERTY _FATBIN_FETCHED)
foreach(name IN LISTS fetched)
  get_property(source GLOBAL PROPERTY _FATBIN_FETCHED_${name})
  foreach(file IN ITEMS LICENSE LICENSE.MIT lib/LICENSE)
    if(EXISTS "${source}/${file}")
      set(folder "${CMAKE_INSTALL_DATADIR}/doc/fatbin/licenses")
      install(FILES "${source}/${file}" DESTINATION "${folder}" RENAME ${name})
    endif()
  endforeach()
endforeach()

# Users' programs link the codecs for SOLID and for the static C API, and the system may have none.
foreach(codec IN ITEMS zstd lz4)
  if(codec IN_LIST fetched)
    string(TOUPPER "FATBIN_${codec}" key)
    install(FILES "${${key}_LIBRARY}" DESTINATION libexec/fatbin/codecs)
    install(DIRECTORY "${${key}_INCLUDE_DIR}/" DESTINATION libexec/fatbin/codecs)
    target_link_directories(
      fatbin_nvfatbin_static
      INTERFACE $<INSTALL_INTERFACE:libexec/fatbin/codecs>
    )
  endif()
endforeach()
