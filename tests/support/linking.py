"""Sources and projects for the tests of device linking."""

from support.samples import compiled
from support.tools import read, run

SOURCES = {
    "base/include/base.h": "__device__ int base(int);\n",
    "base/base.cu": '#include "base.h"\n__device__ int base(int x) { return x + BASE; }\n',
    "left.cu": '#include "base.h"\n__device__ int left(int x) { return base(x) * 2; }\n',
    "right.cu": '#include "base.h"\n__device__ int right(int x) { return base(x) + BASE; }\n',
    "own.cu": 'extern "C" __global__ void own(int* out) { *out = 7; }\n',
    "main.cu": """__device__ int left(int);
        __device__ int right(int);
        extern "C" __global__ void answer(int* out) { *out = left(*out) + right(*out) + BASE; }
        """,
}
ANSWER = 53  # for an input of 1

# The runtime must know the library's kernel too, which it does only after registration.
PROGRAM = """#include <cstdio>
__device__ int left(int);
__device__ int right(int);
__global__ void answer(int* out) { *out = left(1) + right(1) + 10; }
int main() {
  int* out;
  int result = 0;
  if (cudaMalloc(&out, sizeof result) != cudaSuccess) return 77;
  answer<<<1, 1>>>(out);
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  std::printf("%d\\n", result);
}
"""

DEVICE_LAUNCH = """__global__ void child(int* out) { *out += 41; }
extern "C" __global__ void parent(int* out) { child<<<1, 1>>>(out); }
"""

ARCHIVE_PARTS = "__device__ int base = 40;\n__device__ int twice(int x) { return 2 * x; }\n"
ARCHIVE_USER = """extern __device__ int base;
__device__ int twice(int);
extern "C" __global__ void answer(int* out) { *out = base + twice(1); }
"""


def archive_project(project, rest):
    """k gives 42, with the help of parts.o, libparts.a or the imported target `outside`."""
    project.write("k.cu", ARCHIVE_USER)
    project.write("parts.cu", ARCHIVE_PARTS)
    project.write("parts.o", read(compiled("o", "-dc", "-arch=sm_90", source=ARCHIVE_PARTS)))
    run("ar", "rcs", "libparts.a", "parts.o", cwd=project.source)
    return project.define(
        f"""add_library(outside STATIC IMPORTED)
        set_property(TARGET outside PROPERTY IMPORTED_LOCATION ${{CMAKE_SOURCE_DIR}}/libparts.a)
        add_fatbin(k COMPILER nvrtc ARCHITECTURES 90-real SOURCES k.cu {rest})"""
    )


def write_sources(project, keywords=""):
    for name, text in SOURCES.items():
        project.write(name, text)
    project.write(
        "base/CMakeLists.txt",
        f"""add_fatbin(base SOURCES base.cu RELOCATABLE {keywords}
          INCLUDE_DIRECTORIES include COMPILE_DEFINITIONS BASE=10)""",
    )


def diamond(project, keywords="", architectures="90-real"):
    """k uses left and right, which both use base. `right` has two sources."""
    write_sources(project, keywords)
    return project.define(
        f"""set(FATBIN_ARCHITECTURES {architectures})
        add_fatbin(k SOURCES main.cu LINK_LIBRARIES left right {keywords})
        add_subdirectory(base)
        add_fatbin(left SOURCES left.cu RELOCATABLE LINK_LIBRARIES base {keywords})
        add_fatbin(right SOURCES right.cu own.cu RELOCATABLE LINK_LIBRARIES base {keywords})"""
    )


def nvcc_built_program(project, form="", through_library=False):
    write_sources(project)
    project.write("program.cu", PROGRAM)
    holder = "holder" if through_library else "app"
    return project.define(
        f"""set(CMAKE_CUDA_ARCHITECTURES 90-real)
        add_subdirectory(base)
        add_fatbin(both SOURCES left.cu right.cu RELOCATABLE LINK_LIBRARIES base)
        add_executable(app program.cu)
        set_target_properties(app PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
        target_link_options(app PRIVATE $<HOST_LINK:LINKER:--gc-sections>)
        if({through_library})
          add_library(holder STATIC)
          target_link_libraries(app holder)
        endif()
        embed_fatbin({holder} both {form})""",
        "C CUDA",
    )
