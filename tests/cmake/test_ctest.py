import re

import pytest

from support.project import Project
from support.tools import DATA, dependency, fatbin, run

NO_GPU = {"CUDA_VISIBLE_DEVICES": "", "FATBIN_REQUIRE_GPU": ""}


def ctest(project, *options, **keywords):
    program = str(project.cmake).removesuffix("cmake") + "ctest"
    words = ["--test-dir", project.binary, "-C", "Debug", "--output-on-failure", *options]
    return run(program, *words, **keywords).output


@pytest.mark.parametrize("newest", [False, True])
def test_example_passes_and_skips_without_a_gpu(scratch, newest):
    cmake = dependency("cmake-newest/bin/cmake") if newest else "cmake"
    project = Project(scratch, "Ninja Multi-Config", cmake).copy_example("checked")
    project.build()
    output = ctest(project, env=NO_GPU)
    assert re.search(r"kernels.check \.+ +Passed", output)
    assert re.search(r"kernels.load \.+\*+Skipped", output)
    assert "kernels.check" not in ctest(project, "-L", "gpu", env=NO_GPU)
    required = {**NO_GPU, "FATBIN_REQUIRE_GPU": "1"}
    assert "FATBIN_REQUIRE_GPU is set" in ctest(project, status="failure", env=required)

    run(cmake, "--install", project.binary, "--config", "Debug", "--prefix", "installed")
    fatbin("check", "installed/share/checked/kernels.fatbin", "--gpu=90")


def test_wrong_gpu_or_kernel_fails_anywhere(project):
    project.copy_example("checked").configure("-DBUILT_FOR=100")
    project.edit("CMakeLists.txt", "KERNELS clear", "KERNELS claer")
    project.build()
    output = ctest(project, status="failure", env=NO_GPU)
    assert "Add 90 to ARCHITECTURES" in output and "has the kernel claer" in output


def test_device_library_is_checked_for_linking(project):
    project.define(
        """add_fatbin(k SOURCES k.cu RELOCATABLE LTO ARCHITECTURES 80)
        enable_testing()
        add_fatbin_test(k GPUS 8.6 sm_90)"""
    ).build()
    assert re.search("100% tests passed.* out of 1\n", ctest(project))


@pytest.mark.parametrize("visible, expected", [(None, ["0", "1", "2"]), ("7,5,6", ["5", "6", "7"])])
def test_parallel_tests_share_the_gpus(scratch, visible, expected, monkeypatch):
    run("gcc", "-shared", "-fPIC", DATA / "fake_driver.c", "-o", "libcuda.so.1")
    project = Project(scratch, cmake=dependency("cmake-newest/bin/cmake"))
    # mkdir fails if two tests hold one GPU at a time.
    project.write(
        "use.sh", 'g=$CUDA_VISIBLE_DEVICES; mkdir $g && echo "gpu $g $1" && sleep .3 && rmdir $g'
    )
    project.define(
        """enable_testing()
        foreach(n RANGE 5)
          add_fatbin_gpu_test(NAME t${n} COMMAND sh ${CMAKE_SOURCE_DIR}/use.sh "a;b")
        endforeach()"""
    ).configure()
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    env = {"LD_LIBRARY_PATH": scratch, **({"CUDA_VISIBLE_DEVICES": visible} if visible else {})}
    output = ctest(project, "-j6", "-V", env=env)
    used = re.findall(r"gpu (\d) a;b", output)
    assert len(used) == 6 and sorted(set(used)) == expected


def test_no_jit_and_no_stubs(project):
    project.write("k.cu", "__global__ void k(int* x) { if (__CUDA_ARCH__ >= 900) *x = 1; }")
    project.define(
        """add_fatbin(k SOURCES k.cu ARCHITECTURES 80-real 90)
        enable_testing()
        add_fatbin_test(k GPUS 80 120 NO_JIT NO_STUBS)"""
    ).build()
    words = ["--test-dir", project.binary, "-R", "check", "--output-on-failure"]
    output = run("ctest", *words, status="failure").stdout
    assert "error: " in output and "sm_120 waits" in output and "warning" not in output
    assert "sm_80 gets only a trap" in output
