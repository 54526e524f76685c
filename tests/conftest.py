import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support.project import Project  # noqa: E402


@pytest.fixture(autouse=True)
def scratch(monkeypatch):
    """Each test runs in an empty folder, which FATBIN_KEEP_SCRATCH keeps."""
    folder = Path(tempfile.mkdtemp(prefix="fatbin-test-")).resolve()
    monkeypatch.chdir(folder)
    for variable in ("CUDAARCHS", "CMAKE_CUDA_COMPILER_LAUNCHER", "MAKEFLAGS", "NINJA_STATUS"):
        monkeypatch.delenv(variable, raising=False)
    yield folder
    if not os.environ.get("FATBIN_KEEP_SCRATCH"):
        shutil.rmtree(folder)


@pytest.fixture(autouse=True)
def time_limit():
    """A test that hangs fails, and the others still run."""
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the test has run for 15 minutes"))
    signal.alarm(900)
    yield
    signal.alarm(0)


@pytest.fixture
def project(scratch):
    return Project(scratch)
