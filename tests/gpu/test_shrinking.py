import pytest

from support.gpu import gpu, hopper
from support.programs import MAIN, TRIPLE
from support.shrinking import EVERY_ARCH, shrink
from support.tools import fatbin, nvcc, read, run, write

BALLAST = (
    "__device__ int ballast[40000] = {1};\n__global__ void use(int* x) { *x = ballast[*x]; }\n"
)
FLOWS = {
    "whole": EVERY_ARCH,
    "fixed": [*EVERY_ARCH, "-Xcompiler=-no-pie,-fno-pie"],
    "separate": [*EVERY_ARCH, "-rdc=true"],
    "separate, linked by the runtime": [*EVERY_ARCH[:2], "-rdc=true"],
    "by JIT": EVERY_ARCH[:2],
    "lto": ["-arch=sm_90", "-dlto", "-rdc=true"],
}


def assert_right(program):
    for loading in ("LAZY", "EAGER"):
        assert run(program, env={"CUDA_MODULE_LOADING": loading}).stdout == "42 cudaSuccess\n"


@pytest.mark.parametrize("flow", FLOWS)
@pytest.mark.parametrize("mode", [[], ["--compress-mode=size"]])
def test_shrunk_program_runs(flow, mode):
    hopper()
    options = FLOWS[flow]
    apart = "-rdc=true" in options
    files = [write("main.cu", MAIN + TRIPLE * (not apart)), write("b.cu", BALLAST + TRIPLE * apart)]
    nvcc(*options, *files, "-o", "app")
    shrink("app", "--gpu=90", *mode, "-o", "small")
    assert len(read("small")) <= len(read("app")) and read("small") != read("app")
    assert_right("./small")
    run("strip", "small")
    assert_right("./small")


@pytest.mark.parametrize("options", [[], ["-rdc=true"]])
def test_program_with_a_shrunk_static_library_runs(options):
    hopper()
    source = write("all.cu", BALLAST + MAIN + TRIPLE)
    nvcc("-lib", *EVERY_ARCH, *options, source, "-o", "liball.a")
    shrink("liball.a", "--gpu=90", "--compress-mode=balance", "--in-place")
    assert " 80 " not in fatbin("list", "liball.a").stdout
    nvcc("-arch=sm_90", *options, "-Xlinker=--undefined=main", "liball.a", "-o", "app")
    assert_right("./app")


def test_example(project):
    gpu()
    project.copy_example("shrink").build()
    result = run("ctest", "--test-dir", project.binary, env={"FATBIN_REQUIRE_GPU": 1})
    assert "100% tests passed" in result.stdout and "ops.load" in result.stdout


def test_check_agrees_with_the_driver_on_a_link_that_it_does_again():
    hopper()
    sources = [write("main.cu", MAIN), write("triple.cu", TRIPLE)]
    nvcc("-rdc=true", EVERY_ARCH[0], *sources, "-o", "app")
    shrink("app", "--gpu=native", "-o", "small")
    for program in ("./app", "./small"):
        assert_right(program)
        output = fatbin("check", program, "--gpu=native", "--load").stdout
        assert "linked it again" in output and "0 as machine code, 1 by JIT" in output


def test_modules_that_pruning_leaves_with_a_note_do_no_harm():
    hopper()
    nvcc("-c", "-gencode=arch=compute_100a,code=sm_100a", write("special.cu", BALLAST))
    nvcc("-arch=sm_90", write("main.cu", MAIN + TRIPLE), "special.o", "-o", "app")
    shrink("app", "--gpu=90", "--in-place")
    assert " note " in fatbin("list", "app").stdout
    assert_right("./app")
    fatbin("check", "app", "--gpu=90", "--load")
