"""CMake's detection of the default compilers, done once for all projects that do not steer it."""

import fcntl
import hashlib
import os
import re
import shutil

from support.tools import BUILD, run, write

# Any other option or variable might change what CMake detects.
HARMLESS_OPTION = re.compile(
    r"-D(?!CMAKE_|CUDA)|-DCMAKE_(BUILD_TYPE|PREFIX_PATH|EXPORT_COMPILE_COMMANDS|\w+_LAUNCHER)="
)
HARMLESS_VARIABLE = re.compile(r"CUDA_VISIBLE_DEVICES|S?CCACHE_|FATBIN_")


def is_steered(options, env):
    return not (
        all(HARMLESS_OPTION.match(str(option)) for option in options)
        and all(map(HARMLESS_VARIABLE.match, env))
    )


def detected(cmake, generator, head):
    """The source and build folder of a project that has only `head`. Installing removes them."""
    env = sorted(item for item in os.environ.items() if not item[0].startswith("PYTEST_"))
    key = hashlib.sha256(repr((cmake, generator, head, env)).encode()).hexdigest()[:16]
    folder = BUILD / "detected" / key
    folder.mkdir(parents=True, exist_ok=True)
    source, binary = folder / "source", folder / "build"
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "done").exists():
            write(source / "CMakeLists.txt", head)
            run(cmake, "--fresh", "-S", source, "-B", binary, "-G", generator)
            write(folder / "done", "")
    return source, binary


def seed(project, head):
    """Leaves the project's build folder as if CMake had already run `head` there."""
    source, binary = detected(project.cmake, project.generator, head)
    for file in binary.glob("CMakeFiles/[0-9]*/*.cmake"):
        copy = project.binary / file.relative_to(binary)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    cache = (binary / "CMakeCache.txt").read_text()
    for old, new in ((source, project.source), (binary, project.binary)):
        cache = cache.replace(str(old), str(new.absolute()))
    write(project.binary / "CMakeCache.txt", cache)
