import pytest

from support.container import slots
from support.libraries import ptx_text, registered_library
from support.project import GENERATORS, Project, count
from support.samples import packed
from support.shrinking import MAIN, READER, assembly, assert_only_for_90, dumped
from support.tools import dependency, fatbin, program, read, run, write


def reader_project(project, body):
    project.write("modules.s", assembly())
    project.write("reader.cpp", READER)
    project.write("main.cpp", MAIN)
    return project.define(body, "CXX ASM")


@pytest.mark.parametrize("generator", GENERATORS)
def test_library_is_shrunk_after_each_link_and_installs(scratch, generator):
    project = reader_project(
        Project(scratch / "my wörk", generator),
        """add_library(parts STATIC modules.s)
        add_library(k SHARED reader.cpp)
        target_link_libraries(k PRIVATE parts)
        set_target_properties(k PROPERTIES VERSION 1.2 BUILD_RPATH /nowhere INSTALL_RPATH /here)
        shrink_fatbins(k GPUS 90)
        add_executable(app main.cpp)
        target_link_libraries(app k)
        set_property(TARGET app PROPERTY INSTALL_RPATH $ORIGIN/../lib)
        install(TARGETS k app LIBRARY DESTINATION lib)""",
    )
    project.build()
    assert_only_for_90(dumped(project.file("app")))
    assert project.actions() == [] and project.file("libk.so").is_symlink()
    run(
        "cmake",
        "--install",
        project.binary,
        "--prefix",
        "installed",
        "--strip",
        "--config",
        "Debug",
    )
    assert_only_for_90(dumped("installed/bin/app"))
    assert "[/here]" in run("readelf", "-d", "installed/lib/libk.so").stdout

    project.edit("CMakeLists.txt", "GPUS 90", "GPUS 80-real 9.0 KEEP_PTX")
    project.build()
    assert slots(dumped(project.file("app"))) == ["cubin 80", "cubin 90", "ptx 80"] * 3
    project.edit("CMakeLists.txt", "shrink_fatbins", "# shrink_fatbins")
    project.build()
    assert "cubin 86" in slots(dumped(project.file("app")))


@pytest.mark.parametrize("generator", ["Ninja Multi-Config", "Unix Makefiles"])
def test_only_the_named_configurations_are_shrunk(scratch, generator):
    project = reader_project(
        Project(scratch, generator),
        """add_executable(app main.cpp reader.cpp modules.s)
        shrink_fatbins(app MIN_DRIVER 12.2 CONFIGURATIONS Release MinSizeRel)""",
    )
    for config, is_compressed in (("Debug", False), ("Release", True)):
        project.configure(f"-DCMAKE_BUILD_TYPE={config}")
        project.build("--config", config)
        app = project.binary / (config if "Multi" in generator else "") / "app"
        assert (" lz4 " in fatbin("list", app).stdout) == is_compressed


@pytest.mark.parametrize("generator", GENERATORS)
def test_shrunk_library_has_the_usage_requirements_of_the_original(scratch, generator):
    project = reader_project(
        Project(scratch, generator),
        """foreach(part top low)
          add_library(vendor::${part} STATIC IMPORTED)
          set_property(TARGET vendor::${part} PROPERTY
            IMPORTED_LOCATION ${CMAKE_SOURCE_DIR}/lib${part}.a)
          add_shrunk_library(small::${part} FROM vendor::${part} GPUS 90)
        endforeach()
        target_link_libraries(vendor::top INTERFACE vendor::low)
        target_compile_definitions(vendor::low INTERFACE LOW=1)
        target_include_directories(vendor::top INTERFACE include)
        add_shrunk_library(loose FROM libloose.a GPUS 90)
        add_subdirectory(user)""",
    )
    project.write("include/top.h", "static_assert(LOW == 1);")
    project.write("user/main.cpp", '#include "top.h"\n' + MAIN + READER)
    project.write(
        "user/CMakeLists.txt",
        "add_executable(app main.cpp)\ntarget_link_libraries(app small::top loose)",
    )
    for number, part in enumerate(("top", "low", "loose")):
        run("gcc", "-c", project.write(f"{part}.s", assembly([number])), cwd=project.source)
        run("ar", "rcs", f"lib{part}.a", f"{part}.o", cwd=project.source)
    assert count(project.actions(), "shrinking") == 3
    assert_only_for_90(dumped(project.file("app", "user")))
    assert project.actions() == []
    project.write("liblow.a", read(project.source / "liblow.a"))
    actions = project.actions()
    assert (count(actions, "shrinking"), count(actions, "Linking")) == (1, 1)


def test_copy_of_a_library_of_the_project_brings_the_runtime_and_the_device_link(project):
    project.write("sub/go.cu", "__global__ void k() {}\nvoid go() { k<<<1, 1>>>(); }\n")
    project.write("sub/plain.cpp", "")
    project.write("main.cpp", "void go();\nint main() { go(); }\n")
    project.write(
        "sub/CMakeLists.txt",
        """add_library(parts OBJECT go.cu)
        add_library(whole STATIC plain.cpp $<TARGET_OBJECTS:parts>)
        add_library(separable STATIC go.cu)
        add_library(ours::separable ALIAS separable)
        set_property(TARGET separable PROPERTY CUDA_SEPARABLE_COMPILATION ON)""",
    )
    project.define(
        """set(CMAKE_CUDA_ARCHITECTURES 90-real)
        add_subdirectory(sub)
        add_shrunk_library(one FROM whole GPUS 90)
        add_shrunk_library(two FROM ours::separable GPUS 90)
        foreach(copy one two)
          add_executable(app_${copy} main.cpp)
          target_link_libraries(app_${copy} ${copy})
        endforeach()""",
        "CXX CUDA",
    )
    project.build()
    for app in ("app_one", "app_two"):
        fatbin("check", project.file(app), "--gpu=90")


