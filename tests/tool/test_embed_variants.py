import json

import pytest

from support.container import slots
from support.samples import cubin, image, packed
from support.tools import cuobjdump, fatbin, program, read, refusal, run, write
from support.variants import CLIENT, VALUES, embedded, images, listed, matrix, write_list
from support.wine import wine

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]


def link(path, *options, form="object", compiler=("gcc", "-std=c99")):
    """Builds ./app, which embeds the list."""
    solid = "--solid" in options
    outputs = {"object": ["--object=k.o"], "llvm-ir": ["--llvm-ir=k.ll"], "source": []}[form]
    inputs = ["k.o"] if outputs else []
    if solid or form == "source":
        outputs.append("--source=k.c")
    fatbin("embed", path, "--name=k", "--tag=t1", "--header=k.fatbin.h", *outputs, *options)
    if form == "llvm-ir":
        run(program("clang"), "-w", "-c", "-fPIC", "k.ll")
    compile_ = [program(compiler[0]), *compiler[1:], "-fPIC", "-I.", "-c"]
    if solid or form == "source":
        run(*compile_, *([] if solid else STRICT), "k.c", "-o", "source.o")
        inputs.append("source.o")
    for file in inputs:
        assert "init_array" not in run("readelf", "-SW", file).stdout
    run(*compile_, *STRICT, *(["-DSOLID"] if solid else []), CLIENT, "-o", "client.o")
    run(
        compiler[0], "client.o", *inputs, "-rdynamic", "-lzstd", "-Wl,--fatal-warnings", "-o", "app"
    )


@pytest.mark.parametrize(
    ("form", "compiler", "options"),
    [
        ("object", ("gcc", "-std=c99"), []),
        ("object", ("clang++", "-xc++", "-std=c++11"), ["--large"]),
        ("source", ("clang", "-std=c99"), ["--large"]),
        ("source", ("g++", "-xc++"), []),
        ("llvm-ir", ("gcc", "-std=c99"), []),
    ],
)
def test_program_finds_each_variant(form, compiler, options):
    path = matrix()
    link(path, *options, form=form, compiler=compiler)
    assert list(embedded("./app").items()) == list(listed(path).items())
    assert "k_fatbin" not in run("nm", "-D", "app").stdout
    assert "9 images verified" in fatbin("check", "app", "--gpu=80,90", "--kernel=which").stdout
    if not options:
        assert len(cuobjdump("-lelf", "-lptx", "app").splitlines()) == 9


@pytest.mark.parametrize("form", ["object", "source"])
def test_solid_matrix_is_one_pack(form):
    path = matrix()
    link(path, "--solid", form=form)
    assert images(embedded("./app")) == images(listed(path))
    assert [slots(data) for data in embedded("./app", "86").values()] == [["cubin 80"]] * 3
    run("./app", "75", status=3)
    assert "9 images verified" in fatbin("check", "app", "--gpu=80,90").stdout


@pytest.mark.parametrize("options", [[], ["--solid"]])
def test_every_variant_is_whole_after_shrinking(options):
    path = matrix()
    link(path, *options)
    expected = {values: [found[1]] for values, found in images(listed(path)).items()}
    fatbin("shrink", "app", "--gpu=90", "-o", "small")
    assert images(embedded("./small")) == expected
    assert "3 images verified" in fatbin("check", "small", "--gpu=90").stdout

    fatbin("shrink", "k.o", "--gpu=90", "--in-place")
    run("gcc", "client.o", "k.o", *(["source.o"] if options else []), "-lzstd", "-o", "relinked")
    assert images(embedded("./relinked")) == expected


@pytest.mark.parametrize("options", [[], ["--solid"]])
def test_relocatable_variants_stay_whole_and_out_of_a_device_link(options):
    path = matrix("-rdc=true")
    write(path.parent / "1.fatbin", b"".join(listed(path).values()))
    link(path, *options)
    assert images(embedded("./app")) == images(listed(path))
    sections = run("readelf", "-SW", "app").stdout
    assert "__nv" not in sections and ".nv" not in sections
    assert len(json.loads(fatbin("list", "app", "--json").stdout)) == 10
    fatbin("shrink", "app", "--gpu=90", "-o", "small")
    assert images(embedded("./small")) == images(listed(path))
    assert "clash" in refusal("embed", path, "--name=k", "--object=x.o", "--relocatable")


