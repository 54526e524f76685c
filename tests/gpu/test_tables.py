import pytest

from support.gpu import gpu
from support.tools import fatbin, read, run
from support.variants import CLIENT, embedded


@pytest.mark.parametrize("solid", ["", "SOLID"])
def test_each_embedded_variant_runs(project, solid):
    sm = gpu().sm
    project.write("k.cu", 'extern "C" __global__ void which(int* out) { *out = sizeof(T) * TILE; }')
    project.define(
        f"""add_fatbin(k SOURCES k.cu COMPILER nvrtc ARCHITECTURES {sm}
          VARIANT T char double VARIANT TILE 3 5)
        file(GENERATE OUTPUT list.txt CONTENT "$<TARGET_PROPERTY:k,FATBIN_FILE>")
        add_executable(app "{CLIENT}")
        target_compile_definitions(app PRIVATE {solid})
        embed_fatbin(app k {solid})""",
        "C",
    ).build()
    variants = embedded(project.file("app"), sm)
    assert {values: gpu().run(image) for values, image in variants.items()} == {
        ("char", "3"): [3],
        ("char", "5"): [5],
        ("double", "3"): [24],
        ("double", "5"): [40],
    }
    loaded = fatbin("check", read(project.binary / "list.txt").decode(), "--load").stdout
    assert loaded.count("modules loaded: 1;") >= 4 and "T=double TILE=5" in loaded
    assert "modules loaded: 4;" in fatbin("check", project.file("app"), "--load").stdout


def test_kernel_from_embedded_headers_runs(project):
    gpu()
    project.copy_example("nvrtc_headers").build()
    assert "42 is right" in run(project.file("nvrtc_headers")).stdout
