import re

import pytest

from support.container import entries, only, slots
from support.linking import (
    DEVICE_LAUNCH,
    PROGRAM,
    SOURCES,
    diamond,
    nvcc_built_program,
    write_sources,
)
from support.programs import wrapped_nvcc
from support.project import GENERATORS, Project
from support.samples import compiled, cubin, packed
from support.tools import cuobjdump, fatbin, read, run, toolkit, write

# Takes the place of the runtime's registration, to see that it happens with no GPU.
SPY = """#include <stdio.h>
void** __real___cudaRegisterFatBinary(int*);
void** __wrap___cudaRegisterFatBinary(int* wrapper) {
  if (wrapper[1] == 2) puts("registered");
  return __real___cudaRegisterFatBinary(wrapper);
}
"""


def kernels(file):
    lines = cuobjdump("-symbols", file).splitlines()
    return sorted({line.split()[-1] for line in lines if "ENTRY" in line})


def undefined(file):
    return re.findall(r"FUNC.* U +(\S+)", cuobjdump("-symbols", file))


@pytest.mark.parametrize("generator", GENERATORS)
def test_several_sources_make_one_module(scratch, generator):
    project = Project(scratch, generator)
    write_sources(project)
    project.define(
        """add_fatbin(k SOURCES main.cu left.cu right.cu own.cu base/base.cu base/include/base.h
          ARCHITECTURES 90a-real INCLUDE_DIRECTORIES base/include COMPILE_DEFINITIONS BASE=10)"""
    ).build()
    assert slots(project.file("k.fatbin")) == ["cubin 90a"]
    assert kernels(project.file("k.fatbin")) == ["answer", "own"]
    project.edit("left.cu", "* 2", "* 3")
    assert project.actions() == [
        "k: assembling left for sm_90a",
        "k: compiling left.cu for compute_90a",
        "k: linking for sm_90a",
        "k: packing k.fatbin",
    ]
    assert project.actions() == []


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
@pytest.mark.parametrize("keywords", ["", "LTO"])
def test_device_libraries_link_transitively(scratch, generator, keywords):
    project = diamond(Project(scratch, generator), keywords)
    project.build()
    before = read(project.file("k.fatbin"))
    assert kernels(project.file("k.fatbin")) == ["answer", "own"]
    assert undefined(project.file("k.fatbin")) == []
    # Only link-time optimisation inlines across files.
    assert (b"_Z4basei" in only(before, "cubin 90").payload) == (not keywords)
    project.edit("base/base.cu", "x + BASE", "x - BASE")
    assert [action for action in project.actions() if "compiling" in action] == [
        "base: compiling base.cu for compute_90"
    ]
    assert read(project.file("k.fatbin")) != before


def test_lto_keeps_ptx_and_the_options(project):
    project.write("a.cu", "__device__ float half(float x, float y) { return x / y; }")
    project.write(
        "k.cu",
        """__device__ float half(float, float);
        extern "C" __global__ void k(float* x) { *x = half(x[0], x[1]) + x[2]; }""",
    )
    project.define(
        """add_fatbin(exact SOURCES k.cu a.cu LTO ARCHITECTURES 80-real 90 LINEINFO)
        add_fatbin(fast SOURCES k.cu a.cu LTO ARCHITECTURES 90 FAST_MATH
          PTXAS_OPTIONS -maxrregcount=24)
        add_fatbin(debug SOURCES k.cu a.cu ARCHITECTURES 90-real DEBUG)"""
    )
    assert "Warning" not in project.configure()
    assert "warning" not in project.build()
    assert slots(project.file("exact.fatbin")) == ["cubin 80", "cubin 90", "ptx 90"]
    assert b"div.rn.f32" in only(project.file("exact.fatbin"), "ptx 90").payload
    assert b".debug_line" in only(project.file("exact.fatbin"), "cubin 90").payload
    fast = only(project.file("fast.fatbin"), "ptx 90")
    assert b"add.ftz.f32" in fast.payload or b"fma.rn.ftz.f32" in fast.payload
    assert b"div.rn" not in fast.payload and fast.options == "-maxrregcount=24"
    assert b"-maxrregcount 24" in only(project.file("fast.fatbin"), "cubin 90").payload
    assert b".debug_info" in only(project.file("debug.fatbin"), "cubin 90").payload


def test_link_keeps_the_ptx(project):
    write_sources(project)
    project.write("lone.cu", "__device__ int lone;")
    project.define(
        """add_fatbin(k SOURCES k.cu own.cu ARCHITECTURES 80-virtual 90 LINEINFO)
        add_fatbin(without SOURCES lone.cu RELOCATABLE ARCHITECTURES 90-real)
        add_fatbin(implied SOURCES k.cu own.cu ARCHITECTURES 90 LINK_LIBRARIES without)
        add_fatbin(named SOURCES k.cu own.cu ARCHITECTURES 9.0+PTX LINK_LIBRARIES without
          EXCLUDE_FROM_ALL)"""
    )
    assert "Only the GPUs with machine code" in project.build()
    assert slots(project.file("k.fatbin")) == ["ptx 80", "cubin 90", "ptx 90"]
    fatbin("check", project.file("k.fatbin"), "--gpu=80,86,90,120")
    assert slots(project.file("implied.fatbin")) == ["cubin 90"]
    assert "without.fatbin has none" in project.build("--target", "named", status="failure")


