"""`shrink --solid`, and the runtime that it serves, against a mock of the CUDA runtime."""

import shutil

import pytest

from support.container import entries, slots
from support.lazy import (
    MAIN,
    RUNTIME,
    USER,
    events,
    link,
    module_source,
    named,
    seen,
    wrapped_functions,
)
from support.samples import packed
from support.shrinking import module, section, shrink
from support.tools import DATA, cuobjdump, fatbin, program, read, refusal, run, write

EVERY_IMAGE = ["cubin 80", "cubin 86", "cubin 90", "ptx 80"]
HIDDEN = "-fvisibility=hidden"
OPENER = """#include <dlfcn.h>
#include <stdio.h>
int main(int count, char** words) {
  for (int turn = 0; turn < 2; ++turn) {
    void* library = dlopen(words[1], RTLD_NOW);
    if (((int (*)(char**))dlsym(library, "work"))(words + 2)) return 1;
    dlclose(library);
    puts(dlopen(words[1], RTLD_NOW | RTLD_NOLOAD) ? "open" : "closed");
    fflush(stdout);
  }
}
"""
# Its excuse is the start of what it was given.
NO_DECODER = """void* fatbin2_open(const char* data, long size, const char** why) {
  if (why) *why = data;
  return 0;
}
void fatbin2_close() {} void fatbin2_unpack() {}
void fatbin2_describe() {} void fatbin2_image_count() {}
"""


def solid(*options, **keywords):
    link("plain", *options, **keywords)
    return shrink("plain", "--solid", "-o", "app").stdout


def test_module_is_registered_when_it_is_first_named():
    output = solid()
    assert "stay out" not in output and "driver" not in output
    assert len(read("app")) < len(read("plain")) - 1_000_000
    assert section("app", ".nv_fatbin").startswith(b"FATSOLID")
    assert run("./app").output == ""
    assert events("./app", "1", "1", "v", "n") == [
        *("register k1", "register variable1", "use k1", "use k1", "use variable1"),
        *("unknown", "unknown", "unregister k1", "unregister variable1"),
    ]
    assert [e.payload for e in entries("seen0")] == [entries(module(1))[2].payload]
    assert named(events("./app", "v"), "register") == ["k1", "variable1"]


def test_file_that_is_not_shrunk_runs_as_without_the_runtime():
    link("with")
    link("without", with_runtime=False)
    assert run("./with", "1", "i", "a").stdout == run("./without", "1", "i", "a").stdout


@pytest.mark.parametrize(
    "options",
    [
        ["-O0"],
        ["-no-pie", "-fno-pie"],
        ["-fuse-ld=gold", "-ffunction-sections", "-Wl,--gc-sections"],
        ["-Wl,-z,pack-relative-relocs"],
        ["-fuse-ld=lld"],
        ["-fuse-ld=mold", "-fno-plt", "-s"],
    ],
    ids=" ".join,
)
def test_ways_to_link(options):
    for word in options:
        if word.startswith("-fuse-ld="):
            program(f"ld.{word.split('=')[1]}")
    assert "stay out" not in solid(*options)
    run("strip", "app")
    assert named(events("./app", "2", "0"), "use") == ["k2", "k0"]
    assert [entries(f"seen{n}")[0].payload for n in (0, 1)] == [
        entries(module(n))[2].payload for n in (2, 0)
    ]


def test_images_follow_the_gpus_and_the_environment():
    solid()
    for env, images in [
        ({"MOCK_GPUS": "89 90 89"}, ["cubin 86", "cubin 90"]),
        ({"MOCK_GPUS": "120"}, ["ptx 80"]),
        ({"MOCK_GPUS": "75"}, []),
        ({"MOCK_GPUS": ""}, EVERY_IMAGE),
        ({"CUDA_FORCE_PTX_JIT": "1"}, ["cubin 90", "ptx 80"]),
    ]:
        events("./app", "0", env=env)
        assert seen() == [images], env


