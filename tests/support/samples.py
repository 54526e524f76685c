"""Device code made by the real nvcc, and kept in the build folder for all tests."""

import contextlib
import hashlib
import os

from support.tools import BUILD, fatbin, nvcc, toolkit, write

# Writes the architecture that it was compiled for, which shows what the driver chose.
WHICH = """extern "C" __global__ void which(int* out) {
#ifdef __CUDA_ARCH__
  *out = __CUDA_ARCH__;
#endif
}
"""


def compiled(extension, *options, source=WHICH):
    key = hashlib.sha256(repr((source, options, toolkit())).encode()).hexdigest()[:16]
    path = BUILD / "samples" / f"{key}.{extension}"
    if not path.exists():
        own = path.parent / f"{key}-{os.getpid()}"
        nvcc(*options, write(own / "sample.cu", source), "-o", own / path.name)
        # The first stays: another test may be using it, and nvcc's bytes depend on the folder.
        with contextlib.suppress(FileExistsError):
            path.hardlink_to(own / path.name)
    return path


def cubin(arch="90", *options, **source):
    return compiled("cubin", "-cubin", f"-arch=sm_{arch}", *options, **source)


def ptx(arch="90", *options, **source):
    return compiled("ptx", "-ptx", f"-arch=compute_{arch}", *options, **source)


def ltoir(arch="90", **source):
    return compiled("ltoir", "-ltoir", "-dlto", "-rdc=true", f"-arch=sm_{arch}", **source)


def image(kind, arch, file=None):
    file = file or {"elf": cubin, "ptx": ptx, "nvvm": ltoir}[kind](arch)
    return f"--image3=kind={kind},sm={arch},file={file}"


def packed(path, *words):
    """Packs images given like "elf:90" with our tool. Other words are options."""
    options = [word if word.startswith("-") else image(*word.split(":")) for word in words]
    fatbin(f"--create={path}", *options)
    return path
