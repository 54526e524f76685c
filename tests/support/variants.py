"""Matrices of variants, and a program that embeds one."""

import json
from pathlib import Path

from support.container import entries
from support.samples import WHICH, cubin, image, packed, ptx
from support.tools import DATA, read, run, write

CLIENT = DATA / "variant_client.c"
VALUES = [["float", "64"], ['pair<a, b> "é" \\ ??/ @DATA@ */', "64"], ["float", ""]]


def write_list(path, files, values=VALUES):
    """`files` are relative to the list."""
    rows = [{"values": row, "file": file} for row, file in zip(values, files, strict=True)]
    return write(path, json.dumps({"macros": ["T", "TILE"], "variants": rows}, ensure_ascii=False))


def matrix(*options):
    """A list of three different fatbins in a folder of its own. The options are nvcc's."""
    Path("matrix é").mkdir()
    for number in range(len(VALUES)):
        source = WHICH.replace("= __CUDA_ARCH__", f"= {number}")
        images = [image("elf", sm, cubin(sm, *options, source=source)) for sm in ("80", "90")]
        images += [] if options else [image("ptx", "90", ptx(source=source))]
        packed(f"matrix é/{number}.fatbin", *images)
    return write_list("matrix é/k.json", [f"{number}.fatbin" for number in range(len(VALUES))])


def listed(path):
    """The bytes of each variant of a list, by its values."""
    rows = json.loads(read(path))["variants"]
    return {tuple(row["values"]): read(Path(path).parent / row["file"]) for row in rows}


def embedded(*command):
    """The same, for a program that is made of CLIENT."""
    lines = run(*command).stdout.splitlines()
    return {tuple(line.split("|")): read(f"{index}.out") for index, line in enumerate(lines)}


def images(variants):
    """What stays the same when the variants are compressed in another way."""
    return {
        values: [(entry.kind, entry.arch, entry.payload.rstrip(b"\0")) for entry in entries(data)]
        for values, data in variants.items()
    }