@pytest.mark.parametrize("variable", ["FATBIN_LOAD_ALL=1", "CUDA_MODULE_LOADING=EAGER"])
def test_environment_registers_everything_without_starting_cuda(variable):
    solid()
    assert run("env", variable, "./app", "1").stdout == run("./plain", "1").stdout
    events("env", variable, "./app", "1")
    assert seen() == [EVERY_IMAGE]


def test_call_registers_everything():
    solid()
    lines = events("./app", "1", "a", "a")
    assert sorted(named(lines, "register")) == [
        *("instance0", "k0", "k1", "k2", "variable0", "variable1", "variable2")
    ]


def test_template_comes_from_the_first_module_that_can_run():
    solid()
    lines = events("./app", "2", "i", "1", "i")
    assert [name for name in named(lines, "register") if "instance" in name] == ["instance0"]
    assert named(lines, "use") == ["k2", "instance0", "k1", "instance0"]

    unfit = module_source(0, file=packed("only80.fatbin", "elf:80"))
    solid(modules=[unfit, module_source(1), module_source(2)])
    assert named(events("./app", "0", "i"), "use") == ["k0", "instance1"]


@pytest.mark.parametrize("sanitizer", ["thread", "address,undefined"])
def test_threads_and_fork(sanitizer):
    assert "stay out" not in solid(f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all")
    for _ in range(5):
        lines = events("setarch", "-R", "./app", "t")
        assert len(named(lines, "register")) == 7 and len(named(lines, "use")) == 24
    assert named(events("setarch", "-R", "./app", "f", "1"), "use") == ["k1", "k1"]


def test_library_exports_nothing_more_and_can_be_closed():
    link("plain.so", "-shared", HIDDEN, shared_runtime=True)
    link("bare.so", "-shared", HIDDEN, shared_runtime=True, with_runtime=False)
    output = shrink("plain.so", "--solid", "-o", "solid.so").stdout
    assert "fatbin_load_all()" in output and "stay out" not in output

    def exports(file):
        return run("nm", "-Dj", "--defined-only", file).stdout

    assert exports("solid.so") == exports("bare.so")
    run("gcc", "-fsanitize=leak", write("opener.c", OPENER), "-o", "opener")
    turn = ["register k1", "register variable1", "use k1"]
    turn += ["unregister k1", "unregister variable1", "closed"]
    assert events("./opener", "./solid.so", "1") == turn * 2


def test_exported_kernels_stay_ordinary_only_with_the_shared_runtime():
    script = write("exports", "{ global: work; k1; local: *; };")
    for shared in (False, True):
        link("plain.so", "-shared", f"-Wl,--version-script={script}", shared_runtime=shared)
        output = shrink("plain.so", "--solid", "-o", "libsolid.so").stdout
        assert ("1 of 3 fatbins stay out of the pack, since they export" in output) == shared
    assert "kernel k1" in output
    run("gcc", write("main.c", MAIN), "./libsolid.so", "-o", "app")
    assert named(events("./app"), "register") == ["k1", "instance1", "variable1"]
    lines = events("./app", "0", "i", "1", "2")
    assert named(lines, "use") == ["k0", "instance1", "k1", "k2"]
    assert "instance0" not in named(lines, "register")


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (
            "__cudaRegisterFatBinary(",
            "__real___cudaRegisterFatBinary(",
            "not seen to be registered",
        ),
        ("static void** handle;", "static void** handle; const void* own = data1;", "by itself"),
    ],
)
def test_container_with_another_use_stays_ordinary(old, new, reason):
    modules = [module_source(number) for number in range(3)]
    write(modules[1], modules[1].read_text().replace(old, new))
    output = solid(modules=modules)
    assert "1 of 3 fatbins stay out" in output and reason in output
    assert named(events("./app", "0", "1", "2"), "use") == ["k0", "k1", "k2"]
    assert seen() == [["cubin 90"], EVERY_IMAGE, ["cubin 90"]]


def test_rare_registration_is_not_put_off():
    more = 'static int other; __cudaRegisterHostVar(handle, "other", &other, 4);'
    solid(modules=[module_source(0), module_source(1, more), module_source(2)])
    assert named(events("./app"), "register") == ["k1", "instance1", "other", "variable1"]
    assert named(events("./app", "v", "2"), "use") == ["variable1", "k2"]


