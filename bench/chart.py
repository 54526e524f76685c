"""Draws each ratio as a bar from 1, with a tick at its target, on a logarithmic axis."""

import math
from collections.abc import Sequence
from xml.sax.saxutils import escape

from measure import Row

WIDTH, ORIGIN, DECADE, LINE, TOP = 860, 400, 180, 22, 50


def position(ratio: float) -> float:
    return round(ORIGIN + DECADE * math.log10(ratio), 1)


def text(x: float, y: float, content: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(content)}</text>'


def draw(rows: Sequence[Row]) -> str:
    bottom = TOP + LINE * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 10}"'
        ' font-family="sans-serif" font-size="12" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(ORIGIN, 16, "Times better than the peer. The black tick is the target."),
    ]
    for ratio in (1, 3, 10, 30, 100):
        x = position(ratio)
        parts.append(f'<path d="M{x} {TOP - 6}V{bottom}" stroke="#ddd"/>')
        parts.append(text(x, TOP - 10, str(ratio), "middle"))
    for index, row in enumerate(rows):
        y, end, target = TOP + LINE * index, position(row.ratio), position(row.target)
        colour = "#3b82c4" if row.met else "#d9730d"
        parts += [
            text(min(ORIGIN - 30, end - 6), y + 12, row.what, "end"),
            f'<path d="M{ORIGIN} {y + 8}H{end}" stroke="{colour}" stroke-width="12"/>',
            f'<path d="M{target} {y - 1}v18" stroke="#222" stroke-width="2"/>',
            text(max(end, target, ORIGIN) + 6, y + 12, f"{row.ratio:.3g}"),
        ]
    return "\n".join([*parts, "</svg>\n"])
