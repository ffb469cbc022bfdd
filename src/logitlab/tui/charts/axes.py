"""Axes with round ends and readable ticks."""

import math
from collections.abc import Callable, Iterable

from logitlab.display.numbers import scientific
from logitlab.tui.charts.plot import Axis

MAX_DECADES = 12


def share_label(share: float) -> str:
    return f"{100 * share:.3g}%" if share >= 1e-5 or not share else f"{scientific(100 * share)}%"


def count_label(count: float) -> str:
    return f"{count:g}" if 0.001 <= count < 1e4 else scientific(count)


def round_up(value: float) -> float:
    """The next of 1, 2, 4, 6, 8 times a power of ten. On a scale that holds still, bars are seen to move."""
    decade = 10.0 ** math.floor(math.log10(max(value, 1e-300)))
    return next(step * decade for step in (1, 2, 4, 6, 8, 10) if step * decade >= value * (1 - 1e-9))


def linear_axis(low: float, high: float, ticks: int, label: Callable[[float], str] = "{:g}".format) -> Axis:
    span = (high - low) or 1.0
    decade = 10.0 ** math.floor(math.log10(span / max(ticks - 1, 1)))
    stride = next(
        step * decade for step in (1, 2, 5, 10, 20) if span / (step * decade) <= max(ticks - 1, 1) + 1e-9
    )
    marks = range(math.ceil(low / stride - 1e-9), math.floor((low + span) / stride + 1e-9) + 1)
    return Axis(low, low + span, tuple((mark * stride, label(mark * stride)) for mark in marks))


def log_axis(low: float, high: float, ticks: int, label: Callable[[float], str] = count_label) -> Axis:
    first, last = math.ceil(math.log10(low) - 1e-9), math.floor(math.log10(high) + 1e-9)
    steps = (1, 2, 5) if 3 * math.log10(high / low) < ticks else (1,)
    stride = math.ceil((last - first + 1) / max(ticks, 1)) or 1
    values = [step * 10.0**decade for decade in range(last, first - 2, -stride) for step in steps]
    inside = sorted(value for value in values if low * 0.999 <= value <= high * 1.001)
    return Axis(low, high, tuple((value, label(value)) for value in inside), log=True)


def share_axis(shares: Iterable[float], log: bool, ticks: int = 5) -> Axis:
    positive = [share for share in shares if share > 1e-290] or [1.0]
    if not log:
        return linear_axis(0, round_up(max(positive)), ticks, share_label)
    top = math.ceil(math.log10(max(positive)))
    bottom = max(math.floor(math.log10(min(positive)) - 0.1), top - MAX_DECADES)
    return log_axis(10.0**bottom, 10.0**top, ticks, share_label)
