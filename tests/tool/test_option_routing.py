"""Which words the steps hand to nvcc and ptxas. Scripts stand in for both."""

import pytest

from support.samples import cubin, ptx
from support.tools import fatbin, read, write

DRY_RUN = """#$ ptxas -arch=sm_90 -m64 --future "two words" "/tmp/fatbin_dry_run.ptx" -o "x.cubin"
#$ fatbinary --create="fatbin_dry_run.fatbin" -64
"""


def recorder(name, result):
    """Keeps its arguments in <name>.log, and copies `result` to the last of them."""
    script = write(
        name,
        f"""#!/bin/sh
        printf '%s\\n' "$@" > {name}.log
        [ "$1" != -dryrun ] || exec cat dry_run
        for last; do :; done; cp '{result}' "$last"; echo 'x: k.cu' > "$last.d"
        """,
    )
    script.chmod(0o755)
    return script


def words_for_nvcc(options, **more):
    write("k.cu", "")
    program = f"--program={recorder('nvcc', ptx())}"
    step = ["step", "nvcc", "k.cu", "-o", "k.ptx", "--arch=90", "--label=k", program]
    fatbin(*step, f"--compile-options={options}", **more)
    words = read("nvcc.log").decode().splitlines()
    return words[words.index("fatbin_arch_list.h") + 1 : -6]


@pytest.mark.parametrize(
    "options, expected",
    [
        ("--future;7;-Wall", ["--future", "7", "-Wall"]),
        ("SHELL:-Xcompiler '-a -b'", ["-Xcompiler", "-a -b"]),
        ("-std=c++17;-O3;--std;c++20", ["-O3", "--std", "c++20"]),
        ("-gencode;arch=compute_80,code=sm_80;-arch=sm_75;-g", ["-g"]),
        ("-Xptxas;-v;-res-usage;-MD;-x;cu", []),
        ("-dc;-rdc=false", []),
        ("-dc", ["-rdc=true"]),
        ("-Xcompiler;-c", ["-Xcompiler", "-c"]),
    ],
)
def test_words_for_the_front_end(options, expected):
    assert words_for_nvcc(options) == expected


def test_variables_and_files_keep_nvccs_order():
    write("file", "-DFILE\n")
    env = {"NVCC_PREPEND_FLAGS": "-DFIRST", "NVCC_APPEND_FLAGS": "-DLAST"}
    words = words_for_nvcc("-DA;-optf;file;-DB", env=env)
    assert words == ["-DFIRST", "-DA", "-DFILE", "-DB", "-DLAST"]
    assert b"/file" in read("k.ptx.d")


@pytest.mark.parametrize(
    "options, expected", [("-DA;-std=c++17;-O3", []), ("--future", ["--future", "two words"])]
)
def test_ptxas_gets_what_the_dry_run_shows(scratch, options, expected):
    write("dry_run", DRY_RUN)
    step = ["step", "ptxas", "k.ptx", "-o", "k.cubin", "--arch=90", f"--compile-options={options}"]
    fatbin(*step, f"--program={recorder('ptxas', cubin())}", f"--nvcc={recorder('nvcc', '')}")
    assert read("ptxas.log").decode().splitlines()[2:-3] == expected
    assert (scratch / "nvcc.log").exists() == bool(expected)


@pytest.mark.parametrize("size", [0, 900])
def test_result_that_was_cut_short_is_not_kept(size):
    write("k.cubin", read(cubin()))
    program = recorder("ptxas", write("cut", read(cubin())[:size]))
    step = ["step", "ptxas", "k.ptx", "-o", "k.cubin", "--arch=90", f"--program={program}"]
    assert "k.cubin: the result is not whole" in fatbin(*step, status=1).stderr
    assert read("k.cubin") == read(cubin())