def test_header_depends_only_on_the_macros():
    path = matrix()
    other = write_list(path.parent / "other.json", ["0.fatbin"], [["int", "8"]])
    headers = [fatbin("embed", file, "--name=k", "--header=-").stdout for file in (path, other)]
    assert headers[0] == headers[1]


def test_bad_lists_are_refused():
    path = matrix()
    text = read(path).decode()
    write(path.parent / "junk.fatbin", "hello")
    write(path.parent / "cut.fatbin", read(path.parent / "0.fatbin")[:-8])
    for old, new, cause in [
        ("]}", "]", "not a list of variants: parse error at line 1"),
        ('"macros"', '"macro"', '"macros" must be an array'),
        ('"TILE"', '"*/"', "'*/' is not the name of a macro"),
        ('"variants": [', '"variants": [], "more": [', '"variants" must be an array'),
        ('"float", ""', '"float", "64"', "variant 3: T=float TILE=64 is there twice"),
        ('"float", ""', '"float"', "variant 3: it has 1 values for 2 macros"),
        ('"float", ""', '"float", 8', "takes only strings"),
        ('"float", ""', '"float", "\\u0000"', "without NUL"),
        ('"file": "2', '"path": "2', 'variant 3: it has no "file"'),
        ("0.fatbin", "gone.fatbin", "T=float TILE=64: cannot"),
        ("0.fatbin", "junk.fatbin", "junk.fatbin: a variant must be a fatbin"),
        ("0.fatbin", "cut.fatbin", "truncated"),
    ]:
        bad = write(path.parent / "bad.json", text.replace(old, new))
        message = refusal("embed", bad, "--name=k", "--object=k.o")
        assert "bad.json" in message and cause in message
    assert "both an input" in refusal("embed", path, "--name=k", "--object=matrix é/1.fatbin")

    write(path, "\ufeff\r\n" + text)
    link(path)
    assert list(embedded("./app")) == [tuple(row) for row in VALUES]


@pytest.mark.parametrize("triple", ["aarch64-linux-gnu", "x86_64-w64-mingw32"])
@pytest.mark.parametrize("data", ["--object=k.o", "--source=k.c"])
def test_tables_on_other_platforms(triple, data):
    path = matrix()
    options = ["--name=k", "--tag=t1", f"--target={triple}", "--header=k.fatbin.h", data]
    fatbin("embed", path, *options)
    run(program(f"{triple}-gcc"), "-static", "-I.", CLIENT, data.split("=")[1], "-o", "app.exe")
    result = wine("./app.exe") if "mingw" in triple else run(program("qemu-aarch64"), "./app.exe")
    assert result.stdout.splitlines() == ["|".join(row) for row in VALUES]
    assert [read(f"{index}.out") for index in range(3)] == list(listed(path).values())


def test_check_and_list_cover_every_variant():
    path = matrix()
    size = sum(map(len, listed(path).values()))
    output = fatbin("check", path, "--gpu=80", "--kernel=which", f"--max-size={size}").stdout
    assert output.count("machine code") == 3 and output.count("of a budget") == 1
    assert "over the budget" in refusal("check", path, f"--max-size={size - 1}")
    no_gpu = {"CUDA_VISIBLE_DEVICES": "", "FATBIN_REQUIRE_GPU": ""}
    fatbin("check", path, "--load", status=77, env=no_gpu)
    rows = json.loads(fatbin("list", path, "--json").stdout)
    assert [row["file"] for row in rows[::3]] == [f"{path.parent}/{n}.fatbin" for n in range(3)]

    packed(path.parent / "0.fatbin", "elf:90")
    packed(path.parent / "2.fatbin", image("elf", "80", cubin("80", source="")))
    first, second = refusal("check", path, "--gpu=80", "--kernel=which").splitlines()
    assert "k.json: T=float TILE=64: sm_80 has no usable image" in first
    assert "k.json: T=float TILE=: no cubin or PTX has the kernel which" in second
    (path.parent / "0.fatbin").unlink()
    assert "T=float TILE=64: cannot" in refusal("check", path)
    assert "0.fatbin" in refusal("list", path)
