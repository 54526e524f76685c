"""examples/python_extension, as slow/test_release.py has built and shrunk it."""

import importlib.util
import sys

from support.front_ends import CARRIED
from support.gpu import hopper
from support.tools import absent, run

USE = """import torch, scaling
with torch.cuda.stream(torch.cuda.Stream()):
    x = torch.arange(1000.0, device="cuda")
    scaling.scale(x.data_ptr(), x.numel(), 2.5, torch.cuda.current_stream().cuda_stream)
    print(x.tolist() == [2.5 * i for i in range(1000)])
"""


def test_shrunk_extension_scales_a_tensor():
    hopper()
    wheels = list(CARRIED.glob("extension/*.whl"))
    if not wheels or not importlib.util.find_spec("torch"):
        absent("this needs torch, and the wheel of 'scripts/gpu-tests.sh --prepare'")
    run(sys.executable, "-m", "pip", "install", "--no-index", "--target", "site", *wheels)
    assert run(sys.executable, "-c", USE, env={"PYTHONPATH": "site"}).stdout == "True\n"
