"""Programs with the runtime of shrink_fatbins(SOLID), on a mock of the CUDA runtime."""

import contextlib
import hashlib
import os
import re
import shutil
from pathlib import Path

from support.container import slots
from support.front_ends import CARRIED
from support.project import Project
from support.shrinking import module
from support.tools import BUILD, DATA, DEPS, ROOT, dependency, read, run, write

RUNTIME = ROOT / "runtime"

# What nvcc generates for a module with a kernel, a variable and an instance of a template.
MODULE = r"""#include <stdlib.h>
void** __cudaRegisterFatBinary(const void*);
void __cudaRegisterFatBinaryEnd(void**), __cudaUnregisterFatBinary(void**);
void __cudaRegisterFunction(void**, void (*)(void), const char*, const char*, int,
                            void*, void*, void*, void*, void*);
void __cudaRegisterVar(void**, void*, const char*, const char*, int, size_t, int, int);
void __cudaRegisterHostVar(void**, const char*, void*, size_t);
__asm__(".pushsection .nv_fatbin, \"a\"\n.balign 8\ndata@: .incbin \"FILE\"\n.popsection");
extern const char data@[] __attribute__((visibility("hidden")));
static const struct { int magic, version; const void *data, *more; } wrapper
  __attribute__((section(".nvFatBinSegment"), aligned(8))) = {0x466243b1, 1, data@, 0};
static void** handle;
int variable@;
void k@(void) { variable@ = 1; }
__attribute__((weak)) void instance(void) {}
static void leave(void) { __cudaUnregisterFatBinary(handle); }
__attribute__((constructor)) static void enter(void) {
  handle = __cudaRegisterFatBinary(&wrapper);
  __cudaRegisterFunction(handle, k@, "", "k@", -1, 0, 0, 0, 0, 0);
  __cudaRegisterFunction(handle, instance, "", "instance@", -1, 0, 0, 0, 0, 0);
  MORE
  __cudaRegisterVar(handle, &variable@, "", "variable@", 0, 4, 0, 0);
  __cudaRegisterFatBinaryEnd(handle);
  atexit(leave);
}
"""

# Names the kernel or variable that each word stands for.
USER = r"""#include <fatbin_solid.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
int cudaGetSymbolSize(size_t*, const void*);
void k0(void), k1(void), k2(void), instance(void);
extern int variable1;
static int use(const void* host) { return cudaGetSymbolSize(0, host); }
static void* use_all(void* failed) { return use(k0) || use(k1) || use(k2) ? failed : 0; }
__attribute__((visibility("default"))) int work(char** words) {
  int failures = 0, status = 0;
  pthread_t threads[8];
  for (; *words; ++words) {
    switch (**words) {
      case '0': failures += use(k0); break;
      case '1': failures += use(k1); break;
      case '2': failures += use(k2); break;
      case 'i': failures += use(instance); break;
      case 'v': failures += use(&variable1); break;
      case 'n': failures += !use(0) + !use(words); break;
      case 'a': failures += fatbin_load_all(); break;
      case 'f': if (fork()) { wait(&status); failures += status; } break;
      case 't':
        for (int n = 0; n < 8; ++n) pthread_create(&threads[n], 0, use_all, words);
        for (int n = 0; n < 8; ++n) { void* r; pthread_join(threads[n], &r); failures += !!r; }
    }
  }
  return failures != 0;
}
"""
MAIN = "int work(char**);\nint main(int count, char** words) { return work(words + 1); }\n"


def wrapped_functions():
    text = (RUNTIME / "lazy/all.c").read_text()
    expanded = run("gcc", "-E", "-xc", f"-I{RUNTIME}/lazy", "-", input=text).stdout
    return sorted(set(re.findall(r"__wrap_(\w+) *\(", expanded)))


