"""A run decides before it writes, and leaves an installed package whole."""

import csv
import fcntl
import os
import shutil
import subprocess
import time
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.container import entries, slots
from support.libraries import module, ptx_text, registered_library
from support.samples import packed
from support.shrinking import containers_in, section, shrink
from support.tools import FATBIN, fatbin, read, refusal, run, write
from support.wheels import RECORD, assert_record_is_right, record_row, wheel

SITE = "env/lib/python3.12/site-packages"


def library(path, *shapes):
    files = [write(f"m{n}.fatbin", module(shape, {f"k{n}": 99})) for n, shape in enumerate(shapes)]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return read(registered_library(path, files))


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("output", [["--in-place"], ["-o", "copy"], ["--dry-run"]])
def test_library_that_would_be_emptied_stops_the_run(output):
    library("env/a.so", "75 80 90")
    library("env/new.so", "90 100", "90 100")
    before = snapshot("env")
    message = refusal("shrink", "env", "--gpu=75,80", *output)
    assert "env/new.so: it has no kernel for sm_75, 80" in message
    assert "it serves sm_90, 100, 103" in message and "--skip" in message
    assert "cannot read gone" in refusal("shrink", "env/a.so", "gone", "--gpu=80", *output)
    assert "names no file" in refusal("shrink", "env", "--gpu=90", "--skip=old.so", *output)
    assert snapshot("env") == before
    shrink("env", "--gpu=75,80", "--skip=new.so", "--in-place")
    assert [path.name for path, data in snapshot("env").items() if data != before[path]] == ["a.so"]


def test_library_that_is_plainly_for_other_gpus_is_left_alone():
    library("env/a.so", "80 90")
    special = library("env/hopper.so", "90a", "90a")
    output = shrink("env", "--gpu=80", "--in-place").stdout
    assert "env/hopper.so: it stays as it is, since it only serves sm_90." in output
    assert read("env/hopper.so") == special
    assert "would empty it" in refusal("shrink", "env/hopper.so", "--gpu=80", "--in-place")


def installed():
    """As pip leaves it, with a program outside site-packages and a line that comes twice."""
    names = ["k/a.so", "k/b.so", "../../../bin/app", "k/a.so"]
    rows = [record_row(n, library(os.path.normpath(f"{SITE}/{n}"), "80 86 90")) for n in names]
    write(f"{SITE}/{RECORD}", "".join(",".join(row) + "\r\n" for row in rows))


def assert_installed_and_shrunk(site=SITE):
    rows = list(csv.reader(read(f"{site}/{RECORD}").decode().splitlines()))
    assert len(rows) == 4
    for row in rows:
        assert row == record_row(row[0], read(f"{site}/{row[0]}"))
        assert containers_in(section(f"{site}/{row[0]}", ".nv_fatbin")) == [["cubin 90"]]
    assert not list(Path().rglob("*.tmp"))


@pytest.mark.parametrize("paths", [["env"], [f"{SITE}/k", "env/bin/app"]])
def test_record_is_true_and_a_shared_one_is_not_changed(paths):
    installed()
    os.link(f"{SITE}/{RECORD}", "cached")
    before = read("cached")
    shrink("env", "--gpu=90", "-o", "copy")
    assert_installed_and_shrunk(SITE.replace("env", "copy"))
    shrink(*paths, "--gpu=90", "--in-place")
    assert_installed_and_shrunk()
    assert read("cached") == before


@contextmanager
def runs_held_before_they_commit(count=1):
    """A run waits for the lock on a RECORD when its results are ready."""
    lock = os.open(Path(SITE, RECORD).parent, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    command = [FATBIN, "shrink", "env", "--gpu=90", "--in-place"]
    runs = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for _ in range(count)]
    while len(list(Path("env").rglob("*.tmp"))) < 3 * count:
        assert all(one.poll() is None for one in runs)
        time.sleep(0.01)
    yield runs
    os.close(lock)
    for one in runs:
        one.wait()


def test_rerun_clears_what_a_killed_run_left():
    installed()
    with runs_held_before_they_commit() as (killed,):
        killed.kill()
    assert list(Path("env").rglob("*.tmp")) and ".tmp" not in fatbin("list", "env").stdout
    assert "total of 3 files" in shrink("env", "--gpu=90", "--in-place").stdout
    assert_installed_and_shrunk()


def test_runs_at_once_all_end_well():
    installed()
    with runs_held_before_they_commit(3) as runs:
        pass
    assert [(one.returncode, one.stderr.read()) for one in runs] == [(0, "")] * 3
    assert_installed_and_shrunk()


