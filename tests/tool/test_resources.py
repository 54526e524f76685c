"""Resources equal those of NVIDIA's tools, and `diff` sees what has changed in a kernel."""

import random
import re

import pytest

from support.libraries import as_json
from support.resources import assert_same_as_cuobjdump
from support.samples import compiled, cubin, image, packed, ptx
from support.tools import dependency, fatbin, nvcc, read, refusal, run, write

GPUS = [f"-gencode=arch=compute_{sm},code=[sm_{sm},compute_{sm}]" for sm in (80, 90)]


def hungry(count=60, name="hungry", kind="float"):
    return f"""extern "C" __global__ void {name}({kind}* x, int n) {{
      __shared__ {kind} tile[{count}];
      {kind} v[{count}];
      #pragma unroll
      for (int i = 0; i < {count}; ++i) v[i] = x[i * n + threadIdx.x];
      tile[threadIdx.x] = v[0];
      __syncthreads();
      #pragma unroll
      for (int i = 0; i < {count}; ++i) x[i] = v[i] * v[{count - 1} - i] + tile[i];
    }}\n"""


def built(source, *options):
    return compiled("fatbin", "-fatbin", *GPUS, *options, source=source)


@pytest.mark.parametrize("seed", range(5))
def test_resources_are_those_of_ptxas_and_cuobjdump(seed):
    pick = random.Random(seed)
    arch, more = [(75, []), (86, ["-rdc=true"]), (90, []), (100, []), (120, ["-lineinfo"])][seed]
    source = "".join(
        hungry(pick.randrange(8, 80), f"k{n}", pick.choice(["float", "double"])) for n in range(3)
    )
    options = [f"-arch=sm_{arch}", "-maxrregcount=32", "-Xptxas=-v", *more]
    log = nvcc("-cubin", *options, write("k.cu", source)).output
    spills = {
        name: int(stores) + int(loads)
        for name, stores, loads in re.findall(
            r"for (k\d)\n.* (\d+) bytes spill st.* (\d+) bytes", log
        )
    }
    assert any(spills.values())
    kernels = as_json("list", "--by=kernel", "k.cubin")["kernels"]
    assert {kernel["name"]: kernel["resources"][0]["spills"] for kernel in kernels} == spills
    assert_same_as_cuobjdump("k.cubin")


def test_old_cubin_says_stack():
    source = write("k.cu", hungry())
    run(dependency("cuda-12.4/bin/nvcc"), "-cubin", "-arch=sm_90", "-maxrregcount=32", source)
    (used,) = as_json("list", "--by=kernel", "k.cubin")["kernels"][0]["resources"]
    assert used["spills"] is None and used["stack"] > 0
    assert re.search(r"\d+ +stack .* hungry", fatbin("list", "--by=kernel", "k.cubin").stdout)


def test_line_tables_and_sections_are_counted():
    plain, lines = built(hungry()), built(hungry(), "-lineinfo")
    assert as_json("list", "--by=kernel", plain)["debug_size"] == 0
    added = len(read(lines)) - len(read(plain))
    assert as_json("list", "--by=kernel", lines)["debug_size"] == pytest.approx(added, rel=0.15)
    assert "shrink --strip" in fatbin("list", "--by=kernel", lines).stdout
    rows = as_json("list", "--by=section", lines)
    assert sum(row["stored_size"] for row in rows) == len(read(lines))
    both = built(hungry() + hungry(9, "small"))
    (kernel,) = as_json("list", "--by=kernel", "--match=sma", "--arch=90", both)["kernels"]
    assert [used["arch"] for used in kernel["resources"]] == ["90"]


def gates(old, new):
    kinds = ("lost", "spills", "registers", "code")
    return [k for k in kinds if fatbin("diff", old, new, f"--fail-on={k}", status=None).returncode]


