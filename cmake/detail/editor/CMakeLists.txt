# The folder of the target that shows kernels to editors. It borrows a language that is enabled, and
# none of its settings.
get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
foreach(language IN ITEMS CXX C CUDA NONE)
  set(borrowed ${language})
  if(language IN_LIST languages)
    break()
  endif()
endforeach()

get_cmake_property(variables VARIABLES)
list(
  FILTER variables
  INCLUDE
  REGEX "^CMAKE_(${borrowed}_(FLAGS|COMPILE_OPTIONS|STANDARD_INCLUDE|USE_RESPONSE)|SYSROOT)"
)
foreach(variable IN LISTS variables)
  set(${variable} "")
endforeach()
foreach(property IN ITEMS INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS)
  set_property(DIRECTORY PROPERTY ${property} "")
endforeach()
set(flags "-x cuda --cuda-host-only --no-cuda-version-check -Wno-unknown-cuda-version -nocudalib")
set(CMAKE_${borrowed}_COMPILE_OBJECT "clang++ ${flags} <FLAGS> -o <OBJECT> -c <SOURCE>")
set(CMAKE_DEPFILE_FLAGS_${borrowed} "")
set(CMAKE_${borrowed}_STANDARD_DEFAULT "")

add_library(fatbin.editors OBJECT "${CMAKE_CURRENT_LIST_FILE}")
set_target_properties(
  fatbin.editors
  PROPERTIES
    _FATBIN_LANGUAGE ${borrowed}
    FOLDER Fatbin
    LINKER_LANGUAGE CXX
    LINK_LIBRARIES ""
    CUDA_ARCHITECTURES OFF
    CUDA_SEPARABLE_COMPILATION OFF
    INTERPROCEDURAL_OPTIMIZATION OFF
    CXX_SCAN_FOR_MODULES OFF
    UNITY_BUILD OFF
    AUTOMOC OFF
    AUTOUIC OFF
)
