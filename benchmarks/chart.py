"""Draws how many times as fast lspedit is, on a logarithmic scale, with each goal marked."""

import math
from pathlib import Path

LEFT, WIDTH, ROW_HEIGHT, TOP = 350, 430, 30, 40
LEAST, MOST = 0.1, 300


def position(ratio):
    return LEFT + WIDTH * math.log(min(max(ratio, LEAST), MOST) / LEAST) / math.log(MOST / LEAST)


def text(x, y, words, anchor="start", colour="#222"):
    return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def draw(rows, file):
    bottom = TOP + ROW_HEIGHT * len(rows)
    parts = [text(10, 22, "Times as fast as the peer. The black mark is the goal.")]
    for ratio in (1, 3, 10, 30, 100):
        parts.append(f'<path d="M{position(ratio):.0f} {TOP}V{bottom}" stroke="#ddd"/>')
        parts.append(text(position(ratio), bottom + 16, f"{ratio}×", "middle", "#666"))
    for number, row in enumerate(rows):
        y, ratio = TOP + ROW_HEIGHT * number, row.theirs / row.ours
        start, end = sorted([position(1), position(ratio)])
        colour = "#2f7d5b" if ratio >= row.goal else "#d08a2b"
        parts += [
            text(LEFT - 10, y + 19, f"{row.work} ({row.peer})".replace("`", ""), "end"),
            f'<rect x="{start:.0f}" y="{y + 6}" width="{end - start:.0f}" height="18" fill="{colour}"/>',
            f'<path d="M{position(row.goal):.0f} {y + 2}v26" stroke="#000" stroke-width="2"/>',
            text(max(end, position(row.goal)) + 6, y + 19, f"{ratio:.1f}×"),
        ]
    size = f'width="{LEFT + WIDTH + 60}" height="{bottom + 26}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    Path(file).write_text("\n".join([opening, f'<rect {size} fill="#fff"/>', *parts, "</svg>\n"]), encoding="utf-8")
