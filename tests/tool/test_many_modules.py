"""Several modules in one object, and in one program that the host compiler optimises whole."""

import pytest

from support.programs import wrapped_nvcc
from support.samples import image, packed
from support.tools import fatbin, program, read, run, toolkit, write
from support.wine import wine

# Takes the place of nvcc's link stub for one module, whose PTX has its number in a name.
REGISTER = """void __cudaRegisterLinkedBinary_fatbin_k_{0}(void* done, void** wrapper, char* id) {{
  calls += strcmp(id, "_fatbin_k_{0}") == 0 && strstr((char*)wrapper[1] + 96, "n{0:05};") != 0;
}}
"""


@pytest.mark.parametrize(
    "triple, count",
    [("x86_64-linux-gnu", 8200), ("aarch64-linux-gnu", 8200), ("x86_64-w64-mingw32", 22000)],
)
def test_thousands_of_relocatable_containers_all_register(triple, count):
    """A section for each would overflow ELF's counts; 22,000 overflow COFF's relocations."""
    text = write("k.ptx", ".version 8.0\n.target sm_80\n.global .b8 n00000;\n")
    one = read(packed("one.fatbin", "--compress=false", f"ptx:80:{text}"))
    write("k.fatbin", b"".join(one.replace(b"00000", b"%05d" % n) for n in range(count)))
    fatbin("embed", "k.fatbin", "--name=k", "--relocatable", f"--target={triple}", "--object=k.o")
    assert f"{count} containers" in fatbin("list", "--totals", "k.o").stdout

    stubs = "".join(REGISTER.format(number) for number in (0, 4321, count - 1))
    write("main.c", f"#include <string.h>\nint calls;\n{stubs}int main(void) {{ return calls; }}")
    run(program(f"{triple}-gcc"), "-static", "main.c", "k.o", "-o", "app.exe")
    if "mingw" in triple:
        wine("app.exe", status=3)
    else:
        run(*([program("qemu-aarch64")] if "aarch64" in triple else []), "./app.exe", status=3)


def test_objects_from_nvcc_link_with_host_lto():
    nvcc, options = wrapped_nvcc(), ["-arch=sm_90", "-Xcompiler=-flto"]
    # The same device code twice, which must stay two modules.
    kernel = "template <int> __global__ void k() {}\n"
    write("a.cu", kernel + "void a() { k<0><<<1, 1>>>(); }")
    write("b.cu", kernel + "void a(); int main() { a(); k<0><<<1, 1>>>(); }")
    run(nvcc, *options, "-c", "a.cu", "b.cu")
    run(nvcc, *options, "a.o", "b.o", "-o", "app")
    assert fatbin("list", "--kernels", "app").stdout.count("void k<0>()") == 4  # cubin and PTX
    run("./app", env={"CUDA_VISIBLE_DEVICES": ""})


@pytest.mark.parametrize(
    "command",
    [
        "gcc -flto",
        "gcc -flto -flto-partition=max -fPIC -shared",
        "clang -flto -fuse-ld=lld",
        "clang -flto=thin -fuse-ld=lld",
    ],
)
def test_include_files_keep_their_own_data_under_host_lto(command):
    compiler, *options = command.split()
    for name, arch in (("a", "80"), ("b", "90"), ("c", "90")):
        fatbin(f"-fatbin={name}.inc", image("elf", arch))
        accessor = f"int {name}(void) {{ return __fatDeviceText.data[5] >> 32; }}"
        write(f"{name}.c", f'#include "{name}.inc"\n{accessor}')
    check = "a() != 80 || b() != 90 || c() != 90"
    write("main.c", f"int a(void), b(void), c(void); int main(void) {{ return {check}; }}")
    sources = ["a.c", "b.c", "c.c", "main.c"]
    run(program(compiler), "-O2", *options, f"-I{toolkit()}/include", *sources, "-o", "linked")
    if "-shared" in options:
        assert "fatbinData" not in run("nm", "-D", "linked").stdout
        run(compiler, "./linked", "-o", "app")
    run("./app" if "-shared" in options else "./linked")
