"""The packages. Those of scripts/release.sh are one test, since it compiles the tool."""

import json
import os
import re
import shutil
import tarfile
from pathlib import Path

from support.container import slots
from support.packages import (
    QUICK_TO_COMPILE,
    USER_OF_C_API,
    Environment,
    build_extension,
    local_copies,
)
from support.project import MAIN_JOB, Project, assert_main_job
from support.samples import image, packed
from support.tools import ROOT, dependency, fatbin, program, read, run, toolkit

VERSION = re.search(r"^  VERSION (.*)", (ROOT / "CMakeLists.txt").read_text(), re.M)[1]
NO_CODECS = "-DCMAKE_IGNORE_PATH=/usr/include;/usr/lib/x86_64-linux-gnu;/lib/x86_64-linux-gnu"


def assert_sdist_has_the_sources(sdist):
    with tarfile.open(sdist) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    tracked = run("git", "-C", ROOT, "ls-files", ":!bench", ":!tests", ":!.ci").stdout.splitlines()
    assert set(tracked) - names == set()
    assert not [name for name in names if name.startswith(("build", ".deps", "dist"))]


def assert_runs_on_glibc_2_28(tool, wheel):
    libraries = dependency("portable/x86_64-conda-linux-gnu/sysroot/lib64")
    assert "version 2.28" in read(libraries / "libc.so.6").decode(errors="replace")
    old = [libraries / "ld-linux-x86-64.so.2", "--inhibit-cache", "--library-path", libraries, tool]
    loaded = run(*old[:-1], "--list", tool).stdout
    assert all(str(libraries) in line for line in loaded.splitlines() if "=>" in line), loaded
    assert "PATH" not in run("readelf", "-d", tool).stdout

    images = [image("elf", "80"), image("elf", "90"), image("ptx", "90")]
    run(*old, "--create=old.fatbin", *images)
    assert read("old.fatbin") == read(packed("new.fatbin", *images))
    assert "cannot read gone" in run(*old, "list", "gone", status=1).stderr
    assert json.loads(run(*old, "list", "--json", wheel).stdout)
    # This opens NVRTC at run time, which itself needs a C++ library.
    old[3] = f"{libraries}:{dependency('portable/lib')}"
    Path("k.cu").write_text("__global__ void k() {}")
    run(*old, "nvrtc", "k.cu", "-o", "k.cubin", "--arch=sm_90", env={"CUDA_HOME": toolkit()})
    assert "runs cubin sm_90" in fatbin("check", "k.cubin", "--gpu=90").stdout


def assert_extension_works(user):
    log, wheel = build_extension(user)
    assert re.search(r'--program=[^"]+/nvidia/cu13/bin/nvcc', log)
    user.pip("install", wheel)
    module = user.run("python", "-c", "import scaling; print(scaling.__file__)").stdout.strip()
    images = json.loads(fatbin("list", "--json", module).stdout)
    assert [(found["kind"], found["arch"]) for found in images] == [("cubin", "90")]
    user.env["CUDA_VISIBLE_DEVICES"] = ""
    call = "import scaling; scaling.scale(0, 0, 2, 0)"
    assert "RuntimeError" in user.run("python", "-c", call, status=1).stderr
    if carried := os.environ.get("FATBIN_CARRY_TO"):
        shutil.copytree(wheel.parent, Path(carried, "extension"), dirs_exist_ok=True)
    return wheel


