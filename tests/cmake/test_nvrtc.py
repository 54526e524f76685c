import os

import pytest

from support.container import only, slots
from support.project import GENERATORS, Project, count
from support.tools import fatbin, program, read, refusal, run, toolkit, write

MARKED = '#include "outer.h"\nextern "C" __global__ void k(int* out) { *out = MARK; }\n'


@pytest.mark.parametrize("generator", GENERATORS)
def test_headers_are_tracked(scratch, generator):
    project = Project(scratch, generator)
    project.write("k.cu", "\ufeff" + MARKED.replace("\n", "\r\n"))
    project.write("outer.h", "#include CHOSEN\n")
    project.write("my é/inner.h", "#define MARK 1001\n")
    project.define(
        """add_fatbin(k SOURCES k.cu COMPILER nvrtc ARCHITECTURES 80-real 90
          INCLUDE_DIRECTORIES "my é" COMPILE_DEFINITIONS CHOSEN="inner.h")"""
    ).build()
    assert slots(project.file("k.fatbin")) == ["cubin 80", "cubin 90", "ptx 90"]
    assert project.actions() == []
    project.write("my é/inner.h", "#define MARK 2002\n")
    assert count(project.actions(), "with NVRTC") == 2
    assert b"2002" in only(project.file("k.fatbin"), "ptx 90").payload


def test_headers_are_tracked_however_they_are_reached(project):
    project.write("k.cu", MARKED)
    project.write("real/include/outer.h", '#include "../mark.h"\n')
    project.write("real/mark.h", "#define MARK (1001 + FIRST)\n")
    project.write("first.h", "#define FIRST 0\n")
    (project.source / "link").symlink_to("real/include")
    spellings = ["-I @/link", "-I=@/link", '"-I @/link"', "--include-path @/link"]
    calls = [f"nvrtc COMPILE_OPTIONS {words}" for words in spellings]
    project.define(
        "\n".join(
            f"""add_fatbin(k{number} SOURCES k.cu ARCHITECTURES 90 COMPILER {words}
              -include @/first.h -res-usage -Werror all-warnings)"""
            for number, words in enumerate([*calls, "nvcc COMPILE_OPTIONS -I@/link"])
        ).replace("@", "${CMAKE_SOURCE_DIR}")
    ).build()
    assert project.actions() == []
    for file, old, new, mark in [
        ("real/mark.h", "1001", "2002", b"2002"),
        ("first.h", "0", "5", b"2007"),
    ]:
        project.edit(file, old, new)
        project.build()
        for number in range(5):
            assert mark in only(project.file(f"k{number}.fatbin"), "ptx 90").payload


def test_no_host_compiler_is_needed(project, scratch):
    (scratch / "bin").mkdir()
    for path in (*map(program, ("cmake", "ninja", "uname")), toolkit() / "bin/nvcc"):
        os.symlink(path, scratch / "bin" / path.name)
    project.env = {"PATH": scratch / "bin"}
    project.write("k.cu", "#include <cuda/std/cstdint>\n__device__ int a[] = {__CUDA_ARCH_LIST__};")
    project.define("add_fatbin(k SOURCES k.cu COMPILER nvrtc ARCHITECTURES 80 90)").build()
    assert b"a[8] = {32, 3, 0, 0, 132, 3" in only(project.file("k.fatbin"), "ptx 80").payload


