"""A downstream CMake project in a scratch folder."""

import functools
import re
import shutil
import time
from pathlib import Path

from support.container import slots
from support.detection import is_steered, seed
from support.samples import WHICH
from support.tools import PREFIX, ROOT, program, read, run, write

GENERATORS = ["Ninja", "Ninja Multi-Config", "Unix Makefiles"]

MAIN_JOB = """add_fatbin(k SOURCES k.cu ARCHITECTURES 80-real 90)
add_executable(app dump.c)
embed_fatbin(app k)"""

# Writes the embedded bytes to the file that its argument names.
DUMP = """#include <stdint.h>
#include <stdio.h>
#include "k.fatbin.h"
int main(int argc, char** argv) {
  FILE* out = fopen(argv[argc - 1], "wb");
  fwrite(k_fatbin, 1, k_fatbin_size, out);
  fclose(out);
  return (int)((uintptr_t)k_fatbin % 8);
}
"""

# How `define` starts a project that has a compiler to detect.
HEAD = re.compile(r"cmake_minimum_required\(.*\)\nproject\(user LANGUAGES (?!NONE)[A-Z ]+\)\n")


@functools.cache
def allowing_folder_settings(cmake):
    """The tests use add_compile_options on purpose. CMake 4.5 warns of it; 4.4 refuses the flag."""
    version = re.search(r"(\d+)\.(\d+)", run(cmake, "--version").stdout).groups()
    return ["-Wno-non-target-directive"] if tuple(map(int, version)) >= (4, 5) else []


class Project:
    def __init__(self, folder, generator="Ninja", cmake="cmake"):
        self.source = Path(folder) / "source"
        self.binary = Path(folder) / "build"
        self.generator = generator
        self.cmake = cmake
        self.env = {}

    def write(self, name, content):
        # File times are coarser than a quick build.
        if self.binary.exists():
            time.sleep(0.03)
        return write(self.source / name, content)

    def edit(self, name, old, new):
        text = (self.source / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def define(self, body, languages="NONE", package="find_package(Fatbin CONFIG REQUIRED)"):
        """Writes CMakeLists.txt, with the kernel k.cu and the program dump.c beside it."""
        for name, content in (("k.cu", WHICH), ("dump.c", DUMP)):
            if not (self.source / name).exists():
                self.write(name, content)
        head = f"cmake_minimum_required(VERSION 3.25)\nproject(user LANGUAGES {languages})\n"
        self.write("CMakeLists.txt", f"{head}{package}\n{body}\n")
        return self

    def copy_example(self, name):
        shutil.copytree(ROOT / "examples" / name, self.source)
        return self

    def configure(self, *options, status=0):
        """Returns the messages on one line, since CMake wraps them."""
        program("nvcc")
        head = HEAD.match(read(self.source / "CMakeLists.txt").decode())
        if head and not self.binary.exists() and not is_steered(options, self.env):
            seed(self, head[0])
        result = run(
            self.cmake,
            *("-S", self.source, "-B", self.binary, "-G", self.generator, "-Werror=dev"),
            *allowing_folder_settings(self.cmake),
            f"-DCMAKE_PREFIX_PATH={PREFIX}",
            *options,
            status=status,
            env=self.env,
        )
        return " ".join(result.output.split())

    def configure_error(self, *options):
        return self.configure(*options, status=1)

    def build(self, *options, status=0):
        if not self.binary.exists():
            self.configure()
        command = [self.cmake, "--build", self.binary, "--parallel", "4", *options]
        return run(*command, status=status, env=self.env).output

    def build_error(self):
        return self.build(status="failure")

    def actions(self, *options):
        """Builds, and returns the sorted descriptions of the commands that ran."""
        lines = re.findall(r"^\[[ \d/%]+\] (.*)$", self.build(*options), re.MULTILINE)
        noise = ("Built target", "Re-running CMake", "Re-checking")
        return sorted(line for line in lines if not line.startswith(noise))

    def file(self, name, folder="."):
        config = "Debug" if "Multi" in self.generator else ""
        return self.binary / folder / config / name

    def dumped(self, executable="app", folder="."):
        run(self.file(executable, folder), self.binary / "dumped")
        return (self.binary / "dumped").read_bytes()


def count(actions, word):
    return sum(word in action for action in actions)


def assert_main_job(project):
    """For a project made of MAIN_JOB."""
    assert project.dumped() == read(project.file("k.fatbin"))
    assert slots(project.file("k.fatbin")) == ["cubin 80", "cubin 90", "ptx 90"]
