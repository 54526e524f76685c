"""`shrink --solid` and its loader, against mocks of the CUDA runtime and the driver."""

import hashlib
import re
import shutil

import pytest

from support.container import entries, slots
from support.loader import (
    NEW_PATCHELF,
    events,
    is_solid,
    link,
    mock,
    module_source,
    opener,
    seen,
    with_mocks,
)
from support.samples import packed
from support.shrinking import module, section, shrink
from support.tools import DATA, cuobjdump, dependency, fatbin, program, read, refusal, run, write

EVERY_IMAGE = ["cubin 80", "cubin 86", "cubin 90", "ptx 80"]


def solid(*options, output="app", **keywords):
    link("plain", *options, **keywords)
    return shrink("plain", "--solid", "-o", output).stdout


def assert_seen(*numbers):
    found = [entries(f"seen{index}") for index in range(len(numbers))]
    assert [[e.payload for e in one] for one in found] == [
        [entries(module(number))[2].payload] for number in numbers
    ]


def test_module_is_unpacked_when_the_driver_is_to_get_it():
    assert "stay out" not in solid() and is_solid("app")
    assert len(read("app")) < len(read("plain")) - 1_000_000
    assert events("./app") == [] and run("./app", "1", status=1).output == ""
    assert events("./app", "1", "1", "n") == ["start", "use k1", "use k1"]
    assert_seen(1)
    events("./app", "e", "1")
    assert_seen(0, 1, 2)


@pytest.mark.parametrize("shared", [None, 13])
@pytest.mark.parametrize(
    "options",
    [
        ["-O0"],
        ["-no-pie", "-fno-pie"],
        ["-fuse-ld=gold", "-ffunction-sections", "-Wl,--gc-sections"],
        ["-Wl,-z,pack-relative-relocs", "-fcf-protection", "-Wl,-z,ibtplt,-z,now"],
        ["-Wl,-z,noseparate-code,-z,max-page-size=0x200000"],
        ["-fuse-ld=lld"],
        ["-fuse-ld=mold"],
        ["-fuse-ld=mold", "-fno-plt", "-s"],
    ],
    ids=" ".join,
)
def test_ways_to_link(options, shared):
    for word in options:
        if word.startswith("-fuse-ld="):
            program(f"ld.{word.split('=')[1]}")
    assert "stay out" not in solid(*options, runtime=mock(shared))
    for strip in ("true", "strip", program("llvm-strip-19")):
        assert run(strip, "app").output == ""
        assert events("./app", "2", "0") == ["start", "use k2", "use k0"]
        assert_seen(2, 0)


def test_images_follow_the_gpus_and_the_environment():
    solid()
    for env, images in [
        ({"MOCK_GPUS": "89 90 89"}, ["cubin 86", "cubin 90"]),
        ({"MOCK_GPUS": "120"}, ["ptx 80"]),
        ({"MOCK_GPUS": "75"}, []),
        ({"CUDA_FORCE_PTX_JIT": "1"}, ["cubin 90", "ptx 80"]),
        ({"FATBIN_LOAD_ALL": "1"}, EVERY_IMAGE),
    ]:
        events("./app", "0", env=env, status=0 if images else 1)
        assert seen() == [images], env
    assert events("./app", env={"FATBIN_LOAD_ALL": "1"}) == []


