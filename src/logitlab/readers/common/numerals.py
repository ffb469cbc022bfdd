"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from logitlab.core.candidates import Floats

_SIGNS = str.maketrans({**dict.fromkeys("−–‐‑－", "-"), "．": ".", "％": "%", "∞": "inf"})
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:([,.' \u00a0\u202f’])\d{3})(?:\1\d{3})*(?!\1)([.,]\d+)?")
_WRAPPED = re.compile(
    r"""(?:tensor|np\.float\d\d)\(([^(),]+)(?:, [^()]*)?\)|=?"(.+)"|'(.+?)'?|\*\*(.+)\*\*"""
)
_DOTTED = re.compile(r"[1-9]\d{0,2}(?:\.\d{3})+")
_BLOCK = 1 << 16


class NotANumber(Exception):
    def __init__(self, at: int, why: str = "not a number") -> None:
        self.at, self.why = at, why


def to_number(cell: object, grouped: bool = False) -> float | None:
    """A percent sign is dropped. With `grouped`, the comma of 1,234 marks thousands, not decimals."""
    if isinstance(cell, bool) or not isinstance(cell, str | int | float):
        return None
    try:
        return float(cell)
    except OverflowError:
        return None
    except ValueError:
        text = str(cell).strip()
    if len(text) > 80:
        return None
    if wrapped := _WRAPPED.fullmatch(text):
        text = next(filter(None, wrapped.groups()))
    text = text.translate(_SIGNS).removesuffix("%").rstrip()
    if (groups := _GROUPED.fullmatch(text)) and (grouped or groups[2] or groups[1] not in ",."):
        text = text.replace(groups[1], "")
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return None


def is_number(cell: object) -> bool:
    return to_number(cell) is not None


def to_numbers(cells: Sequence[Any], whole: bool = False) -> tuple[Floats, bool]:
    """A column's numbers, and whether they are percentages. `whole` is for counts, which have no decimals."""
    numbers = np.empty(len(cells))
    if whole and not all("." in str(cell) for cell in cells):  # beside a plain 5, 1.200 is 1200
        cells = [
            cell.replace(".", "") if isinstance(cell, str) and _DOTTED.fullmatch(cell) else cell
            for cell in cells
        ]
    try:
        if bool not in set(map(type, cells)):
            # In blocks, so that other threads get their turn.
            for start in range(0, len(cells), _BLOCK):
                numbers[start : start + _BLOCK] = list(map(float, cells[start : start + _BLOCK]))
            return numbers, False
    except (TypeError, ValueError, OverflowError):
        pass
    texts = [cell if isinstance(cell, str) else "" for cell in cells]
    grouped = whole or any("." in text and "," not in text for text in texts)
    marked = [text.rstrip().endswith(("%", "％")) for text in texts]
    percent = any(marked)
    for row, cell in enumerate(cells):
        number = to_number(cell, grouped)
        if number is None:
            raise NotANumber(row)
        if percent and number and not marked[row]:
            raise NotANumber(row, "without the % that other values have")
        numbers[row] = number
    return numbers, percent
