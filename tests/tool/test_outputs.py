"""An output destroys no file that the user did not mean, and leaves nothing behind."""

import os
import resource
import signal
import stat
import subprocess
import time
from pathlib import Path

import pytest

from support.container import slots
from support.samples import WHICH, cubin, image, packed, ptx
from support.tools import FATBIN, fatbin, program, read, refusal, run, write

EMBED = ["embed", "k.fatbin", "--name=k"]
NVRTC = ["nvrtc", "k.cu", "--arch=compute_90"]


def shell(script, **options):
    return run("sh", "-c", script, env={"FATBIN": FATBIN}, **options)


def files():
    return {str(path): read(path) for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("name, number", [("/dev/stdout", 1), ("/dev/fd/5", 5), ("link", 2)])
@pytest.mark.parametrize("redirection, start", [(">>", "old\n"), (">", "")])
def test_inherited_descriptors_are_written_where_they_stand(name, number, redirection, start):
    packed("k.fatbin", "elf:90")
    os.symlink("/dev/stderr", "link")
    write("all.h", "old\n")
    embed = f'"$FATBIN" {" ".join(EMBED)} --header {name}'
    shell(f"{{ echo a >&{number}; {embed}; echo z >&{number}; }} {number}{redirection} all.h")
    assert read("all.h").decode() == f"{start}a\n{fatbin(*EMBED, '--header=-').stdout}z\n"


def test_descriptor_that_was_not_inherited_is_refused():
    packed("k.fatbin", "elf:90")
    assert "/dev/fd/3: Bad file" in refusal(*EMBED, "--object=k.o", "--header=/dev/fd/3")


@pytest.mark.parametrize(
    "words",
    [
        [*EMBED, "--object=x", "--header=x"],
        [*EMBED, "--source=x", "--llvm-ir=folder/../x"],
        [*EMBED, "--solid", "--pack=x", "--source=link"],
        [*EMBED, "--object=/dev/stdout", "--header=-"],
        ["--create=x", "--embedded-fatbin=./x", image("elf", "90", "k.cubin")],
        [*NVRTC, "-o=x", "--depfile=link"],
        ["extract", "k.fatbin", "-o=folder"],
    ],
)
@pytest.mark.parametrize("exists", [False, True])
def test_two_outputs_cannot_be_one_file(words, exists):
    packed("k.fatbin", "elf:80", "elf:90")
    write("k.cubin", read(cubin()))
    write("k.cu", WHICH)
    os.mkdir("folder")
    os.symlink("x", "link")
    for arch in (80, 90):
        os.symlink("../x", f"folder/k.0.sm_{arch}.cubin")
    if exists:
        write("x", "old")
    before = files()
    assert "is named for two outputs" in refusal(*words)
    assert files() == before


def test_outputs_may_share_what_has_nothing_to_lose():
    packed("k.fatbin", "elf:90")
    fatbin(*EMBED, "--object=/dev/null", "--header=/dev/null")
    source, header = (fatbin(*EMBED, f"--{part}=-").stdout for part in ("source", "header"))
    assert fatbin(*EMBED, "--source=-", "--header=-").stdout == source + header
    script = f'"$FATBIN" {" ".join(EMBED)} --header=- --object=x > x'
    assert "two outputs" in shell(script, status=1).stderr


@pytest.mark.parametrize(
    "words",
    [
        [*NVRTC, "-o=k.ptx", "--depfile=k.cu"],
        [*NVRTC, "-o=k.ptx", "--depfile=k.h"],
        [*NVRTC, "-o=k.h"],
        [*NVRTC, "-o=k.ptx", "--depfile=by_macro.h"],
        [*NVRTC, "-o=k.ptx", "--depfile=options", "-optf=options"],
        [*EMBED, "--header=options", "-optf=options"],
        [*EMBED, "--header=k.0.sm_90.cubin"],
        ["--create=options", "-optf=options"],
        ["repack", "k.fatbin", "-o=options", "-optf=options"],
        ["extract", "k.fatbin", "-o=."],
    ],
)
def test_no_output_replaces_an_input(words):
    packed("k.fatbin", "elf:90")
    os.symlink("k.fatbin", "k.0.sm_90.cubin")
    write("k.cu", '#include "k.h"\n#include NAME\n' + WHICH)
    write("k.h", '#define NAME "by_macro.h"\n')
    write("by_macro.h", "// precious\n")
    write("options", " ")
    before = files()
    assert "is both an input and an output" in refusal(*words)
    assert files() == before


def test_links_stay_even_if_they_dangle():
    os.mkdir("folder")
    os.symlink("folder/second", "first")
    os.symlink("k.fatbin", "folder/second")
    packed("first", "elf:90")
    assert os.path.islink("first") and os.path.islink("folder/second")
    assert slots("folder/k.fatbin") == ["cubin 90"]
    for name, target, cause in (("loop", "loop", "symbolic links"), ("lost", "no/k", "No such")):
        os.symlink(target, name)
        message = refusal(f"--create={name}", image("elf", "90"))
        assert f"cannot write {name}" in message and cause in message
        assert os.readlink(name) == target


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755])
def test_replaced_file_keeps_its_mode(mode):
    os.chmod(packed("k.fatbin", "elf:80", "elf:90"), mode)
    fatbin("repack", "k.fatbin", "-o=k.fatbin", "--keep=90", umask=0o027)
    assert slots("k.fatbin") == ["cubin 90"] and stat.S_IMODE(os.stat("k.fatbin").st_mode) == mode
    fatbin("repack", "k.fatbin", "-o=new", umask=0o027)
    assert stat.S_IMODE(os.stat("new").st_mode) == 0o640


