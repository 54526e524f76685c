include_guard(GLOBAL)

# Rules run in the module's folder WORK and use short relative names. NVIDIA's tools then never see
# odd characters of the build path, nor record it in their output.

# The words that give a step these layers of options, and the files that they come from.
function(
  _fatbin_layer_words
  name
  layers
  preprocesses
  out_words
  out_files
)
  _fatbin_get(${name} SHARED UP)
  list(REMOVE_ITEM layers "")
  list(TRANSFORM layers APPEND .options OUTPUT_VARIABLE files)
  if(preprocesses)
    # A source's own include directories come before those of its target.
    list(REVERSE layers)
    list(TRANSFORM layers APPEND .macros)
    list(APPEND files ${layers})
  endif()
  list(TRANSFORM files PREPEND --lines=${UP} OUTPUT_VARIABLE words)
  if(files)
    list(TRANSFORM files PREPEND "${SHARED}/")
    list(APPEND files "$<TARGET_PROPERTY:${name},_FATBIN_OPTIONS_FILES>")
  endif()
  set(${out_words} "${words}" PARENT_SCOPE)
  set(${out_files} "${files}" PARENT_SCOPE)
endfunction()

# _fatbin_add_rule(<name> <comment> <argument of add_custom_command>...) adds the rule once for each
# variant. All else is worked out only once, which makes a large matrix quick to configure.
function(_fatbin_add_rule name comment)
  _fatbin_get(${name} WORK LABEL VARIANT_KEYS)
  set(rule "${ARGN};WORKING_DIRECTORY;${WORK};COMMENT;${LABEL}: ${comment};VERBATIM")
  if(VARIANT_KEYS STREQUAL "")
    add_custom_command(${rule})
  endif()
  foreach(key IN LISTS VARIANT_KEYS)
    string(REPLACE @FATBIN_VARIANT@ ${key} own "${rule}")
    add_custom_command(${own})
  endforeach()
endfunction()

# _fatbin_add_step(<module> <step> <file in WORK> <comment> [PREPROCESSES] [LAYERS <layer>...]
#                  COMMAND <word>... DEPENDS <file>...) adds a rule that runs `fatbin step <step>`.
function(_fatbin_add_step module step output comment)
  cmake_parse_arguments(PARSE_ARGV 4 rule "PREPROCESSES" "" "LAYERS;COMMAND;DEPENDS")
  _fatbin_get(${module} NAME)
  _fatbin_get(${NAME} TOOL WORK)
  set(words "")
  set(files "")
  if(rule_LAYERS)
    _fatbin_layer_words(${NAME} "${rule_LAYERS}" ${rule_PREPROCESSES} words files)
  endif()
  _fatbin_in_work("${WORK}" "${rule_DEPENDS};${files}" files)
  if(rule_PREPROCESSES)
    list(APPEND files DEPFILE "${WORK}/${output}.d")
  endif()
  # Make would run a rule for ever whose output stays older than its input.
  if(CMAKE_GENERATOR MATCHES "Ninja")
    list(APPEND words --keep-unchanged)
  endif()
  _fatbin_add_rule(
    ${NAME}
    "${comment}"
    OUTPUT "${WORK}/${output}"
    COMMAND "${TOOL}" step ${step} -o "${output}" ${rule_COMMAND} ${words}
    DEPENDS "${TOOL}" ${files}
  )
endfunction()

function(_fatbin_in_work work files out_paths)
  set(paths "")
  foreach(file IN LISTS files)
    if(file MATCHES "^[A-Za-z0-9_][^/]*$")
      set(file "${work}/${file}")
    endif()
    list(APPEND paths "${file}")
  endforeach()
  set(${out_paths} "${paths}" PARENT_SCOPE)
endfunction()

# Writes words to a file, since hundreds of files would overflow a command line. Gives the word that
# reads them, and the file. All variants share it, so the words name files of WORK relatively.
function(
  _fatbin_write_words
  name
  file_name
  words
  out_word
  out_file
)
  _fatbin_get(${name} SHARED UP)
  list(JOIN words "\n" text)
  _fatbin_write_lines(${name} ${file_name} "${text}")
  set(${out_word} --lines=${UP}${file_name} PARENT_SCOPE)
  set(${out_file} "${SHARED}/${file_name}" PARENT_SCOPE)
endfunction()

# For `fatbin same-ptx`, which must not take the files of an earlier configuration.
function(_fatbin_list_passes name modules)
  _fatbin_get(${name} VARIANT_KEYS LTO IMAGE)
  _fatbin_field_of_each("${modules}" UNITS units)
  list(TRANSFORM units REPLACE "^.*/(.*)$" "\\1.ptx" OUTPUT_VARIABLE files)
  if(LTO OR IMAGE)
    set(files "")
  endif()
  _fatbin_config_folder(config)
  _fatbin_expand_configs(".${config}" folders)
  set(text "")
  foreach(folder IN LISTS folders)
    set(places "${folder}")
    if(NOT VARIANT_KEYS STREQUAL "")
      list(TRANSFORM VARIANT_KEYS PREPEND "${folder}/" OUTPUT_VARIABLE places)
    endif()
    foreach(file IN LISTS files)
      list(JOIN places "/${file}\n" lines)
      string(APPEND text "${lines}/${file}\n")
    endforeach()
  endforeach()
  string(REPLACE "./" "" text "${text}")
  file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/${name}.fatbin.dir/passes.txt" "${text}")
endfunction()

function(_fatbin_add_module_rules module)
  _fatbin_get(${module} SHAPE OUTPUT UNITS SOURCE_RECORDS)
  foreach(unit IN LISTS UNITS)
    _fatbin_compile_unit(${unit})
  endforeach()
  if(SHAPE STREQUAL "single")
    _fatbin_pack_source(${module} ${SOURCE_RECORDS} "${OUTPUT}")
  elseif(SHAPE STREQUAL "linked")
    _fatbin_link_module(${module})
  elseif(SHAPE STREQUAL "parts")
    _fatbin_join_parts(${module})
  elseif(SHAPE STREQUAL "packed")
    _fatbin_pack_finished_images(${module})
  elseif(SHAPE STREQUAL "merged")
    _fatbin_merge(${module})
  else()
    _fatbin_repack(${module})
  endif()
endfunction()

function(_fatbin_add_rules name modules)
  _fatbin_get(${name} SHARED LAYERS ADDITIONS HAS_PREPROCESSOR ARCH_LIST VARIANT_KEYS)
  _fatbin_make_folder("${SHARED}")
  foreach(layer IN LISTS LAYERS ITEMS all)
    _fatbin_write_layer(${name} ${layer})
  endforeach()
  if(ADDITIONS)
    _fatbin_write_lines(${name} linked.options --relocatable-code)
    _fatbin_write_lines(${name} linked.macros "")
  endif()
  if(HAS_PREPROCESSOR)
    # A file and not an option, so that a change of it concerns only the sources that read it.
    _fatbin_render(arch_list.h.in text ARCH_LIST ${ARCH_LIST})
    _fatbin_write_lines(${name} fatbin_arch_list.h "${text}")
    _fatbin_show_to_editors(${name})
    _fatbin_list_passes(${name} "${modules}")
  endif()
  foreach(module IN LISTS modules)
    _fatbin_add_module_rules(${module})
  endforeach()
  if(NOT VARIANT_KEYS STREQUAL "")
    _fatbin_write_variant_headers(${name} "${SHARED}")
    _fatbin_add_variant_list(${name})
  endif()
endfunction()
