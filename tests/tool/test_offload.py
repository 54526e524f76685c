"""The device code that clang's offload driver puts in objects, archives and programs."""

import os
import re
import zipfile

import pytest

from support.libraries import as_json
from support.samples import cubin, packed, ptx
from support.tools import PREFIX, fatbin, program, read, refusal, run, toolkit, write

SOURCE = """struct dim3 { unsigned x, y, z; };
extern "C" int cudaLaunchKernel(const void*, dim3, dim3, void**, __SIZE_TYPE__, void*);
extern "C" __attribute__((global)) void KERNEL(float* out) { *out = 1; }
"""
SECTION = ".llvm.offloading"
each_clang = pytest.mark.parametrize("version", [19, 22])


def clang(version, *words):
    program(f"clang-linker-wrapper-{version}")
    program(f"llvm-objdump-{version}")
    # clang 19 needs the option --image, which the fatbinary of CUDA 13 has dropped.
    packer = PREFIX / "libexec/fatbin"
    options = ["-B", packer, f"--cuda-path={toolkit()}", "--offload-new-driver"]
    path = f"{packer}{os.pathsep}{os.environ['PATH']}"
    run(program(f"clang++-{version}"), *options, *words, env={"PATH": path})


def compile_object(version, kernel, *options, archs="sm_80,sm_90a"):
    words = ["-nocudainc", "-nocudalib", "--cuda-feature=+ptx80", f"--offload-arch={archs}"]
    source = write("k.cu", SOURCE)
    clang(version, *words, *options, f"-DKERNEL={kernel}", "-c", source, "-o", f"{kernel}.o")
    return f"{kernel}.o"


def images(file):
    return [(row["container"], row["kind"], row["arch"]) for row in as_json("list", file)]


def object_with(section):
    write("section.bin", section)
    text = f'.section {SECTION},"e",@0x6fff4c0b\n.incbin "section.bin"\n'
    run("gcc", "-c", write("made.s", text), "-o", "made.o")
    return "made.o"


@each_clang
@pytest.mark.parametrize("kind", ["cubin", "llvm-ir"])
def test_relocatable_objects_agree_with_the_tools_of_llvm(version, kind):
    lto = ["-foffload-lto"] if kind == "llvm-ir" else []
    file = compile_object(version, "one", "-fgpu-rdc", "--offload-compress", *lto)
    dump = run(program(f"llvm-objdump-{version}"), "--offloading", file).stdout
    archs = re.findall(r"arch +sm_(\w+)", dump)
    assert archs == ["80", "90a"]
    assert images(file) == [(0, kind, arch) for arch in archs]
    assert {(row["section"], row["relocatable"]) for row in as_json("list", file)} == {
        (SECTION, True)
    }

    fatbin("extract", file, "-o", "out")
    run("objcopy", f"--dump-section={SECTION}=section.bin", file, "copy.o")
    for arch in archs:
        packager = program(f"clang-offload-packager-{version}")
        run(packager, "section.bin", f"--image=file=theirs,arch=sm_{arch}")
        assert read(f"out/one.0.sm_{arch}.{'bc' if lto else 'cubin'}") == read("theirs")

    said = fatbin("check", file, "--gpu=86,90").stdout
    assert f"sm_86 links {kind} sm_80" in said and f"sm_90 links {kind} sm_90a" in said
    for gpu in (75, 100):
        assert f"Add --offload-arch=sm_{gpu}" in refusal("check", file, f"--gpu={gpu}")
    if lto:
        assert "cannot look into" in fatbin("check", file, "--kernel=one", status=1).stdout
        assert "can hold llvm-ir" in refusal("embed", file, "--solid", "--pack=k.fatpack")
    else:
        fatbin("check", file, "--kernel=one")
        assert "has the kernel two" in refusal("check", file, "--kernel=two")

    said = fatbin("shrink", file, "-o", "small.o", "--gpu=80").stdout
    assert "of device code is untouched" in said
    assert read("small.o") == read(file)

    runtime = [f"-L{toolkit()}/lib64", f"-L{toolkit()}/lib", "-lcudart"]
    main = write("main.cpp", "int main() {}")
    clang(version, "--offload-link", "-fgpu-rdc", *lto, main, file, *runtime, "-o", "app")
    assert sorted(images("app")) == [(0, "cubin", arch) for arch in archs]
    assert "sm_86 runs cubin sm_80" in fatbin("check", "app", "--gpu=86", "--kernel=one").stdout


