import re

import pytest

from support.container import entries, sections
from support.project import Project
from support.tools import fatbin, refusal

KERNEL = """extern "C" __global__ void scale(float* x, float a) {
#if SPLIT && __CUDA_ARCH__ >= 860
  a += 1;
#endif
  x[threadIdx.x] *= a;
}
"""
ARCHITECTURES = "ARCHITECTURES 75 80 86 89 90a"


def advice(folder, **options):
    text = fatbin("same-ptx", folder, **options).stdout
    return {name: rest for name, *rest in re.findall(r"(\w+): this saves (\d+) .*\n  (.*)", text)}


def machine_code(file):
    return {
        (entry.arch, name): data
        for entry in entries(file)
        if entry.kind == "cubin"
        for name, data in sections(entry.payload)
        if name.startswith((".text", ".nv.constant"))
    }


@pytest.mark.parametrize(
    ("generator", "compiler"), [("Ninja Multi-Config", "nvrtc"), ("Ninja", "nvcc")]
)
def test_the_advice_changes_no_machine_code(scratch, generator, compiler):
    project = Project(scratch, generator)
    project.write("k.cu", KERNEL)
    project.define(
        f"""add_fatbin(k SOURCES k.cu COMPILER {compiler} {ARCHITECTURES} COMPILE_DEFINITIONS SPLIT)
        add_fatbin(same SOURCES k.cu COMPILER nvrtc {ARCHITECTURES})"""
    ).configure()
    assert refusal("same-ptx", project.binary).count("the build is unfinished") == 2
    project.build("--target", "same")
    assert advice(project.binary, status=1) == {"same": ["3", "PTX_ARCHITECTURE 75"]}
    project.build()
    saved, line = advice(project.binary)["k"]
    assert (saved, line) == ("2", "PTX_ARCHITECTURE 75 86")

    before = machine_code(project.file("k.fatbin"))
    project.edit("CMakeLists.txt", "SPLIT)", f"SPLIT {line})")
    project.build()
    assert len(before) >= 5 and machine_code(project.file("k.fatbin")) == before
    # The PTX of the passes that are gone still lies there.
    assert list(advice(project.binary)) == ["same"]


def test_every_variant_counts(scratch):
    project = Project(scratch, "Ninja Multi-Config")
    project.write("k.cu", KERNEL)
    project.define(f"add_fatbin(k SOURCES k.cu COMPILER nvrtc {ARCHITECTURES} VARIANT SPLIT 0)")
    project.build()
    assert advice(project.binary) == {"k": ["3", "PTX_ARCHITECTURE 75"]}
    project.edit("CMakeLists.txt", "SPLIT 0", "SPLIT 0 1")
    project.configure()
    assert "the build is unfinished" in refusal("same-ptx", project.binary)
    project.build()
    assert advice(project.binary) == {"k": ["4", "PTX_ARCHITECTURE 75 86"]}
