from dataclasses import replace
from itertools import pairwise

import pytest

from logitlab.tui.charts.axes import Axis, Series, share_label
from logitlab.tui.charts.grid import Grid
from logitlab.tui.charts.plot import traced
from tests.tui.driver import running


def text_of(lines):
    return ["".join(text for text, _ in line) for line in lines]


@pytest.mark.parametrize(
    "axis",
    [
        Axis(0, 1, share_label),
        Axis(0, 6),
        Axis(0, 0.02),
        Axis(0.27, 0.41),
        Axis(1, 1e6, log=True),
        Axis(0.05, 10, log=True),
    ],
)
def test_ticks_are_evenly_spaced_and_stand_where_their_values_do(axis):
    axis = replace(axis, label=repr)
    for cells in range(4, 90):
        ruler = axis.ruler(cells, gap=2)
        assert len({b - a for (a, _), (b, _) in pairwise(ruler.ticks)}) == 1 and ruler.length <= cells + 1e-6
        assert all(abs(ruler.at(float(label)) - cell) <= 0.5 + 1e-6 for cell, label in ruler.ticks)


def test_a_bar_rises_from_zero_on_the_baseline():
    grid = Grid(10, 6, Axis(0, 1, share_label))
    for column, share in enumerate((1, 0.5, 0.375, 1e-9, 0), 1):
        grid.bar(range(column, column + 1), share, "theory")
    assert [line.rstrip() for line in text_of(grid.lines([]))] == [
        "100%┤▄",
        "    │█",
        " 50%┤█▄",
        "    │███",
        "  0%┼▀▀▀━─",
        "",
    ]


def test_the_plot_adapter_survives_what_plotext_does_not():
    nan, inf = float("nan"), float("inf")
    points = Series(((1, nan), (0, 1), (1e300, -inf), (inf, inf), (5, 0.5)), "theory")
    cells = traced(Axis(1, 10, log=True).ruler(20), Axis(0, 1).ruler(4, 2), (points,))
    assert {(0, 4), (20, 0), (20, 4)} <= {(column, row) for column, row, _ in cells}


async def test_the_histogram_holds_its_scale_and_marks_the_earlier_bars():
    async with running("--zoom", size=(120, 40)) as app:
        assert app.row("100%┤") and app.row("│ noise band") and "╌" not in app.text
        await app.press("T", "0.2", "enter")
        assert (
            app.row("100%┤")
            and app.row('"the" was 34.1%')
            and app.row("83.2%")
            and app.row("16.2%", "18.0%")
            and app.row("╌╌╌")
        )


async def test_curves_are_braille_unless_only_ascii_is_wanted():
    async with running("--view sweep") as app:
        assert sum("\u2801" <= glyph <= "\u28ff" for glyph in app.text) > 20
    async with running("--view converge --ascii") as app:
        assert not any("\u2800" <= glyph <= "\u28ff" for glyph in app.text) and "?" not in "".join(
            app.lines[:-1][3:]
        )


async def test_a_new_scale_moves_no_bar_sideways():
    async with running("gpt2-flat -t 0.85", size=(120, 40)) as app:
        before = next(line.index("0%┼") for line in app.lines if "0%┼" in line)
        await app.press("T", "0.2", "enter")
        assert app.row("100%┤") and any(line[before:].startswith("0%┼") for line in app.lines)


async def test_the_key_to_the_star_leaves_the_sentence_its_room():
    async with running("gpt2-flat -t 0.85 --top-p 0.95", size=(140, 40)) as app:
        assert app.row('Tokens after "The"', "* beyond noise")