def test_change_at_the_same_size():
    source = 'extern "C" __global__ void k(int* x) { *x = 41; }\n' + hungry(9)
    old, new = built(source), built(source.replace("41", "42"))
    answer = as_json("diff", old, new)
    assert answer["kernels"] == [] and gates(old, new) == ["code"]
    assert [(row["name"], row["kind"]) for row in answer["code"]] == [
        ("k", "ptx"),
        ("k", "cubin"),
    ] * 2


@pytest.mark.parametrize("options", [[], ["-rdc=true"]])
def test_change_in_a_function_that_it_calls(options):
    source = "__device__ __noinline__ int f(int x) { return x * 41; }\n"
    source += 'extern "C" __global__ void k(int* x) { *x = f(*x); }\n' + hungry(9)
    answer = as_json("diff", built(source, *options), built(source.replace("41", "43"), *options))
    assert [row["name"] for row in answer["code"]] == ["k"] * 4


CHANGES = {
    "virtual": """struct B { __device__ virtual int f(int) = 0; };
        struct D : B { __device__ int f(int x) override { return x * (V + 40); } };
        __global__ void make(B** b) { *b = new D; }
        __global__ void k(B** b, int* x) { *x = (*b)->f(*x); }""",
    "defined later": """__device__ __noinline__ int g(int);
        __device__ __noinline__ int f(int x) { return g(x) + 1; }
        __device__ __noinline__ int g(int x) { return x * (V + 40); }
        __global__ void k(int* x) { *x = f(*x); }""",
    "other variable": """namespace { __device__ int a, b; }
        __global__ void k(int* x) { (V == 1 ? a : b) = *x; }
        __global__ void sum(int* x) { *x = a - b; a = b = 0; }""",
    "table of functions": """__device__ int f(int x) { return x * 7; }
        __device__ int g(int x) { return x + 7; }
        __device__ int (*table[2])(int) = {V == 1 ? f : g, V == 1 ? g : f};
        __global__ void k(int* x) { *x = table[*x](*x); }""",
    "constant": """__constant__ int w[4] = {1, 2, 3, V};
        __global__ void k(int* x) { *x = w[*x]; }""",
    "local table": """__global__ void k(int* x) {
        static const int w[16] = {1, 2, 3, V, 5, 6, 7, 8, 9, 1, 2, 3, 4, 5, 6, 7}; *x = w[*x]; }""",
    "bounds": "__global__ void __launch_bounds__(V * 128) k(int* x) { *x = 1; }",
    "cluster": "__global__ void __cluster_dims__(V * 2, 1, 1) k(int* x) { *x = 1; }",
}


@pytest.mark.parametrize("change", CHANGES)
def test_no_change_of_code_is_missed(change):
    for form in (["-ptx"], ["-cubin"], ["-cubin", "-rdc=true"]):
        old, new = (
            compiled(form[0][1:], *form, "-arch=sm_90", f"-DV={value}", source=CHANGES[change])
            for value in (1, 2)
        )
        assert gates(old, new) == ["code"], form


def test_function_of_another_source_and_images_that_cannot_be_read():
    source = "__device__ int f(int x) { return x * 41; }"
    old, new = (built(text, "-rdc=true") for text in (source, source.replace("41", "43")))
    rows = as_json("diff", old, new)["code"]
    assert [(row["name"], row["kernel"]) for row in rows] == [("f(int)", False)] * 4
    old, new = (
        compiled("fatbin", "-fatbin", "-rdc=true", "-arch=lto_90", source=text)
        for text in (source, source.replace("41", "43"))
    )
    assert gates(old, new) == ["code"] and gates(old, old) == []


def test_another_architecture_that_takes_over_is_compared():
    old = cubin("90", source=hungry())
    new = compiled("cubin", "-cubin", "-arch=sm_90a", "-maxrregcount=32", source=hungry())
    assert gates(old, new) == ["spills", "code"]
    assert "cubin 90 -> cubin 90a" in fatbin("diff", old, new).stdout
    assert gates(old, packed("more.fatbin", image("elf", "90", old), "elf:100")) == []


