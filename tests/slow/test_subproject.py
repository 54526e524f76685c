import re
import shutil
import zipfile

from support.packages import BARE_SYSTEM, USER_OF_C_API, git_url, local_copies
from support.project import MAIN_JOB, Project, assert_main_job
from support.tools import ROOT, program, read, run

SANITIZERS = "-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"


def assert_parent_is_undisturbed(project):
    cache = read(project.binary / "CMakeCache.txt").decode()
    assert "CMAKE_BUILD_TYPE:STRING=\n" in cache
    assert "BUILD_TESTING" not in cache and "\nCPACK" not in cache and "\nFATBIN_TEST" not in cache
    assert "Total Tests: 0" in run("ctest", "--test-dir", project.binary, "-N").stdout
    run("cmake", "--install", project.binary, "--prefix", project.binary / "installed")
    assert not (project.binary / "installed").exists()
    (command,) = [
        line
        for line in read(project.binary / "compile_commands.json").splitlines()
        if b'"command"' in line and b"dump.c" in line
    ]
    assert b" -W" not in command and b" -D" not in command and b" -f" not in command


def assert_parsers_and_units_pass_under_sanitizers(build):
    """The fuzzers' seeds and their seeded mutations, through the fuzzers' own targets."""
    # Only GoogleTest comes from this machine.
    fetched = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("fmt", "nlohmann_json")]
    run("cmake", build, "-DBUILD_TESTING=ON", "-UCMAKE_FIND_ROOT_PATH_MODE_PACKAGE", *fetched)
    run("cmake", "--build", build, "--target", "fatbin_properties", "fatbin_units")
    called = run("nm", "--undefined-only", build / "tool/libfatbin_internal.a")
    assert "__asan_report" in called.stdout and "__ubsan_handle" in called.stdout
    replay = [build / "bin/fatbin_properties", "--gtest_filter=All/Parser.*"]
    assert re.search(r"PASSED +\] [1-9]", run(*replay, env={"FATBIN_MUTATIONS": 1000}).stdout)
    assert re.search(r"PASSED +\] [1-9]", run(build / "bin/fatbin_units").stdout)


def test_fetch_content_on_a_system_without_the_libraries_under_sanitizers(project, scratch):
    """One test, since both need a tool of their own, and compiling it takes minutes."""
    package = f"""enable_testing()
        include(FetchContent)
        FetchContent_Declare(Fatbin GIT_REPOSITORY {git_url(scratch / "origin")} GIT_TAG main)
        FetchContent_MakeAvailable(Fatbin)"""
    solid = "add_library(solid SHARED solid.c)\nembed_fatbin(solid k SOLID)"
    project.write("solid.c", "int solid;")
    project.define(f"{MAIN_JOB}\n{solid}", "C", package)
    options = [*BARE_SYSTEM, *local_copies(scratch / "mirror")]
    options += [f"-DCMAKE_CXX_COMPILER={program('clang++')}"]
    options += [f"-DCMAKE_CXX_FLAGS_RELEASE={SANITIZERS}"]
    output = project.configure(
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-DCMAKE_PREFIX_PATH=", *options
    )
    assert "building its tool, once" in output and "compiling libzip" in output
    project.build()
    assert_main_job(project)
    assert_parent_is_undisturbed(project)

    tool = project.file("fatbin", "_deps/fatbin-build/host/bin")
    assert not re.search(
        "zstd|lz4|zip|libz|mbed",
        run("ldd", tool, project.file("libsolid.so")).stdout.replace(str(scratch), ""),
    )
    with zipfile.ZipFile("k.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.write(project.file("libsolid.so"), "libsolid.so")
    assert "runs cubin sm_80" in run(tool, "check", project.file("libsolid.so"), "--gpu=80").stdout
    assert "k.whl/libsolid.so: 1 container" in run(tool, "list", "k.whl").stdout

    shutil.rmtree(scratch / "mirror")
    assert not re.search("fetching|compiling|building", project.configure("-DCMAKE_PREFIX_PATH="))
    assert project.actions() == []
    assert_parsers_and_units_pass_under_sanitizers(tool.parents[1])


def test_add_subdirectory_with_clang_and_makefiles(scratch):
    project = Project(scratch, "Unix Makefiles")
    project.write("api.c", USER_OF_C_API)
    body = f"""{MAIN_JOB}
        add_executable(api api.c)
        target_link_libraries(api Fatbin::nvfatbin_static)
        set_property(TARGET fatbin_core APPEND PROPERTY COMPILE_OPTIONS -O0)"""
    project.define(body, "C CXX", f'enable_testing()\nadd_subdirectory("{ROOT}" fatbin)')
    compiler = f"-DCMAKE_CXX_COMPILER={program('clang++')}"
    assert "using the installed" in project.configure(
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", compiler
    )
    project.build()
    assert_main_job(project)
    run(project.file("api"))
    assert_parent_is_undisturbed(project)
