"""The one big control: temperature, from greedy to flat."""

from rich.segment import Segment
from rich.style import Style

from logitlab.sampling.catalog import SAMPLERS
from logitlab.sampling.labels import value_label
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import Step
from logitlab.tui.frame import Frame
from logitlab.tui.panels.sliders import Track
from logitlab.tui.render.lines import Line, beside, line_width, spread

TICKS = (0, 0.25, 0.5, 1, 2, 4, 10)
REMARK_WIDTH = 10
DIGITS_WIDTH = 14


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
        start = round(track.fraction(value) * (width - 1)) - len(label) // 2
        if not row or start > len(row):
            row = row.ljust(start) + label
    return row


def _slider_rows(track: Track, value: float, was: float | None, width: int) -> list[Line]:
    """The slider between the names of its ends, and its scale."""
    greedy = (" greedy ", "accent bold" if value == 0 else "text")
    flat = (" flat  ", "accent bold" if track.fraction(value) == 1 else "text")
    cells = width - line_width([greedy, flat])
    return [
        [greedy, *track.line(value, cells, "accent", was), flat],
        [(" " * len(greedy[0]) + _ticks(track, cells), "muted")],
    ]


def _large(number: str) -> list[Line]:
    """Three rows high, for the back of the room."""
    from textual.renderables.digits import Digits

    parts = Digits(number).render(Style(bold=True))
    rows = "".join(part.text for part in parts if isinstance(part, Segment)).splitlines()
    return [[(f"  {row}", "accent bold")] for row in rows]


def dial_panel(frame: Frame, width: int, height: int) -> list[Line]:
    settings, before = frame.experiment.settings, frame.store.before
    value, sampler = settings.temperature, SAMPLERS[settings.temperature_name]
    earlier = before.analysis.settings.temperature if before else value
    was = None if earlier == value else earlier
    track, remark = Track(sampler, len(frame.analysis.table)), _remark(frame, settings, was)
    name = [(f" {sampler.label} {_label(value):<5}", "accent bold")]
    if height < 3:
        slider, ticks = _slider_rows(track, value, was, width - line_width(name) - REMARK_WIDTH)
        return [[*name, *slider, remark], [(" " * line_width(name), "muted"), *ticks]]
    margin = 0 if frame.ascii_only else DIGITS_WIDTH
    rows = [spread(name, [remark], width - margin - 2), *_slider_rows(track, value, was, width - margin)]
    return beside(_large(_label(value)) if margin else [], margin, rows)
