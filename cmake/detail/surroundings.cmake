include_guard(GLOBAL)

# Notes where to look for what is installed together with the package in `prefix`: the zstd of a
# portable package or a conda environment, and NVIDIA's wheels beside Fatbin's own.
function(_fatbin_look_around_package prefix)
  set(folders libexec/fatbin/codecs lib include)
  list(TRANSFORM folders PREPEND "${prefix}/")
  set_property(GLOBAL PROPERTY _FATBIN_LIBRARY_FOLDERS "${folders}")

  string(REGEX REPLACE "([][*?])" "[\\1]" pattern "${prefix}")
  file(GLOB toolkits "${pattern}/fatbin_cmake" "${pattern}/lib*/python*/*-packages/fatbin_cmake")
  list(TRANSFORM toolkits REPLACE "fatbin_cmake$" "nvidia/cu13")
  set_property(GLOBAL PROPERTY _FATBIN_WHEEL_TOOLKITS "${toolkits}")
endfunction()
