"""With -concat, NVIDIA's library and NVIDIA's command give different bytes."""

import ctypes
import itertools

from support.container import entries
from support.samples import cubin, ptx
from support.tools import DATA, PREFIX, dependency, read


def packed_by(library, images):
    handle, size = ctypes.c_void_p(), ctypes.c_size_t()
    options = (ctypes.c_char_p * 1)(b"-concat")
    assert library.nvFatbinCreate(ctypes.byref(handle), options, ctypes.c_size_t(1)) == 0
    for function, data, *texts in images:
        add = getattr(library, f"nvFatbinAdd{function}")
        assert add(handle, data, ctypes.c_size_t(len(data)), *texts) == 0
    assert library.nvFatbinSize(handle, ctypes.byref(size)) == 0
    result = ctypes.create_string_buffer(size.value)
    assert library.nvFatbinGet(handle, result) == 0
    library.nvFatbinDestroy(ctypes.byref(handle))
    return result.raw


def test_library_groups_even_a_single_image():
    theirs = ctypes.CDLL(dependency("cuda-newest/lib/libnvfatbin.so"))
    ours = ctypes.CDLL(next(PREFIX.glob("lib*/libfatbin_nvfatbin.so")))
    images = [("Cubin", read(cubin(sm)), sm.encode(), b"k.cu") for sm in ("80", "90", "100f")]
    images += [("PTX", read(ptx(sm)), sm.encode(), None, b"-O3") for sm in ("80", "90")]
    images += [("TileIR", read(DATA / "tileir/empty.tilebc"), None, None)]
    assert [entry.kind for entry in entries(packed_by(ours, images[:1]))] == ["group"]
    for count in (1, 2, 3):
        for chosen in itertools.permutations(images, count):
            assert packed_by(ours, chosen) == packed_by(theirs, chosen), [i[0] for i in chosen]
