"""shrink_fatbins(SOLID) on targets that nvcc compiles."""

from pathlib import Path

import pytest

from support.loader import events, is_solid, link, mock, seen, with_mocks
from support.project import GENERATORS, Project
from support.shrinking import assert_only_for_90, module
from support.tools import dependency, fatbin, program, read, run

PART = """__device__ int table[90000] = {1};
extern "C" __global__ void part(int* x) { *x = table[*x]; }
void launch_part() { part<<<1, 1>>>(nullptr); }
"""
APP = """#include <fatbin_solid.h>
void launch_part();
extern "C" __global__ void own(int* x) { *x = 1; }
int main(int, char** words) {
  while (*++words) {
    if (**words == 'o') own<<<1, 1>>>(nullptr);
    if (**words == 'p') launch_part();
    if (**words == 'a') fatbin_load_all();
  }
}
"""


def mocked(project, keywords="SOLID", settings="", languages="CXX CUDA"):
    project.write("part.cu", PART)
    project.write("app.cu", APP)
    return project.define(
        f"""set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
        set(CMAKE_CUDA_RUNTIME_LIBRARY None)
        {settings}
        add_library(part STATIC part.cu)
        add_executable(app app.cu)
        target_link_libraries(app part "{mock()}")
        shrink_fatbins(app {keywords})""",
        languages,
    )


@pytest.mark.parametrize(
    ("generator", "languages"), zip(GENERATORS[::2], ["CUDA", "C CXX CUDA"], strict=True)
)
def test_static_library_goes_into_the_pack(scratch, generator, languages):
    project = mocked(Project(scratch / "my wörk", generator), languages=languages)
    assert "stay out" not in project.build()
    app = project.file("app")
    assert events(app) == [] and project.actions() == []
    assert events(app, "p") == ["start", "use part"] and seen() == [["cubin 90"]]
    assert events(app, "a") == ["start"]
    assert "zstd" not in run("readelf", "-d", app).stdout


def test_keywords_and_configurations(scratch):
    keywords = "SOLID GPUS 80 COMPRESS size MIN_DRIVER 12.2 CONFIGURATIONS Release"
    project = mocked(Project(scratch, "Ninja Multi-Config"), keywords)
    project.build("--config", "Release")
    project.build("--config", "Debug")
    release, debug = (project.binary / config / "app" for config in ("Release", "Debug"))
    assert is_solid(release) and not is_solid(debug)
    events(release, "o", env={"FATBIN_LOAD_ALL": 1})
    assert seen() == [["cubin 80"]]
    assert events(debug, "a") == [] and events(debug, "o") == ["start", "use own"]


def test_inputs_of_a_device_link_are_unpacked_only_if_it_may_be_repeated(project):
    mocked(project, settings="set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)")
    assert "stay out" not in project.build()
    app = project.file("app")
    assert is_solid(app) and is_solid(app, "__nv_relfatbin") and events(app) == []
    assert events(app, "p", "o") == ["start", "use part", "use own"]
    assert seen() == [["cubin 90"], [], []]
    for early in ([], ["a"]):
        events(app, *early, "p", env={"MOCK_GPUS": "120"})
        assert seen() == [[], ["ptx 90"], ["ptx 90"]]
    events(app, "p", env={"FATBIN_LOAD_ALL": 1})
    assert seen() == [["cubin 80", "cubin 90"], *[["cubin 80", "ptx 90", "cubin 90"]] * 2]
    assert "linked it again" in fatbin("check", app, "--gpu=80,90,120").stdout

    fatbin("shrink", app, "--gpu=90", "-o", "pruned")
    events("./pruned", "p", env={"FATBIN_LOAD_ALL": 1})
    assert seen() == [["cubin 90"], [], []]


@pytest.mark.parametrize("separable", ["OFF", "ON"])
def test_real_shared_runtime_with_exported_kernels_and_no_gpu(project, separable):
    project.write("part.cu", PART)
    project.write("main.cu", "void launch_part();\nint main() { launch_part(); }")
    output = project.define(
        f"""set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
        add_link_options($<DEVICE_LINK:-Xfatbin=--compress=false>)
        add_library(ops SHARED part.cu)
        set_property(TARGET ops PROPERTY CUDA_SEPARABLE_COMPILATION {separable})
        if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
          target_compile_options(ops PRIVATE -device-entity-has-hidden-visibility=false)
        endif()
        shrink_fatbins(ops SOLID)
        add_executable(app main.cu)
        target_link_libraries(app ops)""",
        "CXX CUDA",
    ).build()
    assert "stay out" not in output and is_solid(project.file("libops.so"))
    assert run(project.file("app"), env={"CUDA_VISIBLE_DEVICES": ""}).output == ""


