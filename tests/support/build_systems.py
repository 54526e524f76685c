"""Copies of the examples for Make and Meson, behind one interface."""

import os
import re
import shutil
import time

from support.front_ends import CARRIED
from support.tools import PREFIX, ROOT, program, run, toolkit, write


class Example:
    def __init__(self, folder, name):
        self.source = shutil.copytree(ROOT / "examples" / name, folder / f"my {name} prójet")
        self.binary = self.source / "build"
        self.app = self.binary / "app"
        # Unless it is given a compiler, Meson puts any ccache or sccache before it.
        self.env = {"PATH": f"{PREFIX / 'bin'}:{os.environ['PATH']}", "CXX": program("c++")}

    def run(self, *command, status=0):
        return run(*command, status=status, env=self.env, cwd=self.source).output

    def write(self, name, content):
        # File times are coarser than a quick build.
        time.sleep(0.03)
        write(self.source / name, content)

    def times(self):
        files = [*self.binary.rglob("kernels.*"), *self.binary.rglob("main*.o"), self.app]
        return {f: f.stat().st_mtime_ns for f in files if f.exists() and f.suffix != ".d"}

    def rebuilt(self):
        """Builds, and returns the names of the files that were written."""
        before = self.times()
        self.build()
        written = [file for file, stamp in self.times().items() if stamp != before.get(file)]
        return {file.name.replace(".cpp", "") for file in written}


class Make(Example):
    def __init__(self, folder):
        super().__init__(folder, "make")
        self.env["CUDA_HOME"] = toolkit()
        self.variables = []

    def choose(self, compiler, architectures, flags=""):
        self.variables = [
            f"KERNEL_COMPILER={compiler}",
            f"ARCHITECTURES={architectures}",
            f"KERNEL_FLAGS=-Iinclude {flags}",
        ]

    def build(self, *words, status=0):
        return self.run(program("make"), "-j8", *self.variables, *words, status=status)

    def check(self, status=0):
        return self.build("check", status=status)

    def is_up_to_date(self):
        return "Nothing to be done" in self.build()


class Meson(Example):
    def __init__(self, folder):
        self.meson = program("meson")
        super().__init__(folder, "meson")
        self.text = (self.source / "meson.build").read_text()
        self.run(self.meson, "setup", "build", f"-Dtoolkit={toolkit()}", "--fatal-meson-warnings")

    def choose(self, compiler, architectures, flags=""):
        text = re.sub(r"(?m)^(architectures = ).*", rf"\1{architectures.split()}", self.text)
        text = re.sub(r"(?m)^(kernel_flags = .*)", rf"\1 + {flags.split()}", text)
        nvrtc = str(compiler == "nvrtc").lower()
        self.write("meson.build", text.replace("use_nvrtc = false", f"use_nvrtc = {nvrtc}"))

    def build(self, status=0):
        return self.run(program("ninja"), "-C", "build", "-j8", status=status)

    def check(self, status=0):
        return self.run(self.meson, "test", "-C", "build", "--verbose", status=status)

    def is_up_to_date(self):
        return "no work to do" in self.build()


def meson_app_built_or_carried(folder):
    if (CARRIED / "meson/app").exists() and not shutil.which("meson"):
        return CARRIED / "meson/app"
    example = Meson(folder)
    example.build()
    return example.app
