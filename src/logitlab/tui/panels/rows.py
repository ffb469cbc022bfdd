"""What the table and the softmax table share: which tokens get a row, and how a row begins."""

import math
from dataclasses import dataclass

import numpy as np
from rich.cells import cell_len

from logitlab.core.candidates import Ints
from logitlab.display.numbers import counted, fixed
from logitlab.experiment.table import Table
from logitlab.sampling.catalog import SAMPLERS
from logitlab.sampling.labels import cut_label
from logitlab.tui.frame import Frame
from logitlab.tui.render.lines import Line, Span, fit, selected, window
from logitlab.tui.render.targets import clickable
from logitlab.tui.runtime.store import Store

FOLDED_FROM = 4  # fewer impossible tokens than this are worth their rows
SHIFT_WIDTH = 8
ROOM_FOR_ONE_SHIFT = 64
WORD_LIST = 64  # a longer vocabulary is a real model's, which holds parts of words


def token_noun(table: Table) -> str:
    """A newcomer has not met tokens yet, so they are called words where that is true."""
    are_words = table.size <= WORD_LIST and all(token.isalpha() for token in table.tokens)
    return "word" if are_words else "token"


def shown_count(store: Store) -> int:
    """How many tokens have rows. Impossible ones come last, and fold away until the cursor goes to them."""
    table = store.analysis.table
    stays_open = table.logit(store.selected) == -math.inf or store.experiment.counts_here
    return len(table) if stays_open or len(table) - table.possible < FOLDED_FROM else table.possible


@dataclass(frozen=True, eq=False)
class ShownRows:
    start: int
    indices: Ints
    rest: str  # the label of the row that sums the other tokens; empty if there are none

    def labels(self, frame: Frame, widest: int) -> tuple[list[str], int]:
        """And the width of their column."""
        labels = frame.tokens(self.indices.tolist(), widest)
        return labels, min(max(len("token"), *map(cell_len, labels)), widest)


def page_of(frame: Frame, height: int, with_sum: bool = False) -> ShownRows:
    """The rows that hold the cursor. `height` includes a last row, for the other tokens or for the sum."""
    analysis, count = frame.analysis, shown_count(frame.store)
    tokens, cursor = len(analysis.table), int(analysis.order.places[frame.selected])
    has_last_row = with_sum or count < tokens or count > height
    shown = window(count, cursor, height - 1 if has_last_row else height)
    hidden = tokens - len(shown)
    rest = f"{hidden:,} impossible" if len(shown) == count else counted(hidden, "other")
    return ShownRows(shown.start, analysis.order.indices[shown.start : shown.stop], rest if hidden else "")


def shift_columns(frame: Frame, indices: Ints, width: int) -> dict[str, list[str]]:
    """By heading, what each bias and penalty added to these logits. Short of room, they are summed."""
    shifts = {SAMPLERS[name].label: each for name, each in frame.analysis.theory.shifts(indices).items()}
    if len(shifts) > 1 and width < ROOM_FOR_ONE_SHIFT + 11 * len(shifts):
        shifts = {"moved": np.sum(list(shifts.values()), axis=0)}
    columns = {}
    for label, amounts in shifts.items():
        heading = f" {label}".rjust(SHIFT_WIDTH)
        texts = ["" if not amount else f"{'+' if amount > 0 else ''}{fixed(amount)}" for amount in amounts]
        columns[heading] = [text.rjust(len(heading)) for text in texts]
    return columns


def cut_reason(cut_by: str | None) -> str:
    return "" if not cut_by else "banned" if cut_by == "ban" else f"cut by {cut_label(cut_by)}"


def row_line(frame: Frame, index: int, label: Span, cells: Line, width: int) -> Line:
    """A token's row, which a click selects."""
    is_cursor = index == frame.selected
    line = fit([(f"{'▸' if is_cursor else ' '} {label[0]}", label[1]), *cells], width)
    line = clickable(line, lambda lab, _: lab.store.show(selected=index))
    return selected(line) if is_cursor else line