def test_file_that_is_replaced_meanwhile_stays():
    installed()
    library("newer.so", "75 90")
    with runs_held_before_they_commit() as (late,):
        os.rename("newer.so", f"{SITE}/k/b.so")
        before = {path: data for path, data in snapshot("env").items() if path.suffix != ".tmp"}
    assert late.returncode == 1 and "b.so was replaced while" in late.stderr.read()
    assert snapshot("env") == before


def for_driver(version):
    text = ptx_text("80", {"k": 999}).replace(".version 8.8", f".version {version}")
    return read(packed("one.fatbin", "--compress=false", f"ptx:80:{write('k.ptx', text)}"))


@pytest.mark.parametrize(
    "driver, codecs",
    [
        ([], ["lz4", "zstd"]),
        (["--driver=11.8"], ["lz4", "zstd"]),
        (["--driver=12.4"], ["zstd"] * 2),
    ],
)
def test_each_file_gets_what_its_own_oldest_driver_reads(driver, codecs):
    name = wheel({"k/cu118.fatbin": for_driver("7.8"), "k/cu129.fatbin": for_driver("8.8")})
    output = shrink(name, "--compress-mode=size", *driver, "--in-place").stdout
    archive = zipfile.ZipFile(name)
    assert [entries(archive.read(f"k/cu{n}.fatbin"))[0].codec for n in (118, 129)] == codecs
    assert ("cu118.fatbin: it gets LZ4" in output) == (not driver)
    assert output.count("cu129") == output.count("built for drivers from CUDA 12.9") == len(driver)


def test_zstd_is_replaced_for_an_old_driver_or_refused():
    write("k.fatbin", for_driver("8.0"))
    shrink("k.fatbin", "--compress-mode=size", "--driver=12.4", "--in-place")
    registered_library("k.so", ["k.fatbin"])
    assert "LZ4 would not fit" in refusal("shrink", "k.so", "--driver=12.0", "--in-place")
    refusal("check", "k.fatbin", "--driver=12.0")
    shrink("k.fatbin", "--driver=12.0", "--in-place")
    fatbin("check", "k.fatbin", "--driver=12.0", "--gpu=80")


def test_pruned_wheel_need_not_be_smaller_and_is_the_same_in_every_time_zone():
    name = wheel({"k/m.fatbin": module("80 86")}, time=(2021, 3, 28, 2, 30, 0))
    for zone, output in (("UTC0", "a.whl"), ("CET-1CEST,M3.5.0,M10.5.0/3", "b.whl")):
        shrink(name, "--gpu=86", "-o", output, env={"TZ": zone})
    archive = zipfile.ZipFile("b.whl")
    assert read("a.whl") == read("b.whl") and slots(archive.read("k/m.fatbin")) == ["cubin 86"]
    assert archive.getinfo("k/m.fatbin").date_time == (2021, 3, 28, 2, 30, 0)
    assert_record_is_right(archive)


def test_odd_things_in_a_folder():
    library("outside.so", "80 90")
    os.mkdir("env")
    shutil.move(wheel({"k/m.fatbin": module("80 90")}), "env/UP.WHL")
    for name, target in (("a.so", "../outside.so"), ("b.so", "../outside.so"), ("loop", "loop/x")):
        os.symlink(target, f"env/{name}")
    assert "UP.WHL/k/m.fatbin" in fatbin("list", "env").stdout
    shrink("env", "--gpu=90", "-o", "copy")
    output = shrink("env", "--gpu=90", "--in-place").stdout
    assert output.count("this link is now a file") == 2 and "UP.WHL" in output

    write("env/failed.whl", "")
    for words in (["list"], ["check"], ["diff", "copy"], ["shrink", "--gpu=90", "--in-place"]):
        assert "failed.whl: the file is empty" in refusal(*words, "env")


def test_unreadable_subfolder_is_named():
    user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    os.makedirs("env/secret", mode=0)
    assert "cannot read env/secret: " in run(*user, FATBIN, "list", "env", status=1).stderr
    os.chmod("env/secret", 0o700)


def test_more_files_than_a_process_may_map():
    data = read(packed("k.fatbin", "ptx:90"))
    os.mkdir("many")
    for number in range(66000):
        Path(f"many/{number}").write_bytes(data)
    assert fatbin("list", "many", "--json").stdout.count('"ptx"') == 66000
