"""The logits table, with a bar in each row. Only the rows on screen are ever looked at."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from logitlab.core.candidates import Ints
from logitlab.display.numbers import MOST_DECIMALS, chance, fixed, percent, percent_to, share_decimals, whole
from logitlab.display.text import pad
from logitlab.tui.charts.axes import Axis, share_axis, share_label
from logitlab.tui.frame import Frame
from logitlab.tui.panels import softmax
from logitlab.tui.panels.rows import cut_reason, labels_and_width, page_of, shift_columns, token_row
from logitlab.tui.render.bars import BODY, GHOST, MARK, marked_bar, with_marks
from logitlab.tui.render.lines import WAITING, Line, boxed, fit, line_width, spread, those_that_fit
from logitlab.tui.screen import SOFTMAX_TABLE

TokenFigures = Mapping[str, Any]  # a row of `Analysis.rows`

WIDTHS = {"theory": 8, "measured": 9, "delta": 8, "noise": 7, "count": 9}  # delta's last cell holds its star
GOOD_BAR = 30  # the noise and the count are shown only if they leave a bar this long
SHORT_MARKS = "* beyond noise"
MARKS = f"{SHORT_MARKS}; 1 row in 20 is normal"


def rows_wanted(frame: Frame) -> int:
    """With the heading, and the lines for folded tokens and the softmax table's own."""
    analysis = frame.analysis
    extra = softmax.extra_rows(analysis) if SOFTMAX_TABLE.of(frame.screen, frame.experiment) else 0
    return 1 + frame.listed + (frame.listed < len(analysis.table)) + extra


def _other_tokens(frame: Frame, rows: Sequence[TokenFigures]) -> TokenFigures:
    """Every token but these, as one."""
    draws, theory = frame.analysis.draws, max(round(1 - sum(row["theory"] for row in rows), 12), 0.0)
    count = draws - sum(row["count"] or 0 for row in rows)
    return {"theory": theory, "count": count, "measured": count / draws if frame.tally and draws else None}


def _figures(frame: Frame, row: TokenFigures, keys: Sequence[str], decimals: int) -> Line:
    """From theory on. Cells of one role are one span, since each span costs bytes."""
    theory, measured, noise = row["theory"], row["measured"], row.get("noise")
    reason, is_marked = cut_reason(row.get("cut_by")), row.get("outside_noise")
    if not (theory or reason) and row.get("logit", -math.inf) > -math.inf:
        theory = math.ulp(0)  # alive, but below the smallest float
    first, places = percent_to(theory, decimals).rjust(WIDTHS["theory"]), min(decimals, MOST_DECIMALS)
    # The difference is that of the two figures as they are shown, so that the row adds up.
    delta = round(100 * (measured or 0), places) - round(100 * theory, places)
    gap = "-" if measured is None else f"{delta:{'+' if delta else ''}.{places}f}"
    cells = {
        "measured": percent_to(measured, places),
        "delta": gap + ("*" if is_marked else " "),
        "noise": "" if noise is None else f"±{100 * noise:.{places}f}",
        "count": whole(row["count"], 8),
    }
    drawn, gap, *others = ((cells[key] if frame.tally else WAITING).rjust(WIDTHS[key]) for key in keys[1:])
    rest, role = "".join(others), "text" if "index" in row else "muted"
    if reason and row["count"]:  # drawn elsewhere, although theory rules it out
        return [(first + drawn, "muted"), (f" * {reason}", "warning bold")]
    if reason:
        return [(f"{first}  {reason}", "muted")]
    return [(first + drawn, role), (gap, "warning bold" if is_marked else role), (rest, role)]


def _bar(row: TokenFigures, was: float, axis: Axis, width: int) -> Line:
    """A bar for measured, a mark for theory, and a ghost of where that mark was."""
    top, measured = axis.high * (1 + 1e-9), row["measured"] or 0
    theory, before = (axis.place(share) if 0 < share <= top else None for share in (row["theory"], was))
    line = marked_bar(axis.place(measured), theory, width, before, "measured" if "index" in row else "muted")
    return with_marks(line, {width - 1: ("›", "text bold")}) if max(row["theory"], measured) > top else line


def _legend(frame: Frame, axis: Axis, width: int) -> Line:
    """The selected token's earlier theory stands here, since words over a bar would hide its length."""
    keys, end = [[(f"{BODY} measured ", "measured")], [("| theory ", MARK[1])]], share_label(axis.high)
    if before := frame.store.before:
        was = percent(float(before.shares(np.array([frame.selected]))[0]))
        keys.insert(0, [(f"{GHOST[0]} was {was} ", "text")])
    return spread(those_that_fit(keys, width - len(end)), [(end, "muted")], width)


