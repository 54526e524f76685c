import pytest

from support.tools import cuobjdump, run

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def test_driver_example_builds_against_the_installed_package(project):
    project.copy_example("driver_api").build()
    assert "sm_90.cubin" in cuobjdump("-lelf", project.file("driver_api"))


@pytest.mark.parametrize(
    "name", "runtime_api device_library nvcc_program runtime_lto solid matrix hopper_path".split()
)
def test_examples_build_and_say_when_there_is_no_gpu(project, name):
    assert "Warning" not in project.copy_example(name).configure()
    project.build()
    assert "No GPU" in run(project.file(name), status=77, env=NO_GPU).stdout
