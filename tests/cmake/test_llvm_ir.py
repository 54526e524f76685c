import os
import shutil

import pytest

from support.container import only, slots
from support.front_ends import HEAD, LLVM_VERSIONS, ROOTS, build_for_the_gpu, llvm
from support.project import DUMP, Project
from support.samples import cubin, packed
from support.tools import fatbin, program, read, run, toolkit, write

ARCH_PROBE = (
    HEAD
    + """@name = private constant [12 x i8] c"__CUDA_ARCH\\00"
declare i32 @__nvvm_reflect(i8*)
define ptx_kernel void @which(i32* %out) {
  %arch = call i32 @__nvvm_reflect(i8* getelementptr ([12 x i8], [12 x i8]* @name, i32 0, i32 0))
  store i32 %arch, i32* %out
  ret void
}
"""
)


def built(project, version, body, **files):
    for name, text in {"roots": ROOTS, **files}.items():
        project.write(f"{name}.ll", text)
    project.define(body, "C" if "embed" in body else "NONE").configure(llvm(version))
    assert "warning" not in project.build()


@pytest.mark.parametrize("version", LLVM_VERSIONS)
def test_libdevice_is_exact_and_only_what_is_used(project, version):
    built(
        project,
        version,
        """add_fatbin(k SOURCES roots.ll ARCHITECTURES 80 90a 120-real)
        add_fatbin(fast SOURCES roots.ll ARCHITECTURES 80 NO_CUBIN FAST_MATH)
        add_fatbin(flushed SOURCES flushed.ll ARCHITECTURES 80-virtual)
        add_fatbin(probe SOURCES probe.ll ARCHITECTURES 80-virtual 86-virtual)""",
        flushed="\ufeff"
        + ROOTS
        + '!llvm.module.flags = !{!0}\r\n!0 = !{i32 4, !"nvvm-reflect-ftz", i32 1}',
        probe=ARCH_PROBE,
    )
    file = project.file("k.fatbin")
    assert slots(file) == ["cubin 80", "ptx 80", "cubin 90a", "ptx 90a", "cubin 120"]
    fatbin("check", file, "--gpu=80,90,120", "--kernel=roots")
    text = only(file, "ptx 80").payload
    assert b"sqrt.rn.f32" in text and b"__nv_" not in text and len(text) < 2000
    assert b"sqrt.approx.ftz" in only(project.file("fast.fatbin"), "ptx 80").payload
    assert b"sqrt.rn.ftz" in only(project.file("flushed.fatbin"), "ptx 80").payload
    for arch in ("80", "86"):
        assert f"{arch}0;".encode() in only(project.file("probe.fatbin"), f"ptx {arch}").payload


@pytest.mark.parametrize("generator", ["Ninja Multi-Config", "Unix Makefiles"])
def test_stage_options_and_rebuilds(scratch, generator):
    project = Project(scratch, generator)
    project.write("libdevice.10.bc", read(toolkit() / "nvvm/libdevice/libdevice.10.bc"))
    run(program("llvm-as-19"), write("k.ll", ROOTS), "-o", project.source / "k.bc")
    body = "add_fatbin(k SOURCES k.bc ARCHITECTURES 90 LIBDEVICE libdevice.10.bc"
    body += " LLVM_LINK_OPTIONS -v)"
    built(project, 19, body)
    assert project.actions() == []
    project.edit("CMakeLists.txt", "-v)", "-v LLC_OPTIONS $<1:-mattr=+ptx83>)")
    assert [action.split()[1] for action in project.actions()] == [
        "assembling",
        "compiling",
        "packing",
    ]
    assert only(project.file("k.fatbin"), "ptx 90").version == (8, 3)
    project.edit("CMakeLists.txt", "-v LLC", "-v OPT_OPTIONS -passes=verify LLC")
    project.build()
    assert b"__nv_sqrtf" in only(project.file("k.fatbin"), "ptx 90").payload
    project.write("libdevice.10.bc", "broken")
    assert "could not link" in project.build_error()


@pytest.mark.parametrize("version", LLVM_VERSIONS)
def test_keywords_decide_what_becomes_of_debug_records(project, version):
    device = ["--target=nvptx64-nvidia-cuda", "-march=sm_80", "-S", "-emit-llvm", "-g"]
    run(program(f"clang-{version}"), *device, write("k.c", "void f(int* x) { *x = 1; }"))
    call = "SOURCES k.ll ARCHITECTURES 80 RELOCATABLE"
    body = f"add_fatbin(plain {call})\nadd_fatbin(lines {call} LINEINFO)\n"
    built(project, version, body + f"add_fatbin(debug {call} DEBUG)", k=read("k.ll"))
    for name, has_lines, is_debug in [("plain", 0, 0), ("lines", 1, 0), ("debug", 1, 1)]:
        file = project.file(f"{name}.fatbin")
        assert (b".debug_line" in only(file, "cubin 80").payload) == has_lines
        assert (b".debug_info" in only(file, "cubin 80").payload) == is_debug
        assert (b".target sm_80, debug" in only(file, "ptx 80").payload) == is_debug


