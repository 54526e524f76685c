"""`list --by` and `diff`."""

import re
from collections import Counter

import pytest

from support.container import entries, sections
from support.libraries import as_json, host_object, library, module, ptx_text
from support.samples import cubin, packed
from support.tools import cuobjdump, fatbin, read, refusal, run, write

FLOAT, INT = "_ZN2ns4fillIfEEvv", "_ZN2ns4fillIiEEvv"
SOURCE = """namespace { template <class T> __global__ void hidden(T* x) { *x = 1; } }
template <int N> static __global__ void local(int* x) { *x = N; }
__global__ void plain(int* x) { __shared__ int s[9000]; s[*x] = 1; __syncthreads(); *x = s[1]; }
void use() { hidden<int><<<1, 1>>>(0); hidden<float><<<1, 1>>>(0); local<1><<<1, 1>>>(0); }"""


def by_kernel(*files, **options):
    answer = as_json("list", "--by=kernel", *files, **options)
    return answer, {kernel["symbol"]: kernel for kernel in answer["kernels"]}


def test_by_arch_and_member_add_up_over_files():
    small, large = module("80"), module("80 90", {"k": 99})
    host_object("small.o", {".nv_fatbin": small * 2})
    run("ar", "rcs", "k.a", "small.o", host_object("large.o", {".nv_fatbin": large}))
    files = ["k.a", library("k.so", small, large)]
    expected = Counter()
    for entry in entries(small * 3 + large * 2):
        expected[entry.arch] += len(entry.stored)
    assert {r["arch"]: r["stored_size"] for r in as_json("list", "--by=arch", *files)} == expected
    rows = as_json("list", "--by=member", *files)
    assert [(r["file"], r["member"], r["images"]) for r in rows] == [
        ("k.so", "", 3),
        ("k.a", "large.o", 2),
        ("k.a", "small.o", 2),
    ]
    table = fatbin("list", "--by=member", "--top=2", *files).stdout
    assert "k.a(large.o)" in table and "small.o" not in table and "and 1 more" in table
    assert [row["container"] for row in as_json("list", "--by=member", "k.so")] == [1, 0]
    combined = fatbin("list", "--by=arch", *files).stdout
    assert combined.startswith("2 files: 5 containers") and re.search(r"7 +total", combined)
    assert fatbin("list", *files).stdout.endswith(combined)


@pytest.mark.parametrize("arch, options", [("80", []), ("100", []), ("90", ["-rdc=true"])])
def test_kernel_sizes_are_those_of_their_sections(arch, options):
    file = cubin(arch, *options, source=SOURCE)
    answer, kernels = by_kernel(packed("k.fatbin", "--compress-all", f"elf:{arch}:{file}"))
    assert set(kernels) == set(re.findall(r"Function (\S+):", cuobjdump("-res-usage", file)))
    for symbol, kernel in kernels.items():
        own = [(n, data) for n, data in sections(read(file)) if n.endswith(f".{symbol}")]
        assert kernel["size"] == sum(len(data) for name, data in own if ".shared." not in name)
    (entry,) = entries("k.fatbin")
    shares = sum(kernel["stored_size"] for kernel in kernels.values())
    assert shares + answer["shared_size"] == answer["stored_size"] == len(entry.stored)
    families = {family["name"]: family["kernels"] for family in answer["families"]}
    assert families == {"(anonymous namespace)::hidden": 2, "local": 1}


def test_kernel_sizes_in_ptx():
    body = '.entry k() .pragma "}"; { /* } */ { ret; } // }\n}'
    others = ".extern .entry far();\n.entry k();\n.func f() { ret; }\n.global .b8 x[2] = {1, 2};\n"
    text = ptx_text(80, {}, f"{others}{body}\n.func g() {{ ret; }}")
    stored = entries(packed("k.fatbin", f"ptx:80:{write('k.ptx', text)}"))[0].payload.decode()
    _, kernels = by_kernel("k.fatbin")
    size = stored.index("\n.func g") - stored.rindex(".entry k")
    assert {symbol: kernel["size"] for symbol, kernel in kernels.items()} == {"k": size}


def test_data_and_unreadable_images_are_charged_to_no_kernel():
    table = ".visible .global .b8 table[50000] = {" + "1," * 49999 + "1};\n"
    write("k.fatbin", module("90", extra=table) + read(packed("lto.fatbin", "nvvm:90")))
    answer, kernels = by_kernel("k.fatbin")
    assert answer["shared_size"] > 50000 > 20 * kernels["k"]["stored_size"]
    assert answer["unreadable_size"] == len(entries("lto.fatbin")[0].stored)


