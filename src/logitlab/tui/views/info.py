"""Entropy, cross-entropy and KL between two distributions, token by token."""

from dataclasses import replace

from rich.cells import cell_len

from logitlab.core.information import perplexity
from logitlab.display.text import pad
from logitlab.reports.info import identity, info_report, term_columns, term_rows
from logitlab.reports.report import aligned
from logitlab.reports.sentences import infinite_cause, information
from logitlab.tui.charts.histogram import bars_axis, overlaid_bar
from logitlab.tui.charts.rows import token_row
from logitlab.tui.frame import Frame
from logitlab.tui.panels.footer import TEMPERATURE
from logitlab.tui.panels.rows import shown_count
from logitlab.tui.panels.steps import steps_in_a_row
from logitlab.tui.render.lines import Line, flow, line_width, window, wrap
from logitlab.tui.render.targets import running
from logitlab.tui.views.sides import Sides, choose_sides, contrasted, sides_option
from logitlab.tui.views.view import View

CHART_ROWS = 8
FEWEST_ROWS = 3  # the heading, one token and the count of the others
ROOMY = 18  # rows from which the parts stand apart
NARROWEST_BAR = 12
ROOM_FOR_FORMULAS = 64
SHORT_HEADINGS = {"entropy_term_nats": "H(P)", "kl_term_nats": "KL(P||Q)", "reverse_kl_term_nats": "KL(Q||P)"}
OFFERED = ("current", "raw", "measured", "pinned")
SIDES = sides_option("info_sides", ("current", "raw"), OFFERED)


def _totals(frame: Frame, sides: Sides, width: int) -> list[Line]:
    found, token = sides.contrast, frame.analysis.table.token
    lines: list[Line] = []
    causes: list[str] = []
    for letters, name, way, role in zip(
        ("PQ", "QP"), sides.names, (found.forward, found.reverse), sides.roles, strict=True
    ):
        size = perplexity(way.entropy_nats)
        about = (f"{letters[0]} {name:<8} perplexity {size:<7,.{2 if size < 1000 else 0}f}", role)
        formula, numbers = identity(way, letters, frame.screen.unit)
        equation = [(f"{formula}: ", "muted"), (numbers.replace("infinite", "inf"), "text bold")]
        choose = running("type_value", [about])
        fits = line_width([about, *equation]) <= width
        lines += [[*choose, *equation]] if fits else [choose, *flow(equation, width)]
        causes.append(infinite_cause(way, letters[0], letters[1], token))
    return lines + [
        line for cause in causes if cause for line in wrap(f"Infinite because {cause}.", width, "warning")
    ]


def _terms(frame: Frame, sides: Sides, width: int, height: int) -> list[Line]:
    """The page of tokens that holds the selected one, and a row that counts the others."""
    analysis, total = frame.analysis, len(frame.analysis.table)
    # Any other side may give a token that the table folds away as impossible.
    count = shown_count(frame.store) if set(sides.names) == {"current", "raw"} else total
    cursor = int(analysis.order.places[frame.selected])
    shown = window(count, cursor, count if total < height else height - 2)
    indices = analysis.order.indices[shown.start : shown.stop]
    rows = term_rows(analysis, sides.first, sides.second, indices)
    columns = term_columns(frame.screen.unit)
    if width < ROOM_FOR_FORMULAS:
        columns = [replace(each, heading=SHORT_HEADINGS.get(each.key, each.heading)) for each in columns]
    tight = aligned(columns, rows, frame.ascii_only)  # which leaves the most room for bars
    heading, *table = (
        tight if cell_len(tight[0]) <= width - 2 else aligned(columns, rows, frame.ascii_only, width - 2)
    )
    used, pair = cell_len(heading) + 2, sides.bars(indices)
    axis, bar_width = bars_axis(frame, pair), width - used - 2
    has_bars = bar_width >= NARROWEST_BAR
    keys = [
        ("█ p  ", sides.roles[0]),
        ("▒ q  ", sides.roles[1]),
        ("━ both" if bar_width > 16 else "", "muted"),
    ]
    lines = [[(f"  {heading}", "muted"), *([("  ", "text"), *keys] if has_bars else [])]]
    for row, (index, text) in enumerate(zip(indices.tolist(), table, strict=True)):
        bar = overlaid_bar(pair, row, axis, bar_width) if has_bars else []
        lines.append(token_row(frame, index, [(f" {pad(text, min(used, width - 2))}", "text"), *bar], width))
    hidden = {"more above": shown.start, "more below": count - shown.stop, "impossible": total - count}
    if cue := " and ".join(f"{number:,} {where}" for where, number in hidden.items() if number):
        lines.append(
            running("page_down", [(f"  {cue}; {frame.key('up')}/{frame.key('down')} scrolls", "muted")])
        )
    return lines


def _draw(frame: Frame, width: int, height: int) -> list[Line]:
    if not (sides := contrasted(frame, SIDES.of(frame.screen, frame.experiment))):
        return frame.waiting(height)
    index = frame.selected
    q, p = (information(0.0 - side.logprob(index), frame.screen.unit) for side in (sides.second, sides.first))
    top = _totals(frame, sides, width)
    loss = [f'Loss with "{frame.token(index, 16)}" as the target: ', f"-log q = {q}, ", f"-log p = {p}"]
    bottom = flow([(part, "text") for part in loss], width)
    if height >= ROOMY:
        steps = [] if frame.in_tour else steps_in_a_row(frame, width)  # a tour shows them already
        top, bottom = [*top, []], [[], *steps, *bottom]
    elif height - len(top) - len(bottom) < FEWEST_ROWS:
        bottom = []
    room = height - len(top) - len(bottom)
    rows = room if room < 2 * CHART_ROWS + 2 else max(room // 2, CHART_ROWS + 1)
    lines = [*top, *_terms(frame, sides, width, rows), *bottom]
    if (left := height - len(lines) - 1) >= CHART_ROWS:
        lines += [[], *sides.histogram(frame, width, left)]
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
    wants_room=True,
    explains=lambda frame: (
        f"KL is the extra surprise of expecting Q when draws come from P. "
        f"Try {frame.key('cooler')}/{frame.key('hotter')}."
    ),
)
