import os
import re
import shutil

import pytest

from support.clang import TOOLKITS, build_for_the_gpu, build_whole_program, clang, cuda_path
from support.container import entries, only, sections, slots
from support.project import Project, count
from support.tools import dependency, fatbin, program, read, run, write

MATHS = """extern "C" __global__ void k(float* x) {
  x[0] = x[1] / x[2];
  x[3] = sqrtf(x[4]);
  x[5] = x[6] * x[7] + x[8];
  x[9] = x[10] != x[10];
}
"""


def ptx_of(project, name, arch="90"):
    return only(project.file(f"{name}.fatbin"), f"ptx {arch}").payload.decode()


def fatbins(**keywords):
    return "\n".join(
        f"add_fatbin({name} SOURCES k.cu COMPILER clang {words})"
        for name, words in keywords.items()
    )


def test_example_mixed_module_and_whole_programs(scratch):
    results = build_for_the_gpu(scratch)
    for name in ("with_clang", *(f"whole-{release}" for release in TOOLKITS)):
        assert "No GPU" in run(results / name, status=77, env={"CUDA_VISIBLE_DEVICES": ""}).stdout
        fatbin("check", results / name, "--gpu", "90,120")
    linked = dict(sections(only(results / "mixed.fatbin", "cubin 90").payload))
    assert {".text.call", ".text.triple", ".text._Z5twicei"} <= set(linked)
    if destination := os.environ.get("FATBIN_CARRY_TO"):
        shutil.copytree(results, f"{destination}/clang", dirs_exist_ok=True)


def test_clang_19_with_cuda_13(project):
    """It passes --image, which the fatbinary of CUDA 13 refuses."""
    assert "--image=" in build_whole_program("13.0", "whole", version=19)
    fatbin("check", "whole", "--gpu", "90")
    project.define(fatbins(k="ARCHITECTURES 90 120 PTX_ARCHITECTURE 90")).configure(clang(19))
    project.build()
    assert slots(project.file("k.fatbin")) == ["cubin 90", "ptx 90", "cubin 120"]


def test_keywords_and_options(project):
    project.write("k.cu", MATHS)
    project.define(
        "set(FATBIN_ARCHITECTURES 90)\n"
        + fatbins(
            plain="ARCHITECTURES 90 110-real",
            fast="FAST_MATH LINEINFO COMPILE_OPTIONS -g0 --extended-lambda -Xcompiler -Wall,-O0",
            single="COMPILE_OPTIONS -fmad=false --prec-div=false -maxrregcount=32 -Werror -Wall",
            debug="DEBUG COMPILE_OPTIONS -O2",
            own="COMPILE_OPTIONS -O0 -g -mllvm -nvptx-prec-divf32=0 -Xcuda-ptxas -dlcm=cg",
            library="RELOCATABLE PTXAS_OPTIONS $<$<CUDA_COMPILER_ID:Clang>:-O1>",
        )
    ).configure(clang())
    assert "warning" not in project.build()

    def has(name, *texts):
        return [text for text in texts if text not in ptx_of(project, name)] == []

    def options(name):
        return only(project.file(f"{name}.fatbin"), "ptx 90").options

    assert has("plain", "div.rn.f32", "sqrt.rn.f32", "fma.rn.f32") and not has("plain", ".loc")
    assert slots(project.file("plain.fatbin")) == ["cubin 90", "ptx 90", "cubin 110"]
    assert has("fast", "div.approx.ftz", "sqrt.approx.ftz", "setp.nan", ".loc", "sm_90\n")
    assert has("single", "div.full.f32", "sqrt.rn.f32") and not has("single", "fma.")
    assert "maxrregcount=32" in options("single")
    for name in ("debug", "own"):
        assert has(name, ".target sm_90, debug") and "-g" in options(name).split()
    assert has("own", "div.approx") and "-dlcm=cg" in options("own")
    assert "-O1" in options("library")
    fatbin("check", "--relocatable", project.file("library.fatbin"), "--gpu", "90")


