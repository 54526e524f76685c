import pytest

from support.gpu import gpu
from support.tools import run


@pytest.mark.parametrize("compiler", ["nvcc", "nvrtc"])
@pytest.mark.parametrize("image", ["ptx", "cubin"])
def test_bare_image_runs(project, image, compiler):
    sm = gpu().sm
    project.write("k.cu", 'extern "C" __global__ void which(int* out) { *out = __CUDA_ARCH__; }')
    project.define(
        f"""add_fatbin(own SOURCES k.cu IMAGE {image} COMPILER {compiler} ARCHITECTURES {sm})
        add_executable(app dump.c)
        embed_fatbin(app own NAME k)
        enable_testing()
        add_fatbin_test(own KERNELS which)""",
        "C",
    ).build()
    assert gpu().run(project.dumped()) == [10 * sm]
    run("ctest", "--test-dir", project.binary, env={"FATBIN_REQUIRE_GPU": 1})