def built_once(name, *command):
    """The output of a compiler, kept for all tests until the runtime or the mock changes."""
    files = [*sorted(RUNTIME.rglob("*.[ch]")), DATA / "mock_cudart.cpp"]
    key = hashlib.sha256(repr((command, [read(file) for file in files])).encode()).hexdigest()[:16]
    path = BUILD / "samples" / key / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        run(*command, "-o", own := path.with_name(f"{os.getpid()}"))
        with contextlib.suppress(FileExistsError):
            path.hardlink_to(own)
    return path


def mock(shared=False):
    source = DATA / "mock_cudart.cpp"
    if shared:
        return built_once("libmock.so", "g++", "-shared", "-fPIC", source)
    return built_once("mock.o", "g++", "-c", "-fPIC", "-fvisibility=hidden", source)


def runtime(*options):
    """The words that link it."""
    objects = [
        built_once(f"{Path(file).stem}.o", "gcc", "-c", "-fPIC", "-O1", *options, RUNTIME / file)
        for file in ("lazy/all.c", "pack.c")
    ]
    return [*objects, "-lzstd", *(f"-Wl,--wrap={name}" for name in wrapped_functions())]


def module_source(number, more="", file=None):
    text = MODULE.replace("MORE", more).replace("@", str(number))
    return write(f"m{number}.c", text.replace("FILE", str(file or module(number))))


def link(output, *options, modules=None, shared_runtime=False, with_runtime=True):
    sources = [*(modules or map(module_source, range(3))), write("user.c", USER)]
    if "-shared" not in options:
        sources.append(write("main.c", MAIN))
    sanitizers = [word for word in options if word.startswith("-fsanitize")]
    run(
        *("gcc", "-O2", "-fPIC", *options, f"-I{RUNTIME}/lazy/include", *sources),
        *(runtime(*sanitizers) if with_runtime else []),
        *(mock(shared_runtime), "-lstdc++", "-o", output),
    )
    return output


def events(*command, **options):
    for old in Path().glob("seen*"):
        old.unlink()
    lines = run(*command, **options).stdout.splitlines()
    return [line for line in lines if line != "start"]


def named(lines, verb):
    return [line.split()[1] for line in lines if line.startswith(f"{verb} ")]


def seen():
    """The slots of each fatbin that the mock has read."""
    return [slots(file) for file in sorted(Path().glob("seen*"))]


LAUNCH_FILES = ["libops.so", "liblauncher.so", "host", "separate", "managed", "nested", "lto"]
LAUNCH_FLAVOURS = {
    "static": ["-DCMAKE_CUDA_ARCHITECTURES=80;90"],
    "shared": [
        "-DCMAKE_CUDA_ARCHITECTURES=80;90",
        "-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared",
        "-DCMAKE_CUDA_FLAGS=--default-stream=per-thread",
        "-DCMAKE_BUILD_TYPE=Release",
    ],
    "jit": ["-DCMAKE_CUDA_ARCHITECTURES=80"],
}
OLDER_BUILDS = [("static", "cuda-12.4"), ("shared", "cuda-12.9")]


def build_launches(flavour, cuda=None):
    """The folder with LAUNCH_FILES. A toolkit that is missing here may have built it elsewhere."""
    carried = CARRIED / f"solid-{cuda}-{flavour}"
    if cuda and not (DEPS / cuda).exists() and carried.exists():
        return carried
    project = Project(Path.cwd())
    shutil.copytree(ROOT / "tests/gpu/solid_launches", project.source)
    options = []
    if cuda:
        project.env = {"CUDAToolkit_ROOT": dependency(cuda)}
        options.append(f"-DCMAKE_CUDA_COMPILER={dependency(cuda)}/bin/nvcc")
    project.configure(*LAUNCH_FLAVOURS[flavour], *options)
    output = project.build()
    assert "stay out" not in output
    assert ("CUDA 12 needs all modules" in output) == (flavour != "shared" and cuda is not None)
    for library in dependency(cuda).glob("lib/libcudart.so.12") if cuda else []:
        shutil.copy(library, project.binary)
    return project.binary
