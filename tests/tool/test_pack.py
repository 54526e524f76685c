import os
import re
import stat

import pytest

from support.container import entries, slots
from support.samples import compiled, cubin, image, packed, ptx
from support.tools import fatbin, program, read, refusal, run, write

LFS = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


def test_help_lists_every_option_of_nvidias_tool():
    ours = fatbin("--help").stdout
    theirs = run(program("fatbinary"), "--help").stdout
    options = re.findall(r"^(--[\w-]+).*\((-[\w-]+)\)", theirs, re.MULTILINE)
    assert len(options) >= 17
    for long, short in options:
        assert f"{long}, {short}" in ours
    assert fatbin("-V").stdout.startswith("fatbin 0.")
    assert "Usage" in fatbin(status=1).stderr


@pytest.mark.parametrize(
    "words, cause",
    [
        (["stray"], "stray word 'stray'"),
        (["--", "stray"], "stray word 'stray'"),
        (["-debug"], "unknown option '-debug'"),
        (["--g"], "unknown option"),
        (["--link=1"], "takes no value"),
        (["--ident"], "needs a value"),
        (["-32", "-64"], "exclude one another"),
        (["--compress=TRUE"], "choose from true, false"),
        (["--compress-level=23"], "levels end at 22"),
        (["--concat", "--compress=false"], "needs compression"),
        (["--image3=kind=elf,sm=sm_90,file=k.cubin"], "write a bare one"),
        (["--image3=kind=elf,file=k.cubin"], "'sm=' is missing"),
        (["--image3=kind=elf,kind=elf,sm=90,file=k.cubin"], "given twice"),
        (["--image3=kind=sass,sm=90,file=k.cubin"], "not a kind"),
        (["--image=profile=lto_90,file=k.cubin"], "use --image3"),
        (["--image2=kind=index,file=k.cubin"], "index images are not supported"),
        (["--image2=kind=tileir,file=k.cubin"], "k.cubin: not Tile IR"),
        (["--image2=kind=reloc,file=k.ptx"], "k.ptx: not a host object"),
        (["--image2=kind=reloc,file=k.o"] * 2, "is already in the fatbin"),
        ([image("elf", "90", "gone")], "cannot read gone: No such file"),
        ([image("elf", "90", ".")], "cannot read .: Is a directory"),
        ([image("elf", "80", "k.cubin")], "k.cubin: the cubin is for sm_90, but is labelled 80"),
        ([image("elf", "90", "k.cubin"), "-32"], "k.cubin: the cubin needs --64"),
        ([image("elf", "90", "cut.cubin")], "cut.cubin: truncated"),
        ([image("elf", "90", "k.ptx")], "k.ptx: not a cubin"),
        ([image("elf", "90", "k.o")], "k.o: not a cubin"),
        ([image("elf", "90", "empty")], "empty: the file is empty"),
        ([image("elf", "90", "pointer")], "pointer: this is a Git LFS pointer"),
        ([image("ptx", "90", "pointer")], "git lfs pull"),
        ([image("nvvm", "90", "pointer")], "git lfs pull"),
        ([image("nvvm", "90", "k.ptx")], "k.ptx: not LTO IR"),
        ([image("ptx", "90", "k.cubin")], "k.cubin: not PTX"),
        ([image("ptx", "90", "comment")], "comment: not PTX"),
        ([image("ptx", "90", "wide")], "wide: the text is UTF-16"),
        ([image("ptx", "80", "k.ptx")], "k.ptx: the PTX targets sm_90, which is above its label"),
        (["-optf", "comment"], "options files have no comments"),
        (["-optf", "loop"], "in a loop"),
        (["-optf", "unclosed"], "unclosed: a double quote is not closed"),
        (["-optf", "wide"], "wide: the text is UTF-16"),
        (["-fatbin=k.ptx", image("ptx", "90", "k.ptx")], "k.ptx is both an input and an output"),
        (["--embedded-fatbin=no/such.c"], "cannot write no/such.c"),
    ],
)
def test_refusals_leave_the_old_output(words, cause):
    write("k.cubin", read(cubin()))
    write("cut.cubin", read(cubin())[:-8])
    write("k.ptx", read(ptx()))
    write("k.o", read(compiled("o", "-dc", "-arch=sm_90")))
    write("wide", ptx().read_text().encode("utf-16"))
    texts = dict(empty="", pointer=LFS, comment="# note", loop="-optf loop", unclosed='-ident "x')
    for name, text in texts.items():
        write(name, text)
    write("out.fatbin", "old")
    assert cause in refusal("--create=out.fatbin", *words)
    assert read("out.fatbin") == b"old"


