"""Textual sends a changed row from its widget's left edge. This sends only the part that has changed."""

from itertools import groupby
from operator import itemgetter
from typing import Any

from textual.strip import Strip


def trim(update: Any) -> None:
    """Textual keeps the class of a partial update private, so one of another shape is left as it is.

    Its `spans` are the changed parts. By row, `chops` has each widget's strip under the column at which it
    starts, and `chop_ends` has the columns at which they end.
    """
    if not all(hasattr(update, part) for part in ("spans", "chops", "chop_ends")):
        return
    rows = []
    for y, spans in groupby(update.spans, itemgetter(0)):
        pieces, ends = dict[int, Strip](), update.chop_ends[y]
        for _, start, stop in spans:
            for (x, strip), end in zip(update.chops[y].items(), ends, strict=True):
                if strip is not None and x < stop and start < end:
                    is_narrow = len(strip.text) == end - x  # or a cut might split a wide character
                    left, right = (max(start, x), min(stop, end)) if is_narrow else (x, end)
                    pieces[left] = strip.crop(left - x, right - x)
        rows.append((y, 0, ends[-1]))
        update.chops[y], update.chop_ends[y] = pieces, [x + each.cell_length for x, each in pieces.items()]
    update.spans = rows
