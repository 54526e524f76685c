"""The ways in that need no build of the tool. slow/test_subproject.py has the others."""

import pytest

from support.project import MAIN_JOB, assert_main_job
from support.tools import BUILD, FATBIN, PREFIX, ROOT, program, read, run


@pytest.mark.parametrize("generator", ["TGZ", "DEB"])
def test_cpack_package(project, scratch, generator):
    program("dpkg-shlibdeps")
    run(
        "cpack",
        "--config",
        BUILD.parent / "CPackConfig.cmake",
        "-G",
        generator,
        "-B",
        scratch / "p",
    )
    (package,) = (scratch / "p").glob("fatbin*")
    if generator == "DEB":
        assert "libzstd1" in run("dpkg-deb", "--field", package, "Depends").stdout
        run("dpkg-deb", "--extract", package, "unpacked")
    else:
        (scratch / "unpacked").mkdir()
        run("tar", "-xf", package, "-C", "unpacked")
    (prefix,) = (scratch / "unpacked").iterdir()
    project.define(MAIN_JOB, "C").configure(f"-DCMAKE_PREFIX_PATH={prefix}")
    assert str(prefix / "bin/fatbin") in project.build("--verbose")
    assert_main_job(project)


def test_install_names_no_path_of_the_build():
    for file in PREFIX.rglob("*.cmake"):
        assert str(ROOT).encode() not in read(file) and b"staged" not in read(file), file
    assert not (PREFIX / "bin/fatbinary").exists()
    assert read(PREFIX / "libexec/fatbin/fatbinary") == read(FATBIN)


def test_functions_work_under_old_policies_and_in_other_folders(project):
    project.write("finder/CMakeLists.txt", "find_package(Fatbin 0.1 CONFIG REQUIRED)")
    package = "cmake_policy(VERSION 3.16)\nadd_subdirectory(finder)"
    project.define(MAIN_JOB, "C", package).build()
    assert_main_job(project)


def test_cross_subproject_takes_a_host_tool(project):
    cross = ["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=x86_64"]
    project.define(MAIN_JOB, "C", f'add_subdirectory("{ROOT}" fatbin)')
    assert "set FATBIN_EXECUTABLE" in project.configure_error(*cross, "-DCMAKE_PREFIX_PATH=")
    assert "using the installed" in project.configure()
    assert "is not fatbin 0." in project.configure_error("-DFATBIN_EXECUTABLE=/bin/true")
    project.configure(f"-DFATBIN_EXECUTABLE={FATBIN}")
    assert "fatbin_core" not in project.build()
    assert_main_job(project)
