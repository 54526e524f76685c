import pytest

from support.tools import cuobjdump, run


@pytest.mark.parametrize("name", ["driver_api", "runtime_api"])
def test_main_examples_build_against_the_installed_package(project, name):
    project.copy_example(name).build()
    assert "sm_90.cubin" in cuobjdump("-lelf", project.file(name))


def test_runtime_example_says_when_there_is_no_gpu(project):
    project.copy_example("runtime_api").build()
    result = run(project.file("runtime_api"), status=77, env={"CUDA_VISIBLE_DEVICES": ""})
    assert "No GPU" in result.stdout
