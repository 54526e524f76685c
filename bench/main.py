"""Prints every ratio beside its peer and its target. Run it through bench/run."""

import argparse
from collections.abc import Callable, Iterator

import packing
from measure import Row

SUITES: dict[str, Callable[[], Iterator[Row]]] = {
    "embedding": packing.embedding,
    "packing": packing.packing,
}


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
        for row in SUITES[name]():
            print(table_line(row), flush=True)
            rows.append(row)
    return 0 if all(row.met for row in rows) else 1


if __name__ == "__main__":
    raise SystemExit(main())
