"""examples/setuptools_extension, with the command that it gives to cibuildwheel."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import tomllib

from support.loader import NEW_PATCHELF, is_solid
from support.tools import PREFIX, ROOT, dependency, fatbin, program, run


def test_wheel_keeps_every_gpu_and_imports_without_one():
    program("nvcc"), program("auditwheel")
    shutil.copytree(ROOT / "examples/setuptools_extension", "source")
    run(sys.executable, "-m", "pip", "wheel", "-q", "./source", "-w", "dist")
    (built,) = Path("dist").iterdir()
    settings = tomllib.loads(Path("source/pyproject.toml").read_text())["tool"]["cibuildwheel"]
    command = settings["linux"]["repair-wheel-command"].format(
        wheel=shlex.quote(str(built)), dest_dir="wheelhouse"
    )
    path = f"{PREFIX}/bin:{os.environ['PATH']}".replace(
        ":", f":{dependency(NEW_PATCHELF).parent}:", 1
    )
    print(run("sh", "-c", command, env={"PATH": path}).stdout)
    (wheel,) = Path("wheelhouse").iterdir()
    assert wheel.stat().st_size < 0.8 * built.stat().st_size
    fatbin("check", wheel, "--gpu=75,80,86,89,90,100,120")

    run(sys.executable, "-m", "pip", "install", "-q", "--no-index", "--target=site", wheel)
    assert is_solid("site/ops.abi3.so")
    env = {"PYTHONPATH": "site", "CUDA_VISIBLE_DEVICES": ""}
    result = run(sys.executable, "-c", "import ops; ops.sort([2, 1])", env=env, status=1)
    assert "RuntimeError" in result.stderr
    if carried := os.environ.get("FATBIN_CARRY_TO"):
        shutil.copytree("wheelhouse", Path(carried, "setuptools"), dirs_exist_ok=True)
