"""Bars and sliders within one line of text."""

from collections.abc import Mapping

from logitlab.tui.render.lines import Line, Span, joined

BODY, TIP = "▆", "▖"  # lower than a row, so that bars above each other stay apart
MARK: Span = ("┃", "theory")
GHOST: Span = ("┊", "muted bold")


def bar(fraction: float, width: int, ascii_only: bool = False) -> str:
    halves = 2 * round(fraction * width) if ascii_only else round(fraction * width * 2)
    return (BODY * (halves // 2) + TIP * (halves % 2)).ljust(width)[:width]


def cell_at(fraction: float, width: int) -> int:
    return min(int(fraction * width), width - 1)


def with_marks(line: Line, marks: Mapping[int, Span]) -> Line:
    """With some cells replaced. Every character of the line must be one cell wide."""
    cells = [(character, role) for text, role in line for character in text]
    return list(joined(tuple(map(marks.get, range(len(cells)), cells))))


def marked_bar(measured: float, theory: float | None, width: int, ascii_only: bool) -> Line:
    """A bar for the measured share, with a mark where theory puts its end."""
    marks = {} if theory is None else {cell_at(theory, width): MARK}
    return with_marks([(bar(measured, width, ascii_only), "measured")], marks)


def knob_cell(fraction: float, width: int) -> int:
    return round(fraction * (width - 1))


def slider(fraction: float, width: int, role: str, was: float | None = None) -> Line:
    at = knob_cell(fraction, width)
    track = [("━" * at + "●" + "─" * (width - 1 - at), role)]
    ghost = at if was is None else knob_cell(was, width)
    return track if ghost == at else with_marks(track, {ghost: GHOST})
