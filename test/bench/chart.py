"""Draws rows as an SVG bar chart of ratios, each with a mark at its target."""

from __future__ import annotations

from html import escape
from typing import Sequence

from harness import Row

WIDTH = 860
LABELS_WIDTH = 420
BARS_WIDTH = 380
ROW_HEIGHT = 38
TOP = 40


def draw_chart(rows: Sequence[Row]) -> str:
    max_ratio = max(1, *(max(row.ratio, row.target or 0) for row in rows))
    bottom = TOP + ROW_HEIGHT * len(rows)

    def get_x(ratio: float) -> int:
        return LABELS_WIDTH + round(BARS_WIDTH * ratio / max_ratio)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 24}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="12" y="22" font-weight="bold">Each measurement as a multiple of its baseline. '
        'A black mark is a target.</text>',
        f'<path d="M{get_x(1)} {TOP}V{bottom}" stroke="#888" stroke-dasharray="3"/>',
        f'<text x="{get_x(1)}" y="{bottom + 16}" text-anchor="middle" fill="#666">baseline</text>',
    ]
    for index, row in enumerate(rows):
        y = TOP + ROW_HEIGHT * index
        name, baseline = (escape(text.replace("`", "")) for text in (row.name, row.baseline_name))
        parts += [
            f'<text x="12" y="{y + 16}">{name}</text>',
            f'<text x="12" y="{y + 30}" font-size="11" fill="#666">against {baseline}</text>',
            f'<rect x="{get_x(0)}" y="{y + 9}" width="{get_x(row.ratio) - get_x(0)}" height="20" '
            f'fill="{"#d1793b" if row.missed else "#336791"}"/>',
            f'<text x="{get_x(max_ratio) + 10}" y="{y + 24}">{row.ratio:.2f}x</text>',
        ]
        if row.target is not None:
            parts.append(f'<path d="M{get_x(row.target)} {y + 5}v28" '
                         'stroke="black" stroke-width="2"/>')
    return "\n".join([*parts, "</svg>\n"])