def test_example_and_its_budget(project):
    project.copy_example("shrink").build()
    assert "100% tests passed" in run("ctest", "--test-dir", project.binary, "-R", "check").stdout
    assert " 86 " not in fatbin("list", project.file("libops.so")).stdout
    project.edit("CMakeLists.txt", "40kB", "1kB")
    project.build()
    failure = run(
        "ctest",
        "--test-dir",
        project.binary,
        "-R",
        "check",
        "--output-on-failure",
        status="failure",
    )
    assert "list --by" in failure.stdout


@pytest.mark.parametrize(
    "call, expected",
    [
        ("shrink_fatbins(parts)", "Name the one that it is linked into"),
        ("shrink_fatbins(none)", "there is no such target"),
        ("shrink_fatbins(k GPU 90)", "unknown keyword 'GPU'"),
        ("shrink_fatbins(k GPUS)", "GPUS is empty"),
        ("shrink_fatbins(k GPUS hopper)", "'hopper' is not an architecture"),
        ("shrink_fatbins(k COMPRESS size MIN_DRIVER 12.0)", "Use COMPRESS speed"),
        ("shrink_fatbins(k CONFIGURATIONS)", "CONFIGURATIONS takes names"),
        ("add_shrunk_library(s FROM k GPUS 90)", "'k' is not a static library"),
        ("add_shrunk_library(s FROM gone.a GPUS 90)", "'gone.a' does not exist"),
        ("add_shrunk_library(s FROM parts)", "the GPUs to keep with GPUS"),
        ("add_fatbin_test(k MAX_SIZE large)", "MAX_SIZE is a size such as"),
        ("add_library(o OBJECT dump.c)\nadd_fatbin_test(o)", "has no file of its own"),
    ],
)
def test_mistakes(project, call, expected):
    project.define(f"add_library(parts STATIC dump.c)\nadd_library(k SHARED dump.c)\n{call}", "C")
    assert expected in project.configure_error()


def test_library_with_a_version_is_not_linked_again_when_the_linker_lists_its_inputs(scratch):
    """Ninja then notes the library's time before the step that shrinks it."""
    program("ld.lld")
    project = reader_project(
        Project(scratch, cmake=dependency("cmake-newest/bin/cmake")),
        """add_library(k SHARED reader.cpp modules.s)
        set_target_properties(k PROPERTIES VERSION 1.2)
        shrink_fatbins(k GPUS 90)
        add_executable(app main.cpp)
        target_link_libraries(app k)""",
    )
    project.env = {"LDFLAGS": "-fuse-ld=lld"}
    assert "--dependency-file" in project.build("--verbose")
    assert_only_for_90(dumped(project.file("app")))
    assert project.actions() == []


@pytest.mark.parametrize("generator", GENERATORS)
def test_target_of_another_folder(scratch, generator):
    project = Project(scratch, generator)
    project.write("theirs/CMakeLists.txt", "add_library(k SHARED ../reader.cpp ../modules.s)")
    reader_project(
        project,
        """add_subdirectory(theirs)
        shrink_fatbins(k GPUS H100)
        add_executable(app main.cpp)
        target_link_libraries(app k)
        enable_testing()
        add_fatbin_test(k GPUS SM_90 MAX_SIZE 4MiB)""",
    ).build()
    assert_only_for_90(dumped(project.file("app")))
    assert project.actions() == []
    project.edit("CMakeLists.txt", "GPUS H100", "GPUS 80 90")
    project.build()
    assert slots(dumped(project.file("app"))) == ["cubin 80", "cubin 90"] * 3
    run("ctest", "--test-dir", project.binary, "-C", "Debug", "-R", "k.check", "--no-tests=error")


def test_no_keyword_keeps_an_old_driver_working(project):
    text = ptx_text("80", {"k": 999}).replace(".version 8.8", ".version 8.0")
    packed("m.fatbin", "--compress=false", f"ptx:80:{write('k.ptx', text)}")
    registered_library("unused.so", [write("m.fatbin", read("m.fatbin"))])
    project.write("modules.s", read("all.s"))
    project.write("dump.c", "int unused;")
    project.define("add_library(k SHARED modules.s dump.c)\nshrink_fatbins(k)", "C ASM").build()
    assert " lz4 " in fatbin("list", project.file("libk.so")).stdout
    fatbin("check", project.file("libk.so"), "--gpu=80", "--driver=12.0")


def test_strip(project):
    project.define(
        """add_library(ops SHARED k.cu)
        set_target_properties(ops PROPERTIES CUDA_ARCHITECTURES 90 COMPILE_OPTIONS -lineinfo)
        shrink_fatbins(ops STRIP lineinfo)""",
        "CUDA",
    ).build()
    listing = fatbin("list", "--by=section", project.file("libops.so")).stdout
    assert "machine code" in listing and "line tables" not in listing
