"""Programs for `shrink --solid`, on mocks of the CUDA runtime and of the driver."""

import contextlib
import hashlib
import os
import shutil
from pathlib import Path

from support.container import sections, slots
from support.front_ends import CARRIED
from support.project import Project
from support.shrinking import module
from support.tools import BUILD, DATA, DEPS, ROOT, dependency, read, run, write

NEW_PATCHELF = "packaging/bin/patchelf"
INCLUDE = f"-I{ROOT}/runtime/loader/include"

# What nvcc generates for a module with one kernel.
MODULE = r"""void** __cudaRegisterFatBinary(const void*);
void __cudaRegisterFunction(void**, void (*)(void), const char*, const char*);
__asm__(".pushsection .nv_fatbin, \"a\"\n.balign 8\ndata@: .incbin \"FILE\"\n.popsection");
extern const char data@[] __attribute__((visibility("hidden")));
static const struct { int magic, version; const void *data, *more; } wrapper
  __attribute__((section(".nvFatBinSegment"), aligned(8))) = {0x466243b1, 1, data@, 0};
static void** handle;
int variable@;
void k@(void) { variable@ = 1; }
__attribute__((constructor)) static void enter(void) {
  handle = __cudaRegisterFatBinary(&wrapper);
  __cudaRegisterFunction(handle, k@, "", "k@");
}
"""

# Does what each word stands for.
USER = r"""#define _GNU_SOURCE
#include <dlfcn.h>
#include <fatbin_solid.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
int cudaLaunchKernel(const void*);
void k0(void), k1(void), k2(void);
static int use(const void* host) { return cudaLaunchKernel(host); }
static void* use_all(void* failed) { return use(k0) || use(k1) || use(k2) ? failed : 0; }
__attribute__((visibility("default"))) const void* kernel(void) { return k2; }
__attribute__((visibility("default"))) int work(char** words) {
  int failures = 0, status = 0;
  pthread_t threads[8];
  for (; *words; ++words) {
    switch (**words) {
      case '0': failures += use(k0); break;
      case '1': failures += use(k1); break;
      case '2': failures += use(k2); break;
      case 'a': failures += fatbin_load_all(); break;
      case 'e': setenv("CUDA_MODULE_LOADING", "EAGER", 1); break;
#ifndef NO_DLSYM
      case 'n': failures += dlsym(RTLD_NEXT, "work") || !dlsym(RTLD_NEXT, "malloc"); break;
#endif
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

# `+FILE` opens a library, `-` closes it, `!` launches its kernel from here, and `s` starts CUDA.
# Any other word goes to the library.
OPENER = r"""#include <dlfcn.h>
#include <stdio.h>
int cudaFree(void*), cudaLaunchKernel(const void*);
int main(int count, char** words) {
  void* library = 0;
  const char* name = 0;
  int failures = 0;
  while (*++words) {
    char* one[] = {*words, 0};
    if (**words == '+' && !(library = dlopen(name = *words + 1, RTLD_NOW))) return puts(dlerror());
    else if (**words == '+') continue;
    else if (**words == 's') cudaFree(0);
    else if (**words == '!')
      failures += cudaLaunchKernel(((void* (*)())dlsym(library, "kernel"))());
    else if (**words != '-') failures += ((int (*)(char**))dlsym(library, "work"))(one);
    else if (!dlclose(library)) puts(dlopen(name, RTLD_NOW | RTLD_NOLOAD) ? "open" : "closed");
    fflush(stdout);
  }
  return failures != 0;
}
"""


def built_once(name, *command):
    """The output of a compiler, kept for all tests until a mock changes."""
    files = sorted(DATA.glob("mock_*.c"))
    key = hashlib.sha256(repr((command, [read(file) for file in files])).encode()).hexdigest()[:16]
    path = BUILD / "samples" / key / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        run(*command, "-o", own := path.with_name(f"{os.getpid()}"))
        with contextlib.suppress(FileExistsError):
            path.hardlink_to(own)
    return path


def mock(shared=None, *options, compiler="gcc"):
    """The runtime as an object, or as the library of the release `shared`."""
    command = [compiler, "-fPIC", *options, DATA / "mock_cudart.c"]
    if shared:
        name = f"libcudart.so.{shared}"
        return built_once(name, *command, "-shared", "-Wl,-z,relro,-z,now", f"-Wl,-soname={name}")
    return built_once("mock.o", *command, "-c", "-fvisibility=hidden")


def with_mocks(compiler="gcc", **more):
    driver = built_once("libcuda.so.1", compiler, "-shared", "-fPIC", DATA / "mock_driver.c")
    folders = [driver.parent, *(mock(release).parent for release in (11, 12, 13))]
    return {"LD_LIBRARY_PATH": ":".join(map(str, folders)), **more}


def module_source(number, file=None):
    text = MODULE.replace("@", str(number))
    return write(f"m{number}.c", text.replace("FILE", str(file or module(number))))


def link(output, *options, modules=None, runtime=None, compiler="gcc"):
    sources = [*(modules or map(module_source, range(3))), write("user.c", USER)]
    if "-shared" not in options:
        sources.append(write("main.c", MAIN))
    runtime = runtime or mock(compiler=compiler)
    run(compiler, "-O2", "-fPIC", *options, INCLUDE, *sources, runtime, "-o", output)
    return output


def opener(*options):
    run("gcc", *options, write("opener.c", OPENER), mock(13), "-o", "opener")
    return "./opener"


def events(*command, env=None, **options):
    for old in Path().glob("seen*"):
        old.unlink()
    return run(*command, env=with_mocks(**(env or {})), **options).stdout.splitlines()


def seen():
    """The slots of each fatbin that the driver has got."""
    return [slots(file) for file in sorted(Path().glob("seen*"))]


def is_solid(file, name=".nv_fatbin"):
    found = dict(sections(read(file)))
    return b"FATSOLID" in found[name] and ".fatbin_lazy" in found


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
    for library in dependency(cuda).glob("lib/libcudart.so.12") if cuda else []:
        shutil.copy(library, project.binary)
    return project.binary
