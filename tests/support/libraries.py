"""Host files with device code of a chosen shape, made without nvcc."""

import json

from support.samples import packed
from support.tools import fatbin, read, run, write


def as_json(*words, **options):
    return json.loads(fatbin(*words, "--json", **options).stdout)


def ptx_text(arch, kernels, extra=""):
    """`kernels` gives each name a number of instructions."""
    text = f".version 8.8\n.target sm_{arch}\n.address_size 64\n{extra}"
    for name, length in kernels.items():
        text += f".visible .entry {name}()\n{{\n" + "membar.gl;\n" * length + "ret;\n}\n"
    return text


def module(archs, kernels=None, *options, extra=""):
    """The bytes of a fatbin with a cubin for each of `archs`, such as "80 90a"."""
    images = []
    for arch in archs.split():
        write("m.ptx", ptx_text(arch, {"k": 1} if kernels is None else kernels, extra))
        run("ptxas", f"-arch=sm_{arch}", "m.ptx", "-o", f"m{arch}.cubin")
        images.append(f"elf:{arch}:m{arch}.cubin")
    return read(packed("m.fatbin", *options, *images))


def host_object(path, sections, *compiler):
    """An object with these bytes in the sections of these names."""
    source = ""
    for index, (name, content) in enumerate(sections.items()):
        source += f'.section {name},"{"dr" if compiler else "a"}"\n'
        source += f'.incbin "{write(f"section{index}.bin", content)}"\n'
    run(*(compiler or ["gcc", "-Wa,--noexecstack"]), "-c", write("data.s", source), "-o", path)
    return path


def library(path, *containers, **sections):
    """A shared library with these containers in .nv_fatbin."""
    host_object("all.o", {".nv_fatbin": b"".join(containers), **sections})
    run("gcc", "-shared", "all.o", "-o", path)
    return path
