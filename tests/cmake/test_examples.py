import re

import pytest

from support.tools import ROOT, cuobjdump, run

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


def test_tutorial_goes_as_its_page_says(project):
    def ctest(status=0):
        project.build()
        words = ["--test-dir", project.binary, "--output-on-failure"]
        return run("ctest", *words, status=status, env={**NO_GPU, "FATBIN_REQUIRE_GPU": 0}).stdout

    page = " ".join((ROOT / "docs/tutorial.md").read_text().split())
    assert "Warning" not in project.copy_example("tutorial").configure()
    results = re.findall(r"(\S+) \.+[ *]+(Passed|Skipped)", ctest())
    # A recent CMake also runs the test that counts the GPUs.
    assert sorted(result for result in results if result[0] != "fatbin.count_gpus") == [
        ("kernels.check", "Passed"),
        ("kernels.load", "Skipped"),
        ("squares", "Skipped"),
    ]
    assert run(project.file("tutorial"), status=77, env=NO_GPU).stdout.strip() in page

    project.edit("CMakeLists.txt", "GPUS", "GPUS 75")
    assert re.search("sm_75 has no usable image.*", ctest(status="failure"))[0] in page
    project.edit("CMakeLists.txt", "ARCHITECTURES", "ARCHITECTURES 75-real")
    compiled = [action for action in project.actions() if re.search("compiling|Building", action)]
    assert compiled == ["kernels: compiling square.cu for compute_75"]
    ctest()