@pytest.mark.parametrize("generator", ["Ninja", "Ninja Multi-Config"])
def test_installed_library_serves_another_project(scratch, generator):
    producer = Project(scratch / "producer", generator)
    write_sources(producer)
    producer.define(
        """set(FATBIN_ARCHITECTURES 90-real)
        add_subdirectory(base)
        add_fatbin(both SOURCES left.cu right.cu RELOCATABLE LINK_LIBRARIES base)
        install(TARGETS base both EXPORT maths FILE_SET fatbin DESTINATION lib
          INCLUDES DESTINATION include)
        install(FILES base/include/base.h TYPE INCLUDE)
        install(EXPORT maths NAMESPACE maths:: FILE mathsConfig.cmake DESTINATION share/maths)"""
    ).build()
    run("cmake", "--install", producer.binary, "--config", "Debug", "--prefix", scratch / "first")
    (scratch / "first").rename(scratch / "moved")
    run("rm", "-r", scratch / "producer")

    user = Project(scratch / "user")
    user.write("main.cu", '#include "base.h"\n' + SOURCES["main.cu"])
    user.define(
        """find_package(maths REQUIRED)
        add_fatbin(k SOURCES main.cu ARCHITECTURES 90-real LINK_LIBRARIES maths::both)"""
    ).configure(f"-Dmaths_ROOT={scratch}/moved")
    user.build()
    assert kernels(user.file("k.fatbin")) == ["answer"] and undefined(user.file("k.fatbin")) == []
    user.edit("CMakeLists.txt", "90-real", "80-real")
    assert "'maths::both' lacks the architecture 80" in user.configure_error()


@pytest.mark.parametrize("keywords", ["", "LTO"])
def test_device_side_launch_links(project, keywords):
    project.write("k.cu", DEVICE_LAUNCH)
    keywords += " LINK_LIBRARIES CUDA::cudadevrt"
    project.define(f"add_fatbin(k SOURCES k.cu ARCHITECTURES 9.0+PTX {keywords})")
    assert "Name every GPU in ARCHITECTURES" in project.configure_error()
    project.edit("CMakeLists.txt", "9.0+PTX", "90")
    project.configure()
    project.build()
    assert {"parent", "_Z5childPi"} <= set(kernels(project.file("k.fatbin")))


def test_recursion_is_no_error(project):
    project.write(
        "a.cu", "__device__ int f(int* x) { return *x < 2 ? 1 : (--*x, f(x) * f(x) + 1); }"
    )
    project.write("k.cu", "__device__ int f(int*);\n__global__ void k(int* x) { *x = f(x); }")
    project.define("add_fatbin(k SOURCES k.cu a.cu ARCHITECTURES 90-real)").build()
    assert kernels(project.file("k.fatbin")) == ["_Z1kPi"]


@pytest.mark.parametrize(
    "library, module, expected",
    [
        ("RELOCATABLE ARCHITECTURES 80", "", "'lib' lacks the architecture 90, and has only 80"),
        ("RELOCATABLE ARCHITECTURES 90a", "", "'lib' lacks the architecture 90"),
        ("RELOCATABLE LTO", "", "Give LTO to both or to neither"),
        ("RELOCATABLE", "LTO", "Give LTO to both or to neither"),
        ("", "", "Add RELOCATABLE to its add_fatbin"),
    ],
)
def test_unusable_library_stops_the_configure_step(project, library, module, expected):
    project.define(
        f"""set(FATBIN_ARCHITECTURES 90-real)
        add_fatbin(lib SOURCES k.cu {library})
        add_fatbin(k SOURCES k.cu LINK_LIBRARIES lib {module})"""
    )
    assert expected in project.configure_error()


@pytest.mark.parametrize("name", ["late", "$<1:early>"])
def test_library_that_cannot_be_seen_is_not_dropped(project, name):
    project.write("user/CMakeLists.txt", f"add_fatbin(k SOURCES ../k.cu LINK_LIBRARIES {name})")
    project.define(
        """add_fatbin(early SOURCES k.cu RELOCATABLE)
        add_subdirectory(user)
        add_fatbin(late SOURCES k.cu RELOCATABLE)"""
    )
    assert "was not known at the end of this fatbin's folder" in project.configure_error()