@pytest.mark.parametrize(
    "labels, warning",
    [
        ([], "no images"),
        (["elf 90 90", "elf 90 90"], "two images for cubin sm_90"),
        (["elf 90a 90"], "built for sm_90, but is labelled 90a"),
        (["elf 90 90a"], "built for sm_90a, but is labelled 90"),
        (["elf 100 100f"], "built for sm_100f, but is labelled 100"),
        (["elf 100a 100f"], "built for sm_100f, but is labelled 100a"),
        (["ptx 90 90a"], "built for sm_90a, but is labelled 90"),
        (["elf 90 90", "elf 90a 90a", "elf 100f 100f", "ptx 90 80", "ptx 100f 100f"], None),
    ],
)
def test_doubts_are_warnings(labels, warning):
    words = [
        image(kind, label, cubin(arch) if kind == "elf" else ptx(arch))
        for kind, label, arch in map(str.split, labels)
    ]
    message = fatbin("--create=k.fatbin", *words).stderr
    assert warning in message if warning else message == ""
    assert len(entries("k.fatbin")) == len(labels)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"//", "// Grüße".encode()),
    ],
)
def test_ptx_as_people_save_it(save):
    saved = write("my kérnel, saved.ptx", save(read(ptx())))
    fatbin("--create=saved.fatbin", f'--image3=kind=ptx,file="{saved}",sm=90')
    assert read("saved.fatbin") == read(packed("clean.fatbin", "ptx:90"))


@pytest.mark.parametrize(
    "start, separator, end",
    [("", "\r\n", "\r\n"), ("\ufeff", "\n", "\n"), ("", "\n", ""), ("\n\n\t", "\t\n \n", "\n\n")],
)
def test_options_files_as_people_save_them(start, separator, end):
    write("inner é", f'{start}--ident{separator}"é b"{end}')
    words = ['-optf="inner é"', "--create=saved.fatbin", image("elf", "90")]
    write("outer", start + separator.join(words) + end)
    fatbin("--options-file=outer")
    assert read("saved.fatbin") == read(packed("clean.fatbin", "--ident=é b", "elf:90"))


def test_last_value_wins_with_a_warning():
    result = fatbin("--create=k.fatbin", "--ident=a", "--ident=b", image("elf", "90"))
    assert "more than once" in result.stderr and entries("k.fatbin")[0].identifier == "b"


def test_both_image_spellings_count():
    packed("k.fatbin", "elf:80", f"--image=profile=sm_90,file={cubin()}")
    assert slots("k.fatbin") == ["cubin 80", "cubin 90"]


def test_bytes_do_not_depend_on_threads():
    words = ["--compress-all"]
    for arch in ("80", "90", "120"):
        grown = read(cubin(arch)) + os.urandom(100_000) + bytes(100_000)
        words.append(image("elf", arch, write(f"{arch}.cubin", grown)))
    for threads in (1, 2, 7):
        fatbin(f"--create={threads}.fatbin", *words, env={"FATBIN_THREADS": threads})
    assert read("1.fatbin") == read("2.fatbin") == read("7.fatbin")


def test_outputs_that_are_not_plain_files():
    os.symlink(write("real/k.fatbin", "old"), "link.fatbin")
    packed("link.fatbin", "elf:90")
    assert os.path.islink("link.fatbin") and slots("real/k.fatbin") == ["cubin 90"]
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    packed("pipe", "elf:90")
    assert os.read(reader, 65536) == read("real/k.fatbin") and stat.S_ISFIFO(
        os.stat("pipe").st_mode
    )
