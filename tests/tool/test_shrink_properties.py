"""What must hold for any library, list of GPUs and options. FATBIN_TEST_SEED draws others."""

import functools
import itertools
import os
import random
import re

import pytest

from support.container import entries, sections
from support.libraries import ptx_text, registered_library
from support.shrinking import shrink
from support.tools import dependency, fatbin, read, run, write

SEED = int(os.environ.get("FATBIN_TEST_SEED", 19))
GPUS = ["75", "80", "86", "89", "90", "100", "103", "120", "121"]
LABELS = ["75", "80", "86", "89", "90", "90a", "100", "100f", "100a", "103", "120"]


def runs_on(kind, label, gpu):
    """NVIDIA's documented rule, written apart from the product's."""
    number, gpu = int(label.rstrip("af")), int(gpu)
    if label.endswith("a"):
        return gpu == number
    same_family = gpu // 10 == number // 10
    return gpu >= number and (same_family or (kind == "ptx" and not label.endswith("f")))


def taken(container, gpu, kinds=("cubin", "ptx")):
    fitting = [e for e in container if e.kind in kinds and runs_on(e.kind, e.arch, gpu)]

    def rank(entry):
        return entry.kind == "cubin", int(entry.arch.rstrip("af")), " fa".find(entry.arch[-1])

    return max(fitting, key=rank).payload.rstrip(b"\0") if fitting else None


def random_module(draw, name, ptxas, *options):
    images = []
    for label in draw.sample(LABELS, draw.randint(1, 5)):
        text = ptx_text(label, {name: 20 + LABELS.index(label)})
        if label in ("75", "80", "86", "89", "90", "90a"):
            text = text.replace(".version 8.8", ".version 8.0")
        source = write(f"{name}.{label}.ptx", text)
        kinds = draw.choice([["elf"], ["elf"], ["ptx"], ["elf", "ptx"]])
        if "elf" in kinds:
            run(ptxas, f"-arch=sm_{label}", *options, source, "-o", f"{name}.{label}.elf")
        images += [f"--image3=kind={k},sm={label},file={name}.{label}.{k}" for k in kinds]
    flags = ["--cmdline=--compile-only"] if options else []
    fatbin(f"--create={name}.fatbin", "--compress=false", *flags, *images)
    return f"{name}.fatbin"


def containers_of(file):
    data, found = dict(sections(read(file)))[".nv_fatbin"], []
    while data := data.lstrip(b"\0"):
        size = 16 + int.from_bytes(data[8:16], "little")
        found.append(entries(data[:size]))
        data = data[size:]
    return found


def failing(file, *options):
    errors = fatbin("check", file, "--gpu", ",".join(GPUS), *options, status=None).stderr
    assert "there is no image" not in errors
    return set(re.findall(r": sm_(\d+) has no usable", errors))


@pytest.mark.parametrize("part", range(4))
def test_listed_gpus_run_what_they_ran(part):
    draw = random.Random(f"{SEED} {part}")
    ptxas = draw.choice(["ptxas", dependency("cuda-12.9/bin/ptxas")])
    pool = [random_module(draw, f"k{number}", ptxas) for number in range(8)]
    for _ in range(12):
        registered_library("in.so", draw.sample(pool, draw.randint(1, 4)))
        gpus = draw.sample(GPUS, draw.randint(1, 3))
        keep_ptx = draw.random() < 0.4
        options = [f"--gpu={','.join(gpus)}", *["--keep-ptx"] * keep_ptx]
        options += draw.choice([[], [], ["--compress-mode=speed"], ["--compress-mode=size"]])
        before = containers_of("in.so")
        is_served = any(taken(container, gpu) for container in before for gpu in gpus)
        result = shrink("in.so", *options, "-o", "out.so", status=0 if is_served else 1)
        if not is_served:
            assert "pruning would empty it; it serves sm_" in result.stderr
            continue

        for old, new in zip(before, containers_of("out.so"), strict=True):
            for gpu in GPUS:
                if gpu in gpus:
                    assert taken(new, gpu) == taken(old, gpu), (options, gpu)
                elif keep_ptx and int(gpu) > min(map(int, gpus)) and taken(old, gpu, ["ptx"]):
                    assert taken(new, gpu), (options, gpu)
        for driver in ([], ["--driver=12.0"], ["--driver=12.4"]):
            old, new = failing("in.so", *driver), failing("out.so", *driver)
            assert old <= new and old & set(gpus) == new & set(gpus), (options, driver)
        for gpu in set(GPUS) - failing("out.so"):
            for old, new in zip(before, containers_of("out.so"), strict=True):
                assert bool(taken(new, gpu)) == bool(taken(old, gpu)), (options, gpu)
        shrink("out.so", *options, "-o", "again.so")
        assert read("again.so") == read("out.so"), options


@pytest.mark.parametrize("part", range(2))
def test_later_links_get_what_they_got(part):
    @functools.cache
    def linked(archive, target):
        """The kernels of nvlink's result with their machine code, or that it failed."""
        words = ["nvlink", f"-arch=sm_{target}", "-m64", *(f"{archive}/{o}" for o in objects)]
        if run(*words, "-o", "linked", status=None).returncode != 0:
            return None
        return {name: code for name, code in sections(read("linked")) if name.startswith(".text.")}

    draw = random.Random(f"{SEED} link {part}")
    objects = [f"k{number}.o" for number in range(4)]
    for name in (file[:-2] for file in objects):
        module = random_module(draw, name, "ptxas", "-c")
        fatbin("embed", module, f"--name={name}", f"--object={name}.o", "--relocatable")
    run("ar", "rcs", "whole.a", *objects)
    os.mkdir("whole")
    run("ar", "x", "--output=whole", "whole.a")
    compared = 0
    for gpu in GPUS:
        if shrink("whole.a", f"--gpu={gpu}", "-o", "less.a", status=None).returncode != 0:
            assert not linked("whole", gpu)
            continue
        os.mkdir(gpu)
        run("ar", "x", f"--output={gpu}", "less.a")
        for target in itertools.chain(LABELS, ["121"]):
            if runs_on("cubin", target, gpu) and linked("whole", target):
                assert linked(gpu, target) == linked("whole", target), (gpu, target)
                compared += 1
    assert compared > 8
