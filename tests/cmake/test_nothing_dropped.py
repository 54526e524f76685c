"""A setting reaches the kernel, or the build stops with the reason."""

import json
import re
import shutil

import pytest

from support.container import only, slots
from support.project import GENERATORS, Project, count
from support.samples import cubin
from support.tools import dependency, fatbin, program, read, run

KERNEL = 'extern "C" __global__ void k(long* out) { *out = VALUE; }\n'


def value_in(project, name="k.fatbin"):
    return int(re.search(rb"%rd\d+, (-?\d+);", only(project.file(name), "ptx 90").payload)[1])


def test_macros_folders_and_prefix_maps_of_the_host_arrive(project):
    project.write("in clude/found.h", "#define FOUND 30\n")
    project.write(
        "k.cu",
        f"""#include <found.h>
        static_assert(__FILE__[0] == '@' && char(-1) > 0);
        #define VALUE FOUND + MACRO
        {KERNEL}""",
    )
    flags = f"-DMACRO=4 -I '{project.source}/in clude' -ffile-prefix-map={project.source}=@ -Wall"
    project.define(
        """add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-funsigned-char>)
        add_fatbin(k SOURCES k.cu ARCHITECTURES 90-virtual)""",
        "CXX",
    ).configure(f"-DCMAKE_CXX_FLAGS={flags}")
    project.build()
    assert value_in(project) == 34


def test_imported_target_of_another_folder(project):
    project.write("k.cu", KERNEL)
    library = """add_library(outside::it INTERFACE IMPORTED)
        target_compile_options(outside::it INTERFACE -DVALUE=7)
        add_library(used INTERFACE)
        target_link_libraries(used INTERFACE outside::it)"""
    project.write("sub/CMakeLists.txt", library)
    call = "add_fatbin(k SOURCES k.cu ARCHITECTURES 90-virtual LINK_LIBRARIES used)"
    assert "'outside::it'" in project.define(f"add_subdirectory(sub)\n{call}").configure_error()
    project.edit("sub/CMakeLists.txt", "IMPORTED", "IMPORTED GLOBAL")
    project.configure()
    project.build()
    assert value_in(project) == 7


def test_gpus_of_libraries_and_the_environment(project):
    project.env["NVCC_APPEND_FLAGS"] = "-gencode arch=compute_86,code=sm_86"
    library = """add_library(used INTERFACE)
        target_compile_options(used INTERFACE -gencode=arch=compute_90,code=compute_90)"""
    project.write("sub/CMakeLists.txt", "add_fatbin(k SOURCES ../k.cu LINK_LIBRARIES used)")
    start = "set(CMAKE_CUDA_ARCHITECTURES 80-real)"
    project.define(f"{start}\nadd_subdirectory(sub)\n{library}")
    assert "ask for the architecture 90" in project.configure_error()
    project.define(f"{start}\n{library}\nadd_subdirectory(sub)").configure()
    project.build()
    assert slots(project.file("k.fatbin", "sub")) == ["cubin 80", "cubin 86", "ptx 90"]
    project.env["NVCC_APPEND_FLAGS"] = "-arch=sm_75"
    assert "that GPU would be missing" in project.build_error()


@pytest.mark.parametrize("generator", GENERATORS[::2])
def test_change_of_nvccs_variables_rebuilds(scratch, generator):
    project = Project(scratch, generator)
    project.write("k.cu", KERNEL)
    project.env["NVCC_APPEND_FLAGS"] = "-DVALUE=11"
    project.define("add_fatbin(k SOURCES k.cu ARCHITECTURES 90-virtual)").build()
    assert value_in(project) == 11 and project.actions() == []
    project.env["NVCC_APPEND_FLAGS"] = "-DVALUE=12"
    project.build()
    assert value_in(project) == 12


def test_old_nvrtc_sees_a_header_that_a_macro_names(project):
    project.write("deep/value.h", "#define VALUE 21\n")
    project.write("k.cu", f'#define NAME "deep/value.h"\n#include NAME\n{KERNEL}')
    project.define("add_fatbin(k SOURCES k.cu COMPILER nvrtc ARCHITECTURES 90-virtual)")
    project.configure(f"-DCUDAToolkit_ROOT={dependency('cuda-12.4')}")
    project.build()
    project.write("deep/value.h", "#define VALUE 22\n")
    assert count(project.actions(), "compiling") == 1 and project.actions() == []
    assert value_in(project) == 22


