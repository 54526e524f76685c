import ctypes
import math

from support.front_ends import LLVM_VERSIONS, built_or_carried
from support.gpu import gpu, hopper
from support.tools import run


def test_llvm_ir_and_tile_ir(scratch):
    hopper()
    results = built_or_carried(scratch)
    assert "sums are right" in run(results / "tile_ir").stdout

    values = [ctypes.c_float(1.37 * i + 0.1).value for i in range(1024)]
    correctly_rounded = [ctypes.c_float(math.sqrt(value)).value for value in values]
    for version in LLVM_VERSIONS:
        assert "42 is right" in run(results / f"{version}-llvm_ir").stdout
        for kind in ("cubin", "ptx"):
            file = results / f"{version}-{kind}.fatbin"
            assert gpu().run(file, "roots", values, ctypes.c_float, 1024) == correctly_rounded
        assert gpu().run(results / f"{version}-mixed.fatbin", "call", [14]) == [42]
