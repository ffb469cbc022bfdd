"""Rows of tokens in a view."""

from logitlab.tui.frame import Frame
from logitlab.tui.render.lines import Line, fit, selected
from logitlab.tui.render.targets import clickable


def token_row(frame: Frame, index: int, line: Line, width: int) -> Line:
    """Behind a cell for the cursor. A click selects its token."""
    is_selected = index == frame.selected
    marked = fit([("▸" if is_selected else " ", "text"), *line], width)
    row = clickable(marked, lambda lab, _: lab.store.show(selected=index))
    return selected(row) if is_selected else row
