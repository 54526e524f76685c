"""Prints every ratio beside its peer and its target. Run it through bench/run."""

import argparse
import shutil
import sys
from collections.abc import Callable, Iterator

import fitting
import inspecting

import building
import finished
import first_use
import growth
import launching
import packing
import shrinking
import solid
import solid_libraries
import variants
from measure import Row

SUITES: dict[str, Callable[[], Iterator[Row]]] = {
    "embedding": packing.embedding,
    "packing": packing.packing,
    "listing": packing.listing,
    "inspecting": inspecting.inspecting,
    "scaling": packing.scaling,
    "prune-archives": shrinking.archives,
    "prune-libraries": shrinking.libraries,
    "solid": solid.sizes,
    "solid-small": solid.small_modules,
    "solid-ggml": solid_libraries.ggml_rows,
    "solid-cusparse": solid_libraries.cusparse_rows,
    "solid-cusolver": solid_libraries.cusolver_rows,
    "solid-memory": solid_libraries.memory,
    "solid-pytorch": finished.pytorch_wheel,
    "pytorch-one-gpu": finished.pytorch_for_one_gpu,
    "solid-cupy": finished.static_runtimes,
    "stripping": fitting.stripping,
    "builds": building.builds,
    "nvrtc": building.nvrtc,
    "configuring": building.configuring,
    "variants": variants.configuring,
    "solid-variants": variants.sizes,
    "modules": growth.modules,
    "solid-modules": growth.solid_modules,
    "makefiles": growth.makefiles,
    "chains": growth.chains,
    "loading": solid.loading,
    "first-use": first_use.first_use,
    "pytorch-running": finished.pytorch_running,
    "assembling": fitting.assembling,
    "launching": launching.launching,
}
NEED_A_GPU = ("loading", "first-use", "pytorch-running", "assembling", "launching")


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table_line(row: Row) -> str:
    cells = [
        row.what,
        f"`{row.peer_name}`",
        f"{figure(row.peer)} {row.unit}",
        f"{figure(row.ours)} {row.unit}",
        figure(row.ratio),
        figure(row.target),
        "met" if row.met else "**missed**",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"some of: {', '.join(SUITES)}; default: all")
    arguments = parser.parse_args()
    for unknown in set(arguments.suites) - set(SUITES):
        parser.error(f"there is no suite '{unknown}'")

    print(
        "| Measure | Peer | Peer's | Fatbin's | Ratio | Target | |\n|---|---|--:|--:|--:|--:|---|"
    )
    rows = []
    for name in arguments.suites or SUITES:
        if name in NEED_A_GPU and not shutil.which("nvidia-smi"):
            print(f"Not run: the suite '{name}' needs a GPU.", file=sys.stderr)
            continue
        for row in SUITES[name]():
            print(table_line(row), flush=True)
            rows.append(row)
    return 0 if all(row.met for row in rows) else 1


if __name__ == "__main__":
    raise SystemExit(main())
