"""The SOLID fatbins of a target make one pack, which the decoder in runtime/ reads."""

import json
import re
import shutil

import pytest

from support.project import GENERATORS, Project, count
from support.samples import packed, ptx
from support.tools import DATA, dependency, fatbin, program, read, run
from support.wine import wine

# The architecture in the header of the first image is 44 bytes in.
FIRST_ARCH = """#include <stdlib.h>
static int first_arch(void* fatbin) {
  const int arch = fatbin != NULL ? ((unsigned char*)fatbin)[44] : 0;
  free(fatbin);
  return arch;
}
"""
MAIN = "int check(void);\nint main(void) { return check(); }\n"


def checker(modules, function="check"):
    """C that returns 7 if each module starts with its architecture, and has nothing for sm_50."""
    includes = "".join(f'#include "{name}.fatbin.h"\n' for name in modules)
    tests = " && ".join(
        f"first_arch({name}_fatbin_unpack({arch}, 0)) == {arch} && !{name}_fatbin_unpack(50, 0)"
        for name, arch in modules.items()
    )
    return f"{includes}{FIRST_ARCH}int {function}(void) {{ return {tests} ? 7 : 1; }}\n"


def with_modules(project, extension="c", **modules):
    for name, arch in modules.items():
        project.write(f"{name}.fatbin", read(packed("sample.fatbin", f"elf:{arch}")))
    project.write(f"check.{extension}", checker(modules))
    project.write(f"main.{extension}", MAIN)
    return project


def packs_in(file):
    return len(re.findall(rb"FATSOLID[\x01\x02]\0\0\0", read(file)))


def dynamic_names(file):
    return run("readelf", "--dynamic", "--dyn-syms", "--wide", file).stdout.lower()


@pytest.mark.parametrize(
    "generator, keywords",
    [(generator, "") for generator in GENERATORS]
    + [("Ninja Multi-Config", "FORMAT SOURCE"), ("Unix Makefiles", "FORMAT LLVM_IR LARGE")],
)
def test_calls_from_any_folder_make_one_pack(scratch, generator, keywords):
    if "LLVM" in keywords:
        program("llc")
    project = with_modules(Project(scratch / "with space", generator), a=80, b=86, made=89)
    project.write("check.c", checker(dict(a=80, b=86, made=89, k=90)))
    project.write("k.ptx", read(ptx("80")))
    (project.source / "made.fatbin").rename(project.source / "original")
    project.write("first/CMakeLists.txt", f"embed_fatbin(app ../a.fatbin SOLID {keywords})")
    project.write(
        "last/CMakeLists.txt",
        f"""project(other C)
        set(original "${{CMAKE_SOURCE_DIR}}/original")
        add_custom_command(OUTPUT made.fatbin COMMAND cp "${{original}}" made.fatbin)
        add_fatbin(k SOURCES ../k.ptx ARCHITECTURES 90-real)
        embed_fatbin(app made.fatbin k SOLID {keywords})""",
    )
    project.define(
        f"""add_executable(app main.c check.c)
        add_subdirectory(first)
        embed_fatbin(app b.fatbin a.fatbin SOLID {keywords})
        add_subdirectory(last)""",
        "C",
    ).build("--target", "app")
    app = project.file("app")
    run(app, status=7)
    listing = json.loads(fatbin("list", "--json", app).stdout)
    assert [image["container"] for image in listing] == [0, 1, 2, 3]
    assert sorted(image["arch"] for image in listing) == ["80", "86", "89", "90"]
    assert packs_in(app) == 1 and "zstd" not in dynamic_names(app)
    assert project.actions() == []

    project.write("k.ptx", read(ptx("80")).replace(b"which", b"edited"))
    actions = project.actions()
    assert count(actions, "embedding") == 1
    assert count(actions, "Building") == ("SOURCE" in keywords)
    assert "edited" in fatbin("list", "--kernels", app).stdout

    project.write("check.c", checker(dict(a=80, made=89, k=90)))
    project.edit("CMakeLists.txt", "b.fatbin ", "")
    project.build()
    run(app, status=7)
    assert "sm_86" not in fatbin("list", app).stdout


def test_generated_file_of_two_packs_is_made_once(scratch):
    project = with_modules(Project(scratch, "Unix Makefiles"), a=80).define(
        """add_custom_command(OUTPUT made.fatbin COMMENT "slowly"
          COMMAND sleep 1 COMMAND cp ${CMAKE_SOURCE_DIR}/a.fatbin made.fatbin)
        foreach(name one two)
          add_library(${name} STATIC)
          embed_fatbin(${name} made.fatbin SOLID)
        endforeach()""",
        "C",
    )
    assert count(project.actions(), "slowly") == 1


