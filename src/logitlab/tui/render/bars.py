"""Bars and sliders within one line of text."""

from collections.abc import Sequence

from logitlab.tui.render.lines import Line

EIGHTHS_ACROSS = " ▏▎▍▌▋▊▉"
EIGHTHS_UP = " ▁▂▃▄▅▆▇█"
MARK = "┃"


def bar(fraction: float, width: int, ascii_only: bool = False) -> str:
    eighths = 8 * round(fraction * width) if ascii_only else round(fraction * width * 8)
    return ("█" * (eighths // 8) + EIGHTHS_ACROSS[eighths % 8]).ljust(width)[:width]


def marked_bar(measured: float, theory: float | None, width: int, ascii_only: bool) -> Line:
    """A bar for the measured share, with a mark where theory puts its end."""
    cells = bar(measured, width, ascii_only)
    if theory is None:
        return [(cells, "measured")]
    at = min(int(theory * width), width - 1)
    return [(cells[:at], "measured"), (MARK, "theory"), (cells[at + 1 :], "measured")]


def overlaid_bar(first: float, second: float, width: int) -> Line:
    """What two shares have in common, then the excess of the larger in its own glyph."""
    cells = [max(round(share * width), share > 0) for share in (first, second)]
    glyph, role = ("█", "measured") if cells[0] > cells[1] else ("▒", "theory")
    return [("━" * min(cells), "muted"), (glyph * abs(cells[0] - cells[1]), role)]


def slider(fraction: float, width: int, role: str) -> Line:
    at = round(fraction * (width - 1))
    return [("━" * at + "●" + "─" * (width - 1 - at), role)]


def sparkline(fractions: Sequence[float], ascii_only: bool) -> str:
    glyphs = "_.-=*#" if ascii_only else EIGHTHS_UP[1:]
    return "".join(glyphs[round(fraction * (len(glyphs) - 1))] for fraction in fractions)
