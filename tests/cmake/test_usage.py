"""What a fatbin takes from other targets and from its folder."""

import pytest

from support.container import slots
from support.project import Project


@pytest.mark.parametrize("languages", ["NONE", "CXX CUDA"])
def test_usage_requirements(project, languages):
    project.write("own/own.h", "")
    project.write("deep/deep.h", "")
    project.write("late/late.h", "")
    project.write("late/CMakeLists.txt", "add_library(late INTERFACE)\n")
    project.write(
        "k.cu",
        """#include "own.h"
        #include "deep.h"
        #include "late.h"
        #include "made.h"
        static_assert(OWN == 1 && DEEP == 2 && FOR_CUDA == 3 && OPTION == 4 && PASSED == 5);
        static_assert(__cplusplus >= 202002L);
        #if defined(FOR_CXX) || defined(NEVER)
        #error
        #endif
        __global__ void k() {}""",
    )
    project.define(
        """add_library(middle INTERFACE)
        add_fatbin(k SOURCES k.cu ARCHITECTURES 90-virtual LINK_LIBRARIES middle
          INCLUDE_DIRECTORIES own COMPILE_DEFINITIONS OWN=1 $<$<BOOL:0>:NEVER>
          COMPILE_OPTIONS $<$<COMPILE_LANGUAGE:CUDA>:-DOPTION=4>)
        add_library(deep INTERFACE)
        target_link_libraries(middle INTERFACE deep late)
        target_include_directories(deep INTERFACE deep ${CMAKE_BINARY_DIR})
        if(CMAKE_CUDA_COMPILER_LOADED) # CMake 3.25.1 knows no cuda_std_20 for nvcc.
          target_compile_options(deep INTERFACE -std=c++20)
        else()
          target_compile_features(deep INTERFACE cuda_std_20)
        endif()
        target_compile_definitions(deep INTERFACE DEEP=2 $<$<COMPILE_LANGUAGE:CXX>:FOR_CXX>
          $<$<COMPILE_LANGUAGE:CXX,CUDA>:FOR_CUDA=3>)
        target_compile_options(deep INTERFACE $<$<NOT:$<COMPILE_LANGUAGE:CUDA>>:-Wall>
          "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:SHELL:-Xcompiler -DPASSED=5>")
        add_custom_target(maker COMMAND ${CMAKE_COMMAND} -E sleep 0.5
          COMMAND ${CMAKE_COMMAND} -E touch made.h)
        add_dependencies(deep maker)
        add_subdirectory(late)
        target_include_directories(late INTERFACE late)""",
        languages,
    ).build()
    assert slots(project.file("k.fatbin")) == ["ptx 90"]


def asserting(project, condition):
    project.write("k.cu", f"#if !({condition})\n#error\n#endif\n__global__ void k() {{}}")


@pytest.mark.parametrize("compiler", ["nvcc", "nvrtc"])
def test_targets_from_later_folders_and_in_expressions(project, compiler):
    asserting(project, "LATE && OPTION && WANTED && MIXED && BOTH && !UNWANTED && !HOST_ONLY")
    project.write(
        "user/CMakeLists.txt",
        f"""add_fatbin(k SOURCES ../k.cu ARCHITECTURES 90-virtual COMPILER {compiler}
          LINK_LIBRARIES late $<$<BOOL:ON>:wanted> $<$<BOOL:OFF>:unwanted> m
            "$<$<BOOL:ON>:mixed;$<LINK_ONLY:unwanted>>")""",
    )
    project.define(
        """add_subdirectory(user)
        foreach(library late wanted unwanted mixed)
          add_library(${library} INTERFACE)
          string(TOUPPER ${library} macro)
          target_compile_definitions(${library} INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:${macro}>)
        endforeach()
        target_compile_definitions(late INTERFACE BOTH $<$<NOT:$<COMPILE_LANGUAGE:CUDA>>:HOST_ONLY>)
        target_compile_options(late INTERFACE -DOPTION [[SHELL:-Xcompiler "-Wall -Wextra"]])"""
    ).build()
    assert slots(project.file("k.fatbin", "user")) == ["ptx 90"]


