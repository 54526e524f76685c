"""OptiX IR, and PTX that calls OptiX, in the commands that inspect and pack."""

import sys

import pytest

from support.libraries import as_json
from support.samples import compiled, image, ltoir, packed, ptx
from support.tools import dependency, fatbin, read, refusal, run, toolkit, write

RAYGEN = """extern "C" __global__ void __raygen__main(unsigned* out) {
  asm("call (%0), _optix_get_launch_index_x, ();" : "=r"(*out));
}
"""

WITH_NVRTC = """import ctypes as c, sys
nvrtc, program, size = c.CDLL(sys.argv[1]), c.c_void_p(), c.c_size_t()
nvrtc.nvrtcCreateProgram(c.byref(program), open("k.cu", "rb").read(), b"k.cu", 0, None, None)
options = (c.c_char_p * 3)(b"--optix-ir", b"-arch=compute_89", b"-G")
assert nvrtc.nvrtcCompileProgram(program, 3, options) == 0
nvrtc.nvrtcGetOptiXIRSize(program, c.byref(size))
image = c.create_string_buffer(size.value)
nvrtc.nvrtcGetOptiXIR(program, image)
open("nvrtc.optixir", "wb").write(image.raw)
"""


def optix_ir(arch="75"):
    return compiled("optixir", "--optix-ir", f"-arch=compute_{arch}", source=RAYGEN)


@pytest.mark.parametrize("name", [None, "cuda-12.0", "cuda-12.4", "cuda-12.9", "cuda-newest"])
def test_optix_ir_of_each_toolkit_is_listed_checked_and_extracted(name):
    root = dependency(name) if name else toolkit()
    source = write("k.cu", RAYGEN)
    run(root / "bin/nvcc", "--optix-ir", "-arch=compute_86", source, "-o", "nvcc.optixir")
    made = {"nvcc": "86"}
    if name != "cuda-12.0":  # It is installed without NVRTC.
        library = next(root.glob("lib*/libnvrtc.so.1?"))
        run(sys.executable, "-c", WITH_NVRTC, library, env={"LD_LIBRARY_PATH": library.parent})
        made["nvrtc"] = "89"
    for stem, arch in made.items():
        file = f"{stem}.optixir"
        [row] = as_json("list", file)
        assert (row["kind"], row["arch"], row["opaque"]) == ("optix-ir", arch, True)
        assert row["size"] == len(read(file))
        assert "only the header of OptiX IR can be checked" in fatbin("check", file).stdout
        fatbin("extract", file, "-o", "out", "--kind=optix-ir")
        assert read(f"out/{stem}.0.sm_{arch}.optixir") == read(file)


def test_what_cannot_be_judged_is_refused():
    file = optix_ir()
    for option in ("--gpu=90", "--driver=13.0", "--kernel=which", "--relocatable", "--load"):
        assert f"{option.split('=')[0]} cannot be checked: " in refusal("check", file, option)
    fatbin("check", file, "--max-size=1MB")
    assert "over the budget" in refusal("check", file, "--max-size=100")
    assert "optix-ir" in fatbin("diff", file, optix_ir("86")).stdout


def test_cuts_that_the_header_shows():
    whole = read(optix_ir())
    for size in (16, 20, 24, 40, 56, 57, len(whole) - 1):
        for command in ("list", "check"):
            message = refusal(command, write("cut.optixir", whole[:size]))
            assert "cut.optixir: damaged" in message and "cut off" in message


def test_nothing_packs_it():
    file = optix_ir()
    for kind in ("nvvm", "ptx", "elf"):
        message = refusal("--create=k.fatbin", "--compress=false", image(kind, "75", file))
        assert "IMAGE optix-ir" in message and "fatbin embed --data" in message
    assert "this is OptiX IR" in refusal("repack", file, "-o", "k.fatbin")
    assert "this is OptiX IR" in refusal("shrink", file, "-o", "small", "--gpu=90")
    assert "can hold optix-ir" in refusal("embed", file, "--solid", "--pack=k.fatpack")
    assert as_json("list", packed("lto.fatbin", image("nvvm", "90", ltoir())))[0]["kind"] == "ltoir"


def test_ptx_that_calls_optix_is_sound_but_not_for_the_driver():
    bare = ptx("75", source=RAYGEN)
    for file in (bare, packed("k.fatbin", image("ptx", "75", bare))):
        said = fatbin("check", file, "--gpu=90", "--kernel=__raygen__main").stdout
        assert "sound: 1 image verified" in said and "only OptiX can load" in said
        assert "calls _optix_get_launch_index_x, which only" in refusal("check", file, "--load")
    own = """extern "C" __device__ __noinline__ int _optix_own(int x) { return x * x; }
    __global__ void k(int* out) { asm("// call _optix_trace;"); *out = _optix_own(*out); }"""
    assert b"_optix_own" in read(ptx("75", source=own))
    assert "OptiX" not in fatbin("check", ptx("75", source=own)).stdout
