"""Which column of a table holds the tokens, which the values and which the position."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby

import numpy as np

from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.names import SCALES
from logitlab.readers.common.numerals import NotANumber, is_number, to_number, to_numbers
from logitlab.readers.common.raw import RawPosition, RawSource, brief
from logitlab.readers.common.scale import OVER_ONE
from logitlab.readers.structures.literals import unquote
from logitlab.readers.tables.own import read_own_table
from logitlab.readers.tables.reshaping import reshaped
from logitlab.readers.tables.sheet import (
    IF_WIDE,
    INTEGER,
    TOTAL,
    Cells,
    Sheet,
    SheetColumn,
    are_decimals,
    are_integers,
    counts_up,
    integers_in,
    numbers_in,
    texts_in,
)
from logitlab.readers.tables.wide import read_wide
from logitlab.storage import limits
from logitlab.storage.spreadsheet import OWN_HEADER

MAX_COLUMNS = 1000  # with a row for each token; a row for each position may be as wide as a vocabulary
_LOOSE_KEY = re.compile(r"\W*(layer|question)", re.IGNORECASE)


def read_sheet(sheet: Sheet, file: InputFile) -> RawSource:
    if tuple(name.lower() for name in (sheet.header or ())[: len(OWN_HEADER)]) == OWN_HEADER:
        return read_own_table(sheet, file)
    sheet = reshaped(sheet, file)
    if len(sheet.columns) == 2 and not sheet.words and _are_digit_tokens(first := sheet.columns[0]):
        first.is_numeric = False
        if sheet.header is None or first.name:
            sheet.notes.append(f"The first column was read as the tokens; {IF_WIDE}")
    return read_wide(sheet, file) or _read_long(sheet, file)


def _are_digit_tokens(column: SheetColumn) -> bool:
    """Digits are tokens too, so a column of them, or of them and some words, need not hold values."""
    cells = column.cells
    if column.role or len(cells) < 2:
        return False
    return all(str(cell).strip().isdecimal() for cell in cells) or not all(map(is_number, cells))


def _read_long(sheet: Sheet, file: InputFile) -> RawSource:
    """A row for each token."""
    if len(sheet.columns) > MAX_COLUMNS:
        cell = sheet.words[0].cells[0] if sheet.words else sheet.columns[0].name
        raise file.error(
            f"{brief(cell)} stands among {len(sheet.columns):,} columns",
            "Give rows of numbers only, or a row for each token",
            sheet.lines[0] if sheet.lines else None,
        )
    _settle_loose_keys(sheet)
    value = _value_column(sheet, file)
    _note_choice(sheet, value, file)
    ids = next((column for column in sheet.numeric if column.role == "id"), None)
    token = _token_column(sheet, value, ids)
    keys = sheet.with_role("prompt", "position")
    if token and not file.counting:
        keys += _unnamed_keys(sheet, token, value, keys)
    raw = _positions(sheet, token, value, ids, keys, file)
    if raw.scale == "logits" and len(raw.positions) == 1:
        raw.top_only = _falls_short(sheet)
    return raw


def _settle_loose_keys(sheet: Sheet) -> None:
    """`layer` or `question` tells positions apart if its cells repeat. Otherwise it is about each token."""
    for column in sheet.with_role("prompt", "position"):
        if _LOOSE_KEY.match(column.name):
            kinds = len(set(_filled_down(column.cells)))
            if kinds * 2 > sheet.height:
                column.role = None
            elif kinds > 1:
                sheet.notes.append(_tells_apart(column))


def _tells_apart(column: SheetColumn) -> str:
    return f"Column {column} tells positions apart; take it out to read one."


def _value_column(sheet: Sheet, file: InputFile) -> SheetColumn:
    for role in file.roles:
        if named := sheet.with_role(role):
            # Of `logit` and `scaled_logit`, the plainer name is the model's own.
            return min(named, key=lambda column: len(column.name))
    unnamed = [column for column in sheet.numeric if column.role is None]
    if not unnamed:
        wanted = "count" if file.counting else "logit, logprob or probability"
        hint = "; counts go with --counts" if sheet.with_role("count") else ""
        raise file.error(f"no column holds a {wanted}", f"Name the column of numbers {wanted}{hint}")
    value = min(unnamed, key=_unlikeness)
    if file.counting:
        return value
    is_rank = sheet.height > 1 and counts_up(value.cells)
    if is_rank and (any(column.number > value.number for column in sheet.words) or len(sheet.columns) > 2):
        raise file.error(
            f"column {value} only counts the rows, and no other column is plain numbers",
            "Give each row a token and its value, under a header such as token,logit",
        )
    left_over = [column for column in sheet.words if column.role is None and are_decimals(column.cells)]
    if left_over and are_integers(value.cells):
        raise file.error(
            f"numbers are left over in column {left_over[0]}, such as {brief(left_over[0].cells[0])}",
            "Give each row a token and a plain number, under a header such as token,logit",
        )
    return value


def _unlikeness(column: SheetColumn) -> tuple[bool, bool, bool, int]:
    """Smallest for the column that looks least like ranks, ids or a running sum."""
    whole, numbers = are_integers(column.cells), column.sample_numbers
    is_running = numbers == sorted(numbers) and numbers[0] > 0 and len(numbers) > 1
    falls = numbers == sorted(numbers, reverse=True)
    # Ids come before their values, and logits before the probabilities that follow from them.
    place = -column.number if whole else column.number
    return whole, is_running or counts_up(column.cells), whole and not falls, place


def _note_choice(sheet: Sheet, value: SheetColumn, file: InputFile) -> None:
    """Says which column was read as the values, where another could have been."""
    if value.role and len(sheet.with_role(value.role)) > 1:
        sheet.notes.append(
            f"Several columns could hold the values; {value} was read. To read another, take this one out."
        )
    # A table of one token is more likely a row of several.
    is_one_row = sheet.height == 1 and sheet.header and not sheet.words
    unread = [str(each) for each in (sheet.columns if is_one_row else sheet.unexplained) if each is not value]
    unnamed = [column.cells for column in sheet.numeric if column.role is None]
    if unread and not file.counting:
        sheet.notes.append(
            f"Column {value} was read as the values, and not {', '.join(unread[:4])}; {IF_WIDE}"
        )
    elif not value.role and sum(sheet.height == 1 or not counts_up(cells) for cells in unnamed) > 1:
        header = "token,count" if file.counting else "token,logit"
        sheet.notes.append(f"Column {value} was read as the values; a header such as {header} changes that.")


def _token_column(sheet: Sheet, value: SheetColumn, ids: SheetColumn | None) -> SheetColumn | None:
    """The one named so, or else the column of words that repeats least, or else one of whole numbers."""
    if named := sheet.with_role("token"):
        return min(named, key=lambda each: (each.is_numeric, not re.search("(?i)tok|word", each.name)))
    columns = [column for column in sheet.words if column.role in (None, "rank", "id")]
    if not columns and ids is None:
        others = [column for column in sheet.numeric if column is not value and column.role in (None, "rank")]
        columns = [column for column in others if are_integers(column.cells)]
        columns.sort(key=lambda column: counts_up(column.cells))
    varied = [column for column in columns if len(set(column.sample)) > 1]
    token = min(varied or columns, key=lambda each: (_is_grouped(each), _is_rank_label(each)), default=None)
    if len(varied) > 1:
        sheet.notes.append(
            f"Column {token} was read as the tokens; a header such as token,logit changes that."
        )
    return token


def _is_rank_label(column: SheetColumn) -> bool:
    """Such as `1st` or `1/5`."""
    return counts_up([re.sub(r"/\d+|\D", "", cell) for cell in column.sample])


def _is_grouped(column: SheetColumn) -> bool:
    """Whether equal cells stand together, in two runs or more, each of several rows."""
    runs = [(cell, len(list(run))) for cell, run in groupby(column.cells)]
    return len(runs) == len(dict(runs)) > 1 and all(length > 1 for _, length in runs)


def _unnamed_keys(
    sheet: Sheet, token: SheetColumn, value: SheetColumn, keys: list[SheetColumn]
) -> list[SheetColumn]:
    """A column that tells several distributions apart, such as `model`, though its name does not say so."""
    others = [each for each in sheet.columns if each.role in (None, "other", "rank", "id")]
    others = [
        each for each in others if each not in (token, value) and len(set(each.cells)) * 2 <= sheet.height
    ]
    rows = list(zip(*(column.cells for column in (*keys, token)), strict=True)) if others else []
    many_repeat = (len(rows) - len(set(rows))) * 10 > len(rows)
    for column in others:
        ends_repeats = many_repeat and len(set(zip(rows, column.cells, strict=True))) == len(rows)
        is_an_index = not column.name and column.number < token.number
        if ends_repeats or (
            not keys and _is_grouped(column) and (is_an_index or _each_adds_up(column, value))
        ):
            sheet.notes.append(_tells_apart(column))
            return [column]
    return []


def _each_adds_up(key: SheetColumn, value: SheetColumn) -> bool:
    """Whether each group could be a distribution, while all of them together cannot."""
    numbers = np.array([to_number(cell) or 0.0 for cell in value.cells])
    sums = Counter[object]()
    for group, share in zip(
        key.cells, np.exp(numbers) if numbers.max() <= 0 else np.abs(numbers), strict=True
    ):
        sums[group] += share
    return any(max(sums.values()) <= whole * OVER_ONE < sums.total() for whole in (1, 100))


def _falls_short(sheet: Sheet) -> bool:
    """Logits look whole, but probabilities beside them show when they are only the top few."""
    totals = [0.0]
    for column in sheet.with_role("probs", "percent"):
        with suppress(NotANumber):
            numbers, percent = to_numbers(column.cells)
            as_percent = percent or column.role == "percent" or numbers.max() > 1
            totals.append(numbers.sum() / (100 if as_percent else 1))
    return bool(0 < max(totals) < 0.95)  # rounding can lose a few points


def _positions(
    sheet: Sheet,
    token: SheetColumn | None,
    value: SheetColumn,
    ids: SheetColumn | None,
    keys: list[SheetColumn],
    file: InputFile,
) -> RawSource:
    cells, lines = value.cells, sheet.lines
    tokens = _tokens_in(sheet, token, file) if token else None
    if tokens and lines and len(tokens) > 2 and TOTAL.fullmatch(tokens[-1]) and _is_total(cells):
        sheet.notes.append(f"Line {lines[-1]} is a total and was skipped.")
        cells, tokens = cells[:-1], tokens[:-1]
    numbers, percent = numbers_in(cells, tokens, lines, file)
    numbered = integers_in(ids.cells[: len(cells)]) if ids else None
    raw = RawSource(sheet.kind, [], "percent" if percent else SCALES.get(value.role), sheet.notes)
    groups = _groups([key.cells[: len(cells)] for key in keys])
    raw.in_order = len(groups) == len(cells) > 1
    if raw.in_order or not groups:
        raw.positions.append(RawPosition(numbers, tokens, numbered, lines=lines))
        return raw
    limits.check_count(len(groups), limits.MAX_POSITIONS, "positions", file.name)
    order = [row for rows in groups.values() for row in rows]
    numbers, tokens = numbers[order], tokens and tuple(tokens[row] for row in order)
    numbered, lines = numbered and [numbered[row] for row in order], lines and [lines[row] for row in order]
    shared: dict[Sequence[str], Sequence[str]] = {}  # so that positions of one vocabulary share one tuple
    end = 0
    for key, rows in groups.items():
        part = slice(end, end := end + len(rows))
        names = shared.setdefault(tokens[part], tokens[part]) if tokens else None
        position = RawPosition(numbers[part], names, numbered and numbered[part], lines=lines and lines[part])
        if keys[0].role == "prompt":
            position.start_text(key[0])
        raw.positions.append(position)
    return raw


def _tokens_in(sheet: Sheet, column: SheetColumn, file: InputFile) -> tuple[str, ...]:
    texts = texts_in(column.cells, file)
    # A table of repr(token): every cell has quotes, which no real list of tokens does.
    quoted = sheet.exact and len(texts) > 1 and all(unquote(text.strip()) != text.strip() for text in texts)
    return tuple(unquote(text.strip()) for text in texts) if quoted else tuple(texts)


def _is_total(cells: Cells) -> bool:
    """`total` is a token too, unless its value is missing or is the sum of the others."""
    *parts, total = map(to_number, cells)
    return total is None or math.isclose(
        sum(part or 0.0 for part in parts), total, rel_tol=0.011, abs_tol=1e-9
    )


def _groups(columns: list[Cells]) -> dict[tuple[str, ...], list[int]]:
    """Rows by position."""
    groups: dict[tuple[str, ...], list[int]] = {}
    for row, key in enumerate(zip(*map(_filled_down, columns), strict=True)):
        groups.setdefault(key, []).append(row)
    if len(columns) == 1 and all(INTEGER.fullmatch(key) for (key,) in groups):
        return dict(sorted(groups.items(), key=lambda group: float(group[0][0])))
    return groups


def _filled_down(cells: Cells) -> list[str]:
    """A blank cell continues the one above, as a merged cell does."""
    above = ""
    return [above if cell in ("", None) else (above := str(cell)) for cell in cells]
