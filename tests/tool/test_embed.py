import re

import pytest

from support.project import DUMP
from support.samples import cubin, packed, ptx
from support.tools import cuobjdump, fatbin, nvcc, program, read, refusal, run, write

FORMS = {"--object": "k.o", "--source": "k.c"}
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def embed(file, form="--object", *options):
    fatbin("embed", file, "--name=k", form, FORMS[form], "--header=k.fatbin.h", *options)
    write("dump.c", DUMP)
    return FORMS[form]


def dumped(*link, compiler="gcc"):
    run(program(compiler), *link, "-Wl,--fatal-warnings", "-o", "app")
    run("./app", "dumped")
    return read("dumped")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "options",
    [[], ["-static"], ["-no-pie"], ["-flto", "-O2"], ["-ffunction-sections", "-Wl,--gc-sections"]],
)
def test_program_holds_the_bytes(form, options):
    file = packed("k.fatbin", "elf:80", "elf:90", "ptx:90")
    assert dumped("dump.c", embed(file, form), "-std=c99", *STRICT, *options) == read(file)
    assert re.search(r"GNU_STACK.* RW ", run("readelf", "-lW", "app").stdout)
    listed = re.findall(r"sm_\d+\.\w+", cuobjdump("-lelf", "-lptx", "app", status=None))
    if options == ["-static"] and not listed:
        # With some releases of glibc, cuobjdump reads no static program, not even one from nvcc.
        nvcc(write("k.cu", "__global__ void k() {}\nint main() {}"), "-Xcompiler=-static")
        assert cuobjdump("-lelf", "a.out", status="failure") == ""
    else:
        assert listed == ["sm_80.cubin", "sm_90.cubin", "sm_90.ptx"]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_every_linker_takes_the_object(compiler, linker):
    program(f"ld.{linker}")
    fatbin("embed", packed("other.fatbin", "ptx:80"), "--name=other", "--object=other.o")
    file = packed("k.fatbin", "elf:90")
    link = ["dump.c", "other.o", embed(file), f"-fuse-ld={linker}"]
    assert dumped(*link, compiler=compiler) == read(file)
    assert len(cuobjdump("-lelf", "-lptx", "app").splitlines()) == 2
    assert dumped(*link, "-Wl,--gc-sections", compiler=compiler) == read(file)


@pytest.mark.parametrize("form", FORMS)
def test_libraries_hold_the_bytes_and_export_nothing(form):
    file = packed("k.fatbin", "elf:90")
    data = embed(file, form)
    if form == "--source":
        run("gcc", "-c", "-fPIC", data)
    run("ar", "rcs", "libstatic.a", "k.o")
    assert dumped("dump.c", "libstatic.a") == read(file)

    run("gcc", "-shared", "-fPIC", "-Wl,-z,text", "dump.c", "k.o", "-o", "libshared.so")
    assert dumped("./libshared.so") == read(file)
    assert "k_fatbin" not in run("nm", "-D", "libshared.so").stdout


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_source_and_header_are_cpp_too(compiler):
    file = packed("k.fatbin", "elf:90")
    link = ["-x", "c++", "dump.c", embed(file, "--source"), *STRICT]
    assert dumped(*link, compiler=compiler) == read(file)


def test_unused_data_is_collected():
    write("main.c", "int main(void) { return 0; }")
    run("gcc", "main.c", embed(packed("k.fatbin", "elf:90")), "-Wl,--gc-sections", "-o", "app")
    assert ".nv_fatbin" not in run("readelf", "-SW", "app").stdout


def test_object_keeps_control_flow_protection():
    write("f.c", "int f(void) { return 0; }")
    run("gcc", "-c", "-fcf-protection", "f.c")
    run("ld", "-r", "f.o", embed(cubin()), "-o", "both.o")
    assert "IBT, SHSTK" in run("readelf", "-n", "both.o").stdout


@pytest.mark.parametrize("form", FORMS)
def test_bare_image_is_whole_and_can_be_inspected(form):
    assert dumped("dump.c", embed(cubin(), form)) == read(cubin())
    assert "sm_90.cubin" in cuobjdump("-lelf", "app")
    assert "sm_80 has no usable image" in fatbin("check", "app", "--gpu=80", status=1).stderr


@pytest.mark.parametrize("form", FORMS)
def test_ptx_is_followed_by_a_nul(form):
    text = read(ptx())
    text += b"\n" * (-len(text) % 8)  # So that no padding supplies the NUL.
    data = embed(write("k.ptx", b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")), form)
    write("dump.c", DUMP.replace("1, k_fatbin_size", "1, k_fatbin_size + 1"))
    assert dumped("dump.c", data) == text + b"\0"
    assert "runs ptx sm_90" in fatbin("check", "app", "--gpu=100", "--kernel=which").stdout


def test_bad_input_is_refused():
    whole = read(packed("k.fatbin", "elf:90"))
    write("cut.fatbin", whole[:-100])
    write("junk.fatbin", "hello")
    write("empty.fatbin", "")
    outputs = ["--object=k.o", "--header=k.h"]
    for file, cause in [
        ("cut.fatbin", "truncated"),
        ("junk.fatbin", "not a fatbin"),
        ("empty.fatbin", "empty"),
        ("missing.fatbin", "No such file"),
    ]:
        message = refusal("embed", file, "--name=k", *outputs)
        assert file in message and cause in message
    assert "identifier" in refusal("embed", "k.fatbin", "--name=a;b", *outputs)
    assert "--name" in refusal("embed", "k.fatbin", *outputs)
    assert "both an input and" in refusal("embed", "k.fatbin", "--name=k", "--object=./k.fatbin")
    assert "name an output" in refusal("embed", "k.fatbin", "--name=k")
    assert "--source" in refusal("embed", "k.fatbin", "--name=k", "--target=mips-linux", *outputs)
    assert "no/k.h" in refusal("embed", "k.fatbin", "--name=k", "--object=k.o", "--header=no/k.h")