def test_cross_build_makes_a_loader_for_its_processor(project):
    compiler, zstd = program("aarch64-linux-gnu-gcc"), dependency("sources/libzstd/lib")
    run(compiler, "-c", "-fPIC", "-O1", *zstd.glob("common/*.c"), *zstd.glob("decompress/*.c"))
    run("aarch64-linux-gnu-ar", "rcs", "libzstd.a", *Path().glob("*.o"))
    link("unused", compiler=compiler)
    for name in ("m0.c", "m1.c", "m2.c", "user.c", "main.c"):
        project.write(name, read(name))
    runtime = mock(13, compiler=compiler)
    project.define(
        f"""add_executable(app main.c user.c m0.c m1.c m2.c "{mock(compiler=compiler)}")
        add_library(ops SHARED user.c m0.c m1.c m2.c)
        target_link_libraries(ops "{runtime}")
        add_executable(host main.c)
        target_link_libraries(host ops)
        shrink_fatbins(app SOLID)
        shrink_fatbins(ops SOLID)""",
        "C",
    ).configure(
        "-DCMAKE_SYSTEM_NAME=Linux",
        "-DCMAKE_SYSTEM_PROCESSOR=aarch64",
        f"-DCMAKE_C_COMPILER={compiler}",
        f"-DFATBIN_ZSTD_INCLUDE_DIR={zstd}",
        f"-DFATBIN_ZSTD_LIBRARY={Path('libzstd.a').absolute()}",
    )
    assert "stay out" not in project.build()
    driver = with_mocks(compiler)["LD_LIBRARY_PATH"].split(":")[0]
    for name in ("app", "host"):
        qemu = [program("qemu-aarch64"), "-L", "/usr/aarch64-linux-gnu"]
        lines = events(*qemu, "-E", f"LD_LIBRARY_PATH={driver}", project.file(name), "2", "0")
        assert lines == ["start", "use k2", "use k0"] and seen() == [["cubin 90"]] * 2


def test_embedded_pack_is_pruned_and_still_opens(project):
    for name, number in (("a", 0), ("b", 1)):
        project.write(f"{name}.fatbin", read(module(number)))
    project.write(
        "main.c",
        """#include <stdio.h>
        #include "b.fatbin.h"
        int main(void) {
          size_t size = 0;
          void* all = b_fatbin_unpack(0, &size);
          return !all || fwrite(all, 1, size, fopen("all", "wb")) != size;
        }""",
    )
    project.define(
        """add_executable(app main.c)
        embed_fatbin(app a.fatbin b.fatbin SOLID)
        shrink_fatbins(app GPUS 90)""",
        "C",
    ).build()
    run(project.file("app"))
    assert_only_for_90(read("all"), [1])


def test_other_platform_gets_ordinary_compression(project):
    compiler = program("x86_64-w64-mingw32-gcc-posix")
    project.write("main.c", "#include <fatbin_solid.h>\nint main() { return fatbin_load_all(); }")
    body = "add_executable(app main.c)\nshrink_fatbins(app SOLID COMPRESS size MIN_DRIVER 12.0)"
    messages = project.define(body, "C").configure(
        "-DCMAKE_SYSTEM_NAME=Windows",
        "-DCMAKE_SYSTEM_PROCESSOR=AMD64",
        f"-DCMAKE_C_COMPILER={compiler}",
    )
    assert "app is compressed in the ordinary way, not SOLID: it needs ELF" in messages
    commands = project.build("--verbose")
    assert "--compress-mode=speed" in commands and "--solid" not in commands


def test_example(project):
    assert "Warning" not in project.copy_example("shrink_solid").configure()
    project.build()
    assert is_solid(project.file("libops.so"))
    exports = run("nm", "-Dj", "--defined-only", project.file("libops.so")).stdout
    assert not [word for word in ("fatbin", "wrap", "ZSTD", "cuda") if word in exports]
    run("ctest", "--test-dir", project.binary, "-R", "ops.check", "--no-tests=error")
    result = run(project.file("shrink_solid"), status=77, env={"CUDA_VISIBLE_DEVICES": ""})
    assert result.output == "No GPU was found.\n"
