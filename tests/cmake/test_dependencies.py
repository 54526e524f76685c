"""How a subproject gets its libraries. slow/test_subproject.py also builds with fetched ones."""

import json
import re

import pytest

from support.packages import BARE_SYSTEM
from support.project import Project
from support.tools import ROOT, read, run, write

PACKAGES = ["libfmt-dev", "nlohmann-json3-dev", "libzstd-dev", "liblz4-dev"]


def subproject(project, before=""):
    return project.define("", "CXX", f'{before}\nadd_subdirectory("{ROOT}" fatbin)')


def commands(project):
    return json.loads(read(project.binary / "compile_commands.json"))


def test_what_cannot_be_fetched_is_named_all_at_once(project, scratch):
    subproject(project)
    for option, cause in (
        (f"-DFATBIN_FETCH_FROM=file://{scratch}/gone", "cannot be fetched"),
        (f"-DFATBIN_FETCH_FROM={scratch}/gone", "gone/lz4-1.10.0.tar.gz cannot be read"),
        ("-DFATBIN_FETCH=NONE", "FATBIN_FETCH is NONE"),
    ):
        message = project.configure_error(*BARE_SYSTEM, option)
        assert cause in message and all(package in message for package in PACKAGES)
    offline = ["-DFATBIN_FETCH=MISSING", "-DFETCHCONTENT_FULLY_DISCONNECTED=ON"]
    message = project.configure_error(*offline, f"-DFATBIN_FETCH_FROM=file://{scratch}/gone")
    assert "FETCHCONTENT_FULLY_DISCONNECTED forbids" in message
    assert "must be MISSING, ALL or NONE" in project.configure_error("-DFATBIN_FETCH=yes")


def test_wrong_copies_are_refused(project, scratch):
    write("my mirror/11.2.0.tar.gz", "not fmt")
    options = ["-DFATBIN_FETCH=ALL", f"-DFATBIN_FETCH_FROM={scratch}/my mirror"]
    message = subproject(project).configure_error(*options)
    assert re.search(r"mirror/11.2.0.tar.gz has the SHA-256 \w+, but Fatbin expects", message)
    assert read("my mirror/11.2.0.tar.gz") == b"not fmt"
    assert list((project.binary / "fatbin/fetched/fmt").iterdir()) == []
    for folder in ("gone", scratch):
        message = project.configure_error(f"-DFETCHCONTENT_SOURCE_DIR_FMT={folder}")
        assert f"FETCHCONTENT_SOURCE_DIR_FMT is '{folder}'" in message


def test_the_parents_fmt_and_an_installed_tool_serve(project):
    own = """add_library(own INTERFACE)
        add_library(fmt::fmt-header-only ALIAS own)
        target_compile_definitions(own INTERFACE OWN_FMT)
        set(CMAKE_EXPORT_COMPILE_COMMANDS ON)"""
    assert "using the installed" in subproject(project, own).configure()
    assert all("-DOWN_FMT" in entry["command"] for entry in commands(project))


def test_only_wheels_need_libzip(scratch):
    options = [
        "-DBUILD_TESTING=OFF",
        "-DFATBIN_ZIP_INCLUDE_DIR=",
        f"-DFATBIN_FETCH_FROM={scratch}/gone",
    ]
    message = run("cmake", "-S", ROOT, "-B", "build", "-G", "Ninja", *options).output
    assert "will refuse wheels" in message and "libzip-dev" in message


@pytest.mark.parametrize("generator", ["Ninja", "Ninja Multi-Config"])
def test_c_api_is_optimised_in_every_build_type(scratch, generator):
    own = """set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
        add_compile_options($<$<CONFIG:Debug>:-O0>)"""
    project = subproject(Project(scratch, generator), own)
    for build_type in ("", "Debug") if generator == "Ninja" else ("",):
        project.configure(f"-DCMAKE_BUILD_TYPE={build_type}")
        levels = {re.findall(r" (-O\S*)", entry["command"])[-1] for entry in commands(project)}
        assert levels == {"-O2"}