@pytest.mark.parametrize("version", LLVM_VERSIONS)
def test_precision_options_mean_what_they_mean_for_nvcc(project, version):
    cases = {
        "FAST_MATH": (b"sqrt.approx.ftz", b"div.approx.ftz"),
        "COMPILE_OPTIONS --use_fast_math": (b"sqrt.approx.ftz", b"div.approx.ftz"),
        "COMPILE_OPTIONS -ftz=true -prec-div=false": (b"sqrt.rn.ftz", b"div.full.ftz"),
        "FAST_MATH COMPILE_OPTIONS -ftz=false -prec-div=true -prec-sqrt=true": (
            b"sqrt.rn.f32",
            b"div.rn.f32",
        ),
    }
    body = "".join(
        f"add_fatbin(k{number} SOURCES k.ll ARCHITECTURES 80-virtual {keywords})\n"
        for number, keywords in enumerate(cases)
    )
    divided = "%ratio = fdiv float %root, %value\n  store float %ratio"
    built(project, version, body, k=ROOTS.replace("store float %root", divided))
    for number, (root, division) in enumerate(cases.values()):
        text = only(project.file(f"k{number}.fatbin"), "ptx 80").payload
        assert root in text and division in text


def test_module_among_the_link_options_is_tracked(project):
    body = (
        "add_fatbin(k SOURCES k.ll ARCHITECTURES 80 LLVM_LINK_OPTIONS ${CMAKE_SOURCE_DIR}/own.ll)"
    )
    own = HEAD + "define float @own_sqrtf(float %x) {\n  ret float 2.0\n}\n"
    built(project, 19, body, k=ROOTS.replace("__nv_", "own_"), own=own)
    project.edit("own.ll", "2.0", "4.0")
    project.build()
    assert b"1082130432" in only(project.file("k.fatbin"), "ptx 80").payload


@pytest.mark.parametrize(
    "text, keywords, cause",
    [
        (ROOTS.replace("float*", "ptr"), "", "LLVM 14 reads neither 'ptr'"),
        (ROOTS.replace("nvptx64-nvidia-cuda", "x86_64-linux-gnu"), "", "not device code"),
        (ROOTS, "LINEINFO", "need debug records"),
    ],
)
def test_bad_input_fails_the_build_clearly(project, text, keywords, cause):
    project.write("k.ll", text)
    project.define(f"add_fatbin(k SOURCES k.ll ARCHITECTURES 90 {keywords})").configure(llvm(14))
    assert cause in project.build_error()


@pytest.mark.parametrize(
    "keywords, option, cause",
    [
        ("LTO", None, "LTO cannot be used here"),
        ("OPT_OPTIONS -passes=default<O2>,nvvm-reflect", None, "Leave it out"),
        ("LLC_OPTIONS -mcpu=sm_80", None, "Choose GPUs with ARCHITECTURES"),
        ("LIBDEVICE none.bc", None, "'none.bc' does not exist"),
        ("", "-DFATBIN_LLC=/none/llc", "Install LLVM 14 or newer"),
    ],
)
def test_mistakes_stop_the_configure_step(project, keywords, option, cause):
    project.write("k.ll", ROOTS)
    project.define(f"add_fatbin(k SOURCES k.ll ARCHITECTURES 90 {keywords})")
    assert cause in project.configure_error(option or llvm(19))


@pytest.mark.parametrize("version, bare", [(14, False), (19, False), (19, True)])
def test_host_module_merges_into_a_compilers_output(version, bare):
    file = cubin() if bare else packed("k.fatbin", "elf:90", "ptx:90")
    write("k.ll", fatbin("embed", file, "--name=k", "--llvm-ir=-", "--header=k.fatbin.h").stdout)
    clang = program(f"clang-{version}")
    run(clang, "-c", "-emit-llvm", write("dump.c", DUMP))
    run(program(f"llvm-link-{version}"), "dump.bc", "k.ll", "-o", "all.bc")
    run(clang, "-O2", "all.bc", "-o", "app")
    run("./app", "dumped")
    assert read("dumped") == read(file) and "cubin" in fatbin("list", "app").stdout


def test_format_llvm_ir(project):
    built(
        project,
        19,
        """add_fatbin(k SOURCES roots.ll ARCHITECTURES 90)
        add_executable(app dump.c)
        embed_fatbin(app k FORMAT LLVM_IR)
        add_custom_target(mine ALL
          ${CMAKE_COMMAND} -E copy $<TARGET_PROPERTY:mine,FATBIN_LLVM_IR_FILES> mine.ll)
        embed_fatbin(mine k FORMAT LLVM_IR)""",
    )
    assert project.dumped() == read(project.file("k.fatbin"))
    assert b"@k_fatbin = hidden constant" in read(project.file("mine.ll"))


def test_front_end_examples_build(scratch):
    results = build_for_the_gpu(scratch)
    for name in ("14-llvm_ir", "19-llvm_ir", "tile_ir"):
        assert "No GPU" in run(results / name, status=77, env={"CUDA_VISIBLE_DEVICES": ""}).stdout
    assert "call" in fatbin("list", "--kernels", results / "14-mixed.fatbin").stdout
    if destination := os.environ.get("FATBIN_CARRY_TO"):
        shutil.copytree(results, destination, dirs_exist_ok=True)