def test_families_and_repeats():
    both, first = module("80 90", {FLOAT: 50, INT: 9}), module("80 90", {FLOAT: 50, "own": 1})
    library("k.so", both, first, first, module("75", {INT: 9}))
    answer, kernels = by_kernel("k.so")
    assert list(kernels)[0] == FLOAT and kernels[FLOAT]["name"] == "void ns::fill<float>()"
    assert {name: k["modules"] for name, k in kernels.items()} == {FLOAT: 3, INT: 1, "own": 2}
    assert 2 * kernels["own"]["repeated_size"] == kernels["own"]["stored_size"]
    assert kernels[INT]["repeated_size"] == 0
    assert [(f["name"], f["kernels"]) for f in answer["families"]] == [("ns::fill", 2)]
    text = fatbin("list", "--by=kernel", "k.so").stdout
    assert re.search(r"Template family\n.* 2  ns::fill\n", text) and "an estimate" in text
    assert re.search(r"several modules\n.* 3  ns::fill<float>\(\)\n.* 2  own\n\n", text)
    big = write("big.fatbin", (both + first) * 50)
    assert by_kernel(big, env={"FATBIN_THREADS": 1}) == by_kernel(big, env={"FATBIN_THREADS": 4})


def test_family_of_a_name_too_long_to_demangle():
    symbol = "_ZN2ns4gemmI" + "Li1E" * 600 + "EEvv"
    assert by_kernel(write("k.ptx", ptx_text(80, {symbol: 1})))[1][symbol]["family"] == "ns::gemm"
    assert max(map(len, fatbin("list", "--by=kernel", "k.ptx").stdout.splitlines())) < 200


def test_diff():
    write("old", module("75 80", {"same": 1, "grows": 1, "shrinks": 99, "goes": 1}))
    write("new", module("80 90", {"same": 1, "grows": 199, "shrinks": 1, FLOAT: 1}))
    answer = as_json("diff", "old", "new")
    slots = {row["arch"]: row["change"] for row in answer["architectures"]}
    assert slots == {"75": "went", "80": "grew", "90": "came"}
    changes = {row["symbol"]: row["change"] for row in answer["kernels"]}
    assert changes == {"grows": "grew", "shrinks": "shrank", "goes": "went", FLOAT: "came"}
    assert answer["kernels"][0]["symbol"] == "grows"
    for side in ("old", "new"):
        assert answer[side]["stored_size"] == sum(len(entry.stored) for entry in entries(side))
    text = fatbin("diff", "old", "new").stdout
    assert re.search(r"cubin +90 +came", text) and "same" not in text.partition("lost by")[0]
    assert "  same: sm_75\n" in text
    assert re.search(r"1 kernel came\n.* ns::fill<float>\(\)\n", text)


def test_diff_overlooks_compression_and_the_hashes_of_nvcc():
    for name, options in (("old", []), ("new", ["--compress-all"])):
        file = cubin("90", "-rdc=true", source=f"{SOURCE} // {name}")
        packed(name, *options, f"elf:90:{file}")
    assert set(by_kernel("old")[1]) != set(by_kernel("new")[1])
    text = fatbin("diff", "old", "new").stdout
    assert "shrank" in text and "No kernel came, went or changed." in text


def test_file_without_device_code():
    host_object("k.o", {})
    for view in ("arch", "member", "kernel"):
        assert fatbin("list", f"--by={view}", "k.o").stdout == "k.o: no device code\n"
    assert as_json("diff", "k.o", cubin())["kernels"][0]["change"] == "came"


def test_refusals():
    file = write("k", module("90"))
    assert "--by takes arch" in refusal("list", file, "--by=size")
    assert "--by excludes" in refusal("list", file, "--by=arch", "--kernels")
    assert "--top needs" in refusal("list", file, "--top=3")
    assert "--top takes" in refusal("list", file, "--by=kernel", "--top=0")
    assert "name two builds" in refusal("diff", file)
    assert "missing" in refusal("diff", file, "missing")
    assert "missing" in refusal("list", "missing", "--html=page.html")
    refusal("list", file, f"--html={file}")
    write("cut", read(file)[:80] + b"junk" + read(file)[84:])
    assert "cut: container 0: cubin sm_90: " in refusal("list", "--by=kernel", "cut")