def test_other_settings_make_another_pack(project):
    with_modules(project, a=80, b=86, c=89, d=90)
    project.write("old.fatbin", read(DATA / "version1.fatpack"))
    project.write("check.c", checker(dict(a=80, b=86, c=89, d=90, old=90)))
    project.define(
        """add_executable(app main.c check.c)
        embed_fatbin(app a.fatbin SOLID)
        embed_fatbin(app b.fatbin SOLID COMPRESS size)
        embed_fatbin(app c.fatbin SOLID LARGE)
        embed_fatbin(app d.fatbin SOLID COMPRESS balance)
        embed_fatbin(app old.fatbin SOLID COMPRESS speed)""",
        "C",
    ).build()
    run(project.file("app"), status=7)
    assert packs_in(project.file("app")) == 4
    assert b"FATSOLID\1" not in read(project.file("app"))


def test_file_of_two_fatbins_is_refused(project):
    with_modules(project, a=80, b=90)
    project.write("a.fatbin", 2 * read(project.source / "a.fatbin"))
    project.define("add_library(lib STATIC)\nembed_fatbin(lib a.fatbin b.fatbin SOLID)", "C")
    assert "a.fatbin: an unpacker gives one fatbin, but this file has 2" in project.build_error()


@pytest.mark.parametrize("language, extension", [("C", "c"), ("CXX", "cpp"), ("CUDA", "cu")])
def test_each_kind_of_library_gets_the_decoder(project, language, extension):
    with_modules(project, extension, a=80, b=90).define(
        f"""set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
        set(CMAKE_UNITY_BUILD ON)
        foreach(type SHARED STATIC OBJECT)
          add_library(${{type}}_lib ${{type}} check.{extension})
          embed_fatbin(${{type}}_lib a.fatbin b.fatbin SOLID)
          add_executable(${{type}}_app main.{extension})
          target_link_libraries(${{type}}_app ${{type}}_lib)
        endforeach()
        add_executable(objects_app main.{extension} $<TARGET_OBJECTS:OBJECT_lib>)
        target_link_libraries(objects_app zstd)""",
        language,
    ).build()
    for kind in ("SHARED", "STATIC", "OBJECT", "objects"):
        run(project.file(f"{kind}_app"), status=7)
    for file in ("libSHARED_lib.so", "STATIC_app"):
        assert not re.search("zstd|fatbin2|_unpack", dynamic_names(project.file(file)))
    commands = json.loads(read(project.binary / "compile_commands.json"))
    (decoder,) = [entry["command"] for entry in commands if "fatbin.decoder" in entry["file"]]
    assert "-O2" in decoder and "-fPIC" in decoder and "Unity" not in decoder


@pytest.mark.parametrize(
    "linker, objcopy", [("ld.gold", "objcopy"), ("ld.lld", "llvm-objcopy"), ("mold", "objcopy")]
)
def test_other_linkers_hide_zstd_too(project, linker, objcopy):
    with_modules(project, a=80)
    project.define("add_executable(app main.c check.c)\nembed_fatbin(app a.fatbin SOLID)", "C")
    project.configure(f"-DCMAKE_LINKER={program(linker)}", f"-DCMAKE_OBJCOPY={program(objcopy)}")
    project.build()
    run(project.file("app"), status=7)
    assert "zstd" not in dynamic_names(project.file("app"))


def test_decoder_is_free_of_the_rules_for_its_user(project):
    with_modules(project, a=80).define(
        """set(CMAKE_C_CLANG_TIDY false)
        set(CMAKE_C_STANDARD 90)
        set(CMAKE_C_FLAGS "-Werror -Wtraditional -flto")
        add_compile_options(-include nowhere.h)
        add_executable(app main.c check.c)
        set_target_properties(app PROPERTIES C_CLANG_TIDY "" COMPILE_OPTIONS -w C_STANDARD 99)
        embed_fatbin(app a.fatbin SOLID)""",
        "C",
    ).build()
    run(project.file("app"), status=7)


