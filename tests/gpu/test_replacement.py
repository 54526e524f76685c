import pytest

from support.gpu import hopper
from support.programs import FLOWS, build_program, wrapped_nvcc
from support.tools import run


@pytest.mark.parametrize("flow", FLOWS)
def test_programs_that_nvcc_built_with_our_tool(flow):
    hopper()
    build_program(wrapped_nvcc(), flow)
    expected = "0 cudaErrorNoKernelImageForDevice" if flow == "100f" else "42 cudaSuccess"
    assert run("./app").stdout.strip() == expected
