import re
from collections import Counter

from support.libraries import as_json
from support.tools import cuobjdump


def assert_same_as_cuobjdump(file):
    """Returns the number of kernels. cuobjdump reads only CUDA's own sections."""
    ours = Counter(
        (kernel["symbol"], *(kernel[key] for key in ("registers", "stack", "shared", "constant")))
        for image in as_json("list", "--kernels", file)
        if image["kind"] == "cubin" and image["section"] in ("", ".nv_fatbin")
        for kernel in image["kernels"]
    )
    theirs = Counter()
    for symbol, line in re.findall(r"Function (\S+):\n(.*)", cuobjdump("-res-usage", file)):
        used = dict(word.split(":") for word in line.split())
        stack = None if used["STACK"] == "UNKNOWN" else int(used["STACK"])
        constant = sum(int(size) for key, size in used.items() if key.startswith("CONSTANT"))
        theirs[symbol, int(used["REG"]), stack, int(used["SHARED"]), constant] += 1
    assert (list((ours - theirs).items())[:3], list((theirs - ours).items())[:3]) == ([], [])
    return ours.total()
