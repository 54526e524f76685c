include_guard(GLOBAL)

# Writes <name>.fatbin.hpp beside the C header. `macros` are those of the fatbin's variants, if any.
function(
  _fatbin_write_cxx_header
  consumer
  folder
  name
  solid
  macros
)
  _fatbin_write("${folder}/${name}.fatbin.hpp" "#include \"${name}.fatbin.h\"\n"
  )
endfunction()
