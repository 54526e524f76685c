include_guard(GLOBAL)

#[=[
add_shrunk_library(<name> FROM <target or file> GPUS <arch>... [KEEP_PTX]
                   [COMPRESS speed|balance|size] [MIN_DRIVER <version>])

Adds the imported target <name>: a pruned copy of a ready-made static library, with the original's
usage requirements.
#]=]
function(add_shrunk_library name)
  set(call "add_shrunk_library(${name})")
  set(switches KEEP_PTX)
  set(values "FROM;COMPRESS;MIN_DRIVER")
  cmake_parse_arguments(PARSE_ARGV 1 arg "${switches}" "${values}" GPUS)
  _fatbin_check_keywords("${call}" arg "${switches}" "${values}" GPUS GPUS)
  if(NOT name MATCHES "^[A-Za-z0-9_.+-]+(::[A-Za-z0-9_.+-]+)*$" OR TARGET "${name}")
    _fatbin_fail("${call}" "that is not a free name for a target. Choose another.")
  elseif(NOT arg_FROM OR NOT (arg_GPUS OR arg_COMPRESS))
    _fatbin_fail("${call}" "name the library with FROM, and the GPUs to keep with GPUS.")
  endif()
  _fatbin_shrink_words("${call}" arg "" words)
  _fatbin_tool("${call}" tool)
  _fatbin_original_library("${call}" "${arg_FROM}" original)

  string(REPLACE "::" "-" stem "${name}")
  _fatbin_config_folder(config)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${stem}.shrunk.dir${config}")
  _fatbin_make_folder("${folder}")
  set(copy "${folder}/lib${stem}.a")
  if(MSVC)
    set(copy "${folder}/${stem}.lib")
  endif()
  add_custom_command(
    OUTPUT "${copy}"
    COMMAND "${tool}" shrink "${original}" -o "${copy}" ${words}
    DEPENDS "${tool}" "${original}"
    COMMENT "${name}: shrinking ${arg_FROM}"
    VERBATIM
  )
  add_custom_target(${stem}.shrink DEPENDS "${copy}")

  add_library(${name} STATIC IMPORTED GLOBAL)
  add_dependencies(${name} ${stem}.shrink)
  _fatbin_expand_configs("${copy}" copies)
  _fatbin_configurations(configurations)
  string(TOUPPER "${configurations}" configurations)
  list(GET copies 0 first)
  set_property(TARGET ${name} PROPERTY IMPORTED_LOCATION "${first}")
  if(config)
    foreach(configuration location IN ZIP_LISTS configurations copies)
      set_property(TARGET ${name} PROPERTY IMPORTED_LOCATION_${configuration} "${location}")
    endforeach()
  endif()
  if(TARGET "${arg_FROM}")
    _fatbin_count("copies/${CMAKE_CURRENT_BINARY_DIR}/${arg_FROM}/${words}" number)
    _fatbin_define("copy/${CMAKE_CURRENT_BINARY_DIR}/${arg_FROM}/${words}/${number}" COPY ${name})
    _fatbin_define(shrunk/${name} ORIGINAL "${arg_FROM}" WORDS "${words}")
    _fatbin_defer("${CMAKE_CURRENT_BINARY_DIR}" _fatbin_copy_usage_requirements ${name})
  endif()
endfunction()

function(_fatbin_original_library call from out_file)
  if(TARGET "${from}")
    _fatbin_get_target(${from} TYPE)
    if(NOT TYPE MATCHES "^(STATIC|UNKNOWN)_LIBRARY$")
      _fatbin_fail("${call}" "'${from}' is not a static library. 'fatbin shrink' takes other files.")
    endif()
    set(file "$<TARGET_FILE:${from}>")
    if(TYPE STREQUAL "UNKNOWN_LIBRARY")
      get_target_property(from ${from} LOCATION)
    endif()
  else()
    _fatbin_resolve_input("${call}" "${from}" file)
  endif()
  if(NOT TARGET "${from}" AND NOT from MATCHES "\\.(a|lib)$")
    _fatbin_fail("${call}" "'${from}' is not a static library. 'fatbin shrink' takes other files.")
  endif()
  set(${out_file} "${file}" PARENT_SCOPE)