def test_temporary_name_suits_any_output_and_takes_no_other_file():
    name = "k" * 255
    script = 'echo mine > fatbin-$$-0.tmp; exec "$FATBIN" "$@"'
    run("sh", "-c", script, "sh", f"--create={name}", image("elf", "90"), env={"FATBIN": FATBIN})
    assert slots(name) == ["cubin 90"]
    assert [content for path, content in files().items() if path != name] == [b"mine\n"]


def stalled(*words, pipe, until, **options):
    """Starts a command that cannot finish while nobody opens the pipe."""
    os.mkfifo(pipe)
    process = subprocess.Popen([FATBIN, *words], stderr=subprocess.PIPE, text=True, **options)
    deadline = time.monotonic() + 60
    while not any(Path().glob(until)):
        if process.poll() is not None or time.monotonic() > deadline:
            process.kill()
            pytest.fail(f"{until} did not appear: {process.stderr.read()}")
        time.sleep(0.005)
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_interruption_removes_temporary_files_and_folders(number):
    options = {"preexec_fn": lambda: signal.signal(number, signal.SIG_DFL)}
    # The larger image is written first.
    packed("k.fatbin", f"elf:80:{write('large', read(cubin('80')) + bytes(9000))}", "elf:90")
    old = write("out/k.0.sm_80.cubin", "old")
    pipe = "out/k.0.sm_90.cubin"
    extract = stalled("extract", "k.fatbin", "-o=out", pipe=pipe, until="out/*.tmp", **options)
    extract.send_signal(number)
    assert extract.wait(60) == -number
    assert len(os.listdir("out")) == 2 and read(old) == b"old"

    write("k.cu", WHICH)
    os.mkdir("tmp")
    options["env"] = {**os.environ, "TMPDIR": "tmp"}
    compiler = stalled(*NVRTC, "-o=pipe", pipe="pipe", until="tmp/*/image", **options)
    compiler.send_signal(number)
    assert compiler.wait(60) == -number and os.listdir("tmp") == []


def test_signal_that_the_caller_ignores_stays_ignored():
    packed("k.fatbin", "elf:90")
    nohup = {"preexec_fn": lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)}
    process = stalled(*EMBED, "--object=k.o", "--header=pipe", pipe="pipe", until="*.tmp", **nohup)
    process.send_signal(signal.SIGHUP)
    assert run("cat", "pipe", timeout=60).stdout and process.wait(60) == 0
    assert os.path.exists("k.o")


def test_reader_that_leaves_early_leaves_no_temporary():
    packed("k.fatbin", "elf:90")
    reader, writer = os.pipe()
    os.close(reader)
    command = [FATBIN, *EMBED, "--object=k.o", "--source=-"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, timeout=60)
    os.close(writer)
    assert (result.returncode, result.stderr) == (-signal.SIGPIPE, b"")
    assert os.listdir() == ["k.fatbin"]


@pytest.mark.parametrize("output", ["--source=pipe", "--object=pipe"])
def test_input_cut_short_while_in_use_is_named(output):
    """We read the input to make text, while the kernel reads it to write an object."""
    large = write("large.cubin", read(cubin()) + bytes(4 << 20))
    packed("k.fatbin", f"elf:90:{large}")
    os.mkfifo("pipe")
    first = ["--llvm-ir=k.ll"] if "source" in output else []
    process = subprocess.Popen([FATBIN, *EMBED, *first, output], stderr=subprocess.PIPE, text=True)
    with open("pipe", "rb") as pipe:
        pipe.read(1)
        os.truncate("k.fatbin", 0)
        pipe.read()
    assert "cannot read k.fatbin: it was cut short" in process.communicate(timeout=60)[1]
    assert process.returncode == 1 and sorted(os.listdir()) == ["k.fatbin", "large.cubin", "pipe"]


@pytest.mark.parametrize("inherited", [signal.SIG_DFL, signal.SIG_IGN])
def test_file_size_limit_still_ends_the_programs_that_we_run(inherited):
    def limit():
        signal.signal(signal.SIGXFSZ, inherited)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    step = ["step", "ptxas", ptx(), f"--program={program('ptxas')}", "--arch=90", "-o=k.cubin"]
    assert f"status {128 + signal.SIGXFSZ}" in refusal(*step, preexec_fn=limit)
