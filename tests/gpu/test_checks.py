import random
import re
import struct

import pytest

from support.container import entries
from support.gpu import DriverError, gpu, hopper
from support.samples import cubin, image, packed, ptx
from support.tools import DATA, fatbin, read, refusal, run, write

KINDS = {"elf": "cubin", "ptx": "ptx"}
EXAMPLES = """driver_api runtime_api device_library nvcc_program runtime_lto nvfatbin_nvrtc nvrtc
solid checked matrix hopper_path tutorial"""


def marked_images():
    """Images that each write a number of their own, with what `check` calls them."""
    images = []
    for kind in KINDS:
        for arch in ("75", "80", "89", "90", "90a", "100", "100f", "120"):
            mark = len(images) + 1
            source = f'extern "C" __global__ void which(int* out) {{ *out = {mark}; }}'
            file = (cubin if kind == "elf" else ptx)(arch, source=source)
            images.append((mark, f"{KINDS[kind]} sm_{arch}", kind, arch, file))
    return images


def test_predictions_match_the_driver():
    device, rng, images = gpu(), random.Random(6), marked_images()
    names = {mark: name for mark, name, *_ in images}
    outcomes = set()
    for _ in range(600):
        words = [
            rng.choice(["--compress=false", "--compress-all", "--compress-mode=speed", "--concat"])
        ]
        for _, _, kind, arch, file in rng.sample(images, rng.randint(1, 6)):
            if kind == "ptx" and rng.random() < 0.25:
                file = write(f"new{arch}.ptx", read(file).replace(b".version 9.0", b".version 9.9"))
            words.append(image(kind, arch, file))
        if rng.random() < 0.1:
            words += [image("nvvm", "90"), f"--image2=kind=tileir,file={DATA}/tileir/empty.tilebc"]
        packed("k.fatbin", *words)

        question = [f"--gpu={device.sm}", f"--driver={device.version}"]
        answer = fatbin("check", "k.fatbin", *question, status=None).stdout
        predicted = re.search(r"runs (\w+ sm_\w+)", answer)
        try:
            actual = names[device.run("k.fatbin")[0]]
        except DriverError as error:
            actual = None
            outcomes.add(str(error))
        assert (predicted and predicted[1]) == actual, words
        outcomes.add(actual)
    assert len(outcomes) >= 8, outcomes


@pytest.mark.parametrize("name", EXAMPLES.split())
def test_examples_pass_their_own_ctest(project, name):
    hopper()
    project.copy_example(name).build()
    words = ["--test-dir", project.binary, "-L", "gpu", "-j4", "-V", "--no-tests=error"]
    output = run("ctest", *words, env={"FATBIN_REQUIRE_GPU": 1}).stdout
    assert "100% tests passed" in output and "Skipped" not in output
    if name == "checked":
        assert "kernels resolved: 2 as machine code, 2 by JIT" in output


def test_fatbin_for_the_wrong_gpu_names_the_fix(project):
    hopper()
    project.copy_example("checked").configure("-DBUILT_FOR=80-real;100")
    project.build()
    words = ["--test-dir", project.binary, "-L", "gpu", "--output-on-failure"]
    output = run("ctest", *words, status="failure", env={"FATBIN_REQUIRE_GPU": 1}).stdout
    assert "CUDA_ERROR_NO_BINARY_FOR_GPU" in output and "Add 90 to ARCHITECTURES" in output


def test_load_finds_broken_ptx_behind_a_cubin():
    hopper()
    packed("k.fatbin", "--cmdline=--no-such-option", "elf:90", "ptx:90")
    assert gpu().run("k.fatbin") == [900]
    assert "ptx sm_90 alone: CUDA_ERROR_INVALID_PTX" in refusal("check", "k.fatbin", "--load")


def test_load_reads_programs_and_solid_packs():
    hopper()
    packed("k.fatbin", "elf:80", "elf:90", "ptx:80")
    fatbin("embed", "k.fatbin", "--name=a", "--object=a.o")
    fatbin("embed", DATA / "version1.fatpack", "--name=b", "--object=b.o", "--solid")
    run("gcc", "-shared", "a.o", "b.o", "-o", "lib.so")
    report = fatbin("check", "lib.so", "--load").stdout
    assert "modules loaded: 2; kernels resolved: 2 as machine code, 2 by JIT" in report


def test_unknown_entries_do_not_disturb_the_driver():
    hopper()
    data = bytearray(read(packed("k.fatbin", "elf:90a", "elf:90")))
    struct.pack_into("<H", data, 16, 512)
    assert entries(write("k.fatbin", bytes(data)))[0].kind == "unknown-512"
    assert gpu().run("k.fatbin") == [900]
    assert "runs cubin sm_90\n" in fatbin("check", "k.fatbin", "--gpu=90", "--load").stdout
