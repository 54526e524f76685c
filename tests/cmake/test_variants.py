"""VARIANT, EXCLUDE_VARIANT and VARIANTS_FILE."""

import json

import pytest

from support.project import GENERATORS, Project, count
from support.tools import fatbin, read, run

# The PTX shows both macros, in the kernel's name.
MATRIX = """#include <cuda_fp16.h>
template <typename A, typename B> struct pair { A a; B b; };
template <typename Type, int Size> __global__ void gemm(Type* x) { x[Size] = x[0]; }
template __global__ void gemm<T, TILE>(T*);
"""
PLAIN = 'extern "C" __global__ void which(int* x) { *x = N; }\n'


def variants(project, name="k"):
    """The file of each variant, by its values."""
    folder = project.file(f"{name}.variants")
    listed = json.loads(read(folder / f"{name}.json"))
    return {tuple(one["values"]): folder / one["file"] for one in listed["variants"]}


def ptx_of(file):
    (path,) = fatbin("extract", file, "--kind=ptx", "-o", f"{file}.images").stdout.splitlines()
    return read(path).decode()


def small(project, keywords):
    project.write("k.cu", PLAIN)
    return project.define(f"add_fatbin(k SOURCES k.cu ARCHITECTURES 90 COMPILER nvrtc {keywords})")


@pytest.mark.parametrize("compiler", ["nvcc", "nvrtc"])
def test_each_variant_has_its_own_macros(project, compiler):
    project.write("k.cu", MATRIX)
    project.define(f"""add_fatbin(k SOURCES k.cu ARCHITECTURES 90-virtual COMPILER {compiler}
        VARIANT T __half "pair<unsigned int, float[2]>"
        EXCLUDE_VARIANT TILE=64 "T=pair<unsigned int, float[2]>"
        VARIANT TILE 64 128)""").build()
    built = variants(project)
    pair = "pair<unsigned int, float[2]>"
    assert list(built) == [("__half", "64"), ("__half", "128"), (pair, "128")]
    assert built["__half", "64"].name == "k-__half-64.fatbin"
    for (type_name, tile), file in built.items():
        fatbin("check", file, f"--kernel=gemm<{type_name.replace('[', ' [')}, {tile}>")
        assert ptx_of(file).count(".entry") == 1


@pytest.mark.parametrize("generator", GENERATORS)
def test_a_new_value_builds_only_its_variants(scratch, generator):
    project = small(Project(scratch, generator), "VARIANT N 1001 1003 VARIANT -DDEBUG 0 1")
    assert count(project.actions(), "compiling") == 4 and project.actions() == []
    project.edit("CMakeLists.txt", "1001", "1001 1002")
    actions = project.actions()
    assert len(actions) == 7 and count(actions, "k-1002-") == 6, actions
    assert all(values[0] in ptx_of(file) for values, file in variants(project).items())
    project.edit("CMakeLists.txt", "1001 ", "")
    assert project.actions() == ["k: listing the variants"] and len(variants(project)) == 4

    project.edit("k.cu", "= N", "= M")
    project.edit("CMakeLists.txt", "VARIANT N", "VARIANT M")
    assert count(project.actions(), "compiling") == 4 and project.actions() == []


def test_values_stay_text(project):
    values = ["'$'", 'sizeof("`a` $(b) #c @d@ \\\\ é")', "QQ", "qq", "1 +  1"]
    quoted = " ".join(f"[==[{value}]==]" for value in values)
    small(project, f"COMPILE_DEFINITIONS QQ=7 qq=8 VARIANT N {quoted}").build()
    built = variants(project)
    assert [value for (value,) in built] == values
    assert len({file.name.lower() for file in built.values()}) == 5
    for file, number in zip(built.values(), (36, 21, 7, 8, 2), strict=True):
        assert f", {number};" in ptx_of(file)


def test_macro_that_is_also_defined_otherwise_is_refused(project):
    assert (
        "N is the macro of a variant"
        in small(project, "VARIANT N 1 2 COMPILE_OPTIONS -DN=3").build_error()
    )


def test_linked_variants_and_fragments(project):
    project.write("part.cu", "__device__ int part() { return N; }")
    project.write(
        "k.cu", '__device__ int part();\nextern "C" __global__ void which(int* x) { *x = part(); }'
    )
    common = "ARCHITECTURES 90 COMPILER nvrtc VARIANT N 1001 1002"
    project.define(f"""add_fatbin(k SOURCES k.cu part.cu LTO {common})
        add_fatbin(parts SOURCES k.cu part.cu LTO RELOCATABLE {common})
        add_fatbin(one SOURCES part.cu RELOCATABLE {common})""").build()
    for name in ("k", "one"):
        assert all(value in ptx_of(file) for (value,), file in variants(project, name).items())
    first, second = variants(project, "parts").values()
    assert read(first) != read(second) and read(first).count(b"\x50\xed\x55\xba") == 2

    project.edit("CMakeLists.txt", "k.cu part.cu LTO A", "k.cu LINK_LIBRARIES one A")
    assert "'one' has variants" in project.configure_error()


