"""Theory against measured as a chart, above the entropy curve where there is room."""

from logitlab.reports.show import show_report
from logitlab.tui.charts.curves import curve_chart, curves_for
from logitlab.tui.charts.histogram import draws_histogram
from logitlab.tui.frame import Frame
from logitlab.tui.panels.footer import TEMPERATURE, TOKEN_HINTS
from logitlab.tui.render.lines import Line
from logitlab.tui.views.view import View

ROOM_FOR_CURVE = 24


def _draw(frame: Frame, width: int, height: int) -> list[Line]:
    if height < ROOM_FOR_CURVE:
        return draws_histogram(frame, width, height)
    lower = height * 2 // 5
    lines = [*draws_histogram(frame, width, height - lower - 1), []]
    curves = curves_for(frame, "temperature")
    return lines + (
        curve_chart(frame, width, lower, curves, entropy=True) if curves else frame.waiting(lower)
    )


_HINTS = (TEMPERATURE, TOKEN_HINTS[0], ("zoom", "zoom"), ("scale", "log scale"), *TOKEN_HINTS[2:6])


VIEW = View(
    lambda frame: "Theory against measured",
    _draw,
    _HINTS,
    lambda analysis, screen, progress: show_report(analysis),
)
