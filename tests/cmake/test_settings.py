"""What reaches the device code from the build type, the toolchain and the toolkit."""

import os
import re
import time

import pytest

from support.container import only, slots
from support.project import Project, count
from support.samples import cubin
from support.tools import ROOT, dependency, fatbin, program, read, run, toolkit, write

COMPILERS = ["nvcc", "nvrtc"]


def asserting(project, condition, name="k.cu"):
    project.write(name, f"static_assert({condition});\n__global__ void k() {{}}")


@pytest.mark.parametrize("compiler", COMPILERS)
def test_build_type_reaches_device_code_without_the_cuda_language(scratch, compiler):
    project = Project(scratch, "Ninja Multi-Config")
    project.write(
        "k.cu",
        """struct Shared { int value;
        #ifndef NDEBUG
          int guard;
        #endif
        };
        __device__ char probe[sizeof(Shared)];""",
    )
    body = f"add_fatbin(k SOURCES k.cu COMPILER {compiler} ARCHITECTURES 90-virtual)"
    project.define(body, "CXX")
    for config, size in (("Debug", 8), ("Release", 4)):
        project.build("--config", config)
        assert b"probe[%d]" % size in only(project.binary / config / "k.fatbin", "ptx 90").payload


@pytest.mark.parametrize("compiler", COMPILERS)
def test_cross_build_has_the_abi_of_the_target(project, compiler):
    asserting(project, "char(200) > 0 && wchar_t(-1) > 0")
    toolchain = write(
        "aarch64.cmake",
        f"""set(CMAKE_SYSTEM_NAME Linux)
        set(CMAKE_SYSTEM_PROCESSOR aarch64)
        set(CMAKE_CXX_COMPILER {program("aarch64-linux-gnu-g++")})""",
    )
    body = f"add_fatbin(k SOURCES k.cu COMPILER {compiler} ARCHITECTURES 90-virtual)"
    project.define(body, "CXX").configure(f"-DCMAKE_TOOLCHAIN_FILE={toolchain}")
    project.build()
    assert slots(project.file("k.fatbin")) == ["ptx 90"]


def test_default_gcc_that_is_too_new(scratch):
    for name in ("gcc", "g++"):
        real = program(name).resolve()
        write(f"new/{name}", f'#!/bin/sh\nexec {real} -w -U__GNUC__ -D__GNUC__=99 "$@"\n').chmod(
            0o755
        )
    path = f"{scratch}/new:{os.environ['PATH']}"
    body = "add_fatbin(k SOURCES k.cu ARCHITECTURES 90-real)"

    own = Project(scratch / "own").define(body, "CXX")
    own.env = {"PATH": path, "CXX": program("g++")}
    own.build()
    assert only(own.file("k.fatbin"), "cubin 90").payload == read(cubin())

    none = Project(scratch / "none").define(body)
    none.env = {"PATH": path}
    assert "name an older one with CMAKE_CUDA_HOST_COMPILER" in none.build_error()


@pytest.mark.parametrize("compiler", COMPILERS)
def test_options_for_other_compilers_do_no_harm(project, compiler):
    project.define(
        f"""add_compile_options(-Wall -march=native -Werror)
        add_library(flags INTERFACE)
        target_compile_options(flags INTERFACE
          -Wall -pthread -g -O2 --expt-relaxed-constexpr --extended-lambda)
        add_fatbin(k SOURCES k.cu COMPILER {compiler} ARCHITECTURES 90-real
          LINK_LIBRARIES flags)""",
        "CXX",
    ).build()
    fatbin("check", project.file("k.fatbin"), "--kernel=which")


@pytest.mark.parametrize(
    "setting, standard",
    [
        ("set(CMAKE_CXX_STANDARD 20)", 202002),
        ("set(CMAKE_CXX_STANDARD 11)", 201703),
        ("target_compile_features(used INTERFACE cxx_std_20)", 202002),
        ("target_compile_features(used INTERFACE cxx_std_17 $<$<BOOL:0>:cxx_std_20>)", 201703),
        ("set(CMAKE_CUDA_STANDARD 23)", 202002),
        ("set(CMAKE_CXX_STANDARD 20)\nset(CMAKE_CUDA_STANDARD 17)", 201703),
    ],
)
def test_standard(project, setting, standard):
    asserting(project, f"__cplusplus == {standard}")
    project.define(
        f"""add_library(used INTERFACE)
        {setting}
        add_fatbin(k SOURCES k.cu COMPILER nvrtc ARCHITECTURES 90-virtual LINK_LIBRARIES used)""",
        "CXX",
    ).build()
    assert slots(project.file("k.fatbin")) == ["ptx 90"]


def test_flags_overrule_the_usual_standard(project):
    asserting(project, "__cplusplus == 202002")
    project.define(
        """set(CMAKE_CXX_STANDARD 17)
        set(CMAKE_CUDA_FLAGS -std=c++20)
        add_fatbin(k SOURCES k.cu ARCHITECTURES 90-virtual)"""
    ).build()


@pytest.mark.parametrize(
    "setting",
    ["target_compile_options(used INTERFACE -rdc=true)", "set(CMAKE_CUDA_FLAGS -rdc=true)"],
)
def test_relocatable_code_from_flags_is_linked(project, setting):
    project.define(
        f"""add_library(used INTERFACE)
        {setting}
        add_fatbin(k SOURCES k.cu ARCHITECTURES 90-real LINK_LIBRARIES used)"""
    ).build()
    executable = 2
    assert only(project.file("k.fatbin"), "cubin 90").payload[16] == executable
    fatbin("check", project.file("k.fatbin"), "--kernel=which", "--gpu=90")