def test_static_runtime_of_cuda_12_gets_everything_at_start_up():
    old = str(write("old.c", "void cudaLaunchCooperativeKernelMultiDevice(void) {}"))
    solid(old)
    assert {"k0", "k1", "k2"} <= set(named(events("./app"), "register"))
    solid(old, shared_runtime=True)
    assert events("./app") == []


def test_damaged_pack_is_reported():
    solid()
    pack = section("app", ".nv_fatbin")
    write("app", read("app").replace(pack, pack[:40] + bytes(len(pack) - 40)))
    result = run("./app", "1", "a", status=1)
    assert "fatbin: cannot unpack CUDA module 1" in result.stderr and seen() == [[]]


def test_options_and_a_later_shrink():
    link("plain")
    shrink("plain", "--solid", "--gpu=86,90", "--keep-ptx", "--compress-mode=size", "-o", "app")
    events("./app", "0", env={"MOCK_GPUS": ""})
    assert seen() == [EVERY_IMAGE[1:]]
    before = read("app")
    shrink("app", "--solid", "--gpu=86,90", "--keep-ptx", "--compress-mode=size", "--in-place")
    assert read("app") == before
    assert "untouched" not in shrink("app", "--gpu=86", "--in-place").stdout
    events("./app", "2", "0", env={"MOCK_GPUS": ""})
    assert seen() == [["cubin 86"]] * 2
    assert entries("seen0")[0].payload == entries(module(2))[1].payload


def test_old_driver_limits_only_what_stays_ordinary():
    modules = [module_source(number) for number in range(3)]
    write(modules[1], modules[1].read_text() + "const void* own = data1;")
    link("plain", modules=modules)
    shrink("plain", "--solid", "--compress-mode=size", "--driver=12.2", "-o", "app")
    events("./app", "1")
    assert [entry.codec for entry in entries("seen0")[:3]] == ["lz4"] * 3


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


def test_file_without_the_runtime_is_refused():
    link("plain", with_runtime=False)
    run("gcc", "-c", "m0.c")
    for file in ("plain", "m0.o", module(0)):
        assert "linked with Fatbin's runtime" in refusal("shrink", file, "--solid", "-o", "out")


def test_pack_by_itself_is_pruned():
    fatbin("embed", module(0), "--name=k", "--solid", "--pack=k.fatpack")
    shrink("k.fatpack", "--gpu=90", "-o", "small.fatpack")
    fatbin("repack", "small.fatpack", "-o", "small.fatbin")
    assert slots("small.fatbin") == ["cubin 90"]

    shutil.copy(DATA / "version1.fatpack", "old.fatpack")
    assert "untouched" in shrink("old.fatpack", "--gpu=90", "--in-place").stdout
    assert read("old.fatpack") == read(DATA / "version1.fatpack")


@pytest.mark.parametrize(
    "options", [["-O0"], ["-O2"], ["-O2", "-no-pie", "-fno-pie"]], ids=" ".join
)
def test_aarch64_program_puts_off_its_modules(options):
    """It stops short of unpacking, for which it would need a zstd of its own."""
    sources = [*map(module_source, range(3)), write("user.c", USER), write("main.c", MAIN)]
    run(
        *(program("aarch64-linux-gnu-gcc"), *options, f"-I{RUNTIME}/lazy/include", *sources),
        *(RUNTIME / "lazy/all.c", write("no_decoder.c", NO_DECODER), DATA / "mock_cudart.cpp"),
        *(f"-Wl,--wrap={name}" for name in wrapped_functions()),
        *("-lstdc++", "-o", "plain"),
    )
    assert "stay out" not in shrink("plain", "--solid", "-o", "app").stdout
    result = run(program("qemu-aarch64"), "-L", "/usr/aarch64-linux-gnu", "./app", "2")
    assert named(result.stdout.splitlines(), "register") == ["k2", "variable2"]
    assert "module 2, so its kernels will fail: FATSOLID" in result.stderr
