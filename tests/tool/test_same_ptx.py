from support.container import sections
from support.samples import cubin, image, packed, ptx
from support.tools import dependency, fatbin, program, read, refusal, run, write

PLAIN = 'extern "C" __global__ void scale(float* x, float a) { x[threadIdx.x] *= a; }\n'
SPLIT = f"#if __CUDA_ARCH__ >= 860\n__device__ int more;\n#endif\n{PLAIN}"
ARCHS = ["75", "80", "86", "89"]


def with_ptx(path, source, archs=ARCHS, *more):
    return packed(path, *(image("ptx", arch, ptx(arch, source=source)) for arch in archs), *more)


def advice(*paths):
    return " ".join(fatbin("same-ptx", *paths).stdout.split())


def code(file, arch):
    run(program("ptxas"), file, f"-arch=sm_{arch}", "-o", "out.cubin")
    (text,) = [data for name, data in sections(read("out.cubin")) if name.startswith(".text")]
    return text


def test_equal_ptx_gives_equal_machine_code():
    with_ptx("k.fatbin", PLAIN, [*ARCHS, "90a"])
    expected = "k.fatbin: this saves 3 of 4 runs of the front end: PTX_ARCHITECTURE 75"
    assert advice("k.fatbin") == expected
    for arch in ARCHS[1:]:
        assert code(ptx("75", source=PLAIN), arch) == code(ptx(arch, source=PLAIN), arch)


def test_any_module_that_differs_splits_the_list():
    files = [with_ptx("plain.fatbin", PLAIN), with_ptx("split.fatbin", SPLIT)]
    write("both.fatbin", b"".join(map(read, files)))
    assert advice("both.fatbin").endswith("4 of 8 runs of the front end: PTX_ARCHITECTURE 75 86")
    assert "no run of the front end can be saved" in advice(with_ptx("two", SPLIT, ["80", "86"]))

    # Nothing is known of an architecture that has no PTX, and a module may lack one altogether.
    with_ptx("gap.fatbin", PLAIN, ["75", "80", "89"], image("elf", "86", cubin("86")))
    assert advice("gap.fatbin").endswith("PTX_ARCHITECTURE 75 86 89")
    write("part.fatbin", read("plain.fatbin") + read(with_ptx("some", PLAIN, ["75", "80"])))
    assert advice("part.fatbin").endswith("PTX_ARCHITECTURE 75 86")


def test_pascal_never_stands_for_volta():
    nvcc = dependency("cuda-12.9/bin/nvcc")
    write("k.cu", PLAIN)
    for arch in ("60", "61", "70", "75"):
        run(nvcc, "-ptx", f"-arch=compute_{arch}", "k.cu", "-o", f"{arch}.ptx")
    packed("k.fatbin", *(image("ptx", arch, f"{arch}.ptx") for arch in ("60", "61", "70", "75")))
    assert advice("k.fatbin").endswith("PTX_ARCHITECTURE 60 70")


def test_what_cannot_be_judged_is_refused():
    assert "PTX for two plain" in refusal("same-ptx", packed("k.fatbin", "elf:80", "ptx:90"))
    assert "no add_fatbin makes PTX there" in refusal("same-ptx", ".")
    assert "No such file" in refusal("same-ptx", "gone")
    write("k.fatbin.dir/passes.txt", "k.90a.ptx\n")
    assert "nothing to compare" in advice(".")
    write("k.fatbin.dir/passes.txt", "k.ptx\n")
    assert "'k.ptx' is not named" in refusal("same-ptx", ".")
    write("k.fatbin.dir/passes.txt", "k.80.ptx\r\n")
    write("k.fatbin.dir/k.80.ptx", read(ptx("80"))[:-10])
    assert "k.80.ptx: " in refusal("same-ptx", ".")
