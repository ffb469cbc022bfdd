"""The logits table, with the histogram in its rows. Only the rows on screen are ever looked at."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from rich.cells import cell_len

from logitlab.display.numbers import fixed, percent, points, whole
from logitlab.display.text import pad, printable
from logitlab.reports.sentences import MARKS
from logitlab.sampling.labels import cut_label
from logitlab.text.score import text_pieces
from logitlab.tui.charts.axes import share_axis, share_label
from logitlab.tui.frame import Frame
from logitlab.tui.panels.steps import steps_in_a_row
from logitlab.tui.render.bars import marked_bar
from logitlab.tui.render.lines import WAITING, Line, boxed, fit, selected, spread, window
from logitlab.tui.render.targets import clickable

Row = Mapping[str, Any]
NARROWEST_BAR = 8
ROOM_FOR_COUNTS = 84
COLUMNS: dict[str, tuple[int, Callable[[Any], str]]] = {
    "logit": (8, fixed),
    "theory": (8, percent),
    "measured": (9, percent),
    "delta": (7, points),
    "noise": (8, lambda band: points(band, "±")),
    "count": (10, lambda count: whole(count, 9)),
}


def shown_rows(frame: Frame, height: int) -> range:
    """Below the heading, and above the row for all other tokens if they do not all fit."""
    analysis, count = frame.analysis, len(frame.analysis.table)
    cursor = int(analysis.order.places[frame.selected])
    return window(count, cursor, height - 1 - (count > height - 1))


def other_row(frame: Frame, rows: list[dict[str, Any]]) -> dict[str, Any]:
    """Every token but these, as one."""
    tally, draws = frame.tally, frame.analysis.draws
    theory = max(round(1 - sum(row["theory"] for row in rows), 12), 0.0)
    count = draws - sum(row["count"] for row in rows) if tally else None
    measured = count / draws if count is not None and draws else None
    delta = None if measured is None else measured - theory
    return {
        "logit": None,
        "theory": theory,
        "count": count,
        "measured": measured,
        "delta": delta,
        "noise": None,
    }


def table_lines(frame: Frame, width: int, height: int) -> list[Line]:
    analysis, shown = frame.analysis, shown_rows(frame, height)
    indices = analysis.order.indices[shown.start : shown.stop]
    rows = analysis.rows(indices, frame.tally)
    keys = [key for key in COLUMNS if key != "count" or width >= ROOM_FOR_COUNTS]
    room = width - 2 - sum(COLUMNS[key][0] for key in keys)
    labels = frame.tokens(indices.tolist(), min(max(room - 22, 13), room, 28))
    if hidden := len(analysis.table) - len(rows):
        rows.append(other_row(frame, rows))
        labels.append(f"{hidden:,} other")
    label_width = min(max(6, *map(cell_len, labels)), room)
    bar_width = room - label_width - 1
    if bar_width < NARROWEST_BAR:
        label_width, bar_width = room, 0
    # The others' sum would dwarf a long tail's rows, so it has no say in the scale and may run off it.
    shares = [row[key] or 0 for row in rows[: len(indices)] for key in ("theory", "measured")]
    axis = share_axis(shares, frame.screen.log_scale)

    def line(row: Row, label: str) -> Line:
        cells: Line = [
            (f"{'▸' if row.get('index') == frame.selected else ' '} {pad(label, label_width)}", _role(row))
        ]
        cells += _figures(frame, row, keys)
        if bar_width and (row["theory"] or row["count"]):
            mark = axis.place(row["theory"]) if 0 < row["theory"] <= axis.high else None
            beyond = "›" if max(row["theory"], row["measured"] or 0) > axis.high * (1 + 1e-9) else ""
            length = axis.place(row["measured"] or 0)
            bars = marked_bar(length, mark, bar_width - len(beyond), frame.ascii_only)
            cells += [(" ", "text"), *bars, (beyond, "measured")]
        if "index" not in row:
            return cells
        cells = clickable(fit(cells, width), lambda lab, _: lab.store.show(selected=row["index"]))
        return selected(cells) if row["index"] == frame.selected else cells

    heading = "  " + pad("token", label_width) + "".join(key.rjust(COLUMNS[key][0]) for key in keys)
    return [
        [(heading + " " * bool(bar_width), "muted"), *_legend(bar_width, axis.high, axis.log)],
        *map(line, rows, labels),
    ]


def _role(row: Row) -> str:
    return "muted" if "index" not in row or row["cut_by"] else "text"


def _figures(frame: Frame, row: Row, keys: list[str]) -> Line:
    cells = {key: COLUMNS[key][1](row[key]) if frame.tally or key in keys[:2] else WAITING for key in keys}
    if "index" not in row:
        cells |= {"logit": "", "noise": ""}
    elif not row["theory"] and not row["cut_by"] and row["logit"] > -math.inf:
        cells["theory"] = percent(math.ulp(0))  # alive, but below the smallest float
    text = {key: cell.rjust(COLUMNS[key][0]) for key, cell in cells.items()}
    if row.get("cut_by"):
        reason = "banned" if row["cut_by"] == "ban" else f"cut by {cut_label(row['cut_by'])}"
        if not row["count"]:
            return [(text["logit"] + text["theory"] + f"   {reason}", "muted")]
        # Drawn elsewhere although theory rules it out.
        rest = sum(COLUMNS[key][0] for key in keys[3:])
        return [
            ("".join(text[key] for key in keys[:3]), "muted"),
            (pad(f" * {reason}", rest), "warning bold"),
        ]
    if not row.get("outside_noise"):
        return [("".join(text.values()), _role(row))]
    before, after = "".join(text[key] for key in keys[:3]), "".join(text[key] for key in keys[4:])
    return [(before, "text"), (text["delta"] + "*", "warning bold"), (after[1:], "text")]


def _legend(width: int, top: float, log: bool) -> Line:
    if width < 20:
        return [("■ measured", "measured")] if width >= 10 else []  # the chart beside it has the full legend
    scale = ("log" if width < 30 else f"log to {share_label(top)}") if log else share_label(top)
    legend = [("■ measured ", "measured"), ("| theory", "theory")]
    return spread(legend, [(scale if 20 + len(scale) <= width else "", "muted")], width)


def context_title(frame: Frame, width: int) -> str:
    """The text that these tokens would follow."""
    source, at = frame.experiment.source, frame.experiment.position
    start = source.text_start(at)
    taken = text_pieces(
        [each.chosen for each in source.positions[max(start, at - width) : at] if each.chosen]
    )
    text = printable((source.positions[start].prompt + "".join(taken))[-width - 1 :], frame.ascii_only)
    while cell_len(text) > width:
        text = "…" + text[2:]
    return f'Tokens after "{text}"' if text else "Tokens"


def tokens_panel(frame: Frame, width: int, height: int) -> list[Line]:
    analysis = frame.analysis
    lines = table_lines(frame, width - 4, height - 2)
    steps = steps_in_a_row(frame, width - 4)
    if len(lines) + len(steps) <= height - 2:
        lines += [[]] * (height - 2 - len(lines) - len(steps)) + steps
    row = int(analysis.order.places[frame.selected]) + 1
    corner = f"{row:,} of {len(analysis.table):,}" if len(analysis.table) > height - 3 else ""
    corner = f"{'log scale' * frame.screen.log_scale}  {corner}".strip()
    title = context_title(frame, max(width - 24 - len(corner), 8))
    foot = MARKS if width > len(MARKS) + 5 else MARKS.replace("the 95% noise", "the 95%")
    return boxed(lines, width, height, title, frame.store.focus == "tokens", corner, foot)
