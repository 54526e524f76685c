"""Folders, links and wheels."""

import json
import os
import pty
import resource
import struct
import subprocess
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest

from support.container import slots
from support.shrinking import containers_in, module, section, shrink, sources
from support.tools import FATBIN, fatbin, read, refusal, run, write
from support.wheels import RECORD, assert_record_is_right, wheel

ONLY_90 = [["cubin 90"]] * 3


@pytest.fixture
def library():
    run("g++", "-shared", "-fPIC", *sources(), "-o", "libk.so")
    return read("libk.so")


def is_shrunk(file):
    return containers_in(section(file, ".nv_fatbin")) == ONLY_90


def environment(library):
    """As conda and uv make them: links into a cache that other environments share."""
    write("cache/hard.so", library)
    write("cache/soft.so", library)
    write("env/é x/own.so.1", library).chmod(0o555)
    write("env/notes.txt", "words")
    write("env/odd.so", library[:5000])
    os.link("cache/hard.so", "env/hard.so")
    os.link("cache/hard.so", "env/twin.so")
    os.symlink("../cache/soft.so", "env/soft.so")
    os.symlink("own.so.1", "env/é x/own.so")
    os.symlink("../cache", "env/elsewhere")
    os.symlink("nothing", "env/dangling")


@pytest.mark.parametrize("output, folder", [(["--in-place"], "env"), (["-o", "copy/"], "copy")])
def test_folder_changes_no_other_copy(library, output, folder):
    environment(library)
    result = shrink("env", "--gpu=90", *output)
    assert read("cache/hard.so") == read("cache/soft.so") == library
    assert all(is_shrunk(f"{folder}/{name}") for name in ("hard.so", "soft.so", "é x/own.so"))
    assert os.path.samefile(f"{folder}/hard.so", f"{folder}/twin.so")
    assert os.readlink(f"{folder}/é x/own.so") == "own.so.1"
    assert os.stat(f"{folder}/é x/own.so.1").st_mode & 0o777 == 0o555
    assert os.path.samefile(f"{folder}/elsewhere", "cache") and os.path.islink(f"{folder}/dangling")
    assert read(f"{folder}/notes.txt") == b"words" and read(f"{folder}/odd.so") == library[:5000]
    assert "env/odd.so stays as it is: truncated" in result.stderr
    assert "total of 3 files" in result.stdout
    assert ("this link is now a file" in result.stdout) == (folder == "env")
    assert (read("env/hard.so") == library) == (folder == "copy")
    assert not list(Path().rglob("*.tmp"))


def test_dry_run_shows_the_figures_of_a_real_one(library):
    write("env/a.so", library)
    table = shrink("env", "--gpu=90", "--dry-run").stdout
    assert read("env/a.so") == library
    assert shrink("env", "--gpu=90", "--in-place").stdout == table
    assert f"{len(read('env/a.so')) / 1000:.1f} kB" in table
    assert shrink("env", "libk.so", "--gpu=90", "--dry-run").stdout.count(".so") == 1


def test_one_failure_changes_no_file(library):
    write("env/a.so", library)
    write("env/signed.so", library + b"~Module signature appended~\n")
    assert "signed.so: it is signed" in refusal("shrink", "env", "--gpu=90", "-o", "copy")
    shrink("env", "--gpu=90", "--in-place", status=1)
    assert read("env/a.so") == library and len(os.listdir("env")) == 2


def test_folder_that_is_read_only_or_has_a_secret(library):
    # Root, too, then has to obey the modes.
    user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    command = [*user, FATBIN, "shrink", "env", "--gpu=90"]
    write("env/a.so", library)
    os.chmod("env", 0o555)
    run(*command, "-o", "copy")
    assert is_shrunk("copy/a.so")
    os.chmod("env", 0o755)
    write("env/secret", "words").chmod(0)
    assert "cannot read env/secret" in run(*command, "--in-place", status=1).stderr
    assert read("env/a.so") == library


def test_output_folders_that_do_not_exist(library):
    shrink("libk.so", "--gpu=90", "-o", "new/")
    assert is_shrunk("new/libk.so")
    assert "cannot write far/away:" in refusal("shrink", "new", "--gpu=90", "-o", "far/away")


def test_full_disk_leaves_the_original(library):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000))

    assert "cannot write libk.so" in refusal(
        "shrink", "libk.so", "--gpu=90", "--in-place", preexec_fn=limit
    )
    assert read("libk.so") == library


def test_progress_shows_only_on_a_terminal(library):
    assert shrink("libk.so", "--gpu=90", "--dry-run").stderr == ""
    ours, theirs = pty.openpty()
    subprocess.run(
        [FATBIN, "shrink", "libk.so", "--gpu=90", "--dry-run"], stderr=theirs, check=True
    )
    os.close(theirs)
    # A terminal passes text on in pieces, and reports its end as an error.
    screen = b""
    with suppress(OSError):
        while piece := os.read(ours, 4096):
            screen += piece
    os.close(ours)
    assert b"#] 100%" in screen


