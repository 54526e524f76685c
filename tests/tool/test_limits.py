import os
import resource
import struct
import subprocess

import pytest

from support.container import HEADER, ZSTD
from support.samples import cubin, image, packed
from support.tools import FATBIN, read, refusal, write


def capped(kind, size):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (size, size))}


MEMORY_CAP = capped(resource.RLIMIT_AS, 600 << 20)


def container(body):
    return bytes.fromhex("50ed55ba01001000") + struct.pack("<Q", len(body)) + body


def entry(payload=b"", flags=0, size=0):
    packed_size = len(payload) if flags else 0
    return (
        HEADER.pack(2, 257, 64, len(payload), packed_size, 0, 8, 1, 90, 0, 0, flags, 0, size)
        + payload
    )


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda: container(entry(bytes(8), ZSTD, 1 << 40)), "over the limit of 2000 MiB"),
        (lambda: container(entry(bytes(8), ZSTD, 1 << 30)), "8 compressed bytes cannot decode to"),
        (lambda: container(entry() * 65537), "more than 65536 images in one fatbin"),
        (lambda: container(entry() * 65536) * 17, "more than 1048576 images in one file"),
    ],
)
def test_files_past_the_limits_are_refused_under_a_memory_cap(make, cause):
    write("k.fatbin", make())
    for command in (["check"], ["extract", "-o=out"], ["repack", "-o=out", "--compress-mode=none"]):
        message = refusal(command[0], "k.fatbin", *command[1:], **MEMORY_CAP)
        assert "k.fatbin" in message and cause in message


def test_options_files_cannot_multiply_without_end():
    for level in range(15):
        write(f"{level}", f"-optf {level + 1} " * 10)
    write("15", "-64")
    assert "limited to 16 MiB" in refusal("-optf", "0", timeout=60, **MEMORY_CAP)


@pytest.mark.parametrize(
    "words",
    [
        ["--create=out", image("elf", "90", "k.cubin")],
        ["--embedded-fatbin=out", image("elf", "90", "k.cubin")],
        ["embed", "k.fatbin", "--name=k", "--object=out"],
        ["embed", "k.fatbin", "--name=k", "--header=header", "--source=out"],
        ["repack", "k.fatbin", "-o=out"],
    ],
)
def test_full_disk_leaves_the_old_output(words):
    write("k.cubin", read(cubin()))
    packed("k.fatbin", "elf:90")
    write("out", "old")
    assert "cannot write out: File too large" in refusal(
        *words, **capped(resource.RLIMIT_FSIZE, 2000)
    )
    assert read("out") == b"old"
    assert "No space left" in refusal(*(word.replace("=out", "=/dev/full") for word in words))


def test_kill_in_mid_write_leaves_the_old_output():
    write("large.cubin", read(cubin()) + bytes(100 << 20))
    write("out.c", "old")
    command = [FATBIN, "--compress=false", "-fatbin=out.c", image("elf", "90", "large.cubin")]
    process = subprocess.Popen(command)
    while len(os.listdir()) == 2:
        assert process.poll() is None
    process.kill()
    assert process.wait() == -9 and read("out.c") == b"old"
    subprocess.run(command, check=True)
    assert os.path.getsize("out.c") > 200 << 20
