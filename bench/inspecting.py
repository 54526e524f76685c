"""Resources and `diff` on cuSPARSE, beside cuobjdump."""

import shutil
from collections.abc import Iterator

from measure import DEPS, FATBIN, Command, Row, peak_megabytes, race, run, scratch, toolkit_library


def inspecting() -> Iterator[Row]:
    library = toolkit_library("libcusparse.so*")
    by_kernel: Command = [FATBIN, "list", "--by=kernel", library]
    peer: Command = [DEPS / "cuda-newest/bin/cuobjdump", "-res-usage", library]
    times = race(7, [peer], [by_kernel])
    yield Row("Resources of cuSPARSE", "cuobjdump -res-usage", "ms", *times, 5)

    folder = scratch("inspecting")
    shutil.copy(library, folder / "copy.so")
    diff: Command = [FATBIN, "diff", library, folder / "copy.so"]
    times = race(7, [by_kernel], [diff])
    yield Row("diff of two cuSPARSE: time", "list --by kernel", "ms", *times, 1 / 2.5)

    for number in range(10):
        (folder / "ten" / str(number)).mkdir(parents=True)
        run(["cp", "--reflink=auto", library, folder / "ten" / str(number)])
    once = peak_megabytes(diff)
    tenfold = peak_megabytes([FATBIN, "diff", folder / "ten", folder / "ten"])
    shutil.rmtree(folder)
    yield Row("diff of ten times that: memory", "once", "MB", once, tenfold, 1 / 1.25)
