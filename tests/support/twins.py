"""An object library of CMake's CUDA language and a fatbin, under the same seeded settings."""

from random import Random

from support.container import entries, sections
from support.project import Project
from support.tools import read

MACROS = ["NDEBUG", "A", "B", "C", "D", "SHARED", "FOUND", "SYSTEM", "__CUDACC_RELAXED_CONSTEXPR__"]
KERNEL = (
    '#if __has_include("found.h")\n#include "found.h"\n#endif\n'
    'extern "C" __global__ void k(float* x, long* seen) {\n'
    "  *x = x[1] * x[2] + sqrtf(x[3]) / x[4];\n  *seen++ = __cplusplus;\n"
    + "".join(
        f"#ifdef {name}\n  seen[{at}] = {name} + 0;\n#endif\n" for at, name in enumerate(MACROS)
    )
    + "}\n"
)
FOLDERS = ["folder", "target", "source", "linked", "imported"]

# Each is drawn by itself. <T> is the target, and <S> the scope that its commands take.
BEFORE = [
    "set(CMAKE_CUDA_STANDARD 14)",
    "set(CMAKE_CXX_STANDARD 14)",
    "set(CMAKE_INCLUDE_CURRENT_DIR ON)",
    "set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)",
    "add_compile_options(-Wall -fno-strict-aliasing)",
    "add_compile_options(-UA -DA=2)",
    "add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-fmad=false> $<$<COMPILE_LANGUAGE:CXX>:-DB=9>)",
    "add_compile_options($<$<CONFIG:Release>:--ftz=true>)",
    'add_compile_options("SHELL:-Xptxas -O2")',
    "add_definitions(-DC=3)",
    "link_libraries(shared)",
]
ANYWHERE = [
    'string(APPEND CMAKE_CUDA_FLAGS " -UB -DB=4 --prec-div=false")',
    'string(APPEND CMAKE_CUDA_FLAGS " -gencode arch=compute_75,code=sm_86")',
    'string(APPEND CMAKE_CUDA_FLAGS_RELEASE " -lineinfo")',
    'string(APPEND CMAKE_CUDA_FLAGS_DEBUG " -Xptxas=-dlcm=cg")',
    "add_compile_definitions(SHARED=$<IF:$<CONFIG:Debug>,1,2>)",
    "include_directories(folder)",
]
ON_TARGET = [
    "target_compile_definitions(<T> <S> A=5)",
    "target_include_directories(<T> <S> target)",
    "target_include_directories(<T> SYSTEM <S> source)",
    "target_compile_options(<T> <S> -maxrregcount=24 --expt-relaxed-constexpr)",
    "target_compile_features(<T> <S> cuda_std_17)",
    "target_link_libraries(<T> <S> middle)",
    "target_link_libraries(<T> <S> $<$<CONFIG:Release>:shared>)",
    "target_link_libraries(<T> <S> outside::imported)",
    "set_property(TARGET <T> APPEND PROPERTY COMPILE_OPTIONS -UC -DC=6)",
    "set_property(TARGET <T> APPEND PROPERTY COMPILE_DEFINITIONS SYSTEM=7)",
    "set_property(TARGET <T> APPEND PROPERTY INCLUDE_DIRECTORIES ${CMAKE_SOURCE_DIR}/target)",
    'set_property(TARGET <T> PROPERTY COMPILE_FLAGS "--extra-device-vectorization -restrict")',
    "set_property(TARGET <T> PROPERTY CUDA_STANDARD 17)",
    "set_property(TARGET <T> PROPERTY CUDA_ARCHITECTURES 80-real)",
]
ON_SOURCE = [
    "COMPILE_DEFINITIONS B=8",
    "COMPILE_OPTIONS --use_fast_math",
    'COMPILE_FLAGS "-Xptxas -O1"',
    "INCLUDE_DIRECTORIES ${CMAKE_SOURCE_DIR}/source",
]
LIBRARIES = """add_library(shared INTERFACE)
target_compile_definitions(shared INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:D=10>)
target_compile_options(shared INTERFACE -Wextra --extended-lambda)
add_library(middle INTERFACE)
target_include_directories(middle INTERFACE linked)
target_link_libraries(middle INTERFACE shared)
add_library(outside::imported INTERFACE IMPORTED)
target_include_directories(outside::imported INTERFACE imported)"""


def draw(random, source):
    def some(settings):
        return [setting for setting in settings if random.random() < 0.35]

    anywhere = some(ANYWHERE)
    split = random.randint(0, len(anywhere))
    on_target = some(ON_TARGET)
    before = some(BEFORE)
    if any("cuda_std" in line for line in on_target):
        # CMake then compiles with the older CXX_STANDARD, and so drops the feature.
        before = [line for line in before if "CXX_STANDARD" not in line]
    lines = [LIBRARIES, *before, *anywhere[:split]]
    lines += [f"add_library(twin OBJECT {source})", f"add_fatbin(k SOURCES {source})"]
    lines += anywhere[split:]
    for target, scope in (("twin", "PRIVATE"), ("k", "INTERFACE")):
        lines += [line.replace("<T>", target).replace("<S>", scope) for line in on_target]
    for setting in some(ON_SOURCE) + ["LANGUAGE CUDA"] * source.endswith(".cpp"):
        lines.append(f"set_source_files_properties({source} PROPERTIES {setting})")
    return "\n".join(lines)


def assert_twins_agree(folder, seeds, generator="Ninja", cmake="cmake"):
    """One build folder serves all seeds, so each change of the settings must rebuild too."""
    project = Project(folder, generator, cmake)
    for index, name in enumerate(FOLDERS):
        project.write(f"{name}/found.h", f"#define FOUND {index + 1}\n")
    project.write("k.cu", KERNEL)
    project.write("k.cpp", KERNEL)
    for seed in seeds:
        random = Random(seed)
        source = random.choice(["k.cu", "k.cu", "k.cpp"])
        config = random.choice(["Debug", "Release"])
        settings = draw(random, source)
        body = f"set(CMAKE_BUILD_TYPE {config})\nset(CMAKE_CUDA_ARCHITECTURES 90-real)\n{settings}"
        # CMake 4.5 advises against the commands that act on a folder.
        project.define(body, "CXX CUDA").configure("-Wno-error=dev")
        project.build()
        twin = dict(sections(read(project.binary / f"CMakeFiles/twin.dir/{source}.o")))
        ours, theirs = entries(project.file("k.fatbin")), entries(twin[".nv_fatbin"])
        assert sorted((e.arch, e.payload) for e in ours) == sorted(
            (e.arch, e.payload) for e in theirs
        ), body