def test_every_stage_keeps_to_the_job_pools(project):
    project.write("more.cu", "__device__ int more;")
    project.define(
        """set_property(GLOBAL PROPERTY JOB_POOLS compiling=1 linking=1)
        set(CMAKE_JOB_POOL_COMPILE compiling)
        add_fatbin(k SOURCES k.cu more.cu ARCHITECTURES 90)
        set_property(TARGET k PROPERTY JOB_POOL_LINK linking)
        add_executable(app dump.c)
        embed_fatbin(app k)""",
        "C",
    ).configure()
    rules = read(project.binary / "build.ninja").decode().split("\nbuild ")
    stages = {
        (found[1], "".join(re.findall(r"pool = (\w+)", rule)))
        for rule in rules
        if (found := re.search(r" step (\w+) ", rule))
    }
    compiling = {(stage, "compiling") for stage in ("nvcc", "ptxas", "embed")}
    assert stages == compiling | {("nvlink", "linking"), ("pack", "linking")}


@pytest.mark.parametrize("name", ["ccache", "sccache"])
def test_warm_cache_runs_no_stage(project, scratch, name):
    launcher = program(name) if name == "ccache" else dependency("sccache/bin/sccache")
    project.env = {
        "CCACHE_DIR": scratch / "cache",
        "SCCACHE_DIR": scratch / "cache",
        "SCCACHE_SERVER_UDS": scratch / "socket",
        "SCCACHE_IDLE_TIMEOUT": 20,
    }
    project.define("add_fatbin(k SOURCES k.cu ARCHITECTURES 80-real 90)")

    def build_afresh():
        shutil.rmtree(project.binary, ignore_errors=True)
        run(launcher, "--zero-stats", env=project.env)
        project.configure(f"-DCMAKE_CUDA_COMPILER_LAUNCHER={launcher}")
        project.build()
        return read(project.file("k.fatbin"))

    assert build_afresh() == build_afresh()
    if name == "ccache":
        lines = run(launcher, "--print-stats", env=project.env).stdout.splitlines()
        counts = {key: int(value) for key, value in map(str.split, lines)}
        assert (
            counts["direct_cache_hit"] + counts["preprocessed_cache_hit"],
            counts["cache_miss"],
        ) == (4, 0)
    else:
        report = run(launcher, "--show-stats", "--stats-format=json", env=project.env).stdout
        run(launcher, "--stop-server", env=project.env)
        counts = json.loads(report)["stats"]
        assert sum(counts["cache_hits"]["counts"].values()) >= 4
        assert counts["cache_misses"]["counts"] == {} and counts["requests_not_cacheable"] == 0


def test_what_cannot_work_is_refused(project):
    project.write("template.cu", "template <typename T> __global__ void fill(T* x) { *x = 1; }")
    project.write(
        "calls.cu", "__device__ int missing();\n__global__ void k(int* x) { *x = missing(); }"
    )
    project.write("more.cu", "__device__ int more() { return 1; }")
    project.write("80.cubin", read(cubin("80")))
    project.define(
        """set(FATBIN_ARCHITECTURES 90-real)
        add_fatbin(templates SOURCES template.cu)
        add_fatbin(finished SOURCES 80.cubin ARCHITECTURES 80 90)
        add_custom_command(OUTPUT made.cubin
          COMMAND nvcc -cubin -rdc=true -arch=sm_90 "${CMAKE_SOURCE_DIR}/calls.cu" -o made.cubin)
        add_fatbin(generated SOURCES made.cubin)
        add_fatbin(k SOURCES k.cu more.cu RELOCATABLE LTO)
        add_executable(app dump.c)
        embed_fatbin(app k)
        add_executable(data dump.c)
        embed_fatbin(data k DATA)""",
        "C",
    )
    for target, message in [
        ("templates", "name the instances of templates in KERNELS"),
        ("finished", "ARCHITECTURES names 80, 90, but the finished images"),
        ("generated", "calls missing(), which nothing defines"),
        ("app", "undefined reference to `k_fatbin_"),
        ("data", "nvJitLink would read only the first"),
    ]:
        assert message in project.build("--target", target, status="failure")


def test_kernels_in_an_anonymous_namespace_are_the_same_in_any_build_folder(project):
    project.write("k.cu", "namespace { template <int N> __global__ void k(int* x) { *x = N; } }")
    project.define('add_fatbin(k SOURCES k.cu KERNELS "k<1>" ARCHITECTURES 90)').build()
    first = read(project.file("k.fatbin"))
    project.binary = project.binary.with_name("elsewhere")
    project.build()
    assert read(project.file("k.fatbin")) == first
    assert "k<1>" in fatbin("list", "--kernels", project.file("k.fatbin")).stdout