@each_clang
def test_archives_partial_links_and_packages(version):
    one = compile_object(version, "one", "-fgpu-rdc")
    two = compile_object(version, "two", "-fgpu-rdc", archs="sm_80")
    whole = compile_object(version, "whole", "--offload-compress")
    expected = [(0, "cubin", "80"), (0, "cubin", "90a"), (1, "cubin", "80")]
    assert images(whole) == expected[:2]
    os.mkdir("lib")
    run("ar", "rc", "lib/k.a", one, two)
    run("ld", "-r", one, two, "-o", "joined.o")
    with zipfile.ZipFile("k.whl", "w") as wheel:
        wheel.write("lib/k.a")
    for file in ("lib/k.a", "joined.o", "lib", "k.whl"):
        assert images(file) == expected
    for file in ("lib/k.a", "joined.o"):
        assert "kernel two" in refusal("check", file, "--gpu=90")
    assert "two" in fatbin("diff", one, "joined.o").stdout

    # The ordinary fatbin beside it shrinks, and the section comes through whole.
    run("ld", "-r", whole, one, "-o", "mixed.o")
    assert "untouched" in fatbin("shrink", "mixed.o", "-o", "small.o", "--gpu=80").stdout
    assert images("small.o") == [(0, "cubin", "80"), (1, "cubin", "80"), (1, "cubin", "90a")]
    for file in (one, "small.o"):
        run("objcopy", f"--dump-section={SECTION}={file}.bin", file, "copy.o")
    assert read("one.o.bin") == read("small.o.bin")


def test_object_for_windows():
    file = compile_object(22, "one", "-fgpu-rdc", "--target=x86_64-pc-windows-msvc")
    assert read(file)[:2] == b"\x64\x86"
    assert images(file) == [(0, "cubin", "80"), (0, "cubin", "90a")]


def test_other_images_and_damage():
    nvidia = "triple=nvptx64-nvidia-cuda"
    run(
        program("clang-offload-packager-19"),
        f"--image=file={write('amd.o', 'not ours')},triple=amdgcn-amd-amdhsa,arch=gfx90a",
        f"--image=file={write('k.s', read(ptx('80')))},{nvidia},arch=sm_80",
        f"--image=file={cubin('90')},{nvidia},arch=sm_90",
        f"--image=file={packed('k.fatbin', 'elf:86')},{nvidia},arch=sm_86",
        "-o=all.bin",
    )
    whole = read("all.bin")
    file = object_with(whole)
    assert images(file) == [(0, "ptx", "80"), (0, "cubin", "90"), (1, "cubin", "86")]
    assert "sm_86 runs cubin sm_86" in fatbin("check", file, "--gpu=86", "--kernel=which").stdout

    for section, cause in [
        (whole[:-8], "damaged"),
        (whole + b"rubbish!", "not an image of clang's offload driver"),
        (whole[:4] + b"\x09" + whole[5:], "version 9 of clang's offload format is unknown"),
        (whole.replace(b"sm_90\0", b"sm_89\0", 1), "the cubin is for sm_90, but is labelled 89"),
    ]:
        message = refusal("check", object_with(section))
        assert f"made.o: section {SECTION}: offset " in message and cause in message


def test_objects_are_device_linked(project, scratch):
    for kernel in ("one", "two"):
        compile_object(22, kernel, "-fgpu-rdc")
    run("ar", "rcs", "libtwo.a", "two.o")
    own = "COMPILER nvrtc ARCHITECTURES 80-real SOURCES k.cu"
    project.define(f"""add_fatbin(k {own} {scratch}/one.o)
        add_fatbin(l {own} LINK_LIBRARIES {scratch}/libtwo.a)""")
    project.build()
    fatbin("check", project.file("k.fatbin"), "--kernel=which,one")
    fatbin("check", project.file("l.fatbin"), "--kernel=which,two")
    run("ar", "rcs", "libtwo.a", compile_object(22, "two", "-fgpu-rdc", "-foffload-lto"))
    assert "without -foffload-lto" in project.build_error()
