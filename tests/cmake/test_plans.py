"""Which rules a fatbin gets. The toolkit here only answers the probes, and nothing is built."""

import re

import pytest

from support.tools import ROOT, run, write

ANSWERS = "release 13.0 'sm_80' 'sm_86' 'sm_90' 'sm_90a' 'c++17' --ltoir"


@pytest.fixture
def plan(project, scratch):
    for name in ("nvcc", "ptxas", "nvlink", "nvcc.profile", "../nvvm/lib64/libnvvm.so"):
        write(scratch / "toolkit/bin" / name, f'#!/bin/sh\necho "{ANSWERS}"\n').chmod(0o755)
    for name in ("a.cu", "b.cu", "sub/a.cu", "a.ptx", "a.cubin", "b.cubin", "a.o", "a.new"):
        project.write(name, "")

    def steps(keywords, before=""):
        project.define(f"{before}\nadd_fatbin(k {keywords})")
        project.configure(f"-DCUDAToolkit_ROOT={scratch}/toolkit")
        commands = run("ninja", "-C", project.binary, "-t", "commands", "k").stdout
        found = re.findall(r" step (\S+)(?: -o (\S+))?", commands)
        return ", ".join(sorted(" ".join(step).strip() for step in found))

    return steps


@pytest.mark.parametrize(
    "keywords, expected",
    [
        (
            "SOURCES a.cu ARCHITECTURES 80-real 90-virtual",
            "nvcc a.80.ptx, nvcc a.90.ptx, pack, ptxas a.80.cubin",
        ),
        (
            "SOURCES a.cu ARCHITECTURES 86 90 90a PTX_ARCHITECTURE 80",
            "nvcc a.80.ptx, nvcc a.90a.ptx, pack, "
            "ptxas a.86.cubin, ptxas a.90.cubin, ptxas a.90a.cubin",
        ),
        (
            "SOURCES a.cu sub/a.cu a.cu ARCHITECTURES 90-real",
            "nvcc a-1.90.ptx, nvcc a.90.ptx, nvlink linked-90.cubin, pack, "
            "ptxas a-1.90.cubin, ptxas a.90.cubin",
        ),
        (
            "SOURCES a.cu LTO ARCHITECTURES 90",
            "nvcc a.90.ltoir, nvlink linked-90.cubin, nvlink linked-90.ptx, pack",
        ),
        (
            "SOURCES a.cu b.cu LTO RELOCATABLE ARCHITECTURES 90",
            "concatenate, nvcc a.90.ltoir, nvcc b.90.ltoir, pack, pack",
        ),
        ("SOURCES a.ptx ARCHITECTURES 90", "pack, ptx a.90.ptx, ptxas a.90.cubin"),
        ("SOURCES a.cubin b.cubin a.ptx", "pack"),
        ("SOURCES a.o ARCHITECTURES 90-real", "nvlink linked-90.cubin, pack"),
    ],
)
def test_plan(plan, keywords, expected):
    assert plan(keywords) == expected


def test_every_gpu_in_the_options_counts(plan):
    settings = """set(CMAKE_CUDA_ARCHITECTURES OFF)
        set(CMAKE_CUDA_FLAGS "-gencode code=compute_80,arch=compute_80")
        add_compile_options($<IF:$<CONFIG:Debug>,-arch=compute_86,-arch=compute_90>)
        set_property(SOURCE a.cu PROPERTY COMPILE_OPTIONS -gencode arch=compute_90a,code=sm_90a)"""
    assert plan("SOURCES a.cu", settings) == (
        "nvcc a.80.ptx, nvcc a.86.ptx, nvcc a.90.ptx, nvcc a.90a.ptx, pack, ptxas a.90a.cubin"
    )


def test_gpu_that_only_a_library_names_is_refused(project):
    project.define(
        """set(CMAKE_CUDA_ARCHITECTURES OFF)
        set(CMAKE_CUDA_FLAGS -arch=sm_80)
        add_library(used INTERFACE)
        target_compile_options(used INTERFACE -gencode=arch=compute_90,code=sm_90)
        add_fatbin(k SOURCES k.cu LINK_LIBRARIES used)"""
    )
    assert "ask for the architecture 90" in project.configure_error()


def test_device_library_that_is_only_for_the_link(plan):
    library = "add_fatbin(used SOURCES b.cu RELOCATABLE ARCHITECTURES 90-real)"
    steps = plan("SOURCES a.cu ARCHITECTURES 90-real LINK_LIBRARIES $<LINK_ONLY:used>", library)
    assert "nvlink linked-90.cubin" in steps and "ptxas b.90.cubin" in steps


def test_front_end_is_one_file(plan):
    front_end = """_fatbin_register_front_end(new EXTENSIONS .new LISTS NEW_OPTIONS)
        function(_fatbin_prepare_new name)
        endfunction()
        function(_fatbin_architectures_new name real out_real)
          set(${out_real} 86 PARENT_SCOPE)
        endfunction()
        function(_fatbin_compile_new unit out_portable out_machine)
          _fatbin_get(${unit} MODULE NAME ARCH)
          _fatbin_get(${NAME} NEW_OPTIONS)
          _fatbin_add_step(${MODULE} new${NEW_OPTIONS} new.${ARCH}.ptx "compiling")
          set(${out_portable} new.${ARCH}.ptx PARENT_SCOPE)
        endfunction()"""
    assert (
        plan("SOURCES a.new ARCHITECTURES 90-real NEW_OPTIONS -fast", front_end)
        == "new-fast new.86.ptx, pack, ptxas a.86.cubin"
    )


@pytest.mark.parametrize(
    "body, fault",
    [
        ("message(${theirs})", "reads theirs"),
        ("if(NOT theirs STREQUAL own)\nendif()", "reads theirs"),
        ("list(APPEND theirs ${own})", "reads theirs"),
        ("foreach(item IN LISTS own)\nendforeach()\nmessage(${item})", "reads item"),
        ("set(theirs ${own} PARENT_SCOPE)", "sets its caller's theirs"),
        ("return(PROPAGATE own)", "writes to the caller's scope"),
    ],
)
def test_lint_holds_functions_to_their_arguments(body, fault):
    write("f.cmake", f"function(f own out_result)\n{body}\nendfunction()")
    result = run("python3", ROOT / "scripts/lint_scopes.py", "f.cmake", status=1)
    assert fault in result.stdout and result.stdout.count("\n") == 1
