"""The top token's share and the entropy against one sampler's value, with "you are here"."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logitlab.core.information import NATS_PER_BIT, bits
from logitlab.core.progress import Progress
from logitlab.reports.sentences import axis_label
from logitlab.sampling.catalog import SAMPLERS
from logitlab.sampling.sweep import Sweep
from logitlab.tui.charts.axes import linear_axis, log_axis, round_up, share_label
from logitlab.tui.charts.plot import Axis, Series, marked
from logitlab.tui.frame import Frame
from logitlab.tui.render.bars import sparkline
from logitlab.tui.render.lines import Line, fit, line_width

POINTS = 41
TEMPERATURE_SPAN = (0.05, 10.0)


@dataclass(frozen=True)
class Curves:
    over: str
    values: list[float]
    shares: list[float]
    entropies_bits: list[float]

    def axis(self, width: int) -> Axis:
        low, high = self.values[0], self.values[-1]
        return (log_axis if SAMPLERS[self.over].is_temperature else linear_axis)(
            low, high, max(width // 7, 3)
        )


def _trace(sweep: Sweep, listed: Sequence[float], progress: Progress) -> Curves:
    sampler = SAMPLERS[sweep.over]
    if sampler.is_temperature:
        ends = [*TEMPERATURE_SPAN, *(value for value in listed if 1e-6 <= value <= 1e6)]
        grid = np.geomspace(min(ends), max(ends), POINTS)
    else:
        ends = [value for value in (*listed, *sampler.sweep) if value or not sampler.range.whole]
        grid = np.linspace(min(ends), max(ends), POINTS)
    values = [float(value) for value in (np.unique(grid.round()) if sampler.range.whole else grid)]
    return Curves(sweep.over, values, *sweep.curves(values, progress))


def curves_for(frame: Frame, over: str, listed: Sequence[float] = ()) -> Curves | None:
    sweep = frame.analysis.sweep(over)
    return frame.later("curves", (sweep, listed), lambda progress: _trace(sweep, listed, progress))


def collapse_point(frame: Frame) -> float | None:
    sweep = frame.analysis.sweep()
    found = frame.later("collapse", sweep, lambda progress: (sweep.collapse_point(progress),), math.inf)
    return found[0] if found else None


def _here(frame: Frame, over: str) -> float:
    settings = frame.experiment.settings
    if over == "temperature":
        return settings.temperature
    step = settings.step(over)
    value = step.value if step and settings.runs(step) else SAMPLERS[over].off
    return math.inf if over == "top_k" and not value else float(np.asarray(value))


def curve_chart(
    frame: Frame,
    width: int,
    height: int,
    curves: Curves,
    entropy: bool,
    measured: Sequence[tuple[float, float]] = (),
) -> list[Line]:
    """With its legend as the first line. Measured entropies come in bits."""
    theory, unit, x = frame.analysis.theory, frame.screen.unit, curves.axis(width)
    scale = NATS_PER_BIT if entropy and unit == "nats" else 1.0
    values = [value * scale for value in (curves.entropies_bits if entropy else curves.shares)]
    now = bits(theory.entropy_nats) * scale if entropy else theory.top_prob
    ticks = height // 3 + 2
    y = (
        linear_axis(0, round_up(max(*values, 0.5)), ticks)
        if entropy
        else linear_axis(0, 1, ticks, share_label)
    )
    series = [Series(tuple(zip(curves.values, values, strict=True)), "theory", joined=True)]
    legend = [(f"{f'entropy ({unit})' if entropy else 'top share'} by {axis_label(curves.over)}", "theory")]
    collapse = collapse_point(frame) if curves.over == "temperature" else None
    keys = [("  ◆ you are here", "accent bold")]
    if measured:
        series.append(Series(tuple((at, value * scale) for at, value in measured), "measured", "●"))
        keys.append(("  ● measured", "measured"))
    if collapse and x.low <= collapse <= x.high:
        series.insert(0, Series(((collapse, y.high),), "muted", "┊", filled=True))
        keys.append((f"  ┊ collapse {collapse:.2g}", "muted"))
    # Two narrow charts share one legend between them.
    for key in keys if not entropy or line_width(legend + keys) <= width or not measured else reversed(keys):
        if line_width([*legend, key]) <= width:
            legend.append(key)
    chart = frame.chart(width, height - 1, x, y, series)
    return [legend, *marked(chart, x.place(_here(frame, curves.over)), y.place(now), ("◆", "accent bold"))]


def curve_strips(frame: Frame, width: int, curves: Curves) -> list[Line]:
    """Both curves and their axis in three lines."""
    cells = width - 11
    x = curves.axis(cells)
    at = np.linspace(0, 1, cells), [x.place(value) for value in curves.values]
    highest = max(curves.entropies_bits) or 1
    marks = [(x.place(value), label, "muted") for value, label in x.ticks]
    if curves.over == "temperature" and (collapse := collapse_point(frame)):
        marks.insert(0, (x.place(collapse), f"↑ collapse {collapse:.2g}", "text"))
    marks.insert(0, (x.place(_here(frame, curves.over)), "◆ you are here", "accent bold"))
    placed: list[tuple[int, str, str]] = []
    for place, label, role in marks:
        at_cell = round(place * (cells - 1))
        # A label that points at its place can also hang to the left of it.
        flipped = label if role == "muted" else f"{label[2:]} {label[0]}"
        ways = [(at_cell, label), (at_cell - len(label) + 1, flipped)]
        for start, text in ways if role != "muted" or at_cell + len(label) > cells else ways[:1]:
            clear = all(start > other + len(taken) or start + len(text) < other for other, taken, _ in placed)
            if clear and 0 <= start <= cells - len(text):
                placed.append((start, text, role))
                break
    ruler: Line = [(axis_label(curves.over), "muted")]
    for start, label, role in sorted(placed):
        ruler = [*fit(ruler, 11 + start), (label, role)]
    return [
        [
            ("top share  ", "muted"),
            (sparkline(np.interp(*at, curves.shares).tolist(), frame.ascii_only), "theory"),
        ],
        [
            ("entropy    ", "muted"),
            (
                sparkline((np.interp(*at, curves.entropies_bits) / highest).tolist(), frame.ascii_only),
                "measured",
            ),
        ],
        ruler,
    ]
