import pytest

from support.container import only, slots
from support.front_ends import tileiras
from support.tools import DATA, read, toolkit


def tile_project(project, keywords, fixture="vector_add", cut=None):
    project.write("k.tilebc", read(DATA / f"tileir/{fixture}.tilebc")[:cut])
    # With these, tileiras would take an older toolkit's ptxas, and fail without saying why.
    project.env = {name: toolkit() for name in ("CUDA_HOME", "CUDA_ROOT", "CUDA_PATH")}
    return project.define(f"add_fatbin(k SOURCES k.tilebc {keywords})")


@pytest.mark.parametrize(
    "release, keywords, expected",
    [
        ("cuda-newest", "80 90 90a 100-real", ["cubin 80", "cubin 90a", "cubin 100a", "tileir 80"]),
        ("cuda-newest", "90 NO_CUBIN", ["tileir 80"]),
        (
            "tileiras-13.2",
            "all-major NO_PTX",
            ["cubin 80", "cubin 100a", "cubin 110a", "cubin 120a"],
        ),
    ],
)
def test_cubins_and_bytecode_are_packed(project, release, keywords, expected):
    tile_project(project, f"ARCHITECTURES {keywords}").configure(tileiras(release))
    assert "warning" not in project.build()
    assert slots(project.file("k.fatbin")) == expected
    assert project.actions() == []


def test_options_reach_tileiras(project):
    tile_project(project, "ARCHITECTURES 100", "vector_add_debug").configure(tileiras())
    seen = set()
    for keywords, mark, stored in [
        ("", b"-O 3", ""),
        ("TILEIRAS_OPTIONS -O1", b"-O 1", "-O1"),
        ("TILEIRAS_OPTIONS --opt-level $<1:2>", b"-O 2", "-O2"),
        ("LINEINFO", b".debug_line", "--lineinfo"),
        ("DEBUG", b".debug_info", "--device-debug -O0"),
        ("TILEIRAS_OPTIONS --sanitize=memcheck", b"vector_add", "--sanitize=memcheck"),
    ]:
        project.define(f"add_fatbin(k SOURCES k.tilebc ARCHITECTURES 100 {keywords})").build()
        cubin = only(project.file("k.fatbin"), "cubin 100a").payload
        assert mark in cubin and cubin not in seen
        assert only(project.file("k.fatbin"), "tileir 80").options == stored
        seen.add(cubin)
    assert only(project.file("k.fatbin"), "tileir 80").payload == read(project.source / "k.tilebc")


def test_host_comes_from_the_target_platform(project):
    cross = ["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64"]
    tile_project(project, "ARCHITECTURES 100").configure(tileiras(), *cross)
    assert "options=--host-arch=aarch64 --tileiras-options=--host-os=linux" in project.build(
        "--verbose"
    )


@pytest.mark.parametrize("option, stem", [("", "k.remarks"), ("--remarks-output-file=r.yaml", "r")])
def test_remarks_get_a_file_per_architecture(project, option, stem):
    keywords = f"ARCHITECTURES 90 100 TILEIRAS_OPTIONS --remarks=all --remark-format=yaml {option}"
    tile_project(project, keywords, "vector_add_debug").configure(tileiras())
    project.build()
    names = sorted(file.name for file in project.binary.rglob("*.yaml") if "CMake" not in file.name)
    assert names == [f"{stem}.sm_100.yaml", f"{stem}.sm_90.yaml"]


@pytest.mark.parametrize(
    "release, fixture, keywords, cause",
    [
        ("tileiras-13.2", "vector_add_v13_3", "", "is bytecode 13.3, but"),
        ("tileiras-13.2", "empty", "TILEIRAS_OPTIONS --remarks=all", "has no option '--remarks'"),
        ("cuda-newest", "empty", "TILEIRAS_OPTIONS --fast", "has no option '--fast', only"),
        ("cuda-newest", "vector_add_debug", "DEBUG TILEIRAS_OPTIONS -O2", "only at -O0"),
        ("cuda-newest", "empty", "NO_CUBIN DEBUG TILEIRAS_OPTIONS -O2", "only at -O0"),
        ("cuda-newest", "vector_add", "LINEINFO", "need line records"),
        ("cuda-newest", "vector_add", "DEBUG", "need line records"),
    ],
)
def test_silent_failures_become_clear(project, release, fixture, keywords, cause):
    tile_project(project, f"ARCHITECTURES 100 {keywords}", fixture).configure(tileiras(release))
    assert cause in project.build_error()


@pytest.mark.parametrize("cut, cause", [(5, "not Tile IR bytecode"), (100, "is cut short")])
@pytest.mark.parametrize("keyword", ["", "NO_CUBIN"])
def test_damaged_bytecode(project, cut, cause, keyword):
    tile_project(project, f"ARCHITECTURES 100 {keyword}", cut=cut).configure(tileiras())
    assert cause in project.build_error()


@pytest.mark.parametrize(
    "release, keywords, cause",
    [
        (
            "tileiras-13.2",
            "ARCHITECTURES 90",
            "cannot build for 90. Install a newer one, or choose",
        ),
        ("cuda-newest", "ARCHITECTURES 100f", "cannot build for 100f"),
        ("cuda-newest", "k.cu", "Tile IR cannot be linked"),
        ("cuda-newest", "FAST_MATH", "FAST_MATH cannot be used here"),
        (None, "", "the wheel nvidia-cuda-tileiras"),
    ],
)
def test_mistakes_stop_the_configure_step(project, release, keywords, cause):
    option = tileiras(release) if release else "-DFATBIN_TILEIRAS=/none"
    assert cause in tile_project(project, keywords).configure_error(option)
