"""A small scatter plot in plain characters, for a terminal, a file or Markdown alike."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

WIDTH = 51
HEIGHT = 11
FRAME_LINES = 3  # the title above, and the axis and its labels below


class Point(NamedTuple):
    label: str
    x: float
    y: float


class ScatterAxis(NamedTuple):
    title: str
    low: float
    high: float
    format: Callable[[float], str]

    def cell(self, value: float, cells: int) -> int:
        return round((value - self.low) / (self.high - self.low) * (cells - 1))

    def ticks(self) -> tuple[str, str, str]:
        return self.format(self.low), self.format((self.low + self.high) / 2), self.format(self.high)


def scatter(points: Sequence[Point], x: ScatterAxis, y: ScatterAxis, height: int = HEIGHT) -> list[str]:
    """A label starts at its point. Labels that would touch are joined by commas, so that none is hidden."""
    if height % 2 == 0:  # the middle tick needs a row
        height -= 1
    lines = [""] * height
    for point in sorted(points, key=lambda point: point.x):
        row, column = y.cell(point.y, height), x.cell(point.x, WIDTH)
        touches = lines[row] and len(lines[row]) >= column
        lines[row] = (f"{lines[row]}," if touches else lines[row].ljust(column)) + point.label
    marks = dict(zip((0, height // 2, height - 1), y.ticks(), strict=True))
    margin = max(map(len, marks.values()))
    left, middle, right = x.ticks()
    half = WIDTH // 2
    return [
        y.title,
        *(
            f"{marks.get(row, ''):>{margin}} {'+' if row in marks else '|'} {lines[row]}".rstrip()
            for row in reversed(range(height))
        ),
        f"{'':>{margin}} +-+{'-' * (half - 1)}+{'-' * (half - 1)}+",
        f"{'':>{margin}}   {left:<{half - 1}}{middle:<{half}}{right}  {x.title}",
    ]