@pytest.mark.parametrize("sanitizer", ["thread", "address,undefined"])
def test_threads_and_fork(sanitizer):
    assert "stay out" not in solid(f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all")
    for _ in range(5):
        assert len(events("setarch", "-R", "./app", "t")) == 25 and len(seen()) == 3
    assert events("setarch", "-R", "./app", "f", "1") == ["start", "use k1"] * 2


def damage(file):
    """Any unpacking now shows as a message."""
    pack = section(file, ".nv_fatbin")
    write(file, read(file).replace(pack, pack[:40] + bytes(len(pack) - 40)))


def test_damaged_pack_is_named():
    solid()
    damage("app")
    assert run("./app", env=with_mocks()).output == ""
    result = run("./app", "1", status=1, env=with_mocks())
    assert "cannot unpack CUDA module 1 of ./app, so its kernels will fail" in result.stderr
    assert "fail k1" in result.stdout and seen() == []
    assert run("./app", "a", status=1, env=with_mocks()).stderr.count("cannot unpack") == 3


@pytest.mark.parametrize("options", [[], ["-DNO_DLSYM"]])
def test_shared_runtime_serves_other_libraries_and_outlasts_this_one(options):
    assert "stay out" not in solid("-shared", *options, runtime=mock(13), output="a.so")
    shutil.copy("a.so", "b.so")
    host = opener("-fsanitize=leak")
    lines = events(host, "+./a.so", "!", "-", "+./a.so", "0", "-", "+./b.so", "1")
    assert lines == ["start", "use k2", "closed", "use k0", "closed", "use k1"]
    assert_seen(2, 0, 1)
    damage("b.so")
    assert run(host, "+./a.so", "s", "-", "+./b.so", env=with_mocks()).stderr == ""


def test_library_that_comes_after_the_shared_runtime_has_started():
    solid("-shared", runtime=mock(13), output="a.so")
    assert events(opener(), "s", "+./a.so", "1", "!") == ["start", "use k1", "use k2"]
    assert_seen(1, 2)
    damage("a.so")
    assert run("./opener", "s", "+./a.so", env=with_mocks(MOCK_GPUS="")).stderr == ""


def test_static_runtime_beside_a_shared_one_that_has_started():
    solid("-shared", output="a.so")
    lines = events(opener("-fsanitize=leak"), "s", "+./a.so", "1", "n", "-", "+./a.so", "0")
    assert lines == ["start", "use k1", "closed", "use k0"]
    assert_seen(1, 0)


def test_file_needs_and_offers_nothing_more_and_keeps_its_hardening():
    solid("-shared", "-Wl,-z,relro,-z,now", runtime=mock(13), output="a.so")

    def described(file):
        dynamic = re.findall(
            r"\((?:NEEDED|FLAGS|FLAGS_1|TEXTREL)\).*", run("readelf", "-d", file).stdout
        )
        versions = re.findall(r"GLIBC_\S+", run("readelf", "-V", file).stdout)
        kinds = re.findall(r"(GNU_\w+) .* (R?W?E?) +0x", run("readelf", "-lW", file).stdout)
        return dynamic, versions, kinds, run("nm", "-Dj", "--defined-only", file).stdout

    assert described("a.so") == described("plain")
    assert "RWE" not in run("readelf", "-lW", "a.so").stdout
    assert run("readelf", "-aW", "a.so").stderr == ""
    run(
        "gcc",
        write("main.c", 'int work(); int main() { return work((char*[]){"1", 0}); }'),
        "./a.so",
        "-o",
        "app",
        env=with_mocks(),
    )
    assert events("./app") == ["start", "use k1"]


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("release", ["system", "newest"])
@pytest.mark.parametrize("shared", [None, 13])
def test_patchelf(when, release, shared):
    def patch(file):
        patchelf = program("patchelf") if release == "system" else dependency(NEW_PATCHELF)
        run(patchelf, "--set-rpath", "$ORIGIN/../lib" * 20, "--set-soname", "libk.so", file)
        run(patchelf, "--add-needed", "libm.so.6", file)

    link("a.so", "-shared", runtime=mock(shared))
    if when == "before":
        patch("a.so")
    assert "stay out" not in shrink("a.so", "--solid", "--in-place").stdout
    if when == "after":
        patch("a.so")
    assert events(opener(), "+./a.so", "1") == ["start", "use k1"]
    assert_seen(1)
    fatbin("check", "a.so", "--gpu=80,90")


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("= __cudaRegisterFatBinary(&wrapper)", "= give(&wrapper)", "by itself"),
        ("static void** handle;", "static void** handle; const void* own = data1;", "by itself"),
    ],
)
def test_container_with_another_use_stays_ordinary(old, new, reason):
    modules = [module_source(number) for number in range(3)]
    give = "void** __cudaRegisterFatBinary(const void*); void** give(const void* wrapper)"
    write(modules[1], f"{give};\n" + modules[1].read_text().replace(old, new))
    modules.append(write("give.c", give + "{ return __cudaRegisterFatBinary(wrapper); }"))
    link("plain", modules=modules, runtime=mock(13))
    output = shrink("plain", "--solid", "--driver=12.2", "-o", "app").stdout
    assert "1 of 3 fatbins stay out" in output and reason in output
    assert events("./app", "0", "1", "2") == ["start", "use k0", "use k1", "use k2"]
    assert seen() == [["cubin 90"], EVERY_IMAGE, ["cubin 90"]]
    assert [entry.codec for entry in entries("seen1")[:3]] == ["lz4"] * 3


