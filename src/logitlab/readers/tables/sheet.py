"""A table as columns of cells, and what a column's cells say about it."""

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
from logitlab.readers.structures.literals import unquote

INTEGER = re.compile(r"\s*(0|[1-9]\d{0,8})\.?\s*")
TOTAL = re.compile(r"\s*(grand )?(total|totals|sum|summe|gesamt|合计)[: ]*", re.IGNORECASE)
SAMPLE_ROWS = 200
ROUNDING = 0.021  # what a sum of probabilities can gain or lose when they are rounded to two places
IF_WIDE = "if each column is a token, write the table as position,token,logit."

Cells = Sequence[Any]  # text from a file, or values from JSON and Python


@dataclass
class Sheet:
    kind: str
    header: Sequence[str] | None
    columns: list[Cells]
    lines: Sequence[int] | None = None
    notes: list[str] = field(default_factory=list)
    exact: bool = False  # its cells were not trimmed or unquoted

    @property
    def height(self) -> int:
        return len(self.columns[0])

    @cached_property
    def names(self) -> Sequence[str]:
        return self.header or [""] * len(self.columns)

    @cached_property
    def roles(self) -> list[Role | None]:
        return list(map(role_of, self.names))

    @cached_property
    def filled(self) -> list[int]:
        return [at for at, cells in enumerate(self.columns) if any(cell not in ("", None) for cell in cells)]

    @cached_property
    def numeric(self) -> list[int]:
        return [at for at in self.filled if _mostly_numbers(self.columns[at])]

    @cached_property
    def words(self) -> list[int]:
        return sorted(set(self.filled) - set(self.numeric))

    @cached_property
    def unexplained(self) -> list[int]:
        """Where no column of words names the tokens: those whose names do not say what their numbers are."""
        if any(self.roles[at] != "prompt" for at in self.words):
            return []
        return [at for at in self.numeric if self.names[at] and not _fits(self.roles[at], self.columns[at])]

    def with_role(self, *roles: Role | None) -> list[int]:
        """The filled columns whose names have one of the roles, in the order of the roles."""
        return [at for role in roles for at in self.filled if self.roles[at] == role]

    def label(self, at: int) -> str:
        """A column, as a message names it."""
        return brief(self.names[at]) if self.names[at] else str(sum(other <= at for other in self.filled))


def _mostly_numbers(cells: Cells) -> bool:
    sample = [*cells[:100], *cells[100 :: len(cells) // 100 + 1]]
    return sum(map(is_number, sample)) * 2 >= len(sample)


def _fits(role: Role | None, cells: Cells) -> bool:
    """Whether a column of numbers could hold what its name says."""
    if role == "probs":
        return (
            "%" in str(cells[0]) or all(0 <= share <= 1 for share in sampled(cells)) or column_adds_up(cells)
        )
    if role == "token":
        return all(map(float.is_integer, sampled(cells)))
    return role in (*VALUE_ROLES, "other") or (role is not None and are_integers(cells))


def sampled(cells: Cells) -> list[float]:
    """A column's first numbers, to judge it by. A cell that is no number counts as 0."""
    return [to_number(cell) or 0.0 for cell in cells[:SAMPLE_ROWS]]


def are_integers(cells: Cells) -> bool:
    """Whether all are written as ids and ranks are: whole, from 0, and with no decimals."""
    return all(
        (type(cell) is int and cell >= 0) or (isinstance(cell, str) and INTEGER.fullmatch(cell))
        for cell in cells
    )


def are_decimals(cells: Cells) -> bool:
    """Whether most are written with decimals, as a program prints floats."""
    some = cells[:SAMPLE_ROWS]
    return sum(bool(re.search(r"\d[.,]\d|\.\d|\de|inf|%", str(cell))) for cell in some) * 3 >= 2 * len(some)


def counts_up(cells: Cells) -> bool:
    """Whether they are 0, 1, 2... or 1, 2, 3..."""
    if not are_integers(cells[:2]):
        return False
    start = to_number(cells[0])
    return start in (0, 1) and all(
        to_number(cell) == start + at for at, cell in enumerate(cells[:SAMPLE_ROWS])
    )


def rows_add_up(sheet: Sheet, columns: list[int], tolerance: float = ROUNDING, logs: bool = True) -> bool:
    """Whether each row is a whole distribution over these columns."""
    return _add_up([sheet.columns[at][:SAMPLE_ROWS] for at in columns], 0, tolerance, logs)


def column_adds_up(cells: Cells) -> bool:
    """Two numbers come near 1 by chance too easily, but they also lose less to rounding."""
    return _add_up([cells], 1, ROUNDING if len(cells) > 2 else 0.005, logs=True)


def _add_up(columns: list[Cells], axis: int, tolerance: float, logs: bool) -> bool:
    """As probabilities, as percentages or, with `logs`, as logprobs."""
    with suppress(NotANumber), np.errstate(over="ignore", invalid="ignore"):
        numbers = np.array([to_numbers(cells)[0] for cells in columns])
        if numbers.min() < 0:
            return logs and np.allclose(np.exp(numbers).sum(axis), 1, atol=tolerance)
        return any(np.allclose(numbers.sum(axis) / whole, 1, atol=tolerance) for whole in (1, 100))
    return False


def numbers_in(
    cells: Cells, owners: Sequence[str] | None, lines: Sequence[int] | None, file: InputFile
) -> tuple[Floats, bool]:
    """The numbers, and whether they are percentages. `owners` are the tokens, for messages."""
    try:
        return to_numbers(cells, file.counting)
    except NotANumber as error:
        cell = cells[error.row]
        owner = f"token {error.row}" if owners is None else brief(owners[error.row])
        raise file.error(
            f"the value of {owner} is "
            + ("missing" if cell in ("", None) else f"{brief(cell)}, {error.why}"),
            "Give a whole number"
            if file.counting
            else "Give a number, or -inf for a token that cannot be drawn",
            None if lines is None else lines[error.row],
        ) from None


def texts_in(cells: Cells, file: InputFile) -> list[str]:
    if set(map(type, cells)) == {str}:
        return list(cells)
    for row, cell in enumerate(cells):
        if not isinstance(cell, str | int | float):
            raise file.error(f"token {row} is {brief(cell)}, not text", "Give each token as a string")
    return [str(cell) for cell in cells]


def tokens_in(sheet: Sheet, cells: Cells, file: InputFile) -> list[str]:
    texts = texts_in(cells, file)
    # A table of repr(token): every cell has quotes, which no real list of tokens does.
    quoted = sheet.exact and len(texts) > 1 and all(unquote(text.strip()) != text.strip() for text in texts)
    return [unquote(text.strip()) for text in texts] if quoted else texts
