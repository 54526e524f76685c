import pytest

from support.gpu import gpu, hopper
from support.linking import ANSWER, DEVICE_LAUNCH, archive_project, diamond, nvcc_built_program
from support.tools import run


@pytest.mark.parametrize(
    "keywords, architectures", [("", "90-real"), ("LTO", "90-real"), ("LTO", "80-virtual")]
)
def test_device_libraries(project, keywords, architectures):
    hopper()
    diamond(project, keywords, architectures).build()
    assert gpu().run(project.file("k.fatbin"), "answer", [1]) == [ANSWER]
    assert gpu().run(project.file("k.fatbin"), "own") == [7]


@pytest.mark.parametrize("form", ["", "FORMAT SOURCE"])
@pytest.mark.parametrize("through_library", [False, True])
def test_library_in_an_nvcc_built_program(project, form, through_library):
    hopper()
    nvcc_built_program(project, form, through_library).build()
    assert run(project.file("app")).stdout.strip() == str(ANSWER)


@pytest.mark.parametrize("keywords", ["", "LTO"])
def test_device_side_launch(project, keywords):
    keywords += f" ARCHITECTURES {gpu().sm}-real LINK_LIBRARIES CUDA::cudadevrt"
    project.write("k.cu", DEVICE_LAUNCH)
    project.define(f"add_fatbin(k SOURCES k.cu {keywords})").build()
    assert gpu().run(project.file("k.fatbin"), "parent", [1]) == [42]


@pytest.mark.parametrize("rest", ["LINK_LIBRARIES outside", "parts.o"])
def test_code_from_nvcc_dc_keeps_its_values(project, rest):
    hopper()
    archive_project(project, rest).build()
    assert gpu().run(project.file("k.fatbin"), "answer") == [42]


def test_relocatable_code_from_flags_runs(project):
    body = f"add_fatbin(k SOURCES k.cu ARCHITECTURES {gpu().sm}-real)"
    project.write("k.cu", DEVICE_LAUNCH)
    project.define(f"set(CMAKE_CUDA_FLAGS -rdc=true)\n{body}").build()
    assert gpu().run(project.file("k.fatbin"), "parent", [1]) == [42]
