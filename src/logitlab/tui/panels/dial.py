"""The one big control: temperature, from greedy to flat."""

from rich.style import Style

from logitlab.sampling.catalog import SAMPLERS
from logitlab.sampling.labels import value_label
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import Step
from logitlab.tui.frame import Frame
from logitlab.tui.panels.sliders import Track
from logitlab.tui.render.lines import Line, beside, filled, line_width

TICKS = (0, 0.25, 0.5, 1, 2, 4, 10)
REMARK_WIDTH = 12
DIGITS_WIDTH = 13


def _label(value: float) -> str:
    return value_label(Step("temperature", value))


def _remark(frame: Frame, settings: Settings, was: float | None) -> tuple[str, str]:
    step = settings.step(settings.temperature_name)
    if step and step.bypassed:
        return "bypassed", "warning"
    if was is not None:
        return f"was {_label(was)}", "muted"
    return f"keys {frame.key('cooler')} {frame.key('hotter')}", "muted"


def _ticks(track: Track, width: int) -> str:
    row = ""
    for value in TICKS:
        label = f"{value:g}"
        row = row.ljust(round(track.fraction(value) * (width - 1)) - len(label) // 2) + label
    return row


def _rows(frame: Frame, width: int) -> list[Line]:
    """The slider, and its scale."""
    settings, before = frame.experiment.settings, frame.store.before
    value, sampler = settings.temperature, SAMPLERS[settings.temperature_name]
    was = before.analysis.settings.temperature if before else value
    changed = None if was == value else was
    track = Track(sampler, len(frame.analysis.table))
    left = [
        (f" {sampler.label} ", "text bold"),
        (f"{_label(value):<5}", "accent bold"),
        (" greedy ", "accent bold" if value == 0 else "text"),
    ]
    flat = (" flat  ", "accent bold" if track.fraction(value) == 1 else "text")
    cells = width - line_width([*left, flat]) - REMARK_WIDTH + 2
    return [
        [*left, *track.line(value, cells, "accent", changed), flat, _remark(frame, settings, changed)],
        [(" " * line_width(left) + _ticks(track, cells), "muted")],
    ]


def dial_panel(frame: Frame, width: int, height: int) -> list[Line]:
    if height < 3:
        return _rows(frame, width)
    number = _label(frame.experiment.settings.temperature)
    if frame.ascii_only:
        return [[], *_rows(frame, width)]
    from textual.renderables.digits import Digits

    rows = [row.text for row in Digits(number).render(Style(bold=True)) if row.text != "\n"]  # type: ignore[union-attr]
    large: list[Line] = [[(f"  {row}", "accent bold")] for row in rows]
    return beside(large, DIGITS_WIDTH, filled([[], *_rows(frame, width - DIGITS_WIDTH)], 3))
