"""<name>.fatbin.hpp on the real driver. See typed_launches/."""

import importlib.util
import shutil
import sys

from support.gpu import gpu, hopper
from support.tools import ROOT, absent, run

SOURCE = ROOT / "tests/gpu/typed_launches"


def test_typed_launches(project):
    hopper()
    shutil.copytree(SOURCE, project.source)
    project.build("--target", "on_gpu")
    for loading in ("LAZY", "EAGER"):
        result = run(project.file("on_gpu"), env={"CUDA_MODULE_LOADING": loading})
        assert result.stdout.endswith("\n0 failures\n")


def test_streams_and_graphs_of_pytorch(project):
    hopper()
    if not importlib.util.find_spec("torch"):
        absent("torch is not installed")
    shutil.copytree(SOURCE, project.source)
    project.build("--target", "for_pytorch")
    result = run(sys.executable, SOURCE / "with_pytorch.py", project.file("libfor_pytorch.so"))
    assert result.stdout == "1 3 34 134\n"


def test_example(project):
    gpu()
    project.copy_example("typed_launch").build()
    assert "the 1000 results are right" in run(project.file("typed_launch")).stdout