endfunction()

# The languages of a library that is built here. They bring CUDA's runtime and the device link.
function(_fatbin_languages_of library out_languages)
  set(languages "")
  set(pending ${library})
  set(seen "")
  while(NOT pending STREQUAL "")
    list(POP_FRONT pending target)
    if(target IN_LIST seen OR NOT TARGET "${target}")
      continue()
    endif()
    list(APPEND seen ${target})
    _fatbin_get_target(${target} NAME TYPE SOURCES SOURCE_DIR LINK_LIBRARIES)
    if(NOT target STREQUAL library AND NOT TYPE STREQUAL "OBJECT_LIBRARY")
      continue()
    endif()
    list(APPEND pending ${LINK_LIBRARIES})
    foreach(source IN LISTS SOURCES)
      if(source MATCHES "\\$<TARGET_OBJECTS:([^>]+)>")
        list(APPEND pending "${CMAKE_MATCH_1}")
      elseif(source MATCHES "\\.cu>+$")
        list(APPEND languages CUDA)
      elseif(NOT source MATCHES "[<>]")
        cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${SOURCE_DIR}" NORMALIZE)
        get_property(language SOURCE "${source}" TARGET_DIRECTORY ${NAME} PROPERTY LANGUAGE)
        list(APPEND languages ${language})
      endif()
    endforeach()
  endwhile()
  list(REMOVE_DUPLICATES languages)
  set(${out_languages} "${languages}" PARENT_SCOPE)
endfunction()

function(_fatbin_copy_usage_requirements names)
  set(
    properties
    COMPILE_DEFINITIONS
    COMPILE_FEATURES
    COMPILE_OPTIONS
    INCLUDE_DIRECTORIES
    SOURCES
  )
  list(APPEND properties SYSTEM_INCLUDE_DIRECTORIES PRECOMPILE_HEADERS POSITION_INDEPENDENT_CODE)
  list(APPEND properties LINK_DEPENDS LINK_DIRECTORIES LINK_OPTIONS LINK_LIBRARIES_DIRECT)
  list(TRANSFORM properties PREPEND INTERFACE_)
  list(APPEND properties CUDA_SEPARABLE_COMPILATION CUDA_RESOLVE_DEVICE_SYMBOLS)
  list(APPEND properties SYSTEM IMPORTED_LINK_INTERFACE_LANGUAGES)
  foreach(name IN LISTS names)
    _fatbin_get(shrunk/${name} ORIGINAL WORDS)
    foreach(property IN LISTS properties)
      _fatbin_get_target(${ORIGINAL} ${property})
      if(NOT "${${property}}" STREQUAL "")
        set_property(TARGET ${name} PROPERTY ${property} "${${property}}")
      endif()
    endforeach()
    _fatbin_languages_of(${ORIGINAL} languages)
    set_property(TARGET ${name} APPEND PROPERTY IMPORTED_LINK_INTERFACE_LANGUAGES ${languages})
    # An exported library has its languages for each configuration.
    _fatbin_get_target(${ORIGINAL} IMPORTED_CONFIGURATIONS INTERFACE_LINK_LIBRARIES)
    foreach(config IN LISTS IMPORTED_CONFIGURATIONS)
      get_property(
        languages
        TARGET ${ORIGINAL}
        PROPERTY IMPORTED_LINK_INTERFACE_LANGUAGES_${config}
      )
      set_property(TARGET ${name} APPEND PROPERTY IMPORTED_LINK_INTERFACE_LANGUAGES ${languages})
    endforeach()

    # A library that it needs is taken in its shrunk form too, if this folder makes one alike.
    set(links "")
    foreach(item IN LISTS INTERFACE_LINK_LIBRARIES)
      string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" library "${item}")
      _fatbin_get("copy/${CMAKE_CURRENT_BINARY_DIR}/${library}/${WORDS}/1" COPY)
      if(COPY)
        string(REPLACE "${library}" "${COPY}" item "${item}")
      endif()
      list(APPEND links "${item}")
    endforeach()
    set_property(TARGET ${name} PROPERTY INTERFACE_LINK_LIBRARIES "${links}")
  endforeach()
endfunction()