def test_installed_static_libraries_need_nothing_else(scratch):
    library = with_modules(Project(scratch / "library"), a=80, b=90)
    library.write("other.c", checker(dict(b=90), "other"))
    library.define(
        """add_library(one STATIC check.c)
        embed_fatbin(one a.fatbin b.fatbin SOLID)
        add_library(two STATIC other.c)
        embed_fatbin(two b.fatbin SOLID)
        install(TARGETS one two EXPORT all)
        install(EXPORT all DESTINATION cmake)""",
        "C",
    ).build()
    run("cmake", "--install", library.binary, "--prefix", scratch / "installed")
    shutil.rmtree(library.binary)
    user = Project(scratch / "user")
    user.write("main.c", "int check(void), other(void);\nint main() { return check() + other(); }")
    user.define(
        """add_executable(app main.c)
        target_link_libraries(app one two)
        add_executable(whole main.c)
        target_link_libraries(whole $<LINK_LIBRARY:WHOLE_ARCHIVE,one,two>)""",
        "C",
        package=f'include("{scratch}/installed/cmake/all.cmake")',
    ).build()
    for app in map(user.file, ("app", "whole")):
        run(app, status=14)
        assert "zstd" not in dynamic_names(app)


def test_users_own_zstd_stays_its_own(project):
    with_modules(project, a=80)
    project.write(
        "main.c",
        """#include <stdlib.h>
        int check(void);
        void* ZSTD_createDCtx(void) { abort(); }
        void ZSTD_decompressDCtx(void) { abort(); }
        void ZSTD_trace_decompress_begin(void) { abort(); }
        unsigned ZSTD_isError(size_t);
        int main(void) { return check() + ZSTD_isError(0); }""",
    )
    project.define(
        """add_executable(app main.c check.c)
        embed_fatbin(app a.fatbin SOLID)
        target_link_libraries(app zstd)""",
        "C",
    ).build()
    run(project.file("app"), status=7)
    assert "U ZSTD_isError" in run("nm", "-D", project.file("app")).stdout


@pytest.mark.parametrize("is_named", [True, False])
def test_shared_zstd_is_linked_if_named_or_alone(project, scratch, is_named):
    shared = scratch / "zstd/libzstd.so"
    shared.parent.mkdir()
    shutil.copy(run("gcc", "-print-file-name=libzstd.so").stdout.strip(), shared)
    with_modules(project, a=80)
    project.define("add_executable(app main.c check.c)\nembed_fatbin(app a.fatbin SOLID)", "C")
    messages = project.configure(
        f"-DFATBIN_ZSTD_LIBRARY={shared}" if is_named else f"-DCMAKE_LIBRARY_PATH={shared.parent}"
    )
    assert (f"SOLID links {shared}, since there is no" in messages) != is_named
    assert str(shared) in project.build("--verbose")
    run(project.file("app"), status=7)
    assert "libzstd.so" in dynamic_names(project.file("app"))


def test_pack_is_opened_once_and_closed_with_its_library(project):
    with_modules(project, a=80, b=90)
    project.write(
        "counts.c",
        """#include <stdio.h>
        void* __real_fatbin2_open(void*, size_t, void*);
        void __real_fatbin2_close(void*);
        void* __wrap_fatbin2_open(void* data, size_t size, void* why) {
          puts("open");
          return __real_fatbin2_open(data, size, why);
        }
        void __wrap_fatbin2_close(void* pack) { puts("close"); __real_fatbin2_close(pack); }""",
    )
    project.write(
        "main.c",
        """#include <dlfcn.h>
        #include <stdio.h>
        int main(int argc, char** argv) {
          void* library = dlopen(argv[1], RTLD_NOW);
          int status = ((int (*)(void))dlsym(library, "check"))();
          dlclose(library);
          puts("unloaded");
          return status;
        }""",
    )
    project.define(
        """add_library(lib MODULE check.c counts.c)
        embed_fatbin(lib a.fatbin b.fatbin SOLID)
        target_link_options(lib PRIVATE LINKER:--wrap=fatbin2_open,--wrap=fatbin2_close)
        add_executable(app main.c)
        target_link_libraries(app ${CMAKE_DL_LIBS})""",
        "C",
    ).build()
    output = run(project.file("app"), project.file("liblib.so"), status=7).stdout
    assert output.split() == ["open", "close", "unloaded"]


def test_cross_build_for_windows(project):
    codecs = dependency("windows/Library")
    with_modules(project, a=80, b=90).define(
        """add_library(lib STATIC check.c)
        embed_fatbin(lib a.fatbin b.fatbin SOLID)
        add_executable(app main.c)
        target_link_libraries(app lib)""",
        "C",
    ).configure(
        *("-DCMAKE_SYSTEM_NAME=Windows", "-DCMAKE_SYSTEM_PROCESSOR=AMD64"),
        f"-DCMAKE_C_COMPILER={program('x86_64-w64-mingw32-gcc')}",
        f"-DFATBIN_ZSTD_INCLUDE_DIR={codecs}/include",
        f"-DFATBIN_ZSTD_LIBRARY={codecs}/lib/zstd.lib",
    )
    project.build()
    wine(project.file("app.exe"), env={"WINEPATH": codecs / "bin"}, status=7)
