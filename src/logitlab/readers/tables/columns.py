"""Which column of a table holds the tokens, which the values and which the position."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from logitlab.core.candidates import Floats
from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.names import SCALES, Role, role_of
from logitlab.readers.common.numerals import NotANumber, is_number, to_number, to_numbers
from logitlab.readers.common.raw import RawPosition, RawSource, Scale, brief
from logitlab.readers.structures.literals import unquote
from logitlab.storage.spreadsheet import OWN_HEADER, unguard

MAX_COLUMNS = 1000  # with a row for each token; a row for each position may be as wide as a vocabulary

_TOTAL = re.compile(r"\s*(grand )?(total|totals|sum|summe|gesamt|合计)[: ]*", re.IGNORECASE)
_INTEGER = re.compile(r"\s*(0|[1-9]\d{0,8})\.?\s*")


@dataclass
class Sheet:
    kind: str
    header: Sequence[str] | None
    columns: list[Sequence[Any]]  # text from a file, or values from JSON and Python
    lines: Sequence[int] | None = None
    notes: list[str] = field(default_factory=list)
    exact: bool = False  # its cells were not trimmed or unquoted


def read_sheet(sheet: Sheet, file: InputFile) -> RawSource:
    names = list(sheet.header or [""] * len(sheet.columns))
    if tuple(name.lower() for name in names[: len(OWN_HEADER)]) == OWN_HEADER:
        return _own_table(sheet, file)
    roles = list(map(role_of, names))
    if _is_sideways(sheet, roles, file):
        rows = [[name, *cells] for name, cells in zip(names, sheet.columns, strict=True)]
        header, columns = [str(rows[0][0] or "token"), *rows[0][1:]], list(zip(*rows[1:], strict=True))
        return read_sheet(Sheet(sheet.kind, header, [*columns], None, sheet.notes, sheet.exact), file)
    filled = [at for at, cells in enumerate(sheet.columns) if any(cell not in ("", None) for cell in cells)]
    numeric = [at for at in filled if _mostly_numbers(sheet.columns[at])]
    if numeric == filled and len(numeric) == 2:
        first = numeric[0]
        if roles[first] is None and _could_be_tokens(sheet.columns[first]):
            numeric = numeric[1:]
            if sheet.header is None:
                sheet.notes.append("The first column was read as the tokens.")
    words = sorted(set(filled) - set(numeric))
    # Of `logit` and `scaled_logit`, the plainer name is the model's own.
    by_length = sorted(filled, key=lambda at: len(names[at]))
    values = [at for role in file.roles for at in by_length if roles[at] == role]
    if _is_wide(sheet, words, numeric, roles, bool(values)):
        columns = [at for at in numeric if roles[at] != "position" and (names[at] or sheet.header is None)]
        return _rows_as_positions(sheet, columns, file)
    if len(filled) > MAX_COLUMNS:
        cell = sheet.columns[words[0]][0] if words else names[0]
        raise file.error(
            f"{brief(cell)} stands among {len(filled):,} columns",
            "Give rows of numbers only, or a row for each token",
            sheet.lines[0] if sheet.lines else None,
        )
    tokens = [at for at, role in enumerate(roles) if role == "token"][:MAX_COLUMNS]
    tokens.sort(key=lambda at: (at in numeric, not re.search("tok|word", names[at], re.IGNORECASE)))
    tokens += [at for at in words if roles[at] in (None, "rank", "id")]
    value = (
        values[0]
        if values
        else _unnamed_value(sheet, [at for at in numeric if at not in tokens], roles, file)
    )
    if roles[value] and roles.count(roles[value]) > 1:
        sheet.notes.append(f"Several columns could hold the values; {brief(names[value])} was read.")
    ids = next((at for at in numeric if roles[at] == "id"), None)
    if ids is None:
        labels = [at for at in numeric if at != value and roles[at] in (None, "rank")]
        tokens += [at for at in labels if _are_integers(sheet.columns[at])]
    raw = _columns_as_positions(sheet, roles, tokens[0] if tokens else None, value, ids, file)
    if raw.scale == "logits" and len(raw.positions) == 1:
        raw.top_only = _falls_short(sheet, roles)
    return raw


def _falls_short(sheet: Sheet, roles: list[Role | None]) -> bool:
    """Logits look whole, but probabilities beside them show when they are only the top few."""
    totals = []
    for cells, role in zip(sheet.columns, roles, strict=True):
        if role in ("probs", "percent"):
            with suppress(NotANumber):
                numbers, percent = to_numbers(cells, False)
                as_percent = percent or role == "percent" or numbers.max() > 1
                totals.append(numbers.sum() / (100 if as_percent else 1))
    return bool(totals) and 0 < max(totals) < 0.95  # rounding can lose a few points


def _is_sideways(sheet: Sheet, roles: list[Role | None], file: InputFile) -> bool:
    """Whether the names run down the first column: `token` over `logit`, with a column for each token."""
    if sheet.header is None or len(roles) < 3 or not (roles[0] == "token" or not sheet.header[0]):
        return False
    labels = [role_of(str(cell)) for cell in sheet.columns[0][:10]]
    named = sum(role is not None for role in roles[1:])
    return all(labels) and bool(set(labels) & set(file.roles)) and 2 * named < len(roles) - 1


def _mostly_numbers(cells: Sequence[Any]) -> bool:
    sample = [*cells[:100], *cells[100 :: len(cells) // 100 + 1]]
    return sum(map(is_number, sample)) * 2 >= len(sample)


def _could_be_tokens(cells: Sequence[Any]) -> bool:
    """Digits are tokens too, so a first column of them, or of them and some words, is not data."""
    return len(cells) > 1 and (
        all(str(cell).strip().isdecimal() for cell in cells) or not all(map(is_number, cells))
    )


def _are_integers(cells: Sequence[Any]) -> bool:
    return all(type(cell) is int or (isinstance(cell, str) and _INTEGER.fullmatch(cell)) for cell in cells)


def _is_wide(
    sheet: Sheet, words: list[int], numeric: list[int], roles: list[Role | None], labelled: bool
) -> bool:
    """Whether a row is a position, with a column for each token."""
    if sheet.header is None:
        return len(numeric) > 1 and not words
    if any(roles[at] not in ("position", "prompt") for at in words):
        return False
    named = sum(role is not None for role in roles)
    if len(sheet.columns[0]) == 1 and len(numeric) > 1 and named * 2 < len(roles):
        return True
    return len(numeric) > 2 and not labelled and not {"token", "id"} & set(roles[:2])


def _rows_as_positions(sheet: Sheet, columns: list[int], file: InputFile) -> RawSource:
    if not columns:
        raise file.error("no column holds values", "Name the columns, as in token,logit")
    tokens = None if sheet.header is None else tuple(sheet.header[at] for at in columns)
    raw = RawSource(sheet.kind, [], notes=sheet.notes)
    for row in range(len(sheet.columns[0])):
        file.progress("Reading rows", row / len(sheet.columns[0]))
        lines = None if sheet.lines is None else [sheet.lines[row]] * len(columns)
        numbers, percent = _numbers([sheet.columns[at][row] for at in columns], tokens, lines, file)
        raw.scale = "percent" if percent else raw.scale
        raw.positions.append(RawPosition(numbers, tokens, lines=lines))
    if len(raw.positions) > 1:
        raw.notes.append("Each row was read as a position; a header such as token,logit changes that.")
    return raw


def _unnamed_value(sheet: Sheet, numeric: list[int], roles: list[Role | None], file: InputFile) -> int:
    """The first column of numbers that is not a rank or an id."""
    free = [at for at in numeric if roles[at] is None]
    if not free:
        wanted = "count" if file.counting else "logit, logprob or probability"
        hint = "; counts go with --counts" if "count" in roles and not file.counting else ""
        raise file.error(f"no column holds a {wanted}", f"Name the column of numbers {wanted}{hint}")
    value = next((at for at in free if not _are_integers(sheet.columns[at])), free[-1])
    if len(free) > 1:
        which = brief(sheet.header[value]) if sheet.header else sum(map(any, sheet.columns[:value])) + 1
        wanted = "count" if file.counting else "logit"
        sheet.notes.append(
            f"Column {which} was read as the values; a header such as token,{wanted} changes that."
        )
    return value


def _numbers(
    cells: Sequence[Any], tokens: Sequence[str] | None, lines: Sequence[int] | None, file: InputFile
) -> tuple[Floats, bool]:
    try:
        return to_numbers(cells, file.counting)
    except NotANumber as error:
        cell = cells[error.row]
        owner = f"token {error.row}" if tokens is None else brief(tokens[error.row])
        raise file.error(
            f"the value of {owner} is "
            + ("missing" if cell in ("", None) else f"{brief(cell)}, {error.why}"),
            "Give a whole number"
            if file.counting
            else "Give a number, or -inf for a token that cannot be drawn",
            None if lines is None else lines[error.row],
        ) from None


def _tokens(sheet: Sheet, cells: Sequence[Any], file: InputFile) -> list[str]:
    texts = _texts(cells, file)
    # A table of repr(token): every cell has quotes, which no real list of tokens does.
    quoted = sheet.exact and len(texts) > 1 and all(unquote(text.strip()) != text.strip() for text in texts)
    return [unquote(text.strip()) for text in texts] if quoted else texts


def _texts(cells: Sequence[Any], file: InputFile) -> list[str]:
    if set(map(type, cells)) == {str}:
        return list(cells)
    for row, cell in enumerate(cells):
        if not isinstance(cell, str | int | float):
            raise file.error(f"token {row} is {brief(cell)}, not text", "Give each token as a string")
    return [str(cell) for cell in cells]


def _columns_as_positions(
    sheet: Sheet, roles: list[Role | None], token: int | None, value: int, ids: int | None, file: InputFile
) -> RawSource:
    cells, lines = sheet.columns[value], sheet.lines
    tokens = None if token is None else _tokens(sheet, sheet.columns[token], file)
    if tokens and lines and len(tokens) > 2 and _TOTAL.fullmatch(tokens[-1]) and _is_total(cells):
        sheet.notes.append(f"Line {lines[-1]} is a total and was skipped.")
        cells, tokens = cells[:-1], tokens[:-1]
    numbers, percent = _numbers(cells, tokens, lines, file)
    numbered = None
    if ids is not None and _are_integers(column := sheet.columns[ids][: len(cells)]):
        numbered = [int(str(cell).strip().rstrip(".")) for cell in column]
        numbered = numbered if min(numbered) >= 0 and max(numbered) < 1 << 31 else None
    raw = RawSource(sheet.kind, [], "percent" if percent else SCALES.get(roles[value]), sheet.notes)
    keys = [at for role in ("prompt", "position") for at in range(len(roles)) if roles[at] == role]
    if not keys:
        raw.positions.append(RawPosition(numbers, tokens and tuple(tokens), numbered, lines=lines))
        return raw
    groups = _groups([sheet.columns[at][: len(cells)] for at in keys])
    if len(groups) == len(cells) > 1:
        raw.notes.append("No position or prompt comes twice, so the rows were read as one distribution.")
        groups = {("",): list(range(len(cells)))}
    shared: dict[tuple[str, ...], tuple[str, ...]] = {}
    for key, rows in groups.items():
        file.progress("Reading positions", len(raw.positions) / len(groups))
        names = None if tokens is None else tuple(tokens[row] for row in rows)
        raw.positions.append(
            RawPosition(
                numbers[rows],
                names and shared.setdefault(names, names),
                numbered and [numbered[row] for row in rows],
                lines=lines and [lines[row] for row in rows],
                prompt=key[0] if roles[keys[0]] == "prompt" else "",
                starts_text=roles[keys[0]] == "prompt",
            )
        )
    return raw


def _is_total(cells: Sequence[Any]) -> bool:
    """`total` is a token too, unless its value is missing or is the sum of the others."""
    *parts, total = map(to_number, cells)
    return total is None or math.isclose(
        sum(part or 0.0 for part in parts), total, rel_tol=0.011, abs_tol=1e-9
    )


def _groups(columns: list[Sequence[Any]]) -> dict[tuple[str, ...], list[int]]:
    """Rows by position. A blank cell continues the one above, as a merged cell does."""
    groups: dict[tuple[str, ...], list[int]] = {}
    key = ("",) * len(columns)
    for row, cells in enumerate(zip(*columns, strict=True)):
        key = tuple(
            above if cell in ("", None) else str(cell) for cell, above in zip(cells, key, strict=True)
        )
        groups.setdefault(key, []).append(row)
    if all(len(key) == 1 and _INTEGER.fullmatch(key[0]) for key in groups):
        return dict(sorted(groups.items(), key=lambda group: float(group[0][0])))
    return groups


def _own_table(sheet: Sheet, file: InputFile) -> RawSource:
    """logitlab's own rows come in order of rank, and `index` puts them back."""
    column = dict(zip(OWN_HEADER, sheet.columns, strict=False))
    tokens = _texts(column["token"], file)
    tokens = list(map(unguard, tokens)) if sheet.exact else tokens
    cells = (
        column["count"]
        if file.counting
        else [-math.inf if c in ("", None, "#NAME?") else c for c in column["logit"]]
    )
    numbers, _ = _numbers(cells, tokens, sheet.lines, file)
    if not _are_integers(column["index"]):
        raise file.error("an index is not a whole number from 0", "Export the table again")
    indices = [int(str(cell).strip().rstrip(".")) for cell in column["index"]]
    if len(set(indices)) < len(indices) or min(indices) < 0 or max(indices) >= 1 << 31:
        raise file.error("an index is repeated or out of range", "Export the table again")
    order = np.argsort(indices).tolist()
    shares = sum(to_number(cell) or 0.0 for cell in column["measured" if file.counting else "theory"])
    partial = 0 < shares < 0.999 or (not file.counting and max(indices) >= len(indices))
    if partial and file.counting:
        raise file.error(f"its rows hold only {shares:.1%} of the draws", "Export every token, with --all")
    position = RawPosition(numbers[order], tuple(tokens[row] for row in order))
    position.ids = sorted(indices) if partial or file.counting else None
    position.lines = sheet.lines and [sheet.lines[row] for row in order]
    scale: Scale | None = "logits" if numbers.max() > 0 else None  # a reply's export holds logprobs
    notes = ["The table lists only some of the tokens; --all exports every one."] if partial else []
    return RawSource("logitlab table", [position], scale, sheet.notes + notes, top_only=partial)
