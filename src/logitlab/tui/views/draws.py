"""Theory against measured as a chart, above the entropy curve where there is room."""

from logitlab.reports.show import show_report
from logitlab.tui.charts.curves import curve_chart, curves_for
from logitlab.tui.charts.histogram import draws_histogram
from logitlab.tui.frame import Frame
from logitlab.tui.panels import softmax
from logitlab.tui.panels.footer import DRAWING, TEMPERATURE
from logitlab.tui.panels.rows import token_noun
from logitlab.tui.render.lines import Line
from logitlab.tui.views.view import View

ROOM_FOR_CURVE = 32


def _draw(frame: Frame, width: int, height: int) -> list[Line]:
    if height < ROOM_FOR_CURVE:
        return draws_histogram(frame, width, height)
    lower = height // 3
    lines = [*draws_histogram(frame, width, height - lower - 1), []]
    curves = curves_for(frame, "temperature")
    return lines + (
        curve_chart(frame, width, lower, curves, entropy=True) if curves else frame.waiting(lower)
    )


def _last_change(frame: Frame) -> str:
    """What a new temperature or logit does, in words; empty after any other change."""
    if not frame.store.before:
        return ""
    earlier, now = frame.store.before.analysis, frame.analysis
    was, temperature, noun = earlier.settings.temperature, now.settings.temperature, token_noun(now.table)
    if temperature == was:
        is_edited = earlier.table.edits != now.table.edits
        return (
            f"The higher a {noun}'s logit, the larger its share. Shares add up to 100%." if is_edited else ""
        )
    if temperature == 0:
        return f"Greedy: the {noun} with the highest logit wins every draw. Try {frame.key('hotter')}."
    if now.settings.temperature_name in now.idle:
        return ""  # nothing moved, and the status line says why
    if temperature < was:
        return f"Colder: the favourite gains, and rare {noun}s fade."
    return f"Hotter: the shares even out, and rare {noun}s gain."


def _explains(frame: Frame) -> str:
    cooler, hotter = frame.key("cooler"), frame.key("hotter")
    if frame.table_shown and softmax.SHOWN.of(frame.screen, frame.experiment):
        return f"share = exp(logit ÷ T) ÷ the sum of them all. Try {cooler} and {hotter}."
    guide = f"A logit is a score, theory its chance, measured what came up. Try {cooler}/{hotter}."
    return _last_change(frame) or guide


VIEW = View(
    lambda frame: "Theory against measured",
    _draw,
    (
        TEMPERATURE,
        *DRAWING,
        ("zoom", "zoom"),
        ("stream", "play"),
        ("fit_scale", "fit scale"),
        ("scale", "log scale"),
        ("next_panel", "panel"),
        ("present", "present"),
    ),
    lambda analysis, screen, progress: show_report(analysis),
    explains=_explains,
)
