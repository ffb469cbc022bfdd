"""A table as named columns of cells, and what a column's cells say about it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from logitlab.core.candidates import Floats
from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.names import VALUE_ROLES, Role, role_of
from logitlab.readers.common.numerals import NotANumber, is_number, to_number, to_numbers
from logitlab.readers.common.raw import brief

INTEGER = re.compile(r"\s*(0|[1-9]\d{0,8})\.?\s*")
TOTAL = re.compile(r"\s*(grand )?(total|totals|sum|summe|gesamt|合计)[: ]*", re.IGNORECASE)
SAMPLE_ROWS = 200
ROUNDING = 0.021  # what a sum of probabilities can gain or lose when they are rounded to two places
IF_WIDE = "if each column is a token, write the table as position,token,logit."

Cells = Sequence[Any]  # text from a file, or values from JSON and Python


class SheetColumn:
    def __init__(self, name: str, cells: Cells, number: int = 1) -> None:
        self.name, self.role, self.cells = name, role_of(name), cells
        self.number = number  # from 1, among the columns that hold anything
        spread = [*cells[:100], *cells[100 :: len(cells) // 100 + 1]]
        self.is_numeric = sum(map(is_number, spread)) * 2 >= len(spread)

    def __str__(self) -> str:
        return brief(self.name) if self.name else str(self.number)

    @property
    def sample(self) -> list[str]:
        return [str(cell) for cell in self.cells[:SAMPLE_ROWS]]

    @property
    def sample_numbers(self) -> list[float]:
        """A cell that is no number counts as 0."""
        return [to_number(cell) or 0.0 for cell in self.cells[:SAMPLE_ROWS]]

    @property
    def adds_up(self) -> bool:
        """Two numbers come near 1 by chance too easily, but they also lose less to rounding."""
        return _add_up([self.cells], 1, ROUNDING if len(self.cells) > 2 else 0.005, logs=True)

    @property
    def fits_its_name(self) -> bool:
        """Whether its name says what its numbers are, and they could be that."""
        if self.role == "probs":
            return "%" in str(self.cells[0]) or all(0 <= p <= 1 for p in self.sample_numbers) or self.adds_up
        if self.role == "token":
            return all(map(float.is_integer, self.sample_numbers))
        return self.role in (*VALUE_ROLES, "other") or (self.role is not None and are_integers(self.cells))


@dataclass
class Sheet:
    kind: str
    header: Sequence[str] | None
    cells: Sequence[Cells]  # column by column
    lines: Sequence[int] | None = None
    notes: list[str] = field(default_factory=list)
    exact: bool = False  # its cells were not trimmed or unquoted

    @property
    def height(self) -> int:
        return len(self.cells[0])

    @cached_property
    def columns(self) -> list[SheetColumn]:
        """Without the blank ones, except that a column of tokens may hold only the empty token."""
        columns: list[SheetColumn] = []
        for name, cells in zip(self.header or [""] * len(self.cells), self.cells, strict=True):
            if any(cell not in ("", None) for cell in cells) or role_of(name) == "token":
                columns.append(SheetColumn(name, cells, len(columns) + 1))
        return columns

    @property
    def numeric(self) -> list[SheetColumn]:
        return [column for column in self.columns if column.is_numeric]

    @property
    def words(self) -> list[SheetColumn]:
        return [column for column in self.columns if not column.is_numeric]

    @property
    def unexplained(self) -> list[SheetColumn]:
        """The columns whose names could be tokens. None can, if a column of words could hold the tokens."""
        if any(column.role != "prompt" for column in self.words):
            return []
        return [column for column in self.numeric if column.name and not column.fits_its_name]

    def with_role(self, *roles: Role | None) -> list[SheetColumn]:
        """In the order of the roles."""
        return [column for role in roles for column in self.columns if column.role == role]


def are_integers(cells: Cells) -> bool:
    """Whether all are written as ids and ranks are: whole, from 0, and with no decimals."""
    return all(
        (type(cell) is int and cell >= 0) or (isinstance(cell, str) and INTEGER.fullmatch(cell))
        for cell in cells
    )


def integers_in(cells: Cells) -> list[int] | None:
    """None unless all could be token ids."""
    ids = [int(str(cell).strip().rstrip(".")) for cell in cells] if are_integers(cells) else None
    return ids if ids and max(ids) < 1 << 31 else None


def are_decimals(cells: Cells) -> bool:
    """Whether most are written with decimals, as a program prints floats."""
    some = cells[:SAMPLE_ROWS]
    return sum(bool(re.search(r"\d[.,]\d|\.\d|\de|inf|%", str(cell))) for cell in some) * 3 >= 2 * len(some)


def counts_up(cells: Cells) -> bool:
    """Whether they are 0, 1, 2... or 1, 2, 3..."""
    start = to_number(cells[0]) if are_integers(cells[:2]) else None
    return start in (0, 1) and all(
        to_number(cell) == start + at for at, cell in enumerate(cells[:SAMPLE_ROWS])
    )


def rows_add_up(columns: list[SheetColumn], tolerance: float = ROUNDING, logs: bool = True) -> bool:
    """Whether each row is a whole distribution over these columns."""
    return _add_up([column.cells[:SAMPLE_ROWS] for column in columns], 0, tolerance, logs)


def _add_up(columns: list[Cells], axis: int, tolerance: float, logs: bool) -> bool:
    """To 1 as probabilities, as percentages or, with `logs`, as logprobs."""
    with suppress(NotANumber), np.errstate(over="ignore", invalid="ignore"):
        numbers = np.array([to_numbers(cells)[0] for cells in columns])
        if numbers.min() < 0:
            return logs and np.allclose(np.exp(numbers).sum(axis), 1, atol=tolerance)
        return any(np.allclose(numbers.sum(axis) / whole, 1, atol=tolerance) for whole in (1, 100))
    return False


def numbers_in(
    cells: Cells, tokens: Sequence[str] | None, lines: Sequence[int] | None, file: InputFile, width: int = 1
) -> tuple[Floats, bool]:
    """The numbers, and whether they are percentages. `cells` are rows of `width` cells, end to end."""
    try:
        return to_numbers(cells, file.counting)
    except NotANumber as error:
        cell, (row, column) = cells[error.at], divmod(error.at, width)
        index = column if width > 1 else row
        owner = f"token {index}" if tokens is None else brief(tokens[index])
        fault = "missing" if cell in ("", None) else f"{brief(cell)}, {error.why}"
        wanted = "a whole number" if file.counting else "a number, or -inf for a token that cannot be drawn"
        line = None if lines is None else lines[row]
        raise file.error(f"the value of {owner} is {fault}", f"Give {wanted}", line) from None


def texts_in(cells: Cells, file: InputFile) -> list[str]:
    if set(map(type, cells)) == {str}:
        return list(cells)
    for row, cell in enumerate(cells):
        if not isinstance(cell, str | int | float):
            raise file.error(f"token {row} is {brief(cell)}, not text", "Give each token as a string")
    return [str(cell) for cell in cells]
