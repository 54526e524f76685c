"""Builds the GPU tests of shrink_fatbins(SOLID) with older toolkits."""

import os
import shutil
from pathlib import Path

import pytest

from support.loader import LAUNCH_FILES, OLDER_BUILDS, build_launches, is_solid
from support.tools import dependency, run


@pytest.mark.parametrize(("flavour", "cuda"), OLDER_BUILDS)
def test_launches_build(flavour, cuda):
    dependency(cuda)
    folder = build_launches(flavour, cuda)
    assert is_solid(folder / "libops.so")
    assert run(folder / "host", "reopen", env={"LD_LIBRARY_PATH": folder}).stdout == "closed\n"
    if destination := os.environ.get("FATBIN_CARRY_TO"):
        carried = Path(destination, f"solid-{cuda}-{flavour}")
        carried.mkdir(parents=True, exist_ok=True)
        for name in [*LAUNCH_FILES, "libcudart.so.12"]:
            shutil.copy(folder / name, carried)
