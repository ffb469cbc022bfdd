"""Two series as paired bars, one pair a token."""

from collections.abc import Sequence

from rich.cells import cell_len

from logitlab.core.candidates import Ints
from logitlab.display.text import pad
from logitlab.tui.charts.axes import share_axis
from logitlab.tui.charts.plot import Axis, Series
from logitlab.tui.frame import Frame
from logitlab.tui.render.bars import EIGHTHS_UP
from logitlab.tui.render.lines import Line, spread

Y_LABELS = 6
NARROWEST_PAIR = 7
ROLES = ("measured", "theory")


def pairs_that_fit(frame: Frame, width: int) -> int:
    """How many tokens get bars of their own. If that is not all, one more pair stands for the others."""
    room, tokens = width - Y_LABELS - 1, len(frame.analysis.table)
    return tokens if tokens <= room // 4 and tokens <= 16 else max(room // NARROWEST_PAIR - 1, 1)


def histogram(
    frame: Frame,
    width: int,
    height: int,
    indices: Ints,
    names: tuple[str, str],
    shares: Sequence[Sequence[float | None]],
) -> list[Line]:
    """`shares` holds each series' values for these tokens, or None where they are not known."""
    has_other = len(indices) < len(frame.analysis.table)
    columns, rows = width - Y_LABELS - 1, height - 3
    slot = max(columns // (len(indices) + has_other), 3)
    labels = frame.tokens(indices.tolist(), slot - 1) + ["other"] * has_other
    values = [[share or 0.0 for share in each] for each in shares]
    if has_other:
        for known, each in zip(shares, values, strict=True):
            each.append(0.0 if None in known else max(round(1 - sum(each), 12), 0))
    axis = share_axis([value for each in values for value in each], frame.screen.log_scale, rows // 3 + 2)
    thick = max((slot - 1 - slot // 8) // 2, 1)
    margin = (slot - 2 * thick + 1) // 2

    # plotext's bar() merges neighbours and paints a full row for 1e-9, so bars are placed cell by cell.
    # Without colour one series is shaded, and as shading has no eighths, both are rounded to whole rows.
    fine = not (frame.ascii_only or frame.no_color)
    glyphs, series = "██" if fine else "█▒", []
    for side, (glyph, role) in enumerate(zip(glyphs, ROLES, strict=True)):
        cells: dict[tuple[str, bool], list[tuple[float, float]]] = {}
        for pair, value in enumerate(values[side]):
            full, part = divmod(
                round(axis.place(value) * rows * 8) if fine else 8 * round(axis.place(value) * rows), 8
            )
            cap = EIGHTHS_UP[part] if part else "▁" if value > 0 and not full else ""
            for x in range(pair * slot + margin + side * thick, pair * slot + margin + (side + 1) * thick):
                if full:
                    cells.setdefault((glyph, True), []).append((x + 0.5, full - 0.5))
                if cap:
                    cells.setdefault((cap, False), []).append((x + 0.5, full + 0.5))
        series += [Series(tuple(points), role, mark, filled=fill) for (mark, fill), points in cells.items()]
    ticks = tuple((axis.place(value) * rows, label.rjust(Y_LABELS)) for value, label in axis.ticks)
    chart = frame.chart(width, height - 2, Axis(0, columns, ()), Axis(0, rows, ticks), series)

    under: Line = [(" " * (Y_LABELS + 1), "muted")]
    for index, label in zip([*indices.tolist(), -1], labels, strict=False):
        role = "text bold" if index == frame.selected else "muted"
        under.append((pad(" " * (max(margin + thick - (cell_len(label) + 1) // 2, 0)) + label, slot), role))
    legend = [
        (f"{key} {name}   ", role)
        for key, role, name in zip("■■" if fine else glyphs, ROLES, names, strict=True)
    ]
    return [spread(legend, [("log scale" if axis.log else "", "muted")], width), *chart, under]


def draws_histogram(frame: Frame, width: int, height: int) -> list[Line]:
    analysis = frame.analysis
    indices = analysis.leading(pairs_that_fit(frame, width), [analysis.theory])
    rows = analysis.rows(indices, frame.tally)
    shares = [[row[key] for row in rows] for key in ("measured", "theory")]
    return histogram(frame, width, height, indices, ("measured", "theory"), shares)