@pytest.mark.parametrize("release, generator", [("13.0", "Ninja"), ("12.9", "Unix Makefiles")])
def test_kernel_library_and_rebuilds(scratch, release, generator):
    project = Project(scratch / "a é", generator)
    project.write("in clude/step.h", "#define STEP 1\n")
    project.write(
        "k.cu",
        """#include <nv/target>
        #include "step.h"
        constexpr int gpus[] = {__CUDA_ARCH_LIST__};
        static_assert(sizeof gpus == 8 && gpus[0] == 800 && gpus[1] == 900);
        static_assert(__cplusplus == 202002 && sizeof(TEXT) == 7 && FOR_CLANG);
        #if defined(HOPPER) != (__CUDA_ARCH__ == 900) || !defined(NDEBUG) || defined(FOR_NVCC)
        #error
        #endif
        template <class E> __global__ void fill(E* x) { *x = STEP; }""",
    )
    launcher = write("launcher", '#!/bin/sh\necho "$1" >>"$0.log"\nexec "$@"\n')
    launcher.chmod(0o755)
    project.define(
        """set(CMAKE_CUDA_STANDARD 20)
        add_library(uses INTERFACE)
        target_compile_definitions(uses INTERFACE $<$<COMPILE_LANG_AND_ID:CUDA,Clang>:FOR_CLANG>
          $<$<CUDA_COMPILER_ID:NVIDIA>:FOR_NVCC>)
        add_fatbin(k SOURCES k.cu COMPILER clang ARCHITECTURES 80-real 90a-real LINK_LIBRARIES uses
          VARIANT T float double KERNELS "fill<T>" INCLUDE_DIRECTORIES "in clude"
          COMPILE_DEFINITIONS [[TEXT="a, $`b"]])
        fatbin_for_architectures(k 90a COMPILE_DEFINITIONS HOPPER)"""
    )
    nvcc = [] if release == "13.0" else [f"-DFATBIN_NVCC={dependency('cuda-12.9/bin/nvcc')}"]
    settings = ["-DCMAKE_BUILD_TYPE=Release", f"-DCMAKE_CUDA_COMPILER_LAUNCHER={launcher}"]
    project.configure(clang(), *settings, *nvcc)
    project.build()
    for value in ("float", "double"):
        file = project.file(f"k.variants/k-{value}.fatbin")
        assert slots(file) == ["cubin 80", "cubin 90a"]
        assert all(f"_Z4fillI{value[0]}E".encode() in entry.payload for entry in entries(file))
    assert read("launcher.log").count(b"clang++-22") == 4
    (depfile, *_) = project.binary.rglob("*.ptx.d")
    (header,) = re.findall(r"\S+/cuda_runtime.h\b", depfile.read_text())
    assert os.path.samefile(header, cuda_path(release) / "include/cuda_runtime.h")
    assert project.actions() == []
    project.write("in clude/step.h", "#define STEP 2\n")
    assert count(project.actions(), "with clang") == 4


def test_refusals(project):
    for words, option, message in [
        ("LTO", clang(), "clang cannot write the LTO IR"),
        ("ARCHITECTURES 100", clang(19), "does not know sm_100"),
        ("", clang(14), "is too old"),
        ("", "-DFATBIN_CLANG=/nowhere/clang", "'/nowhere/clang', which is no program"),
        ("", f"-DFATBIN_CLANG={program('g++')}", "is not clang"),
        ("ARCHITECTURES 90 COMPILE_OPTIONS --offload-arch=sm_80", clang(), "cannot be a compile"),
    ]:
        assert message in project.define(fatbins(k=words)).configure_error(option)
    refused = {
        "-Xcudafe --display_error_number": "clang has nothing like nvcc's '-Xcudafe --display",
        "--keep": "clang has nothing like nvcc's '--keep'",
        "--extra-device-vectorization": "'--extra-device-vectorization'",
        "--cuda-path=/ -fno-such-option": "'--cuda-path=/' has no effect",
        "-emit-llvm": "'-emit-llvm' cannot be a compile option",
    }
    each = {f"k{at}": f"ARCHITECTURES 90 COMPILE_OPTIONS {o}" for at, o in enumerate(refused)}
    project.define(fatbins(**each)).configure(clang())
    output = project.build("--", "-k0", status="failure")
    assert [text for text in refused.values() if text not in output] == []
    assert not list(project.binary.glob("*.fatbin"))


