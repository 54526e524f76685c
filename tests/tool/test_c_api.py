import pytest

from support.samples import compiled, cubin, ltoir, ptx
from support.tools import DATA, PREFIX, dependency, read, run

CLIENT = DATA / "nvfatbin_client.c"


def inputs():
    relocatable = compiled("o", "-dc", "-arch=sm_90")
    return [cubin(), cubin("100"), ptx(), ltoir(), relocatable, DATA / "tileir/vector_add.tilebc"]


def output_with(library):
    run("gcc", "client.o", library, f"-Wl,-rpath,{library.parent}", "-pthread", "-o", "client")
    return run("./client", *inputs()).stdout.splitlines()


@pytest.mark.parametrize(
    "nvidia, options", [("nvfatbin-13.0", []), ("cuda-newest", ["-DWITH_TILE_IR"])]
)
def test_same_bytes_and_codes_as_nvidias_library(nvidia, options):
    run("gcc", "-c", CLIENT, f"-I{dependency(nvidia)}/include", *options, "-o", "client.o")
    theirs = output_with(dependency(f"{nvidia}/lib/libnvfatbin.so"))
    assert output_with(next(PREFIX.glob("lib*/libfatbin_nvfatbin.so"))) == theirs
    for code in (0, 1, 2, 3, 4, 5, 9, 11, 15, 16):
        assert any(f"add {code} " in line for line in theirs)


def test_only_the_api_is_exported():
    library = next(PREFIX.glob("lib*/libfatbin_nvfatbin.so"))
    names = run("nm", "-D", "--defined-only", "-j", library).stdout.split()
    assert len(names) == 12 and all(name.startswith("nvFatbin") for name in names)


def test_c_project_links_either_library(project):
    project.write("client.c", read(CLIENT))
    project.define(
        """add_compile_options(-Wall -Wextra -Wpedantic -Werror -DWITH_TILE_IR)
        add_executable(shared client.c)
        target_link_libraries(shared Fatbin::nvfatbin pthread)
        add_executable(static client.c)
        target_link_libraries(static Fatbin::nvfatbin_static pthread)""",
        "C",
    ).build()
    shared, static = (run(project.file(name), *inputs()).stdout for name in ("shared", "static"))
    assert shared == static and "add 0" in shared
    assert "nvfatbin" not in run("ldd", project.file("static")).stdout


def test_example_packs_nvrtc_output(project):
    project.copy_example("nvfatbin_nvrtc").build()
    result = run(project.file("nvfatbin_nvrtc"), status=77, env={"CUDA_VISIBLE_DEVICES": ""})
    assert "packed bytes" in result.stdout
