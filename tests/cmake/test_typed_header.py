"""<name>.fatbin.hpp without a GPU. tests/gpu/typed_launches/ has the cases and the mock driver."""

import shutil

import pytest

from support.project import count
from support.tools import DATA, ROOT, fatbin, program, run, toolkit, write

CASES = ROOT / "tests/gpu/typed_launches"
EXAMPLE = ROOT / "examples/typed_launch"
RUNTIME = ROOT / "runtime/module"

# Instantiates every template, as a member of a class that is visible outside its library.
USES = """#include <fatbin/embedded.hpp>
#ifdef _WIN32
#include <windows.h>
#endif
struct Size { unsigned x, y, z; };
struct Holder {
  fatbin::Module module;
  fatbin::Kernel<void(Size, float*)> kernel;
};
int use(const Holder& holder, long count, fatbin::Stream stream) {
  holder.kernel({count, Size{1, 2, 3}, count, stream}, {}, nullptr);
  holder.module.kernel<void()>("k")(fatbin::Launch({1, count}, 2).cluster(2).cooperative());
  holder.module.variable<float>("v").set(2);
  holder.module.variable<int[2][2]>("v").set({});
  return holder.module.variable<int[]>("v").get()[0] + *holder.module.variable<int>("v").address();
}
"""

PTX = """.version 8.0
.target sm_80
.address_size 64
.visible .entry {name}()
{{
ret;
}}
"""

NAMES_ITS_KERNEL = """#include "own.fatbin.hpp"
std::string NAME() { return own_module().kernel_names().at(0); }
"""


def test_cases_on_a_mock_driver_with_thread_sanitizer(project):
    shutil.copytree(CASES, project.source)
    project.configure("-DCMAKE_CXX_FLAGS=-fsanitize=thread -Wall -Wextra -Wpedantic -Werror")
    project.build("--target", "on_mock")
    # ThreadSanitizer of GCC 12 cannot cope with the addresses that newer kernels choose.
    command = ["setarch", "-R", project.file("on_mock")]
    env = {"LD_LIBRARY_PATH": project.file("mock")}
    assert run(*command, env=env).output.endswith("variables without PTX\n0 failures\n")
    # The pack's images for sm_80 include PTX, which an sm_90 can use.
    assert "unpacked: sm_80 sm_90\n" in run(*command, env=env | {"ONE_GPU": 1}).stdout


@pytest.mark.parametrize("compiler", ["g++", "clang++", "x86_64-w64-mingw32-g++-posix", "nvcc"])
def test_it_compiles_without_warnings(compiler):
    warnings = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror"]
    if compiler == "nvcc":
        flags = ["-x", "cu", "-c", "-Werror=all-warnings", f"-Xcompiler={','.join(warnings)}"]
    else:
        flags = ["-fsyntax-only", "-Wpedantic", *warnings]
    flags += ["-fno-rtti"] if compiler == "clang++" else []
    result = run(program(compiler), "-std=c++17", *flags, f"-I{RUNTIME}", write("uses.cpp", USES))
    assert result.output == ""


def test_mistakes_that_do_not_compile():
    source = """#include <fatbin/module.hpp>
    fatbin::Kernel<int(int)>* a = nullptr; auto size_a = sizeof *a;
    fatbin::Kernel<void(int&)>* b = nullptr; auto size_b = sizeof *b;"""
    command = ["g++", "-fsyntax-only", f"-I{RUNTIME}", write("wrong.cpp", source)]
    errors = run(*command, "-std=c++17", status=1).stderr
    assert "as void(Parameters...)" in errors and "takes its parameters by value" in errors
    assert "needs C++17" in run(*command, "-std=c++14", "-Wfatal-errors", status=1).stderr