def _logit_cells(frame: Frame, indices: Ints, width: int) -> list[str]:
    """The heading, then each token's logit with what a bias or a penalty added to it."""
    columns = {"logit": [fixed(frame.analysis.table.logit(index)) for index in indices.tolist()]}
    columns |= shift_columns(frame, indices, (width - 64) // 11)
    cells = ([cell.rjust(max(len(name) + 1, 8)) for cell in (name, *each)] for name, each in columns.items())
    return list(map("".join, zip(*cells, strict=True)))


def _table(frame: Frame, width: int, height: int, charted: bool) -> tuple[list[Line], bool]:
    """Its lines, and whether a row lies beyond the noise. Beside a chart it has no bars of its own."""
    analysis, before = frame.analysis, frame.store.before
    page = page_of(frame, height - 1)
    rows = analysis.rows(page.indices, frame.tally)
    heading, *logits = _logit_cells(frame, page.indices, width)
    keys = ["theory", "measured", "delta"]
    room = width - 2 - len(heading) - sum(WIDTHS[key] for key in keys)
    labels, label_width = labels_and_width(frame, page.indices, max(room - 20, min(room, 13)))
    room -= label_width
    for key in ("noise", "count"):
        if room - WIDTHS[key] >= (0 if charted else GOOD_BAR):
            keys, room = [*keys, key], room - WIDTHS[key]
    room = 0 if charted else room - (len(keys) > 3)  # otherwise the cell for delta's star is the gap
    shares = [row[key] or 0 for row in rows for key in ("theory", "measured")]
    axis = share_axis(shares, log=True) if frame.screen.log_scale else Axis(0, frame.store.scale.top)
    decimals = share_decimals(row["theory"] for row in rows)

    def with_bar(start: str, row: TokenFigures, was: float) -> Line:
        """Figures that run long, as a cut's name can, take the bar's place."""
        role = "muted" if row.get("cut_by", True) else "text"
        line = [(f" {start}", role), *_figures(frame, row, keys, decimals)]
        has_bar = room > 1 and line_width(line) < width - room
        return fit(line, width - 1 - room) + _bar(row, was, axis, room) if has_bar else line

    names = "".join((f"{key} " if key == "delta" else key).rjust(WIDTHS[key]) for key in keys)
    top = fit([(f"  {pad('token', label_width)}{heading}{names}", "muted")], width - room)
    lines = [top + _legend(frame, axis, room) if room > 5 else top]
    earlier = before.shares(page.indices).tolist() if before else [0.0] * len(rows)
    for row, label, logit, was in zip(rows, labels, logits, earlier, strict=True):
        line = with_bar(pad(label, label_width) + logit, row, was)
        lines.append(token_row(frame, row["index"], line, width))
    if page.rest:
        rest = with_bar(pad(page.rest, label_width + len(heading)), _other_tokens(frame, rows), 0)
        lines.append([(" ", "muted"), *rest])
    return lines, any(row["outside_noise"] for row in rows)


def table_lines(frame: Frame, width: int, height: int) -> list[Line]:
    return _table(frame, width, height, charted=False)[0]


def tokens_panel(frame: Frame, width: int, height: int, joined: bool, charted: bool) -> list[Line]:
    """`joined` leaves its bottom border to the strip."""
    room, has_mark = height - (1 if joined else 2), False
    if is_softmax := SOFTMAX_TABLE.of(frame.screen, frame.experiment):
        lines = softmax.table_lines(frame, width - 4, room)
    else:
        lines, has_mark = _table(frame, width - 4, room, charted)
    share = frame.analysis.theory.prob(frame.selected)
    place = f"{frame.cursor_row + 1:,} of {len(frame.analysis.table):,}" if frame.listed >= room else ""
    marks = (SHORT_MARKS if place and width < 80 else MARKS) * has_mark  # the sentence keeps its room
    odds = f"{frame.token(frame.selected, 12)}: {chance(share)}" if 0 < share < 0.001 else marks
    corner = "  ".join(filter(None, (odds, "log scale" if frame.screen.log_scale else "", place)))
    if not (corner or is_softmax or frame.in_tour or len(frame.experiment.source.positions) > 1):
        corner = frame.keyed("{prompt} your sentence" + ", {new_table} your table" * (width >= 80))
    context = frame.text_before(frame.experiment.position, max(width - 24 - len(corner), 8))
    title = f'Tokens after "{context}"' if context else "Tokens"
    title = frame.keyed("Softmax, step by step ({softmax_table} goes back)") if is_softmax else title
    return boxed(lines, width, height + joined, title, frame.store.focus == "tokens", corner)[:height]