def test_enabled_cuda_language_gives_its_flags(project):
    asserting(project, "FLAG && NDEBUG && OPTION && DEFINITION && !FOR_CXX")
    project.define(
        """string(APPEND CMAKE_CUDA_FLAGS " -gencode arch=compute_80,code=sm_80 -DFLAG")
        add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-DOPTION>)
        add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-DFOR_CXX>)
        add_compile_definitions($<$<COMPILE_LANGUAGE:CUDA>:DEFINITION>)
        add_fatbin(k SOURCES k.cu ARCHITECTURES 90-real)""",
        "CUDA",
    ).configure("-DCMAKE_BUILD_TYPE=Release")
    project.build()
    assert slots(project.file("k.fatbin")) == ["cubin 90"]


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_generated_headers_come_first(scratch, generator):
    project = Project(scratch, generator)
    project.write("k.cu", '#include "own.h"\n#include "theirs.h"\n')
    project.write("lib.c", "int f(void) { return 0; }")
    project.define(
        """foreach(header own.h theirs.h)
          add_custom_command(OUTPUT ${header} COMMAND ${CMAKE_COMMAND} -E sleep 0.3
            COMMAND ${CMAKE_COMMAND} -E touch ${header})
        endforeach()
        add_library(lib STATIC lib.c theirs.h)
        target_include_directories(lib PUBLIC ${CMAKE_BINARY_DIR})
        add_fatbin(k SOURCES k.cu own.h ARCHITECTURES 90-virtual LINK_LIBRARIES lib)""",
        "C",
    ).build("--target", "k")
    assert slots(project.file("k.fatbin")) == ["ptx 90"]


def test_library_may_wait_for_the_fatbins_that_use_it(project):
    project.define(
        """add_library(core STATIC dump.c)
        add_fatbin(a SOURCES k.cu LINK_LIBRARIES core
          INCLUDE_DIRECTORIES ${CMAKE_BINARY_DIR}/$<CONFIG>)
        add_fatbin(b SOURCES k.cu LINK_LIBRARIES core)
        add_dependencies(core a b)
        install(TARGETS a core EXPORT all FILE_SET fatbin DESTINATION lib)
        install(EXPORT all DESTINATION lib)""",
        "C",
    )
    assert "Generating done" in project.configure()


@pytest.mark.parametrize("compiler", ["nvcc", "nvrtc"])
def test_macros_and_char_from_the_options_of_a_host_folder(project, compiler):
    project.write("k.cu", "static_assert(ONE + TWO + THREE + FOUR + FIVE == 5 && char(200) > 0);")
    project.define(
        f"""add_compile_options("$<$<BOOL:1>:--host-only;-DONE>" "SHELL:-D TWO" -D THREE
          $<IF:$<BOOL:1>,-DFOUR,-DNO> "$<$<BOOL:1>:-DFIVE;--host-only>" -funsigned-char)
        add_fatbin(k SOURCES k.cu ARCHITECTURES 90-virtual COMPILER {compiler})"""
    ).build()


def test_build_type_that_a_later_folder_puts_into_the_cache(project):
    asserting(project, "FLAG && NDEBUG")
    project.write("first/CMakeLists.txt", "add_fatbin(k SOURCES ../k.cu ARCHITECTURES 90-virtual)")
    project.define(
        """set(CMAKE_CUDA_FLAGS -DFLAG)
        add_subdirectory(first)
        set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)"""
    ).build()


def test_settings_without_effect_are_refused(project):
    project.write("more.cu", "")
    call = "add_fatbin(k SOURCES ../k.cu ARCHITECTURES 90)\n"
    late = "set_property(SOURCE k.cu TARGET_DIRECTORY k PROPERTY COMPILE_DEFINITIONS LATE)"
    for inside, outside, message in [
        (
            "target_compile_options(k INTERFACE -arch=sm_80)",
            "",
            "'-arch' cannot be a compile option",
        ),
        ("target_sources(k INTERFACE ../more.cu)", "", "its INTERFACE sources would not be in it"),
        ("set_property(TARGET k PROPERTY LINK_LIBRARIES m)", "", "its property LINK_LIBRARIES"),
        ("", late, "got after the end of its folder would have no effect"),
    ]:
        project.write("first/CMakeLists.txt", call + inside)
        assert message in project.define(f"add_subdirectory(first)\n{outside}").configure_error()
    project.write("first/CMakeLists.txt", f"block()\nset(CMAKE_CUDA_FLAGS -DOWN)\n{call}endblock()")
    assert "'-DOWN' has no effect" in project.define("add_subdirectory(first)").configure()


def test_one_of_many_fatbins_may_be_made_to_wait_for_another_later(scratch):
    project = Project(scratch, "Unix Makefiles")
    project.write("last.cu", '#include "made.h"\n__global__ void k() {}')
    project.write(
        "many/CMakeLists.txt",
        """set(FATBIN_ARCHITECTURES 90-virtual)
        foreach(number RANGE 8)
          add_fatbin(k${number} SOURCES ../k.cu COMPILER nvrtc)
        endforeach()
        add_fatbin(k SOURCES ../last.cu COMPILER nvrtc INCLUDE_DIRECTORIES ${CMAKE_BINARY_DIR})""",
    )
    project.define(
        """add_subdirectory(many)
        add_executable(app dump.c)
        embed_fatbin(app k)
        add_custom_target(maker COMMAND ${CMAKE_COMMAND} -E touch made.h)
        add_dependencies(maker k0)
        add_dependencies(k maker)""",
        "C",
    ).build("--target", "app")
    assert project.dumped() == project.file("k.fatbin", "many").read_bytes()