def test_libraries_keep_their_own_module_of_one_name(project):
    for name in "abcd":
        ptx = write(f"{name}.ptx", PTX.format(name=f"in_{name}"))
        file = project.write(f"{name}/own.fatbin", "")
        fatbin(f"--create={file}", "--compress=false", f"--image3=kind=ptx,sm=80,file={ptx}")
    project.write("own.cpp", NAMES_ITS_KERNEL)
    project.write(
        "main.cpp",
        """#include <cstdio>
        #include <stdexcept>
        #include <string>
        std::string a(), b(), c(), d();
        int main(int argc, char**) try {
          std::puts(argc > 1 ? "unused" : (a() + b() + c() + d()).c_str());
        } catch (const std::runtime_error& error) {
          std::puts(error.what());
        }""",
    )
    project.define(
        f"""set(CMAKE_CXX_STANDARD 17)
        add_library(a SHARED own.cpp)
        add_library(b SHARED own.cpp)
        add_library(c STATIC own.cpp)
        add_library(d STATIC own.cpp)
        foreach(name a b c d)
          target_compile_definitions(${{name}} PRIVATE NAME=${{name}})
          embed_fatbin(${{name}} ${{name}}/own.fatbin)
        endforeach()
        add_executable(app main.cpp)
        target_link_libraries(app a b c d)
        add_library(cuda SHARED "{CASES}/mock_driver.cpp")
        target_include_directories(cuda PRIVATE "{toolkit()}/include")
        set_target_properties(cuda PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY mock)
        add_library(old SHARED dump.c)
        set_source_files_properties(dump.c PROPERTIES HEADER_FILE_ONLY ON)
        set_target_properties(old PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LINKER_LANGUAGE CXX
                              LIBRARY_OUTPUT_DIRECTORY old)""",
        "CXX",
    ).build()

    def output(driver, *words):
        return run(
            project.file("app"), *words, env={"LD_LIBRARY_PATH": project.file(driver)}
        ).stdout

    assert output("mock") == "in_ain_bin_cin_d\n"
    assert "Update it to release 550" in output("old")
    assert output("old", "nothing is loaded at start-up") == "unused\n"
    project.write("../build/broken/libcuda.so.1", "")
    assert "There is no NVIDIA driver: " in output("broken")
    assert "own_module" not in run("nm", "-D", project.file("liba.so")).stdout
    assert "libcu" not in run("readelf", "-d", project.file("liba.so")).stdout


def test_example_builds_and_a_kernel_edit_compiles_no_host_code(project):
    assert "Warning" not in project.copy_example("typed_launch").configure()
    assert count(project.actions(), "Building CXX") == 1
    no_gpu = {"CUDA_VISIBLE_DEVICES": ""}
    assert "No GPU" in run(project.file("typed_launch"), status=77, env=no_gpu).stdout
    project.edit("kernels.cu", "+ bias", "- bias")
    actions = project.actions()
    assert count(actions, "Linking CXX") == 1 and count(actions, "Building CXX") == 0


def test_example_is_no_longer_than_its_twin():
    def code(path):
        lines = [line.split("//")[0].strip() for line in path.read_text().splitlines()]
        return [line for line in lines if line]

    twin = DATA / "typed_launch_twin.cu"
    run(program("nvcc"), "-cuda", f"-I{EXAMPLE}", twin)
    assert len(code(EXAMPLE / "main.cpp")) <= len(code(twin))


@pytest.mark.parametrize("compiler, flags", [("g++", []), ("clang++", ["-fno-rtti"])])
def test_module_is_unloaded_with_its_library_but_not_at_exit(project, compiler, flags):
    ptx = write(
        "k.ptx", PTX.format(name="_Z1kPfi").replace("()", "(\n.param .u64 a,\n.param .u32 b\n)")
    )
    file = project.write("own.fatbin", "")
    fatbin(f"--create={file}", "--compress=false", f"--image3=kind=ptx,sm=80,file={ptx}")
    project.write(
        "own.cpp",
        """#include "own.fatbin.hpp"
        struct Last { ~Last() { own_module().kernel<void(const float*, int)>("k"); } } last;
        extern "C" int use() try {
          own_module().kernel<void(int*, int)>("k");
          return 1;
        } catch (const fatbin::Error&) { return 0; }""",
    )
    project.write(
        "main.cpp",
        """#include <dlfcn.h>
        #include <cstdio>
        #include "mock_driver.hpp"
        int main(int, char** argv) {
          for (int round = 0; round < 4; ++round) {
            void* library = dlopen(argv[1], RTLD_NOW);
            if (reinterpret_cast<int (*)()>(dlsym(library, "use"))() != 0) return 1;
            if (round < 3) dlclose(library);
            std::printf("%d %d,", mock::loads.load(), mock::unloads.load());
          }
        }""",
    )
    project.env = {"CXX": program(compiler)}
    project.define(
        f"""set(CMAKE_CXX_STANDARD 17)
        add_library(own MODULE own.cpp)
        target_compile_options(own PRIVATE {" ".join(flags)})
        embed_fatbin(own own.fatbin)
        add_library(cuda SHARED "{CASES}/mock_driver.cpp")
        target_include_directories(cuda PUBLIC "{toolkit()}/include" "{CASES}")
        set_target_properties(cuda PROPERTIES SOVERSION 1)
        add_executable(app main.cpp)
        target_link_libraries(app cuda)""",
        "CXX",
    ).build()
    assert run(project.file("app"), project.file("libown.so")).stdout == "1 1,2 2,3 3,4 3,"
