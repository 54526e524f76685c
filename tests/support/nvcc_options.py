"""Seeded sets of options from `nvcc --help`, and what Fatbin and nvcc make of them."""

import re
import shutil
from random import Random

from support.container import entries, sections
from support.project import Project
from support.tools import run, write

# It spills under a register limit, and has something for each option about arithmetic.
KERNEL = """
__device__ __noinline__ float helper(const float* a, float* b) { return *b = *a / b[1]; }
__device__ float unused(float x) { return x + 1; }
extern "C" __global__ void f(float* x, const float* y, int n) {
  float v[40];
#pragma unroll
  for (int i = 0; i < 40; ++i) v[i] = y[i * n];
  __syncthreads();
  switch (n) { case 1: x += 3; break; case 2: x -= 7; break; case 5: x[9] = 2; break; case 7: ++y; }
#pragma unroll
  for (int i = 0; i < 40; ++i) x[i] = v[i] * v[39 - i] + v[i / 2];
  x[n] = sqrtf(helper(y, x)) + sinf(*x) + __cplusplus
#ifdef MARK
      + MARK
#endif
      ;
}
extern "C" __global__ void g(int* x) { *x = (char)*x; }
"""

# They choose the GPUs, the kind of result or its place, which are Fatbin's to choose.
NOT_FOR_USERS = """cuda cubin fatbin ptx optix-ir ltoir E M MM MF MT c dc dw dlink r link lib
    run o odir x dryrun clean fdevice-syntax-only code-ls arch-ls h V arch code gencode rdc
    dlto lto optf enable-tile tile-only tilebc tilecubin tilefatbin""".split()

# For the options whose help lists no values.
VALUES = {
    "include": ["stdint.h"],
    "l": ["m"],
    "D": ["MARK=3"],
    "U": ["MARK"],
    "I": ["/usr/local/include"],
    "isystem": ["/usr/local/include"],
    "L": ["/usr/lib"],
    "ccbin": ["g++"],
    "arbin": ["ar"],
    "ldir": [],
    "qpp-config": [],
    "target-dir": [],
    "O": ["2"],
    "ftemplate-backtrace-limit": ["5"],
    "ftemplate-depth": ["500"],
    "Xcompiler": ["-DMARK=5", "-funsigned-char"],
    "Xlinker": ["--as-needed"],
    "Xarchive": ["-v"],
    "Xptxas": ["-O1", "-dlcm=cg,--warn-on-spills"],
    "Xnvlink": ["-w"],
    "t": ["2"],
    "split-compile": ["2"],
    "split-compile-extended": ["2"],
    "fdevice-time-trace": ["trace"],
    "keep-dir": ["."],
    "time": ["times.csv"],
    "run-args": ["a"],
    "idp": ["/"],
    "ddp": ["/"],
    "dp": ["/"],
    "e": ["f"],
    "maxrregcount": ["24", "32"],
    "diag-error": ["550"],
    "diag-suppress": ["177"],
    "diag-warn": ["550"],
    "jtd": ["1"],
    "frandom-seed": ["7"],
    "sanitize": ["memcheck"],
    "fdevice-sanitize": ["memcheck"],
    "fdevice-time-trace-granularity": ["100"],
    "fmax-errors": ["3"],
    "apply-controls": [],
    "Xtileiras": ["-O2"],
    "Xnvprune": ["-v"],
}
UNLISTED = [["-Xfatbin", "-compress-all"], ["-Xcicc=-O1"], ["-Wall"], ["-fPIC"]]