def test_wheel_keeps_all_else_and_installs(library):
    odd = 'k/é, "x".so'
    members = {"k/libk.so": library, odd: library, "k/m.fatbin": read(module(0)), "k/empty.py": b""}
    name = wheel(members | {"k/text.py": b"print(1)\n" * 999})
    os.mkdir("out")
    shrink(name, "--gpu=90", "-o", "out")
    old, new = zipfile.ZipFile(name), zipfile.ZipFile(f"out/{name}")
    assert_record_is_right(new)
    for before, after in zip(old.infolist(), new.infolist(), strict=True):
        same = ["filename", "date_time", "external_attr", "compress_type", "create_system"]
        if before.filename not in ("k/libk.so", odd, "k/m.fatbin", RECORD):
            same += ["CRC", "compress_size"]
        assert [getattr(before, field) for field in same] == [getattr(after, f) for f in same]
    run("python3", "-m", "pip", "install", "-q", "--no-index", "--target=site", f"out/{name}")
    assert is_shrunk("site/k/libk.so") and is_shrunk(f"site/{odd}")
    assert slots("site/k/m.fatbin") == ["cubin 90"] and os.access("site/k/libk.so", os.X_OK)


def test_wheel_with_more_members_than_a_plain_zip_can_count():
    name = wheel({"k/m.fatbin": read(module(0))} | {f"k/{n}": b"" for n in range(66000)})
    shrink(name, "--gpu=90", "--in-place")
    archive = zipfile.ZipFile(name)
    assert b"PK\6\6" in read(name)[-200:] and len(archive.namelist()) == 66004
    assert slots(archive.read("k/m.fatbin")) == ["cubin 90"]


def test_wheel_with_sizes_and_offsets_in_zip64_fields(library, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    name = wheel({"k/a.so": library, "k/b.py": b"pass\n" * 99})
    shrink(name, "--gpu=90", "--in-place")
    assert_record_is_right(zipfile.ZipFile(name))
    assert is_shrunk(write("a.so", zipfile.ZipFile(name).read("k/a.so")))


def test_names_in_a_wheel_are_no_paths(library, scratch):
    os.mkdir("deep")
    names = ["../escaped.so", f"{scratch}/absolute.so"]
    name = wheel(dict.fromkeys(names, library), "deep/k.whl")
    before = set(scratch.rglob("*"))
    shrink(name, "--gpu=90", "--in-place", env={"TMPDIR": scratch / "deep"})
    assert set(scratch.rglob("*")) == before
    assert_record_is_right(zipfile.ZipFile(name))
    assert len(zipfile.ZipFile(name).read(names[0])) < len(library)


def with_directory_field(data, offset, value):
    at = data.index(b"PK\1\2") + offset
    return data[:at] + struct.pack("<I", value) + data[at + 4 :]


DAMAGE = {
    "truncated or damaged": lambda data: data[: len(data) // 2],
    "WHEEL: the archive is truncated or damaged (CRC error)": lambda data: data.replace(
        b"Tag: py3", b"Tag: py4"
    ),
    "its members overlap": lambda data: with_directory_field(data, 20, len(data)),
    "two members named k/a.so": lambda data: data.replace(b"k/b.so", b"k/a.so"),
    "is encrypted": lambda data: with_directory_field(data, 8, 0x80001),
    "it is signed in": lambda data: data.replace(b"RECORD.txt", b"RECORD.jws"),
    "not a wheel": lambda data: data.replace(b"dist-info/RECORD", b"dist-info/record"),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_bad_wheel_is_refused(library, cause):
    name = wheel({"k/a.so": library, "k/b.so": b"", f"{RECORD}.txt": b""})
    bad = read(write(name, DAMAGE[cause](read(name))))
    message = refusal("shrink", name, "--gpu=90", "--in-place")
    assert f"{name}: " in message and cause in message and read(name) == bad


def test_wheel_that_claims_too_much_or_lists_too_little_is_refused(library):
    with zipfile.ZipFile("huge.whl", "w") as archive:
        archive.writestr("a", b"")
        archive.infolist()[0].file_size = 1 << 40
    assert "over the limit of 16 GiB" in refusal("shrink", "huge.whl", "--gpu=90", "--dry-run")
    name = wheel({"k/a.so": library}, listed=[])
    assert "RECORD does not list k/a.so" in refusal("shrink", name, "--gpu=90", "--in-place")


def test_list_and_diff_look_into_folders_and_wheels(library):
    environment(library)
    wheel({"k/libk.so": library, "k/text.py": b"pass"}, "env/k.whl")
    listed = fatbin("list", "--json", "env")
    files = {image["file"] for image in json.loads(listed.stdout)}
    assert files == {"env/hard.so", "env/soft.so", "env/é x/own.so.1", "env/k.whl/k/libk.so"}
    assert "env/odd.so" in listed.stderr
    shrink("env/k.whl", "--gpu=90", "-o", "small.whl")
    assert "86" in fatbin("diff", "env/k.whl", "small.whl").stdout
    assert "86" not in fatbin("list", "--by=arch", "small.whl").stdout.split()
    os.mkdir("nothing")
    assert fatbin("list", "nothing").stdout == "nothing: no device code\n"
