"""Curves on a grid, with single points and upright lines laid over them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from logitlab.tui.charts.axes import Axis
from logitlab.tui.charts.grid import Grid
from logitlab.tui.charts.plot import Series, load, traced
from logitlab.tui.frame import Frame
from logitlab.tui.render.lines import Line, Span, fit
from logitlab.tui.render.targets import clickable

if TYPE_CHECKING:
    from logitlab.tui.lab import Lab

Point = tuple[float, float, Span]
HERE = ("◆", "accent bold")


def has_plotext(frame: Frame) -> bool:
    return bool(frame.figures.get("plotext", None, lambda _: load(), quick=False))


def line_key(frame: Frame, role: str) -> str:
    """What stands for a curve in a legend. Without colour, the measured one is made of other glyphs."""
    if role == "measured" and not frame.has_fine_glyphs:
        return "o" if frame.ascii_only else "•"
    return "." if frame.ascii_only else "─"


def line_chart(
    frame: Frame,
    width: int,
    height: int,
    axes: tuple[Axis, Axis],
    series: Sequence[Series],
    points: Sequence[Point] = (),
    rules: Sequence[tuple[float, Span]] = (),
    pick: "Callable[[Lab, float], None] | None" = None,
) -> list[Line]:
    """Points and rules move without tracing the curves again. `pick` gets the x of a click."""
    if not has_plotext(frame):
        return frame.waiting(height)
    grid = Grid(width, height, axes[1], axes[0])
    x, y = grid.x, grid.y
    assert x is not None
    drawn = (
        each if (key := line_key(frame, each.role)) == "─" else replace(each, marker=key) for each in series
    )
    for column, row, cell in traced(x, y, tuple(drawn)):
        if column:
            grid.put(column, row, cell)
    for across, cell in rules:
        grid.rule(x.cell(across), cell)
    for across, up, cell in points:
        grid.put(x.cell(across), y.cell(up), cell)
    if not pick:
        return grid.lines()

    def press(lab: "Lab", column: int) -> None:
        pick(lab, x.axis.value_at((column - grid.margin) / x.length))

    return [clickable(fit(line, width), press, drags=True) for line in grid.lines()]