def assert_serves_a_system_without_codecs(project, *options):
    project.write("solid.c", "int main(void) { return 0; }")
    project.write("api.c", USER_OF_C_API)
    more = """add_executable(solid solid.c)
        embed_fatbin(solid k SOLID)
        foreach(library nvfatbin nvfatbin_static)
          add_executable(${library} api.c)
          target_link_libraries(${library} Fatbin::${library})
        endforeach()"""
    project.define(f"{MAIN_JOB}\n{more}", "C", f"find_package(Fatbin {VERSION} EXACT REQUIRED)")
    project.configure(NO_CODECS, f"-DFATBIN_NVCC={program('nvcc')}", *options)
    log = project.build("--verbose")
    assert "libexec/fatbin/codecs/libzstd.a" in log
    assert_main_job(project)
    fatbin("repack", project.file("solid"), "-o", "unpacked.fatbin")
    assert slots("unpacked.fatbin") == ["cubin 80", "cubin 90", "ptx 90"]
    for name in ("solid", "nvfatbin", "nvfatbin_static"):
        run(project.file(name))
        assert not re.search("zstd|lz4", run("ldd", project.file(name)).stdout)
    return log


def test_release(scratch):
    dependency("portable")
    options = " ".join([*local_copies(scratch / "mirror"), QUICK_TO_COMPILE])
    run(ROOT / "scripts/release.sh", "dist", env={"CMAKE_ARGS": options})
    dist = scratch / "dist"
    wheel = dist / f"fatbin-{VERSION}-py3-none-manylinux_2_28_x86_64.whl"
    policy = re.search(r'"manylinux_2_(\d+)_x86_64"', run("auditwheel", "show", wheel).stdout)
    assert int(policy[1]) <= 28
    assert_sdist_has_the_sources(dist / f"fatbin-{VERSION}.tar.gz")

    user = Environment(scratch / "my venv")
    user.pip("install", wheel)
    assert user.run("fatbin", "--version").stdout.startswith(f"fatbin {VERSION},")
    assert_runs_on_glibc_2_28(user.fatbin, assert_extension_works(user))

    # CMake finds the package through the PATH, or as under scikit-build-core through site-packages.
    (site,) = (scratch / "my venv").glob("lib/python*/site-packages")
    for name, env, prefix in (("active", user.env, ""), ("inactive", {}, site)):
        project = Project(scratch / name)
        project.env = env
        log = assert_serves_a_system_without_codecs(project, f"-DCMAKE_PREFIX_PATH={prefix}")
        assert str(user.fatbin) in log

    user.pip("install", "--target", "target", wheel)
    project = Project(scratch / "of target").define(MAIN_JOB, "C")
    project.configure(f"-DCMAKE_PREFIX_PATH={scratch}/target")
    assert str(scratch / "target/bin/fatbin") in project.build("--verbose")
    assert_main_job(project)

    deb = dist / f"fatbin_{VERSION}_amd64.deb"
    assert run("dpkg-deb", "--field", deb, "Depends").stdout == "libc6 (>= 2.28)\n"
    run("dpkg-deb", "--extract", deb, "deb")
    run("tar", "-xf", dist / f"fatbin-{VERSION}-Linux.tar.gz")
    for prefix in ("deb/usr", f"fatbin-{VERSION}-Linux"):
        assert read(f"{prefix}/bin/fatbin") == read(user.fatbin)
        assert b"BSD" in read(f"{prefix}/share/doc/fatbin/licenses/zstd")


def test_conda_recipe_builds_and_passes_its_test(scratch):
    builder = dependency("packaging/bin/rattler-build")
    recipe = shutil.copytree(ROOT / "packaging/conda", scratch / "recipe") / "recipe.yaml"
    text = recipe.read_text().replace("path: ../..", f"path: {ROOT}")
    recipe.write_text(text.replace("-DFATBIN_FETCH=", f"{QUICK_TO_COMPILE} -DFATBIN_FETCH="))
    # The recipe must find its own toolkit and libraries.
    env = {"PATH": "/usr/bin:/bin", "CUDAToolkit_ROOT": ""}
    log = run(builder, "build", "--recipe", recipe, "--output-dir", "channel", env=env).output
    assert "sm_90 runs cubin sm_90" in log and "example.whl/example/solid: 1 container" in log
    assert list(scratch.glob(f"channel/linux-64/fatbin-{VERSION}-*.conda"))
