include_guard(GLOBAL)

# Lets `consumer` use runtime/module/, which opens the driver with dlopen.
function(_fatbin_use_module_runtime consumer)
  _fatbin_runtime_folder(runtime)
  target_include_directories(${consumer} SYSTEM PRIVATE "${runtime}/module")
  _fatbin_get_global(ENABLED_LANGUAGES)
  if(NOT CMAKE_DL_LIBS OR NOT ENABLED_LANGUAGES MATCHES "CXX|CUDA")
    return()
  endif()
  # Properties, since target_link_libraries would have to match the signature that the user chose.
  set_property(TARGET ${consumer} APPEND PROPERTY LINK_LIBRARIES ${CMAKE_DL_LIBS})
  _fatbin_get_target(${consumer} TYPE)
  if(TYPE MATCHES "^(STATIC|OBJECT)_LIBRARY$")
    set(libraries "$<LINK_ONLY:${CMAKE_DL_LIBS}>")
    set_property(TARGET ${consumer} APPEND PROPERTY INTERFACE_LINK_LIBRARIES "${libraries}")
  endif()
endfunction()

# Writes <name>.fatbin.hpp beside the C header. `macros` are those of the fatbin's variants, if any.
function(
  _fatbin_write_cxx_header
  consumer
  folder
  name
  solid
  macros
)
  _fatbin_count(cxx_headers/${consumer} count)
  if(count EQUAL 1)
    _fatbin_use_module_runtime(${consumer})
  endif()
  _fatbin_get(consumer/${consumer}/${name} EMBEDDING)
  _fatbin_get(${EMBEDDING} SUFFIX)
  set(is_solid 0)
  if(solid)
    set(is_solid 1)
  endif()

  set(fields "")
  set(template module.hpp.in)
  if(NOT macros STREQUAL "")
    set(template variant_modules.hpp.in)
    # The host code may define the macros too, so the parameters have other names.
    list(
      TRANSFORM macros
      REPLACE ".+" "const ::fatbin::VariantValue& of_\\0"
      OUTPUT_VARIABLE parameters
    )
    list(TRANSFORM macros REPLACE ".+" "of_\\0.text()" OUTPUT_VARIABLE arguments)
    list(JOIN parameters ", " parameters)
    list(JOIN arguments ", " arguments)
    list(JOIN macros " " macros)
    list(
      APPEND fields
      MACROS
      "${macros}"
      PARAMETERS
      "${parameters}"
      ARGUMENTS
      "${arguments}"
    )
  endif()
  _fatbin_render(${template} text NAME ${name} TAG "${SUFFIX}" SOLID ${is_solid} ${fields})
  _fatbin_write("${folder}/${name}.fatbin.hpp" "${text}")
endfunction()