def test_cross_build_has_the_targets_types(project):
    project.write(
        "k.cu",
        """static_assert(char(-1) > 0 && wchar_t(-1) > 0);
        #ifndef __aarch64__
        #error
        #endif
        __global__ void k() {}""",
    )
    project.define(fatbins(k="ARCHITECTURES 90"), "CXX").configure(
        *(clang(), "-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64"),
        f"-DCMAKE_CXX_COMPILER={program('aarch64-linux-gnu-g++')}",
    )
    project.build()
    assert "_Z1kv" in ptx_of(project, "k")


def machine_code(image):
    (cubin,) = [entry for entry in entries(image) if entry.kind == "cubin"]
    parts = sections(cubin.payload)
    code = {name: data for name, data in parts if re.match(r"\.text|\.nv\.(info|const)", name)}
    return cubin.arch, code, sorted(name for name, _ in parts)


def test_twin_of_an_object_library_where_clang_is_the_language(scratch):
    # CMake 3.25 tries clang only with GPUs that CUDA 13 has dropped.
    project = Project(scratch, "Ninja Multi-Config", dependency("cmake-newest/bin/cmake"))
    seen = "FLAG, FOLDER, OF_CLANG, LINKED, __cplusplus"
    project.write(
        "k.cu",
        MATHS
        + f"""#if defined(OF_NVCC) || defined(__STRICT_ANSI__)
        #error
        #endif
        __constant__ long seen[] = {{{seen}}};""",
    )
    project.write(
        "other.cu", "#if defined(OF_CLANG) || !OF_NVCC || !__NVCC__\n#error\n#endif\n" + MATHS
    )
    project.define(
        """set(CMAKE_CUDA_ARCHITECTURES OFF)
        set(CMAKE_CUDA_STANDARD 20)
        string(APPEND CMAKE_CUDA_FLAGS " --offload-arch=sm_90 -DFLAG=1 -Xcuda-ptxas -dlcm=cg")
        string(APPEND CMAKE_CUDA_FLAGS_RELEASE " -ffast-math")
        add_compile_options(-Wall -ffp-contract=off -DFOLDER=2
          $<$<CUDA_COMPILER_ID:Clang>:-DOF_CLANG=3> $<$<CUDA_COMPILER_ID:NVIDIA>:--restrict>)
        add_library(uses INTERFACE)
        target_compile_definitions(uses INTERFACE $<$<CUDA_COMPILER_ID:NVIDIA>:OF_NVCC>)
        target_compile_options(uses INTERFACE
          "$<$<COMPILE_LANG_AND_ID:CUDA,Clang>:-DLINKED=4;-fgpu-flush-denormals-to-zero>")
        add_library(twin OBJECT k.cu)
        target_link_libraries(twin PRIVATE uses)
        add_fatbin(k SOURCES k.cu LINK_LIBRARIES uses)
        add_fatbin(other SOURCES other.cu COMPILER nvcc LINK_LIBRARIES uses)""",
        "CUDA",
    ).configure(
        f"-DCMAKE_CUDA_COMPILER={program('clang++-22')}",
        "-DCMAKE_CUDA_ARCHITECTURES=90",
        "-Wno-error=dev",
    )
    project.build("--target", "other")
    for config in ("Debug", "Release", "RelWithDebInfo"):
        project.build("--config", config, "--target", "k", "twin")
        twin = dict(sections(read(project.binary / f"CMakeFiles/twin.dir/{config}/k.cu.o")))
        ours = machine_code(project.binary / config / "k.fatbin")
        assert ours == machine_code(twin[".nv_fatbin"]), config


def test_internal_kernels_keep_their_names_in_a_link(project):
    internal = """namespace { template <int N> __global__ void hidden(int* x) { *x = N; } }
        static __global__ void own(int* x) { *x = 1; }
        void use() { own<<<1, 1>>>(nullptr); }"""
    project.write("k.cu", internal)
    project.write("other.cu", "__global__ void other() {}")
    project.define(fatbins(k='KERNELS "hidden<1>" SOURCES other.cu ARCHITECTURES 90-real'))
    project.configure(clang())
    project.build()
    fatbin("check", project.file("k.fatbin"), "--kernel=hidden<1>", "--kernel=own,other,hidden")
    assert " own(int*)\n" in fatbin("list", "--kernels", project.file("k.fatbin")).stdout