def test_kernels_of_one_name_do_not_mask_each_other():
    def folder(name, *files):
        for number, file in enumerate(files):
            write(f"{name}/{number}.fatbin", read(file))
        return name

    free, tight = built(hungry()), built(hungry(), "-maxrregcount=32")
    tighter = built(hungry(90), "-maxrregcount=32")
    only_90 = compiled("fatbin", "-fatbin", GPUS[1], source=hungry())
    assert gates(folder("two", free, free), folder("one lacks", free, only_90)) == ["lost"]
    assert gates("two", folder("once", free)) == []
    assert gates(folder("a", tighter, free), folder("b", tighter, tight)) == ["spills", "code"]


def test_line_tables_are_no_change():
    text = fatbin("diff", built(hungry()), built(hungry(), "-lineinfo")).stdout
    assert "No kernel came, went or changed." in text


def test_spills_and_registers():
    free, tight = built(hungry()), built(hungry(), "-maxrregcount=32")
    assert gates(free, tight) == ["spills", "code"] and gates(tight, free) == ["registers", "code"]
    assert re.search(
        r"-> 32 +0 -> \d+ +0 -> \d+ .* cubin 90 +hungry", fatbin("diff", free, tight).stdout
    )
    assert "some of lost" in refusal("diff", free, tight, "--fail-on=size")
    fatbin("diff", free, free, "--fail-on=Lost, spills;code")


@pytest.mark.parametrize("gone", ["", 'extern "C" __global__ void k(int*) { __trap(); }'])
def test_kernel_that_one_gpu_has_lost(gone):
    kernel = 'extern "C" __global__ void k(int* x) { *x = 1; }'
    old = built(kernel + hungry(9))
    new = built(f"#if __CUDA_ARCH__ >= 900\n{kernel}\n#else\n{gone}\n#endif\n{hungry(9)}")
    (lost,) = as_json("diff", old, new)["lost"]
    assert (lost["name"], lost["gpus"]) == ("k", ["80", "86", "87", "88", "89"])
    assert "lost" in gates(old, new) and "lost" not in gates(new, old)


@pytest.mark.parametrize("rdc", ["false", "true"])
def test_rebuild_elsewhere_shows_no_change(rdc):
    source = """#include <cassert>
        namespace { __device__ int a, b[9];
          __device__ __noinline__ int f(int x) { return b[x] + a++; }
          template <int N> __global__ void k(int* x) { assert(*x); *x = f(N); } }
        static __constant__ int w[2] = {1, 2};
        static __global__ void s(int* x) { static const int t[9] = {3, 4}; *x = a + w[*x] + t[*x]; }
        void use() { k<1><<<1, 1>>>(0); k<2><<<1, 1>>>(0); s<<<1, 1>>>(0); }"""
    for folder, options in (("a", []), ("somewhere/else", ["--compress-mode=size"])):
        file = write(f"{folder}/k.cu", source)
        nvcc("-c", f"-rdc={rdc}", *GPUS, *options, file, "-o", f"{folder}/k.o")
    fatbin("embed", "somewhere/else/k.o", "--solid", "--pack=k.fatpack")
    for new in ("somewhere/else/k.o", "k.fatpack"):
        assert "No kernel came, went or changed." in fatbin("diff", "a/k.o", new).stdout


def test_names_stay_text_in_markdown():
    name = b"a|b`<i>[x](y)@me\\|\n#"
    stand_in = "q" * len(name)
    data = read(packed("k.fatbin", image("elf", "90", cubin("90", source=hungry(9, stand_in)))))
    write("new.fatbin", data.replace(stand_in.encode(), name))
    text = fatbin("diff", ptx("90"), "new.fatbin", "--markdown").stdout
    assert text.startswith("### Device code") and "- 1 kernel lost by a GPU" in text
    assert "\n| `a\\|b'<i>[x](y)@me?\\|?#` | came | +" in text
    assert "No kernel came" in fatbin("diff", "k.fatbin", "k.fatbin", "--markdown").stdout
