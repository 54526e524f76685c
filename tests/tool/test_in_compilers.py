"""nvcc and clang with our tool in place of fatbinary."""

import os
from pathlib import Path

import pytest

from support.container import entries, slots
from support.programs import FLOWS, build_program, listed_images, wrapped_nvcc
from support.samples import image
from support.tools import PREFIX, cuobjdump, fatbin, program, read, run, toolkit, write

CLANG_KERNEL = """
extern "C" unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, void* = 0);
extern "C" __attribute__((global)) void k(int* out) { *out = 1; }
"""


def section(file, name):
    run("objcopy", "-O", "binary", "-j", name, file, "section")
    return read("section")


@pytest.mark.parametrize("flow", FLOWS)
def test_nvcc_builds_whole_programs(flow):
    assert "fatbin" not in build_program(wrapped_nvcc(), flow)
    calls = Path("calls").read_text()
    assert "--embedded-fatbin" in calls and "-link" in calls
    assert ("--device-c" in calls) == FLOWS[flow][1]
    expected = {"ptx": "sm_80.ptx", "90a": "sm_90a.cubin", "100f": "sm_100f.cubin"}
    listing = cuobjdump("-lelf", "-lptx", "app").replace("sm_100.", "sm_100f.")
    assert expected.get(flow, "sm_90.cubin") in listed_images(listing)
    assert "_Z6kernelPi" in cuobjdump("-symbols", "-ptx", "app")
    run("./app", status=77, env={"CUDA_VISIBLE_DEVICES": ""})


def test_nvcc_embeds_the_same_bytes_with_either_tool():
    source = write("k.cu", "__global__ void k(int* out) { *out = 1; }")
    for compiler, output in ((program("nvcc"), "theirs.o"), (wrapped_nvcc(), "ours.o")):
        run(compiler, "-c", "-arch=sm_90", source, "-o", output)
    assert section("ours.o", ".nv_fatbin") == section("theirs.o", ".nv_fatbin") != b""
    assert section("ours.o", ".nvFatBinSegment") == section("theirs.o", ".nvFatBinSegment")


@pytest.mark.parametrize("name", ["clang++", "clang++-19"])
def test_clang_uses_it(name):
    """This clang passes --image, which the fatbinary of CUDA 13 refuses."""
    write("k.cu", "#include <cuda_runtime_api.h>\n" + CLANG_KERNEL)
    run(
        program(name),
        f"-B{PREFIX}/libexec/fatbin",
        *("-c", "k.cu", "--cuda-gpu-arch=sm_80", "--cuda-include-ptx=all", "-nocudainc"),
        *("-nocudalib", f"--cuda-path={toolkit()}", "-Wno-unknown-cuda-version"),
        f"-I{toolkit()}/include",
    )
    assert slots(section("k.o", ".nv_fatbin")) == ["cubin 80", "ptx 80"]


@pytest.mark.parametrize("compiler", ["gcc", "g++", "clang++"])
@pytest.mark.parametrize("style", [[], ["--no-asm"]])
@pytest.mark.parametrize("flow", [[], ["--device-c"], ["--link"], ["--device-c", "--link"]])
def test_include_file_carries_its_own_data(compiler, style, flow):
    fatbin(
        "--create=k.fatbin", "-fatbin=k.inc", image("elf", "90"), image("ptx", "90"), *style, *flow
    )
    expected = read("k.fatbin")
    os.remove("k.fatbin")
    wrapper = "__fatbinwrap_id" if "--device-c" in flow else "__fatDeviceText"
    write(
        "main.c",
        f"""#define __NV_MODULE_ID _id
        void* __cudaPrelinkedFatbins[1];
        #include "k.inc"
        int main(void) {{
          const __fatBinC_Wrapper_t* volatile w = &{wrapper};
          if (w->magic != FATBINC_MAGIC || (unsigned)w->data[0] != 0xba55ed50u) return 9;
          return w->version * 2 + (w->filename_or_fatbins == __cudaPrelinkedFatbins);
        }}""",
    )
    language = ["-x", "c" if compiler == "gcc" else "c++"]
    run(program(compiler), *language, "-O2", "-Wall", "-Werror", f"-I{toolkit()}/include", "main.c")
    run("./a.out", status=5 if "--link" in flow else 2)
    found = section("a.out", "__nv_relfatbin" if "--device-c" in flow else ".nv_fatbin")
    assert found == expected and len(entries(found)) == 2
