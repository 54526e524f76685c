"""Local copies of what a build of Fatbin would fetch, and copies of Fatbin's own sources."""

import shutil
import sys
from pathlib import Path

from support.tools import ROOT, dependency, program, run, write

# Debian's archives of these are those of their makers, so the pinned hashes are checked too.
ARCHIVES = {
    "libzip-1.11.3.tar.xz": "libzip_1.11.3.orig.tar.xz",
    "lz4-1.10.0.tar.gz": "lz4_1.10.0.orig.tar.gz",
    "v3.11.3.tar.gz": "nlohmann-json3_3.11.3.orig.tar.gz",
}
FOLDERS = {
    "FMT": "packaging",
    "MBEDTLS": "sources/mbedtls",
    "ZLIB": "sources/zlib",
    "ZSTD": "sources/libzstd",
}

USER_OF_C_API = "#include <nvFatbin.h>\nint main(void) { return !nvFatbinGetErrorString(1); }"

QUICK_TO_COMPILE = "-DCMAKE_CXX_FLAGS_RELEASE=-O0"
# Makes CMake overlook all headers and libraries of this machine.
BARE_SYSTEM = ["-DCMAKE_FIND_ROOT_PATH=/nowhere"] + [
    f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("INCLUDE", "LIBRARY", "PACKAGE")
]


def local_copies(mirror):
    """Fills the folder `mirror`, and returns the options with which nothing else is fetched."""
    mirror.mkdir()
    for name, file in ARCHIVES.items():
        shutil.copy(dependency(f"sources/{file}"), mirror / name)
    # What is tested is how they get into the tool. Optimising them would take a minute.
    launcher = write(mirror.parent / "quick", '#!/bin/sh\nexec "$@" -O0 -DZSTD_NO_INLINE\n')
    launcher.chmod(0o755)
    return [f"-DFATBIN_FETCH_FROM=file://{mirror}", f"-DCMAKE_C_COMPILER_LAUNCHER={launcher}"] + [
        f"-DFETCHCONTENT_SOURCE_DIR_{name}={dependency(folder)}" for name, folder in FOLDERS.items()
    ]


def git_url(folder):
    """The URL of a new repository with the sources as they are now, on the branch main."""
    for part in (
        "cmake",
        "docs",
        "examples",
        "packaging",
        "runtime",
        "scripts",
        "templates",
        "tests",
        "tool",
    ):
        shutil.copytree(ROOT / part, folder / part)
    for file in ROOT.iterdir():
        if file.is_file() and file.name != ".git":
            shutil.copy(file, folder)
    git = [program("git"), "-C", folder, "-c", "user.name=test", "-c", "user.email=test@invalid"]
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Snapshot"]):
        run(*git, *command)
    return f"file://{folder}"


class Environment:
    """A new Python environment. Its commands see no CUDA toolkit, and no other Fatbin."""

    def __init__(self, folder):
        run(sys.executable, "-m", "venv", "--without-pip", folder)
        self.python = folder / "bin/python"
        self.fatbin = folder / "bin/fatbin"
        self.env = {"PATH": f"{folder}/bin:/usr/bin:/bin", "CUDAToolkit_ROOT": "", "CMAKE_ARGS": ""}

    def run(self, *command, **options):
        return run(*command, env=self.env, **options)

    def pip(self, *words):
        return self.run(sys.executable, "-m", "pip", "--python", self.python, *words).output


def build_extension(user):
    """The commands of docs/installing.md. Returns the log of the build, and the shrunk wheel."""
    source = shutil.copytree(ROOT / "examples/python_extension", "extension")
    user.pip("install", "scikit-build-core", "cmake", "cuda-toolkit[nvcc,nvvm,crt,cudart]==13.0.2")
    log = user.pip(
        "wheel", "-v", "--no-build-isolation", "--config-settings=build.verbose=true", f"./{source}"
    )
    (wheel,) = Path().glob("scaling-*.whl")
    Path("for-hopper").mkdir()
    user.run("fatbin", "shrink", wheel, "--gpu", "90", "-o", f"for-hopper/{wheel}")
    return log, "for-hopper" / wheel
