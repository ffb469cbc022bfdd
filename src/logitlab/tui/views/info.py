"""Entropy, cross-entropy and KL between two distributions, token by token."""

import math

from logitlab.core.contrast import Contrast, contrast
from logitlab.core.distribution import Distribution
from logitlab.core.information import perplexity
from logitlab.reports.info import identity, info_report, term_columns, term_rows
from logitlab.reports.report import aligned
from logitlab.reports.sentences import infinite_cause, information
from logitlab.tui.charts.histogram import histogram, pairs_that_fit
from logitlab.tui.frame import Frame
from logitlab.tui.panels.footer import TEMPERATURE
from logitlab.tui.panels.steps import steps_in_a_row
from logitlab.tui.render.lines import Line, fit, flow, line_width, selected, window, wrap
from logitlab.tui.sides import choose_sides, sides_option
from logitlab.tui.views.view import View

CHART_ROWS = 10
OFFERED = ("current", "raw", "measured", "pinned")
SIDES = sides_option("info_sides", ("current", "raw"), OFFERED)
Sides = tuple[Distribution, Distribution, Contrast]


def contrasted(frame: Frame, names: tuple[str, str]) -> Sides | None:
    analysis = frame.analysis

    def compute(_: object) -> Sides:
        first, second = map(analysis.side, names)
        return first, second, contrast(first, second)

    return frame.later("contrast", (analysis.theory, frame.draws_key, frame.experiment.pin, names), compute)


def pair_histogram(frame: Frame, width: int, height: int, sides: Sides, names: tuple[str, str]) -> list[Line]:
    indices = frame.analysis.leading(pairs_that_fit(frame, width), sides[:2])
    return histogram(
        frame, width, height, indices, names, [side.probs_of(indices).tolist() for side in sides[:2]]
    )


def _totals(frame: Frame, sides: Sides, width: int) -> list[Line]:
    unit, names, found = frame.screen.unit, SIDES.of(frame.screen, frame.experiment), sides[2]
    lines: list[Line] = []
    for letters, name, way, role in (
        ("PQ", names[0], found.forward, "measured"),
        ("QP", names[1], found.reverse, "theory"),
    ):
        size = perplexity(way.entropy_nats)
        about = (f"{letters[0]} {name:<8} perplexity {size:<{7},.{2 if size < 1000 else 0}f}", role)
        formula, numbers = identity(way, letters, unit)
        equation = [(f"{formula}: ", "muted"), (numbers.replace("infinite", "inf"), "text bold")]
        fits = line_width([about, *equation]) <= width
        lines += [[about, *equation]] if fits else [[about], *flow(equation, width)]
    token = frame.analysis.table.token
    for cause in (
        infinite_cause(found.forward, "P", "Q", token),
        infinite_cause(found.reverse, "Q", "P", token),
    ):
        lines += wrap(f"Infinite because {cause}.", width, "warning") if cause else []
    return lines


def _draw(frame: Frame, width: int, height: int) -> list[Line]:
    analysis, unit = frame.analysis, frame.screen.unit
    if not (sides := contrasted(frame, SIDES.of(frame.screen, frame.experiment))):
        return frame.waiting(height)
    p, q, _ = sides
    top, index = _totals(frame, sides, width), frame.selected
    losses = [information(0.0 - side.logprob(index), unit) for side in (q, p)]
    loss = f'Loss with "{frame.token(index, 12)}" as the target: -log q = {losses[0]}, -log p = {losses[1]}'
    bottom = [*steps_in_a_row(frame, width), *wrap(loss, width)]
    gap: list[Line] = [[]] * (height >= 18)
    room = height - len(top) - len(bottom) - 2 * len(gap) - 1
    rows = min(len(analysis.table), room if room < 2 * CHART_ROWS else math.ceil(room / 2))
    shown = window(len(analysis.table), int(analysis.order.places[index]), rows)
    indices = analysis.order.indices[shown.start : shown.stop]
    heading, *table = aligned(
        term_columns(unit), term_rows(analysis, p, q, indices), frame.ascii_only, width - 2
    )
    lines = [*top, *gap, [(f"  {heading}", "muted")]]
    for each, text in zip(indices, table, strict=True):
        lines.append(
            selected(fit([(f"▸ {text}", "text")], width)) if each == index else [(f"  {text}", "text")]
        )
    lines += [*gap, *bottom]
    if (left := height - len(lines) - 1) >= CHART_ROWS - 2:
        lines += [[], *pair_histogram(frame, width, left, sides, SIDES.of(frame.screen, frame.experiment))]
    return lines


VIEW = View(
    lambda frame: f"Entropy H, cross-entropy and KL, in {frame.screen.unit}",
    _draw,
    (
        TEMPERATURE,
        ("type_value", "P and Q"),
        ("unit", "bits/nats"),
        ("up down", "token"),
        ("pin", "pin"),
        ("zoom", "zoom"),
    ),
    lambda analysis, screen, _: info_report(analysis, SIDES.of(screen, analysis.experiment), screen.unit),
    {"type_value": lambda lab: choose_sides(lab, SIDES, OFFERED, ("P is", "Q is"))},
)
