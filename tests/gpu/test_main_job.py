import pytest

from support.container import entries, slots
from support.gpu import gpu
from support.tools import run

HUNGRY = """extern "C" __global__ void hungry(int* out) {
  volatile int* in = out;
  int values[48];
  for (int i = 0; i < 48; ++i) values[i] = in[i];
  int sum = 0;
  for (int i = 47; i >= 0; --i) { sum = sum * 3 % 1001 + values[i]; in[0] = sum; }
}
"""


def run_example_in_every_form(project, name):
    """As machine code and by JIT, uncompressed and with each codec."""
    sm = gpu().sm
    project.copy_example(name)
    keywords = "80-real 90"
    for left_out, kind in (("NO_PTX", "cubin"), ("NO_CUBIN", "ptx")):
        for mode, codec in dict(none="none", speed="lz4", balance="zstd", size="zstd").items():
            previous, keywords = keywords, f"{sm} {left_out} COMPRESS {mode}"
            project.edit("CMakeLists.txt", f"ARCHITECTURES {previous}", f"ARCHITECTURES {keywords}")
            project.build()
            (entry,) = entries(project.file("kernels.fatbin"))
            assert (entry.kind, entry.codec) == (kind, codec)
            assert "all 1000 results are right" in run(project.file(name)).stdout


def test_driver_example(project):
    run_example_in_every_form(project, "driver_api")


def test_runtime_example(project):
    run_example_in_every_form(project, "runtime_api")


@pytest.mark.parametrize("left_out", ["NO_CUBIN", "NO_PTX"])
def test_register_limit_reaches_the_jit(project, left_out):
    common = f"SOURCES k.cu ARCHITECTURES {gpu().sm} {left_out}"
    project.write("k.cu", HUNGRY)
    project.define(
        f"add_fatbin(free {common})\nadd_fatbin(limited {common} PTXAS_OPTIONS -maxrregcount=24)"
    ).build()
    free, limited = project.file("free.fatbin"), project.file("limited.fatbin")
    assert gpu().registers(free, "hungry") > 40
    assert gpu().registers(limited, "hungry") == 24
    expected = 0
    for value in reversed(range(48)):
        expected = expected * 3 % 1001 + value
    assert gpu().run(limited, "hungry", range(48))[0] == expected


def test_native_finds_this_gpu(project):
    sm = gpu().sm
    project.define("add_fatbin(k SOURCES k.cu ARCHITECTURES native)").build()
    assert slots(project.file("k.fatbin")) == [f"cubin {sm}"]
    assert gpu().run(project.file("k.fatbin")) == [sm * 10]
