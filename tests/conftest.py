import os
import shutil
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


@pytest.fixture
def project(scratch):
    return Project(scratch)


def pytest_sessionfinish(session, exitstatus):
    """Tells CTest that something was skipped."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if exitstatus == 0 and reporter.stats.get("skipped"):
        session.exitstatus = 77
