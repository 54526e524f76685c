"""An ordinary build with nvcc and the static CUDA runtime. It knows nothing of Fatbin."""

import sysconfig
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

GPUS = [f"-gencode=arch=compute_{sm},code=sm_{sm}" for sm in (75, 80, 86, 89, 90, 100, 120)]


class BuildWithNvcc(build_ext):
    def build_extension(self, extension: Extension) -> None:
        output = Path(self.get_ext_fullpath(extension.name))
        output.parent.mkdir(parents=True, exist_ok=True)
        options = ["-shared", "-Xcompiler=-fPIC", "-t0", f"-I{sysconfig.get_path('include')}"]
        self.spawn(["nvcc", *options, *GPUS, *extension.sources, "-o", str(output)])


setup(
    ext_modules=[Extension("ops", ["ops.cu"], py_limited_api=True)],
    cmdclass={"build_ext": BuildWithNvcc},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
