"""The only module that touches plotext. It has one global figure, so call this from the main thread alone."""

import math
import re
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from logitlab.tui.render.lines import Line, Span, overlaid

SMOOTH = "hd"  # plotext's quarter-cell marker
_COLOUR = re.compile(r"\x1b\[([0-9;]*)m")
_FIRST_ROLE = 16


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: tuple[tuple[float, str], ...]
    log: bool = False

    def place(self, value: float) -> float:
        """From 0 to 1. plotext aborts on NaN and hangs far beyond a limit, so it only ever sees these."""
        value, low, high = min(max(value, self.low), self.high), self.low, self.high
        if self.log:
            value, low, high = math.log(value), math.log(low), math.log(high)
        return (value - low) / (high - low) if high > low else 0.0


@dataclass(frozen=True)
class Series:
    points: tuple[tuple[float, float], ...]
    role: str
    marker: str = SMOOTH
    joined: bool = False
    filled: bool = False  # down to the x axis


@cache
def load() -> Any:
    """Slow the first time, so the app calls it once in the background, before any chart."""
    import plotext

    plotext.terminal.limit(False, False)
    plotext.figure.theme("colorless")
    plotext.figure.axes(False, side="upper", axis="x")
    plotext.figure.axes(False, side="right", axis="y")
    return plotext


@lru_cache(maxsize=8)
def chart(
    width: int, height: int, x: Axis, y: Axis, series: tuple[Series, ...], ascii_only: bool
) -> list[Line]:
    """Later series cover earlier ones. The plot itself is 2 rows, and the y labels plus 1 column, smaller."""
    if width < 12 or height < 4:
        return [[] for _ in range(height)]
    plotext = load()
    figure = plotext.figure
    figure.clear.data()  # everything else is set again below
    figure.plot_size(width, height)
    roles = list(dict.fromkeys(each.role for each in series))
    for each in series:
        points = [(x.place(across), y.place(up)) for across, up in each.points if not math.isnan(across + up)]
        if points:
            symbol = "." if ascii_only and each.marker == SMOOTH else each.marker
            # A colour number stands for the role, so a chart is the same in every theme.
            marker = plotext.marker(symbol, plotext.pixel(_FIRST_ROLE + roles.index(each.role)))
            signal = figure.signal(*map(list, zip(*points, strict=True)), marker=marker)
            figure.draw(signal.lines(each.joined).fillx(each.filled))
    for name, axis in (("x", x), ("y", y)):
        ticks = [(axis.place(value), label) for value, label in axis.ticks if label.strip()]
        figure.ruler(name).lim(0, 1)
        figure.ruler(name).alignment(lim="edge")
        figure.ruler(name).ticks([place for place, _ in ticks], [label for _, label in ticks])
    return [_spans(row, roles) for row in figure.build().string().split("\n")[:height]]


def marked(lines: list[Line], x: float, y: float, mark: Span) -> list[Line]:
    """A chart with one more point, placed from 0 to 1. A moving point then needs no new chart."""
    rows = len(lines) - 2
    axis = "".join(text for text, _ in lines[rows]).rstrip() if rows > 0 else ""
    if "└" not in axis:
        return lines
    left = axis.index("└") + 1
    column = left + min(int(x * (len(axis) - left)), len(axis) - left - 1)
    row = rows - 1 - min(int(y * rows), rows - 1)
    return [*lines[:row], overlaid(lines[row], column, mark), *lines[row + 1 :]]


def _spans(row: str, roles: list[str]) -> Line:
    parts = _COLOUR.split(row)
    line = [(parts[0], "muted")]
    for code, text in zip(parts[1::2], parts[2::2], strict=True):
        line.append((text, roles[int(code[5:]) - _FIRST_ROLE] if code.startswith("38;5;") else "muted"))
    return [span for span in line if span[0]]
