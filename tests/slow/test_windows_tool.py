import json
from pathlib import Path

from support.samples import cubin, image, packed, ptx
from support.tools import ROOT, dependency, fatbin, program, read, run, write
from support.wine import wine


def build_for_windows(scratch):
    codecs = dependency("windows/Library")
    # Both are header-only. They are linked apart from the rest of this machine's headers.
    (scratch / "headers/include").mkdir(parents=True)
    for folder in ("fmt", "nlohmann"):
        (scratch / "headers/include" / folder).symlink_to(f"/usr/include/{folder}")
    run(
        *("cmake", "-S", ROOT, "-B", "build", "-G", "Ninja", "-DBUILD_TESTING=OFF"),
        *("-DCMAKE_BUILD_TYPE=None", "-DCMAKE_COMPILE_WARNING_AS_ERROR=ON"),
        *("-DCMAKE_SYSTEM_NAME=Windows", "-DCMAKE_SYSTEM_PROCESSOR=AMD64"),
        f"-DCMAKE_CXX_COMPILER={program('x86_64-w64-mingw32-g++-posix')}",
        "-DCMAKE_EXE_LINKER_FLAGS=-static",
        # Without any inlining, ar and ld take longer than the compiler.
        "-DCMAKE_CXX_FLAGS=-Og",
        *(
            f"-DFETCHCONTENT_SOURCE_DIR_{name}={scratch}/headers"
            for name in ("FMT", "NLOHMANN_JSON")
        ),
        *("-DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON", "-DCMAKE_DISABLE_FIND_PACKAGE_nlohmann_json=ON"),
        f"-DCMAKE_PREFIX_PATH={codecs}",
        f"-DFATBIN_ZSTD_LIBRARY={codecs}/lib/zstd.lib",
        f"-DFATBIN_LZ4_LIBRARY={codecs}/lib/lz4.lib",
    )
    run("cmake", "--build", "build")
    assert Path("build/tool/nvfatbin/libfatbin_nvfatbin.dll").exists()
    return lambda *words, **options: wine(
        "build/tool/fatbin.exe", *words, env={"WINEPATH": codecs / "bin"}, **options
    )


def test_tool_builds_for_windows_and_runs_under_wine(scratch):
    tool = build_for_windows(scratch)
    write("é k.cubin", read(cubin()))
    write("k.ptx", read(ptx()).replace(b"\n", b"\r\n"))
    images = [image("elf", "90", "é k.cubin"), image("ptx", "90", "k.ptx")]
    tool("--create=é.fatbin", "--embedded-fatbin=k.inc", *images)
    assert read("é.fatbin") == read(packed("native.fatbin", *images))
    assert b"__asm__" not in read("k.inc")

    tool("repack", "é.fatbin", "-o", "é.fatbin", "--compress-mode=speed")
    tool("embed", "é.fatbin", "--name=k", "--object=k.obj")
    fatbin("embed", "é.fatbin", "--name=k", "--object=native.obj", "--target=x86_64-windows")
    assert read("k.obj") == read("native.obj")

    run("x86_64-w64-mingw32-gcc", "-shared", "k.obj", "-o", "k.dll")
    assert [i["codec"] for i in json.loads(tool("list", "--json", "k.dll").stdout)] == [
        "lz4",
        "lz4",
    ]
    assert "runs cubin sm_90" in tool("check", "k.dll", "--gpu=90", "--load", status=77).stdout
    assert "cannot read gone" in tool("list", "gone", status=1).stderr
    tool(
        "step",
        "opt",
        "--program=build/tool/fatbin.exe",
        "--options=repack",
        "é.fatbin",
        "-o",
        "a b.fatbin",
    )
    assert read("a b.fatbin") == read("é.fatbin")

    for folder in ("env", "native"):
        write(f"{folder}/é/k.fatbin", read(packed("two.fatbin", "elf:80", "elf:90")))
    fatbin("shrink", "native", "--gpu=90", "--in-place")
    tool("shrink", "env", "--gpu=90", "-o", "copy")
    tool("shrink", "env", "--gpu=90", "--in-place")
    assert read("env/é/k.fatbin") == read("copy/é/k.fatbin") == read("native/é/k.fatbin")
    # This build has no libzip.
    refused = tool("shrink", write("k.whl", "PK"), "--gpu=90", "--dry-run", status=1)
    assert "libzip" in refused.stderr
