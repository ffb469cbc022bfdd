"""The logits table, with the histogram in its rows. Only the rows on screen are ever looked at."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rich.cells import cell_len

from logitlab.display.numbers import fixed, percent, points, whole
from logitlab.display.text import pad, printable
from logitlab.reports.sentences import MARKS
from logitlab.text.caveats import doubt_label
from logitlab.text.source import text_pieces
from logitlab.tui.frame import Frame
from logitlab.tui.panels import softmax
from logitlab.tui.panels.row_bars import RowBars
from logitlab.tui.panels.rows import cut_reason, page_of, row_line, shift_columns, shown_count
from logitlab.tui.panels.steps import steps_in_a_row
from logitlab.tui.render.lines import WAITING, Line, boxed
from logitlab.tui.runtime.store import Store

Row = dict[str, Any]
COLUMNS: dict[str, tuple[int, Callable[[Any], str]]] = {
    "theory": (8, percent),
    "measured": (9, percent),
    "delta": (7, lambda delta: points(delta and round(delta, 12))),  # without the noise of float sums
    "noise": (7, lambda band: points(band, "±")),
    "count": (9, lambda count: whole(count, 8)),
}
LOGIT_WIDTH = 8
WAS_WIDTH = 11  # a gap, then the earlier theory
GOOD_BAR = 30  # the noise and the count are shown only if they leave a bar this long
SHORT_MARKS = "* beyond noise; 1 row in 20 is normal"


@dataclass(frozen=True)
class _Table:
    lines: list[Line]
    has_mark: bool


def rows_wanted(store: Store) -> int:
    """With the heading, and the lines for folded tokens and a warning."""
    table, count = store.analysis.table, shown_count(store)
    return 1 + count + (count < len(table)) + bool(doubt_label(table.position, store.analysis.theory))


def _rest(frame: Frame, rows: list[Row]) -> Row:
    """Every token but these, as one."""
    draws = frame.analysis.draws
    theory = max(round(1 - sum(row["theory"] for row in rows), 12), 0.0)
    count = draws - sum(row["count"] for row in rows) if frame.tally else None
    measured = count / draws if count is not None and draws else None
    delta = None if measured is None else measured - theory
    return {"theory": theory, "count": count, "measured": measured, "delta": delta, "noise": None}


def _figures(frame: Frame, row: Row, keys: list[str], doubted: bool) -> Line:
    """From theory on. Cells of one role are one span, since each span costs bytes."""
    cells = {key: COLUMNS[key][1](row[key]) if frame.tally or key == "theory" else WAITING for key in keys}
    if "index" not in row:
        cells["noise"] = ""
    elif not row["theory"] and not row["cut_by"] and row["logit"] > -math.inf:
        cells["theory"] = percent(math.ulp(0))  # alive, but below the smallest float
    theory, measured, delta, *others = (cells[key].rjust(COLUMNS[key][0]) for key in keys)
    rest, role = "".join(others), "text" if "index" in row else "muted"
    if reason := cut_reason(row.get("cut_by")):
        if row["count"]:  # drawn elsewhere, although theory rules it out
            return [(theory + measured, "muted"), (f" * {reason}", "warning bold")]
        return [(theory + pad(f"  {reason}", max(len(measured + delta + rest), len(reason) + 2)), "muted")]
    first = [(theory, "warning" if doubted else role), (measured, role)]
    if row.get("outside_noise"):
        return [*first, (f"{delta}*", "warning bold"), (rest, role)]
    return [*first, (f"{delta} {rest}", role)]


def _columns(room: int, charted: bool) -> list[str]:
    """`room` is what the three that are always there leave. Beside a chart, figures matter more than bars."""
    keys = ["theory", "measured", "delta"]
    for key in ("noise", "count"):
        room -= COLUMNS[key][0]
        if room >= (WAS_WIDTH if charted else GOOD_BAR):
            keys.append(key)
    return keys


def _table(frame: Frame, width: int, height: int, charted: bool) -> _Table:
    analysis = frame.analysis
    doubt = doubt_label(analysis.table.position, analysis.theory)
    page = page_of(frame, height - 1 - bool(doubt))
    rows, shifts = analysis.rows(page.indices, frame.tally), shift_columns(frame, page.indices, width)
    lead = LOGIT_WIDTH + sum(len(heading) for heading in shifts)
    room = width - 3 - lead - sum(COLUMNS[key][0] for key in ("theory", "measured", "delta"))
    labels, label_width = page.labels(frame, max(room - (WAS_WIDTH if charted else 20), min(room, 13)))
    keys = _columns(room - label_width, charted)
    gap = 1 if keys[3:] else 0  # without them, the cell for the delta's star is the gap
    left = room - label_width - sum(COLUMNS[key][0] for key in keys[3:]) - gap
    bars = RowBars.of(frame, page.indices, rows, left, charted)
    heading = f"  {pad('token', label_width)}{'logit':>{LOGIT_WIDTH}}{''.join(shifts)}"
    heading += "".join(key.rjust(COLUMNS[key][0]) + (" " if key == "delta" else "") for key in keys)
    lines = [[(heading + " " * gap, "muted"), *bars.legend()]]
    if doubt:
        indent = min(label_width + lead + COLUMNS["theory"][0], width - len(doubt) - 2)
        lines.append([(f"{' ' * indent}▼ {doubt}", "warning bold")])
    for at, (row, label) in enumerate(zip(rows, labels, strict=True)):
        logit = fixed(row["logit"]).rjust(LOGIT_WIDTH) + "".join(cells[at] for cells in shifts.values())
        role = "muted" if row["cut_by"] else "text"
        cells = [(logit, role), *_figures(frame, row, keys, bool(doubt))]
        cells = bars.after(cells, width - 2 - label_width, row)
        lines.append(row_line(frame, row["index"], (pad(label, label_width), role), cells, width))
    if page.rest:
        rest = _rest(frame, rows)
        cells = [(f"  {pad(page.rest, label_width + lead)}", "muted")]
        is_empty = not (rest["theory"] or rest["count"])
        cells += (
            [("0%".rjust(COLUMNS["theory"][0]), "muted")] if is_empty else _figures(frame, rest, keys, False)
        )
        lines.append(bars.after(cells, width, rest))
    return _Table(lines, any(row["outside_noise"] for row in rows))


def table_lines(frame: Frame, width: int, height: int) -> list[Line]:
    return _table(frame, width, height, charted=False).lines


def context_text(frame: Frame, width: int) -> str:
    """The end of the text that these tokens would follow."""
    source, at = frame.experiment.source, frame.experiment.position
    start = source.text_start(at)
    taken = text_pieces(
        [each.chosen for each in source.positions[max(start, at - width) : at] if each.chosen]
    )
    text = printable((source.positions[start].prompt + "".join(taken))[-width - 1 :], frame.ascii_only)
    while cell_len(text) > width:
        text = "…" + text[2:]
    return text


def tokens_panel(
    frame: Frame, width: int, height: int, joined: bool, charted: bool, has_steps: bool
) -> list[Line]:
    """`joined` leaves its bottom border to the strip. A chart or the softmax steps may be shown elsewhere."""
    analysis, room = frame.analysis, height - (1 if joined else 2)
    is_softmax = softmax.SHOWN.of(frame.screen, frame.experiment)
    steps = [] if has_steps or is_softmax else steps_in_a_row(frame, width - 4)
    if not frame.in_tour and rows_wanted(frame.store) + len(steps) > room:
        steps = []
    room -= len(steps)
    if is_softmax:
        table = _Table(softmax.table_lines(frame, width - 4, room), False)
    else:
        table = _table(frame, width - 4, room, charted)
    lines = [*table.lines, *[[]] * (room - len(table.lines)), *steps]
    row = int(analysis.order.places[frame.selected]) + 1
    remarks = (
        SHORT_MARKS if table.has_mark and joined else "",
        "log scale" if frame.screen.log_scale else "",
        f"{row:,} of {len(analysis.table):,}" if shown_count(frame.store) >= room else "",
    )
    corner = "  ".join(filter(None, remarks))
    context = context_text(frame, max(width - 24 - len(corner), 8))
    title = f'Tokens after "{context}"' if context else "Tokens"
    if is_softmax:
        title = f"Softmax, step by step ({frame.key('softmax_table')} goes back)"
    foot = (MARKS if width > len(MARKS) + 5 else SHORT_MARKS) if table.has_mark else ""
    return boxed(lines, width, height + joined, title, frame.store.focus == "tokens", corner, foot)[:height]