def test_keywords_mean_what_they_mean_for_nvcc(project):
    project.write("f.cu", "__device__ float f(float x) { return 1 / x; }")
    project.write("k.cu", "__device__ float f(float);\n__global__ void k(float* x) { *x = f(*x); }")
    project.define(
        """set(FATBIN_ARCHITECTURES 90)
        add_fatbin(fast SOURCES f.cu COMPILER nvrtc RELOCATABLE FAST_MATH LINEINFO)
        add_fatbin(debug SOURCES f.cu COMPILER nvrtc RELOCATABLE DEBUG)
        add_fatbin(lto SOURCES f.cu COMPILER nvrtc RELOCATABLE LTO)
        add_fatbin(with_nvcc SOURCES k.cu LTO LINK_LIBRARIES lto)"""
    ).build()
    assert b"approx.ftz" in only(project.file("fast.fatbin"), "ptx 90").payload
    assert b".debug_line" in only(project.file("fast.fatbin"), "cubin 90").payload
    assert b".debug_info" in only(project.file("debug.fatbin"), "cubin 90").payload
    assert b"rcp.rn" in only(project.file("with_nvcc.fatbin"), "ptx 90").payload


def test_missing_library_concerns_only_its_users(project):
    project.define("add_fatbin(k SOURCES k.cu)").configure("-DFATBIN_NVRTC_LIBRARY=/none")
    project.define("add_fatbin(k SOURCES k.cu COMPILER nvrtc)")
    assert "Install the package cuda-nvrtc" in project.configure_error()


def test_command_makes_each_kind():
    write("k.cu", MARKED)
    write("outer.h", "#define MARK VALUE\n")
    common = ["nvrtc", "k.cu", "-DVALUE=77"]
    fatbin(*common, "--arch=compute_90", "-o", "k.ptx", "--depfile=k.d")
    assert b"77" in read("k.ptx") and b"\0" not in read("k.ptx") and b"/outer.h" in read("k.d")
    for _ in range(2):
        fatbin(*common, "--arch", "sm_90a", "-o", "k.cubin", "--depfile=k.d")
    assert "sm_90 runs cubin sm_90a" in fatbin("check", "k.cubin", "--gpu=90").stdout
    fatbin(*common, "--arch=sm_90", "--lto", "-o", "k.ltoir")
    assert read("k.ltoir").startswith(bytes.fromhex("ed434e7f"))
    assert sorted(os.listdir()) == ["k.cu", "k.cubin", "k.d", "k.ltoir", "k.ptx", "outer.h"]


def test_options_print_in_a_fixed_order():
    words = ["-I", "a b", "--fast-math", "-DX", "--lto", "--arch=sm_90", "--print-options"]
    printed = fatbin("nvrtc", "k.cu", *words, "--", "-std=c++20", "-G", "-lineinfo", "-rdc=true")
    assert printed.stdout.splitlines() == [
        "--gpu-architecture=sm_90",
        "--generate-line-info",
        "--device-debug",
        "--use_fast_math",
        "--relocatable-device-code=true",
        "--dlink-time-opt",
        "-DX",
        "-Ia b",
        "-std=c++20",
    ]


@pytest.mark.parametrize(
    "words, cause",
    [
        ("--arch=sm_90 -- -arch=sm_80", "second architecture"),
        ("--arch=sm_90 -- --gpu-architecture sm_80", "second architecture"),
        ("--arch=sm_90 --arch=sm_80", "second architecture"),
        ("--arch=90", "write sm_90 for a cubin or compute_90"),
        ("--arch=lto_90", "not an architecture"),
        ("--arch=sm_90 --lto -- -rdc=false", "contradicts LTO"),
        ("--arch=sm_90 -- -dlto", "ask for it with --lto"),
        ("--arch=sm_90 -- -O3", "always optimises"),
        ("--arch=compute_90", "k.cubin: these options give ptx"),
        ("--arch=sm_90 --library=/none.so", "cannot load /none.so; install NVRTC"),
        ("--arch=sm_90", 'k.cu(2): error: identifier "oops" is undefined'),
    ],
)
def test_refusals(words, cause):
    write("k.cu", "\n__global__ void k() { oops; }\n")
    assert cause in refusal("nvrtc", "k.cu", "-o", "k.cubin", *words.split())


def test_example(project):
    project.copy_example("nvrtc").build()
    assert (
        "No GPU" in run(project.file("nvrtc"), status=77, env={"CUDA_VISIBLE_DEVICES": ""}).stdout
    )