@pytest.mark.parametrize(
    "sources, expected",
    [
        ("needs.cu own.cu", "Undefined reference to '_Z7missingv'"),
        ("needs.cu own.cu LTO", "_Z7missingv"),
        ("own.cu again.cu", "Multiple definition of 'own'"),
        ("own.cu again.cu LTO", "'own': symbol multiply defined"),
        ("own.cu for80.fatbin", "for80.fatbin: it has no code for sm_90, only [cubin sm_80]"),
        ("own.cu whole.cubin", "whole.cubin: cubin sm_90 is not relocatable"),
        ("own.cu part.cubin LTO", "part.cubin: it has no LTO IR"),
        ("own.cu lto.fatbin", "lto.fatbin: it has only LTO IR"),
    ],
)
def test_link_never_loses_code_silently(project, sources, expected):
    project.write("needs.cu", "__device__ void missing();\n__global__ void needs() { missing(); }")
    project.write("own.cu", SOURCES["own.cu"])
    project.write("again.cu", SOURCES["own.cu"] + "\n")
    project.write("whole.cubin", read(cubin()))
    project.write("part.cubin", read(cubin("90", "-rdc=true")))
    packed(project.source / "for80.fatbin", f"elf:80:{cubin('80', '-rdc=true')}")
    packed(project.source / "lto.fatbin", "nvvm:90")
    project.define(f"add_fatbin(k COMPILER nvrtc ARCHITECTURES 90-real SOURCES {sources})")
    assert expected in project.build_error()
    assert not project.file("k.fatbin").exists()


def test_ready_made_inputs_link(project):
    def kernel(name):
        return {"source": f'extern "C" __global__ void {name}() {{}}'}

    project.write("a.cubin", read(cubin("90", "-rdc=true", **kernel("a"))))
    project.write("b.ptx", read(compiled("ptx", "-ptx", "-rdc=true", **kernel("b"))))
    lto = ["-dlto", "-rdc=true", "-arch=sm_90"]
    project.write("c.fatbin", read(compiled("fatbin", "-fatbin", *lto, **kernel("c"))))
    project.write("d.ltoir", read(compiled("ltoir", "-ltoir", *lto, **kernel("d"))))
    project.define(
        """add_fatbin(plain ARCHITECTURES 90-real SOURCES k.cu a.cubin b.ptx c.fatbin)
        add_fatbin(lto ARCHITECTURES 90-real SOURCES k.cu c.fatbin d.ltoir LTO)"""
    ).build()
    assert kernels(project.file("plain.fatbin")) == ["a", "b", "c", "which"]
    assert kernels(project.file("lto.fatbin")) == ["c", "d", "which"]


@pytest.mark.parametrize("form", ["", "FORMAT SOURCE"])
@pytest.mark.parametrize("through_library", [False, True])
def test_separable_target_takes_and_registers_the_library(project, form, through_library):
    nvcc_built_program(project, form, through_library).write("spy.c", SPY)
    project.edit(
        "CMakeLists.txt",
        "program.cu)",
        """program.cu spy.c)
        target_link_options(app PRIVATE $<HOST_LINK:LINKER:--wrap=__cudaRegisterFatBinary>)""",
    )
    project.build()
    assert (
        "registered" in run(project.file("app"), status=77, env={"CUDA_VISIBLE_DEVICES": ""}).stdout
    )


def test_nvcc_device_link_takes_an_lto_library_of_several_sources(project):
    diamond(project, "LTO").build()
    assert slots(project.file("right.fatbin")) == ["ltoir 90", "ltoir 90"]
    objects = []
    for file in ("left.fatbin", "right.fatbin", "base/base.fatbin"):
        objects.append(f"part{len(objects)}.o")
        name, output = f"--name=part{len(objects)}", f"--object={objects[-1]}"
        fatbin("embed", project.binary / file, "--relocatable", name, output)
    run("ar", "rcs", "libparts.a", *objects[1:])
    nvcc = wrapped_nvcc()
    run(nvcc, "-dc", "-dlto", "-arch=sm_90", write("program.cu", PROGRAM))
    run(nvcc, "-dlto", "-arch=sm_90", "program.o", objects[0], "libparts.a", "-o", "app")
    assert "_Z6answerPi" in kernels("app")


@pytest.mark.parametrize(
    "keywords, wrapper",
    [("SOURCES k.cu RELOCATABLE", "__fatbinwrap_id"), ("SOURCES k.cu own.cu", "__fatDeviceText")],
)
def test_include_file(project, keywords, wrapper):
    write_sources(project)
    project.define(f"add_fatbin(k {keywords} ARCHITECTURES 90-real INCLUDE_FILE k.inc)").build()
    write(
        "main.c",
        f"""#define __NV_MODULE_ID _id
        void* __cudaPrelinkedFatbins[1];
        #include "{project.binary}/k.inc"
        #include <stdio.h>
        int main(void) {{
          fwrite({wrapper}.data, 1, sizeof fatbinData, fopen("dumped", "wb"));
          return {wrapper}.version;
        }}""",
    )
    run("gcc", f"-I{toolkit()}/include", "main.c")
    run("./a.out", status=1 if "RELOCATABLE" in keywords else 2)
    assert read("dumped") == read(project.file("k.fatbin"))
    assert entries("dumped")[0].codec == ("zstd" if "RELOCATABLE" in keywords else "none")


def test_min_driver_below_the_toolkit_is_refused(project):
    project.define("add_fatbin(k SOURCES k.cu MIN_DRIVER 12.2)")
    assert "needs a driver for CUDA 13.0 or newer" in project.configure_error()
