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


def library(path, *containers, soname="", **sections):
    """A shared library with these containers in .nv_fatbin."""
    host_object("all.o", {".nv_fatbin": b"".join(containers), **sections})
    run("gcc", "-shared", "all.o", *[f"-Wl,-soname={soname}"] * bool(soname), "-o", path)
    return path


def registered_library(path, files, soname=""):
    """A shared library with a wrapper for each of these fatbins, as nvcc writes them."""
    text = ""
    for number, file in enumerate(files):
        text += f""".section .nv_fatbin,"a"
            .balign 8
            data{number}: .incbin "{file}"
            .section .nvFatBinSegment,"aw"
            .balign 8
            .long 0x466243b1, 1
            .quad data{number}, 0
            """
    run("gcc", "-Wa,--noexecstack", "-c", write("all.s", text), "-o", "all.o")
    run("gcc", "-shared", "all.o", *[f"-Wl,-soname={soname}"] * bool(soname), "-o", path)
    return path


def shaped(shape, soname=""):
    """From such as "8*80 90, 2*90:k": eight modules for both GPUs, and two with `k` for one."""
    files = []
    for number, part in enumerate(shape.split(", ")):
        count, _, rest = part.partition("*")
        archs, _, kernel = rest.partition(":")
        kernels = {} if kernel == "none" else {kernel or f"own{number}": 1}
        files += [write(f"part{number}.fatbin", module(archs, kernels))] * int(count)
    return registered_library("k.so", files, soname)