def test_gpus_in_flags(project):
    project.define(
        """add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-arch=sm_75>)
        add_fatbin(named SOURCES k.cu ARCHITECTURES 90-real)
        set_directory_properties(PROPERTIES COMPILE_OPTIONS "")
        add_fatbin(property SOURCES k.cu COMPILER nvrtc)
        set_property(TARGET property PROPERTY CUDA_ARCHITECTURES 89-real)
        set(CMAKE_CUDA_ARCHITECTURES OFF)
        set(CMAKE_CUDA_FLAGS "-gencode arch=compute_80,code=[sm_86,compute_80]")
        add_fatbin(flags SOURCES k.cu)"""
    ).build()
    assert slots(project.file("named.fatbin")) == ["cubin 90"]
    assert sorted(slots(project.file("property.fatbin"))) == ["cubin 86", "cubin 89", "ptx 80"]
    assert sorted(slots(project.file("flags.fatbin"))) == ["cubin 86", "ptx 80"]


def test_empty_architectures_are_announced(project):
    project.define('set(EMPTY "")\nadd_fatbin(k SOURCES k.cu ARCHITECTURES ${EMPTY})')
    assert "ARCHITECTURES is empty, so the default counts" in project.configure()


def release_of(file):
    return re.search(rb"release (\d+\.\d+)", only(file, "cubin 90").payload)[1].decode()


def test_each_fatbin_keeps_its_toolkit(project):
    project.define(
        f"""set(FATBIN_ARCHITECTURES 90-real)
        set(FATBIN_NVCC {dependency("cuda-newest/bin/nvcc")})
        add_fatbin(a SOURCES k.cu COMPILER nvrtc)
        set(FATBIN_NVCC {toolkit()}/bin/nvcc)
        add_fatbin(b SOURCES k.cu COMPILER nvrtc)"""
    )
    project.env["LD_LIBRARY_PATH"] = dependency("cuda-newest/lib")
    project.build()
    assert [release_of(project.file(f"{name}.fatbin")) for name in "ab"] == ["13.5", "13.0"]


def test_change_of_toolkit_builds_everything_again(project, scratch):
    link = scratch / "links/cuda"
    link.parent.mkdir()
    link.symlink_to(toolkit())
    project.define("add_fatbin(k SOURCES k.cu ARCHITECTURES 90)")
    project.configure(f"-DCUDAToolkit_ROOT={link}")

    def releases():
        assert count(project.actions(), "compiling") == 1
        file = project.file("k.fatbin")
        return release_of(file), only(file, "ptx 90").version

    first = releases()
    time.sleep(0.03)
    link.unlink()
    link.symlink_to(dependency("cuda-newest"))
    second = releases()
    assert (first[0], second[0]) == ("13.0", "13.5") and first[1] < second[1]
    project.configure(f"-DCUDAToolkit_ROOT={toolkit()}")
    assert releases() == first


def test_library_may_wait_for_a_target_that_waits_for_the_fatbin(project):
    project.write("core.c", "int core;")
    project.define(
        """add_library(core STATIC core.c)
        add_fatbin(k SOURCES k.cu COMPILER nvrtc ARCHITECTURES 90-real LINK_LIBRARIES core)
        add_custom_target(between)
        add_dependencies(between k)
        add_dependencies(core between)""",
        "C",
    ).build("--target", "core")
    assert slots(project.file("k.fatbin")) == ["cubin 90"]


def test_users_variables_have_no_effect(project):
    """Every name that the package has for a variable is set, and in the cache too where CMake's
    own cmake_parse_arguments does not let that show through."""
    text = "".join(file.read_text() for file in ROOT.glob("cmake/**/*.cmake"))
    names = set(re.findall(r"\$\{([A-Za-z][A-Za-z0-9_]*)\}", text)) | {"image_for_90"}
    names = {n for n in names if not re.match("CMAKE_|FATBIN_|PROJECT_|ARG[CNV]|LLVM_ROOT", n)}
    project.write("own.cu", "__device__ int own;")
    body = """set(FATBIN_ARCHITECTURES 80-real 90)
        add_fatbin(library SOURCES own.cu RELOCATABLE LTO)
        add_fatbin(k SOURCES k.cu LINK_LIBRARIES library LTO)
        add_fatbin(rtc SOURCES k.cu COMPILER nvrtc)
        add_executable(app dump.c)
        embed_fatbin(app k)
        embed_fatbin(app rtc SOLID)
        enable_testing()
        add_fatbin_test(k GPUS 90)"""

    def generated(prefix):
        project.define(prefix + body, "C").configure()
        files = [*project.binary.glob("*.dir/*"), *project.binary.glob("*.ninja")]
        files.append(project.binary / "CTestTestfile.cmake")
        return {
            file: re.sub(rb"_BACKTRACE_TRIPLES.*", b"", read(file))
            for file in files
            if file.is_file()
        }

    clean = generated("")
    cached = [name for name in names if not re.fullmatch("[a-z]+_[A-Z_]+", name)]
    settings = [f'set({name} logo.png CACHE STRING "")\n' for name in cached]
    settings += [f"set({name} logo.png)\n" for name in names]
    assert len(names) > 150 and generated("".join(settings)) == clean


def test_example(project):
    project.copy_example("settings").build()
    assert "100% tests passed" in run("ctest", "--test-dir", project.binary, "-R", "check").stdout
