"""shrink_fatbins(SOLID) on targets that nvcc compiles."""

import pytest

from support.lazy import events, mock, named, seen
from support.project import GENERATORS, Project
from support.shrinking import assert_only_for_90, module, section
from support.tools import fatbin, program, read, run

PART = """__device__ int table[9000] = {1};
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


def is_solid(file, name=".nv_fatbin"):
    return b"FATSOLID" in section(file, name)


@pytest.mark.parametrize(
    ("generator", "languages"), zip(GENERATORS[::2], ["CUDA", "C CXX CUDA"], strict=True)
)
def test_static_library_goes_into_the_pack(scratch, generator, languages):
    project = mocked(Project(scratch / "my wörk", generator), languages=languages)
    assert "stay out" not in project.build()
    app = project.file("app")
    assert events(app) == [] and project.actions() == []
    assert named(events(app, "p"), "register") == ["part", "table"]
    assert seen() == [["cubin 90"]]
    assert {"own", "part"} <= set(named(events(app, "a"), "register"))
    assert "zstd" not in run("readelf", "-d", app).stdout


@pytest.mark.parametrize("shared", [False, True])
def test_managed_variables_come_early_only_for_the_static_runtime(project, shared):
    mocked(project).edit("CMakeLists.txt", str(mock()), str(mock(shared)))
    project.write("part.cu", "__managed__ int counter;\nvoid launch_part() { ++counter; }")
    assert ("__managed__ variables unpacked at start-up" in project.build()) == (not shared)
    assert named(events(project.file("app")), "register") == ["counter"] * (not shared)
    assert named(events(project.file("app"), "p"), "register") == ["counter"]


def test_keywords_and_configurations(scratch):
    keywords = "SOLID GPUS 80 COMPRESS size MIN_DRIVER 12.2 CONFIGURATIONS Release"
    project = mocked(Project(scratch, "Ninja Multi-Config"), keywords)
    project.build("--config", "Release")
    project.build("--config", "Debug")
    release, debug = (project.binary / config / "app" for config in ("Release", "Debug"))
    assert is_solid(release) and not is_solid(debug)
    assert named(events(release, "o", env={"MOCK_GPUS": ""}), "register") == ["own"]
    assert seen() == [["cubin 80"]]
    assert named(events(debug, "a", "o"), "use") == ["own"]
    assert "fatbin_lazy_need" not in run("nm", debug).stdout


def test_inputs_of_a_device_link_are_unpacked_only_if_it_may_be_repeated(project):
    mocked(project, settings="set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)")
    assert "stay out" not in project.build()
    app = project.file("app")
    assert is_solid(app) and is_solid(app, "__nv_relfatbin") and events(app) == []
    assert named(events(app, "p", "o"), "use") == ["part", "own"]
    assert seen() == [["cubin 90"], [], []]
    events(app, "p", env={"MOCK_GPUS": "120"})
    assert seen() == [[], ["ptx 90"], ["ptx 90"]]
    fatbin("check", app, "--gpu=80,90")

    fatbin("shrink", app, "--gpu=90", "-o", "pruned")
    events("./pruned", "p", env={"MOCK_GPUS": ""})
    assert seen() == [["cubin 90"], [], []]


@pytest.mark.parametrize("separable", ["OFF", "ON"])
def test_shared_runtime_keeps_exported_modules_ordinary(project, separable):
    kernel = "__global__ void shown(int* x) { *x = 1; }"
    project.write("shown.cu", "__device__ int shown;" if separable == "ON" else kernel)
    project.write("own.cu", "static __global__ void k() {}\nvoid run() { k<<<1, 1>>>(); }")
    project.write(
        "main.cu", "__global__ void k() {}\nvoid run();\nint main() { k<<<1, 1>>>(); run(); }"
    )
    output = project.define(
        f"""set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
        add_library(ops SHARED shown.cu own.cu)
        set_property(TARGET ops PROPERTY CUDA_SEPARABLE_COMPILATION {separable})
        if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
          target_compile_options(ops PRIVATE -device-entity-has-hidden-visibility=false)
        endif()
        shrink_fatbins(ops SOLID)
        add_executable(app main.cu)
        target_link_libraries(app ops)
        shrink_fatbins(app SOLID)""",
        "CXX CUDA",
    ).build()
    assert "stay out of the pack, since they export" in output
    assert is_solid(project.file("libops.so")) == (separable == "OFF")
    assert is_solid(project.file("app"))
    assert run(project.file("app"), env={"CUDA_VISIBLE_DEVICES": ""}).output == ""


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
