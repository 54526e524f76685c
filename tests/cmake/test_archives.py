"""Device code from `nvcc -dc` in a fatbin's link, and links that would lose code."""

import pytest

from support.container import only, sections
from support.linking import ARCHIVE_USER, archive_project
from support.samples import compiled, cubin, packed
from support.tools import fatbin, read, run

FORMS = {
    "imported": "LINK_LIBRARIES outside",
    "path": "LINK_LIBRARIES ${CMAKE_SOURCE_DIR}/libparts.a",
    "archive": "libparts.a",
    "object": "parts.o",
}


def assert_has_the_parts(file):
    fatbin("check", file, "--kernel=answer", "--gpu=90")
    data = dict(sections(only(file, "cubin 90").payload))[".nv.global.init"]
    assert data == (40).to_bytes(4, "little")


@pytest.mark.parametrize("form", FORMS)
def test_ready_made_code_is_linked(project, form):
    archive_project(project, FORMS[form]).build()
    assert_has_the_parts(project.file("k.fatbin"))
    assert project.actions() == []


@pytest.mark.parametrize("kind", ["STATIC", "OBJECT"])
def test_separable_library_of_the_project_is_linked(project, kind):
    archive_project(project, "")
    project.define(
        f"""set(CMAKE_CUDA_ARCHITECTURES 90-real)
        add_library(parts {kind} parts.cu)
        set_property(TARGET parts PROPERTY CUDA_SEPARABLE_COMPILATION ON)
        add_fatbin(k SOURCES k.cu LINK_LIBRARIES parts)""",
        "CUDA",
    ).build("--target", "k")
    assert_has_the_parts(project.file("k.fatbin"))


def test_variable_that_no_input_defines_is_an_error(project):
    project.write("k.cu", ARCHIVE_USER.replace("twice(1)", "2"))
    project.write("own.cu", "__global__ void own() {}")
    project.define("add_fatbin(k SOURCES k.cu own.cu COMPILER nvrtc ARCHITECTURES 90-real)")
    assert "Undefined reference to 'base'" in project.build_error()


def test_link_for_89_takes_the_image_for_80_and_not_that_for_87(project):
    source = 'extern "C" __global__ void theirs() {}'
    images = [f"elf:{sm}:{cubin(sm, '-rdc=true', source=source)}" for sm in ("80", "87")]
    project.write("k.cu", 'extern "C" __global__ void ours() {}')
    packed(project.source / "library.fatbin", *images)
    body = "add_fatbin(k SOURCES k.cu library.fatbin COMPILER nvrtc ARCHITECTURES 89-real)"
    project.define(body).build()
    fatbin("check", project.file("k.fatbin"), "--kernel=ours,theirs", "--gpu=89")


def test_limit_on_file_size_leaves_no_partial_module(project):
    kernels = [f'extern "C" __global__ void k{n}(float* x) {{ *x = tanf(*x); }}' for n in range(12)]
    ir = compiled("ltoir", "-ltoir", "-dlto", "-rdc=true", "-arch=sm_90", source="\n".join(kernels))
    project.write("k.ltoir", read(ir))
    project.define("add_fatbin(k SOURCES k.ltoir LTO ARCHITECTURES 90-virtual)").configure()
    limited = f"ulimit -f {len(read(ir)) // 512 + 8}; trap '' XFSZ; exec ninja"
    run("sh", "-c", limited, cwd=project.binary, status="failure")
    assert not list(project.binary.rglob("*.ptx"))
    project.build()
    assert only(project.file("k.fatbin"), "ptx 90").payload.count(b".entry") == 12


def test_fast_math_on_one_side_of_lto_is_refused(project):
    project.define(
        """add_fatbin(library SOURCES k.cu RELOCATABLE LTO FAST_MATH)
        add_fatbin(k SOURCES k.cu LTO LINK_LIBRARIES library)"""
    )
    assert "Give FAST_MATH to both or to neither" in project.configure_error()
