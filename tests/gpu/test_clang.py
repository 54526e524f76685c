import ctypes
import math

from support.clang import TOOLKITS, built_or_carried
from support.gpu import gpu, hopper
from support.tools import run


def test_modules_and_whole_programs_of_clang(scratch):
    hopper()
    results = built_or_carried(scratch)
    for name in ("with_clang", *(f"whole-{release}" for release in TOOLKITS)):
        assert "42 is right" in run(results / name).stdout

    values = [ctypes.c_float(1.37 * i + 0.1).value for i in range(1024)]
    correctly_rounded = [ctypes.c_float(math.sqrt(value)).value for value in values]
    for kind in ("cubin", "ptx", "debug"):
        file = results / f"{kind}.fatbin"
        assert gpu().run(file, "roots", values, ctypes.c_float, 1024) == correctly_rounded
    assert gpu().run(results / "mixed.fatbin", "call", [6]) == [42]
