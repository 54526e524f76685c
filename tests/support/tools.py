"""Where the product and the outside tools are, and how to run them."""

import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests/data"
BUILD = Path(os.environ.get("FATBIN_TEST_BUILD", ROOT / "build/tests"))
PREFIX = BUILD / "moved préfix"
FATBIN = PREFIX / "bin/fatbin"
DEPS = Path(os.environ.get("FATBIN_DEPS", ROOT / ".deps"))


def absent(what, switch="FATBIN_REQUIRE_TOOLS"):
    if os.environ.get(switch):
        pytest.fail(f"{what}, and {switch} is set")
    pytest.skip(what)


def program(name):
    return Path(shutil.which(name) or absent(f"{name} is not installed"))


def dependency(path):
    if not (DEPS / path).exists():
        absent(f"{path} is missing; 'scripts/setup.sh all' installs it")
    return DEPS / path


@functools.cache
def toolkit():
    """The nvcc on the PATH may be a wrapper, so it is asked where it lives."""
    settings = nvcc("--dryrun", "-E", "-x", "cu", "none").stderr
    return Path(re.search(r" _HERE_=(.*)", settings)[1], "nvcc").resolve().parents[1]


def fatbinary_13_0():
    if "release 13.0" not in run(program("fatbinary"), "--version").stdout:
        absent("the fatbinary on the PATH is not that of CUDA 13.0")
    return program("fatbinary")


def run(*command, status=0, env=None, **options):
    """Runs a command and checks its status: a number, "failure", or None for any."""
    result = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        text=True,
        errors="replace",
        env={**os.environ, **{key: str(value) for key, value in (env or {}).items()}},
        **options,
    )
    result.output = result.stdout + result.stderr
    expected = (
        result.returncode != 0 if status == "failure" else status in (None, result.returncode)
    )
    assert expected, f"{result.args} gave {result.returncode}:\n{result.output[-6000:]}"
    return result


def fatbin(*words, **options):
    return run(FATBIN, *words, **options)


def refusal(*words, **options):
    """The message of a command that must fail, and must leave no new file behind."""
    before = set(os.listdir())
    message = fatbin(*words, status=1, **options).stderr
    assert set(os.listdir()) == before
    assert "fatbin: error: " in message
    return message


def nvcc(*words, **options):
    return run(program("nvcc"), *words, **options)


def cuobjdump(*words, **options):
    return run(dependency("cuda-newest/bin/cuobjdump"), *words, **options).stdout


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path.absolute()


def read(path):
    return Path(path).read_bytes()
