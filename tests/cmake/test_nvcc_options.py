"""nvcc is the authority on what an option does."""

import os

import pytest

from support.container import entries, only, slots
from support.nvcc_options import KERNEL, NOT_FOR_USERS, assert_same_as_nvcc, contents
from support.project import count
from support.tools import dependency, nvcc, program

SEED = int(os.environ.get("FATBIN_TEST_SEED", 11))
PARTS = 12


@pytest.mark.parametrize("part", range(PARTS))
def test_seeded_options_give_what_nvcc_gives(scratch, part):
    assert_same_as_nvcc(scratch, program("nvcc"), SEED, part, PARTS)


def test_kept_files_of_two_architectures_do_not_mix(project):
    project.define("add_fatbin(k SOURCES k.cu ARCHITECTURES 80 86 COMPILE_OPTIONS --keep)").build()
    for arch in ("80", "86"):
        assert f"{arch}0;".encode() in only(project.file("k.fatbin"), f"ptx {arch}").payload
        assert (project.binary / f"k.fatbin.dir/kept/k.k.{arch}/k.cpp1.ii").exists()


@pytest.mark.parametrize("compiler", ["nvcc", "nvrtc"])
def test_edited_options_file_rebuilds(project, compiler):
    project.write("inner.optf", "-Xptxas -O1")
    project.write("outer.optf", f'\ufeff-optf "{project.source}/inner.optf"\r\n')
    project.define(
        f"""add_fatbin(k SOURCES k.cu ARCHITECTURES 90 COMPILER {compiler}
          COMPILE_OPTIONS --options-file=${{CMAKE_SOURCE_DIR}}/outer.optf)"""
    ).build()
    assert b"-O 1" in only(project.file("k.fatbin"), "cubin 90").payload
    assert project.actions() == []
    project.write("inner.optf", "-Xptxas -O2 --compress-mode=speed")
    assert count(project.actions(), "packing") == 1
    assert b"-O 2" in only(project.file("k.fatbin"), "cubin 90").payload
    assert only(project.file("k.fatbin"), "ptx 90").codec == "lz4"
    assert project.actions() == []


def test_gpus_in_nvccs_variables_are_overruled_with_a_note(project):
    project.env["NVCC_APPEND_FLAGS"] = "-gencode arch=compute_80,code=sm_80 -maxrregcount=24"
    output = project.define("add_fatbin(k SOURCES k.cu ARCHITECTURES 90-real)").build()
    assert "'-gencode arch=compute_80,code=sm_80' has no effect" in output
    assert slots(project.file("k.fatbin")) == ["cubin 90"]
    assert b"-maxrregcount 24" in only(project.file("k.fatbin"), "cubin 90").payload


def test_tools_patch_equals_that_of_nvcc(project):
    source = project.write("k.cu", 'extern "C" __device__ int patch(int x) { return x * 3; }')
    options = "-astoolspatch --keep-device-functions"
    project.define(f"add_fatbin(k SOURCES k.cu ARCHITECTURES 90 COMPILE_OPTIONS {options})").build()
    nvcc("-fatbin", "-arch=sm_90", *options.split(), source)
    assert contents(project.file("k.fatbin")) == contents("k.fatbin")


def test_options_for_nvlink_arrive(project):
    project.write("own.cu", "__global__ void own() {}")
    project.define(
        """add_fatbin(k SOURCES k.cu own.cu COMPILER nvrtc ARCHITECTURES 90-real
          COMPILE_OPTIONS -Xnvlink --bogus)"""
    )
    assert "Unknown option '-bogus'" in project.build_error().replace("--bogus'", "-bogus'")


@pytest.mark.parametrize(
    "options", ["-maxrregcount=24", "-fmad=false", "--use_fast_math -Xptxas=-O1", "-lineinfo"]
)
def test_lto_takes_the_options(project, options):
    source = project.write("k.cu", KERNEL)
    body = f"add_fatbin(k SOURCES k.cu LTO ARCHITECTURES 90 COMPILE_OPTIONS {options})"
    project.define(f"{body}\nadd_fatbin(plain SOURCES k.cu LTO ARCHITECTURES 90)").build()
    assert shows(project.file("k.fatbin"), source)[options]
    assert not shows(project.file("plain.fatbin"), source)[options]


def shows(file, source):
    cubin, ptx = (entry.payload for entry in entries(file))
    return {
        "-maxrregcount=24": b"-maxrregcount 24" in cubin,
        "-fmad=false": ptx.count(b"add.rn.f32") >= 10,
        "--use_fast_math -Xptxas=-O1": b"approx.ftz" in ptx and b"-O 1" in cubin,
        "-lineinfo": b".debug_line" in cubin and source.name.encode() in ptx,
    }


def test_options_that_choose_the_result_are_refused(project):
    with_values = {"MF", "MT", "o", "odir"}
    theirs = {"x", "arch", "code", "gencode", "rdc", "optf", "dc", "dw", "dlto"}
    names = [name for name in NOT_FOR_USERS if name not in theirs]
    project.define(
        "\n".join(
            f"""add_fatbin(k{index} SOURCES k.cu ARCHITECTURES 90-virtual
              COMPILE_OPTIONS -{name}{"=file" * (name in with_values)})"""
            for index, name in enumerate(names)
        )
    )
    output = project.build("--", "-k", "0", status="failure")
    assert output.count("fatbin: error: '-") == len(names)
    assert not list(project.binary.glob("*.fatbin"))


def test_value_in_capitals_is_no_keyword(project):
    project.write("k.cu", "#ifdef NDEBUG\n#error\n#endif\n" + "__global__ void k() {}")
    project.define("add_fatbin(k SOURCES k.cu ARCHITECTURES 90-virtual COMPILE_OPTIONS -U NDEBUG)")
    project.configure("-DCMAKE_BUILD_TYPE=Release")
    project.build()
    assert slots(project.file("k.fatbin")) == ["ptx 90"]


def test_nvrtc_loses_no_kernel_to_odd_bytes(project):
    project.write("k.cu", '// first\r#include "h.h"\rextern "C" __global__ void a() {}\r')
    project.write("h.h", 'extern "C" __global__ void b() {}\n')
    project.define("add_fatbin(k SOURCES k.cu COMPILER nvrtc ARCHITECTURES 90-virtual)").build()
    assert only(project.file("k.fatbin"), "ptx 90").payload.count(b".entry") == 2
    project.write("h.h", '// \0\nextern "C" __global__ void b() {}\n')
    assert "h.h: it holds a NUL byte" in project.build_error()
    project.write("h.h", '// first\rextern "C" __global__ void b() {}\n')
    assert "h.h: a line ends in CR alone" in project.build_error()
    project.write("k.cu", '// \0\nextern "C" __global__ void a() {}\n')
    assert "k.cu: it holds a NUL byte" in project.build_error()


def test_tile_kernels_are_not_left_out_in_silence(project):
    body = "add_fatbin(k SOURCES k.cu ARCHITECTURES 90 COMPILE_OPTIONS --enable-tile -std=c++20)"
    project.define(body).configure(f"-DFATBIN_NVCC={dependency('cuda-newest/bin/nvcc')}")
    assert "tile kernels would be left out" in project.build_error()