@pytest.mark.parametrize("shared", [None, 11])
def test_runtime_of_cuda_11_keeps_ordinary_fatbins(shared):
    runtime = mock(shared) if shared else mock(None, '-DGET_ADDRESS="cuGetProcAddress"')
    assert "serves only the runtimes of CUDA 12 and 13" in solid(runtime=runtime)
    assert not is_solid("app") and len(read("app")) < len(read("plain"))


def test_small_file_does_not_grow():
    small = packed("small.fatbin", "elf:80", "elf:90")
    output = solid(modules=[module_source(number, small) for number in range(3)])
    assert "would not free the room that its loader takes" in output
    assert len(read("app")) <= len(read("plain")) and events("./app", "1")[1] == "use k1"


def test_options_and_a_later_shrink():
    link("plain")
    options = ["--solid", "--gpu=86,90", "--keep-ptx", "--compress-mode=size"]
    table = shrink("plain", *options, "--dry-run").stdout
    assert shrink("plain", *options, "-o", "app").stdout == table
    everything = {"FATBIN_LOAD_ALL": 1}
    events("./app", "0", env=everything)
    assert seen() == [EVERY_IMAGE[1:]]
    before = read("app")
    shrink("app", *options, "--in-place")
    assert read("app") == before
    assert "untouched" not in shrink("app", "--gpu=86", "--in-place").stdout
    events("./app", "2", "0", env=everything)
    assert seen() == [["cubin 86"]] * 2
    assert entries("seen0")[0].payload == entries(module(2))[1].payload


def test_other_commands_read_the_library():
    solid()
    assert fatbin("list", "--kernels", "app").stdout.count("k2") >= 3
    fatbin("check", "app", "--gpu=80,90,120")
    fatbin("check", "app", "--gpu=75", status=1)
    fatbin("diff", "plain", "app")
    for name in ("plain", "app"):
        fatbin("extract", name, "-o", f"{name}.d")
    assert read("app.d/app.2.sm_86.cubin") == read("plain.d/plain.2.sm_86.cubin")
    fatbin("repack", "app", "-o", "ordinary.fatbin")
    assert slots("ordinary.fatbin") == EVERY_IMAGE * 3
    assert cuobjdump("-lelf", "ordinary.fatbin").count("sm_90") == 3
    refusal("repack", "app", "-o", "app")
    assert "solid pack" in refusal("repack", "plain", "-o", "out")


def test_file_that_cannot_hold_the_loader_is_refused():
    run("gcc", "-c", module_source(0))
    for file in ("m0.o", module(0)):
        assert "only a linked library" in refusal("shrink", file, "--solid", "-o", "out")
    fatbin("embed", module(0), "--name=k", "--object=k.obj", "--target=x86_64-pc-windows-msvc")
    assert "works only for Linux" in refusal("shrink", "k.obj", "--solid", "-o", "out")
    link("plain", compiler=program("aarch64-linux-gnu-gcc"))
    assert "another kind of processor" in refusal("shrink", "plain", "--solid", "-o", "out")
    words = ["shrink", link("plain"), "--solid", "-o", "out"]
    assert "not one that Fatbin" in refusal(*words, "--loader", mock(13))


def test_pack_by_itself_is_pruned():
    fatbin("embed", module(0), "--name=k", "--solid", "--pack=k.fatpack")
    shrink("k.fatpack", "--gpu=90", "-o", "small.fatpack")
    fatbin("repack", "small.fatpack", "-o", "small.fatbin")
    assert slots("small.fatbin") == ["cubin 90"]

    shutil.copy(DATA / "version1.fatpack", "old.fatpack")
    assert "untouched" in shrink("old.fatpack", "--gpu=90", "--in-place").stdout
    assert read("old.fatpack") == read(DATA / "version1.fatpack")


def test_program_with_version_1_of_the_directory_opens_and_still_runs():
    fatbin("repack", DATA / "lazy1", "--compress-mode=none", "-o", "all.fatbin")
    digest = hashlib.sha256(read("all.fatbin")).hexdigest()
    assert digest == (DATA / "lazy1.sha256").read_text().strip()
    fatbin("check", DATA / "lazy1", "--gpu=80,90")
    shrink(DATA / "lazy1", "--solid", "--gpu=86", "-o", "app")
    assert "use k1" in events("./app", "1", env={"MOCK_GPUS": ""})
    assert seen() == [["cubin 86"]]
