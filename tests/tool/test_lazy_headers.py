"""The functions that runtime/lazy stands in for, against the headers of each toolkit."""

import re

import pytest

from support.lazy import RUNTIME, wrapped_functions
from support.tools import dependency, run, toolkit, write

TOOLKITS = ["cuda-12.4", "cuda-12.9", "default", "cuda-newest"]

# These have a parameter that might be the address of a kernel or variable, but is something else.
HARMLESS = re.compile(
    "|".join(
        [
            # A handle, which another call has given.
            r"__cudaLaunchKernel|cudaLibrary\w+",
            # Data, on the host or on the GPU.
            r"cudaMem(cpy|Advise|Prefetch|RangeGet|Discard)(?!\w*Symbol)\w*",
            r"cudaPointerGetAttributes|cudaGraph\w*Memcpy(?!\w*Symbol)\w*",
            # They only write.
            r"cudaGraph\w*GetParams",
            # A name as text, a host function, or a table of the driver.
            r"cudaGetDriverEntryPoint\w*|cudaGetExportTable",
        ]
    )
)


def include_folder(name):
    root = toolkit() if name == "default" else dependency(name)
    return next(root.glob("**/include/cuda_runtime_api.h"), root / "include/x").parent


def parameters_of(text):
    words = [" ".join(word.split("=")[0].split()) for word in text.split(",")]
    return [word for word in words if word not in ("", "void")]


def read_headers(folder):
    """The functions with their parameters, and the structs that can hold a kernel."""
    source = write("api.c", "#include <cuda_runtime_api.h>\n")
    text = "".join(
        run("gcc", "-E", "-P", f"-I{folder}", *options, source).stdout
        for options in ([], ["-DCUDA_API_PER_THREAD_DEFAULT_STREAM"])
    )
    for name in ("host_runtime.h", "device_functions.h"):
        text += re.sub(r"/\*.*?\*/", "", (folder / "crt" / name).read_text(), flags=re.S)
    found = re.findall(r"\bextern\b[^;{}#]*?\b(_*cuda\w+)\s*\(([^;{}()]*)\)\s*;", text)
    structs = re.findall(r"struct [^;{}]*?(\w+)\s*\{((?:[^{}]|\{[^{}]*\})*)\}", text)
    holders = {name for name, body in structs if re.search(r"void ?\* ?(func|kern|symbol)", body)}
    holders |= {name for name, body in structs if holders & set(re.findall(r"\w+", body))}
    return {name: parameters_of(parameters) for name, parameters in found}, holders


def may_name_something(parameter, holders):
    return bool(
        re.search(r"const void ?\*|fatCubin|(?i:\b(func|symbol|entry)\w*$)", parameter)
        or holders & set(re.findall(r"\w+", parameter))
    )


def shape(parameter):
    """How it is passed."""
    if re.search(r"\*|size_t|cuda(Stream|Graph|GraphExec|GraphNode|Kernel)_t", parameter):
        return "word"
    return "dim3" if re.search("dim3|struct dimensions", parameter) else "int"


@pytest.mark.parametrize("cuda", TOOLKITS)
def test_every_function_that_takes_a_kernel_or_symbol_is_wrapped(cuda):
    functions, holders = read_headers(include_folder(cuda))
    assert {"cudaKernelNodeParams", "cudaGraphNodeParams"} <= holders
    assert {"cudaLaunchKernel_ptsz", "__cudaRegisterVar", "cudaGetFuncBySymbol"} <= set(functions)
    wrapped = wrapped_functions()
    assert [
        name
        for name, parameters in functions.items()
        if any(may_name_something(parameter, holders) for parameter in parameters)
        and name not in wrapped
        and not HARMLESS.fullmatch(name.removesuffix("_ptsz"))
    ] == []

    ours = run("gcc", "-E", "-P", RUNTIME / "lazy/all.c").stdout
    for name, text in re.findall(r"__wrap_(\w+) *\(([^()]*)\)", ours):
        if name in functions and not name.endswith(("Texture", "Surface")):
            theirs = [shape(parameter) for parameter in functions[name]]
            spare = ["word"] * (name == "cudaGraphAddNode" and len(theirs) == 5)
            assert [shape(parameter) for parameter in parameters_of(text)] == theirs + spare, name


@pytest.mark.parametrize("cuda", TOOLKITS)
def test_every_registration_that_the_runtime_offers_is_wrapped(cuda):
    library = next((include_folder(cuda).parent).glob("lib*/libcudart.so"))
    names = re.findall(r" (__cuda(?:Register|Unregister)\w+)", run("nm", "-D", library).stdout)
    assert len(names) > 5 and set(names) <= set(wrapped_functions())
    # The runtime tells the releases apart by this function.
    symbols = run("nm", library.with_name("libcudart_static.a")).stdout
    assert (" cudaLaunchCooperativeKernelMultiDevice\n" in symbols) == cuda.startswith("cuda-12")


@pytest.mark.parametrize("cuda", TOOLKITS)
def test_structs_and_constants_agree(cuda):
    claims = [
        "offsetof(struct cudaKernelNodeParams, func) == 0",
        "offsetof(struct cudaGraphNodeParams, kernel.func) == offsetof(struct any_node, kernel)",
        "offsetof(struct cudaGraphNodeParams, type) == 0 && cudaGraphNodeTypeKernel == 0",
        "sizeof(dim3) == sizeof(struct dimensions)",
        "cudaDevAttrComputeCapabilityMajor == 75 && cudaDevAttrComputeCapabilityMinor == 76",
        "CUDART_VERSION / 1000 == 12 || CUDART_VERSION / 1000 == 13",
    ]
    if cuda.startswith("cuda-12"):
        claims.append("sizeof(struct cudaLaunchParams) == sizeof(struct launch)")
    lines = ["#include <cuda_runtime_api.h>", '#include "lazy/all.c"']
    lines += [f'_Static_assert({claim}, "");' for claim in claims]
    source = write("claims.c", "\n".join(lines) + "\n")
    run("gcc", "-fsyntax-only", f"-I{include_folder(cuda)}", f"-I{RUNTIME}", source)


@pytest.mark.parametrize("compiler", [["gcc", "-std=c99"], ["g++", "-xc++", "-std=c++11"]])
def test_runtime_compiles_without_warnings(compiler):
    warnings = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"]
    run(*compiler, *warnings, "-O2", "-c", RUNTIME / "lazy/all.c")
