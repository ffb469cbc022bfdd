"""A row for each value of one sampler, and curves through them."""

from dataclasses import replace
from functools import partial

from logitlab.experiment import edits
from logitlab.reports.report import aligned
from logitlab.reports.sentences import collapse_sentence
from logitlab.reports.sweep import rows_report, sweep_report, sweep_rows
from logitlab.sampling.catalog import SAMPLERS
from logitlab.sampling.steps import number_text
from logitlab.tui import actions
from logitlab.tui.charts.curves import collapse_point, curve_chart, curve_strips, curves_for
from logitlab.tui.commands.editing import COARSE
from logitlab.tui.dialogs.questions import Prompt
from logitlab.tui.frame import Frame
from logitlab.tui.lab import Lab
from logitlab.tui.panels.footer import TEMPERATURE
from logitlab.tui.render.lines import Line, beside, wrap
from logitlab.tui.views.view import View

CHART_ROWS = 8
STRIP_ROWS = 3
SHORT_HEADINGS = {"top_token": "top", "measured": "share", "distinct": "seen", "expected_distinct": "expect"}


def _draw(frame: Frame, width: int, height: int) -> list[Line]:
    analysis, plan = frame.analysis, frame.experiment.sweep
    key = analysis.sweep(plan.over), plan.values, frame.draws_key
    rows = frame.later("sweep", key, lambda progress: sweep_rows(analysis, progress))
    curves = curves_for(frame, plan.over, plan.values)
    if rows is None:
        return frame.waiting(height)
    report = rows_report(analysis, rows)
    collapse = collapse_point(frame) if plan.over == "temperature" else None
    closing = wrap(report.summary[0], width)
    closing += wrap(collapse_sentence(collapse), width, "muted") if collapse else []
    short = SHORT_HEADINGS if width < (60 if plan.over == "temperature" else 70) else {}
    columns = [replace(column, heading=short.get(column.key, column.heading)) for column in report.columns]
    heading, *table = aligned(columns, report.rows, frame.ascii_only, width)
    room = height - 1 - len(closing)
    if len(table) > room:
        table = [
            *table[: room - 1],
            f"and {len(table) - room + 1} more; {frame.key('zoom')} or an export shows them",
        ]
    lines: list[Line] = [[(heading, "muted")], *([(row, "text")] for row in table), *closing]
    left = height - len(lines)
    if not curves or left < STRIP_ROWS:
        return lines
    if left < CHART_ROWS:
        return lines + [[]] * (left - STRIP_ROWS) + curve_strips(frame, width, curves)
    shares = [(row.value, row.measured) for row in rows if row.measured is not None]
    entropies = [
        (row.value, row.measured_entropy_bits) for row in rows if row.measured_entropy_bits is not None
    ]
    if left >= 2 * CHART_ROWS + 4:
        upper = (left - 2) // 2
        lines += [[], *curve_chart(frame, width, upper, curves, False, shares), []]
        return lines + curve_chart(frame, width, left - 2 - upper, curves, True, entropies)
    half = width // 2
    first = curve_chart(frame, half - 1, left, curves, False, shares)
    return lines + beside(first, half, curve_chart(frame, width - half, left, curves, True, entropies))


NUDGES = {"decrease": -1, "increase": 1, "decrease_more": -COARSE, "increase_more": COARSE}


def _nudge(steps: int, lab: Lab) -> None:
    actions.samplers.nudge_named(lab, lab.experiment.sweep.over, steps)


def _type_values(lab: Lab) -> None:
    plan = lab.experiment.sweep
    name = "" if plan.over == "temperature" else f"{plan.over}="
    hint = "Temperatures, or another sampler: top_p=0.5,0.9, or just top_p for its usual values."

    def accept(text: str) -> None:
        lab.store.edit(edits.set_sweep(lab.experiment, text), "sweep")

    lab.ask(Prompt("Sweep", hint, accept, name + ", ".join(map(number_text, plan.values))))


VIEW = View(
    lambda frame: (
        f"Sweep over {SAMPLERS[frame.experiment.sweep.over].label}, {frame.experiment.draws:,} draws a row"
    ),
    _draw,
    (
        TEMPERATURE,
        ("type_value", "values"),
        ("zoom", "zoom curves"),
        ("draw_batch", "draw"),
        ("export", "export"),
    ),
    lambda analysis, screen, progress: sweep_report(analysis, progress),
    {"type_value": _type_values, **{name: partial(_nudge, steps) for name, steps in NUDGES.items()}},
)