def test_install_takes_every_variant(project, scratch):
    small(project, "VARIANT N 1 2 OUTPUT out/list.json)\ninstall(TARGETS k FILE_SET fatbin").build()
    run("cmake", "--install", project.binary, "--prefix", scratch / "prefix")
    names = sorted(file.name for file in (scratch / "prefix/include").iterdir())
    assert names == ["list-1.fatbin", "list-2.fatbin", "list.json"]


def test_variants_file(project):
    text = '[\r\n {"N": 1001, "B": "a[1] \\"}{\\" \\\\n"},\r\n {"B": true,\r\n "N": 1.50}\r\n]\r\n'
    project.write("my vàriants.json", ("\ufeff" + text).encode())
    small(project, 'VARIANT C x y VARIANTS_FILE "my vàriants.json" EXCLUDE_VARIANT B=true C=x')
    project.build()
    odd = 'a[1] "}{" \\n'
    assert list(variants(project)) == [
        ("1001", odd, "x"),
        ("1001", odd, "y"),
        ("1.50", "true", "y"),
    ]
    project.write("my vàriants.json", '[{"N": 5, "B": "true"}]')
    project.build()
    assert list(variants(project)) == [("5", "true", "y")]


def test_bad_variants_file(project):
    small(project, "VARIANTS_FILE v.json")
    assert "v.json' must be a file" in project.configure_error()
    for text, message in [
        ("", "is not JSON"),
        ('[{"N": 1}]'.encode("utf-16"), "is saved as UTF-16"),
        ('[{"N": 1}]'.encode("utf-16-be"), "is saved as UTF-16"),
        ('[{"N": 1},\r\n]\r\n', "v.json:2: this is not JSON: unexpected ']'"),
        ('{"N": 1}', "v.json:1: expected an array"),
        ("[ ]", "v.json:1: the array is empty"),
        ('[{"N": 1},\n\n2]', "v.json:3: expected an object"),
        ('[{"N": 1},\n{}]', "v.json:2: expected an object"),
        ('[{"N":\n1},\n{"N": "1"}]', "v.json:3: this variant repeats number 1"),
        ('[{"N": 1},\n{"M": 1}]', "v.json:2: this variant lacks N"),
        ('[{"N": 1},\n{"M": 1, "N": 2}]', "v.json:2: this variant has M"),
        ('[\n{"N": 1, "N": 2}]', "v.json:2: the variants have the macro N twice"),
        ('[\n{"N": [1]}]', "v.json:2: the value of N must be"),
        ('[\n{"N": {"M": 1}}]', "v.json:2: the value of N must be"),
        ('[\n{"N": null}]', "v.json:2: the value of N must be"),
        ('[\n{"N": "a;b"}]', "v.json:2: the value 'a;b' of N has a semicolon"),
        ('[\n{"N": 1, // "M": 2\n"O": 3}]', "v.json:2: this is not JSON"),
        ('[\n{"a b": 1}]', "v.json:2: 'a b' is not a name"),
    ]:
        project.write("v.json", text)
        assert message in project.configure_error(), text
    project.write("v.json", '[\n{"N": 1}\n{"N": 2}]')
    assert "v.json:3: this is not JSON" in project.configure_error()


def test_bad_matrix(project):
    project.write("k.ptx", "")
    for keywords, message in [
        ("VARIANT N", "needs a macro and at least one value"),
        ("VARIANT DEBUG 0 1", "unknown keyword '0'"),
        ("VARIANT N 1 2 1", "has the value '1' twice"),
        ("VARIANT N 1 VARIANT N 2", "the macro N twice"),
        ('VARIANT N 1 ""', "is empty"),
        ("VARIANT N $<CONFIG>", "generator expression"),
        ("VARIANT N 1 2 EXCLUDE_VARIANTS N=2", "unknown keyword 'EXCLUDE_VARIANTS'"),
        ("VARIANTS_FILE a.json VARIANTS_FILE b.json", "only once"),
        ('VARIANTS_FILE ""', "VARIANTS_FILE needs a value"),
        ("VARIANT 1 2", "'1' is not a name"),
        ("VARIANT N 1 EXCLUDE_VARIANT N=1", "leaves no variant"),
        ("VARIANT N 1 2 EXCLUDE_VARIANT M=1", "'M=1' is not <macro>=<value>"),
        ("VARIANT N 1 2 EXCLUDE_VARIANT N=1 N=2", "names N twice"),
        ("EXCLUDE_VARIANT N=1", "'N=1' is not <macro>=<value>"),
        ("VARIANT N 1 INCLUDE_FILE k.h", "INCLUDE_FILE cannot be used here"),
        ("VARIANT N 1 OUTPUT k.fatbin", "must end in .json"),
    ]:
        errors = small(project, keywords).configure_error()
        assert message in errors and "CMakeLists.txt:4" in errors, keywords
    assert "matches no variant" in small(project, "VARIANT N 1 EXCLUDE_VARIANT N=.").configure()
    project.define("add_fatbin(k SOURCES k.ptx VARIANT N 1)")
    assert "no source is CUDA C++" in project.configure_error()


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_exclude_from_all(scratch, generator):
    project = small(Project(scratch, generator), "COMPILE_DEFINITIONS N=1 EXCLUDE_FROM_ALL")
    assert project.actions() == []
    assert count(project.actions("--target", "k"), "packing") == 1