def options_in_help(nvcc, random):
    """Each option with each of its values, as words in one of the spellings that nvcc takes."""
    options = list(UNLISTED)
    for entry in re.split(r"\n(?=--)", run(nvcc, "--help").stdout)[1:]:
        head = re.match(r"(--\S+) +(.*?) *(?:\(-(\S+)\))? *\n", entry)
        long, operand, short = head[1], head[2], head[3] or head[1][1:]
        if short in NOT_FOR_USERS:
            continue
        if short not in VALUES and operand in ("", long):
            options.append([random.choice([long, f"-{short}" if head[3] else long])])
            continue
        allowed = re.search(r"Allowed values for this option:(.*?)\.\s*(\n|$)", entry, re.S)
        listed = re.findall(r"'(.*?)'", re.sub(r"\s", "", allowed[1])) if allowed else None
        if not listed and operand.startswith(("{", "[")):
            listed = re.findall(r"[\w+-]+", operand)
        for value in VALUES.get(short, listed) if listed else VALUES[short]:
            name = random.choice([long, f"-{short}"])
            options.append(random.choice([[name, value], [f"{name}={value}"]]))
    return options


def image_of(entry):
    """A debug cubin names nvcc's temporary files, so only its code and data are the same twice.
    The releases of fatbinary leave different traces of the comments in PTX."""
    if entry.kind == "ptx":
        return re.sub(rb"//.*", b"", entry.payload.rstrip(b"\0")).split()
    if entry.kind != "cubin" or b".debug_info" not in entry.payload:
        return entry.payload
    wanted = (".text", ".nv.info", ".nv.constant", ".nv.global")
    return {name: data for name, data in sections(entry.payload) if name.startswith(wanted)}


def contents(file):
    """All that a fatbin says, but for the path by which nvcc names an image with line records."""
    return [
        (
            e.kind,
            e.arch,
            e.codec,
            e.flags,
            (e.options or "").split(),
            bool(e.identifier),
            image_of(e),
        )
        for e in entries(file)
    ]


def compare(folder, nvcc, options, random):
    """Spreads the options over all the places that take them. True if nvcc accepts them."""
    shutil.rmtree(folder, ignore_errors=True)
    places = {name: [] for name in ("before", "flags", "keyword", "file", "after")}
    for words in options:
        places[random.choice(list(places))] += words
    file = write(folder / "more.optf", "\n".join(places["file"]) + "\n")
    keyword = [*places["keyword"], *(["--options-file", str(file)] if places["file"] else [])]
    relocatable = random.random() < 0.3
    project = Project(folder)
    project.env = {
        "NVCC_PREPEND_FLAGS": " ".join(places["before"]),
        "NVCC_APPEND_FLAGS": " ".join(places["after"]),
    }
    source = project.write("k.cu", KERNEL)
    project.define(
        f"""set(CMAKE_CUDA_FLAGS [[{" ".join(places["flags"])}]])
        add_fatbin(k SOURCES k.cu ARCHITECTURES 90 {"RELOCATABLE" * relocatable}
          COMPILE_OPTIONS {" ".join(f"[[{word}]]" for word in keyword)})"""
    ).configure(f"-DFATBIN_NVCC={nvcc}")
    # Debug information records the folder.
    work = project.binary / "k.fatbin.dir"
    theirs = run(
        *(nvcc, "-forward-unknown-to-host-compiler", "-fatbin", "-arch=sm_90", source),
        *(["-rdc=true"] * relocatable + places["flags"] + keyword + ["-o", "theirs"]),
        cwd=work,
        env=project.env,
        status=None,
    )
    project.build(status="failure" if theirs.returncode else 0)
    if not theirs.returncode:
        assert contents(project.file("k.fatbin")) == contents(work / "theirs"), places
    return not theirs.returncode


def assert_same_as_nvcc(folder, nvcc, seed, part, parts):
    """The parts of one seed cover every option. A set that nvcc refuses is tried in halves."""
    random = Random(seed)
    options = options_in_help(nvcc, random)
    random.shuffle(options)
    pending, accepted = [options[part::parts]], 0
    while pending:
        chosen = pending.pop()
        if compare(folder / "project", nvcc, chosen, random):
            accepted += len(chosen)
        elif len(chosen) > 1:
            pending += [chosen[::2], chosen[1::2]]
    assert accepted > len(options) // parts // 2
