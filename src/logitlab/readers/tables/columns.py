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
from logitlab.readers.tables.own import read_own_table
from logitlab.readers.tables.reshaping import reshaped
from logitlab.readers.tables.sheet import (
    IF_WIDE,
    INTEGER,
    SAMPLE_ROWS,
    TOTAL,
    Cells,
    Sheet,
    are_decimals,
    are_integers,
    counts_up,
    numbers_in,
    sampled,
    tokens_in,
)
from logitlab.readers.tables.wide import read_wide
from logitlab.storage import limits
from logitlab.storage.spreadsheet import OWN_HEADER

MAX_COLUMNS = 1000  # with a row for each token; a row for each position may be as wide as a vocabulary


def read_sheet(sheet: Sheet, file: InputFile) -> RawSource:
    if tuple(name.lower() for name in sheet.names[: len(OWN_HEADER)]) == OWN_HEADER:
        return read_own_table(sheet, file)
    sheet = reshaped(sheet, file)
    if sheet.numeric == sheet.filled and len(sheet.numeric) == 2:
        first = sheet.numeric[0]
        if sheet.roles[first] is None and _could_be_tokens(sheet.columns[first]):
            sheet.numeric, sheet.words = sheet.numeric[1:], [first]
            if sheet.header is None or sheet.names[first]:
                sheet.notes.append(f"The first column was read as the tokens; {IF_WIDE}")
    return read_wide(sheet, file) or _read_long(sheet, file)


def _could_be_tokens(cells: Cells) -> bool:
    """Digits are tokens too, so a first column of them, or of them and some words, is not data."""
    return len(cells) > 1 and (
        all(str(cell).strip().isdecimal() for cell in cells) or not all(map(is_number, cells))
    )


def _read_long(sheet: Sheet, file: InputFile) -> RawSource:
    """A row for each token."""
    roles, names = sheet.roles, sheet.names
    if len(sheet.filled) > MAX_COLUMNS:
        cell = sheet.columns[sheet.words[0]][0] if sheet.words else names[0]
        raise file.error(
            f"{brief(cell)} stands among {len(sheet.filled):,} columns",
            "Give rows of numbers only, or a row for each token",
            sheet.lines[0] if sheet.lines else None,
        )
    tokens = [at for at, role in enumerate(roles) if role == "token"][:MAX_COLUMNS]
    tokens.sort(key=lambda at: (at in sheet.numeric, not re.search("tok|word", names[at], re.IGNORECASE)))
    value = _value_column(sheet, file)
    _note_choice(sheet, value, file)
    ids = next((at for at in sheet.numeric if roles[at] == "id"), None)
    token = tokens[0] if tokens else _unnamed_tokens(sheet, value, ids)
    keys = [at for role in ("prompt", "position") for at in range(len(roles)) if roles[at] == role]
    if not file.counting:
        keys += _unnamed_keys(sheet, token, value, keys)
    raw = _positions(sheet, token, value, ids, keys, file)
    if raw.scale == "logits" and len(raw.positions) == 1:
        raw.top_only = _falls_short(sheet)
    return raw


def _value_column(sheet: Sheet, file: InputFile) -> int:
    for role in file.roles:
        if named := sheet.with_role(role):
            # Of `logit` and `scaled_logit`, the plainer name is the model's own.
            return min(named, key=lambda at: len(sheet.names[at]))
    free = [at for at in sheet.numeric if sheet.roles[at] is None]
    if not free:
        wanted = "count" if file.counting else "logit, logprob or probability"
        hint = "; counts go with --counts" if "count" in sheet.roles and not file.counting else ""
        raise file.error(f"no column holds a {wanted}", f"Name the column of numbers {wanted}{hint}")
    value = min(free, key=lambda at: _unlikeness(sheet.columns[at], at))
    is_rank = not file.counting and sheet.height > 1 and counts_up(sheet.columns[value])
    if is_rank and (any(at > value for at in sheet.words) or len(sheet.filled) > 2):
        raise file.error(
            f"column {sheet.label(value)} only counts the rows, and no other column is plain numbers",
            "Give each row a token and its value, under a header such as token,logit",
        )
    left_over = [at for at in sheet.words if are_decimals(sheet.columns[at]) and sheet.roles[at] is None]
    if left_over and are_integers(sheet.columns[value]) and not file.counting:
        raise file.error(
            f"numbers are left over in column {sheet.label(left_over[0])}, such as "
            + brief(sheet.columns[left_over[0]][0]),
            "Give each row a token and a plain number, under a header such as token,logit",
        )
    return value


def _note_choice(sheet: Sheet, value: int, file: InputFile) -> None:
    """Says which column was read as the values, where another could have been."""
    chosen, role = sheet.label(value), sheet.roles[value]
    if role and sheet.roles.count(role) > 1:
        sheet.notes.append(
            f"Several columns could hold the values; {chosen} was read. To read another, take this one out."
        )
    # A table of one token is more likely a row of several.
    is_one_row = sheet.height == 1 and sheet.header and not sheet.words
    unread = [at for at in (sheet.numeric if is_one_row else sheet.unexplained) if at != value]
    unnamed = [at for at in sheet.numeric if sheet.roles[at] is None]
    if unread and not file.counting:
        others = ", ".join(map(sheet.label, unread[:4]))
        sheet.notes.append(f"Column {chosen} was read as the values, and not {others}; {IF_WIDE}")
    elif not role and sum(sheet.height == 1 or not counts_up(sheet.columns[at]) for at in unnamed) > 1:
        header = "token,count" if file.counting else "token,logit"
        sheet.notes.append(f"Column {chosen} was read as the values; a header such as {header} changes that.")


def _unlikeness(cells: Cells, at: int) -> tuple[bool, bool, bool, int]:
    """Smallest for the column that looks least like ranks, ids or a running sum."""
    whole = are_integers(cells)
    numbers = sampled(cells)
    is_running = numbers == sorted(numbers) and numbers[0] > 0 and len(numbers) > 1
    falls = numbers == sorted(numbers, reverse=True)
    return whole, is_running or counts_up(cells), whole and not falls, -at if whole else at


def _unnamed_tokens(sheet: Sheet, value: int, ids: int | None) -> int | None:
    """The column of words that repeats least, or else one of whole numbers."""
    columns = [at for at in sheet.words if sheet.roles[at] in (None, "rank", "id")]
    if not columns and ids is None:
        others = [at for at in sheet.numeric if at != value and sheet.roles[at] in (None, "rank")]
        columns = [at for at in others if are_integers(sheet.columns[at])]
        columns.sort(key=lambda at: counts_up(sheet.columns[at]))
    varied = {at: len(set(map(str, sheet.columns[at][:SAMPLE_ROWS]))) for at in columns}
    columns.sort(
        key=lambda at: (varied[at] == 1, _is_grouped(sheet.columns[at]), _is_rank_label(sheet.columns[at]))
    )
    if sum(count > 1 for count in varied.values()) > 1:
        sheet.notes.append(
            f"Column {sheet.label(columns[0])} was read as the tokens; "
            "a header such as token,logit changes that."
        )
    return columns[0] if columns else None


def _is_rank_label(cells: Cells) -> bool:
    return counts_up([re.sub(r"/\d+|\D", "", str(cell)) for cell in cells[:SAMPLE_ROWS]])


def _is_grouped(cells: Cells) -> bool:
    """Whether equal cells stand together, in two runs or more, each of several rows."""
    runs = [(cell, len(list(run))) for cell, run in groupby(cells)]
    return len(runs) == len(dict(runs)) > 1 and all(length > 1 for _, length in runs)


def _unnamed_keys(sheet: Sheet, token: int | None, value: int, keys: list[int]) -> list[int]:
    """A column that tells several distributions apart, such as `model`, though its name does not say so."""
    others = [
        at
        for at in sheet.filled
        if at not in (token, value, *keys) and sheet.roles[at] in (None, "other", "rank", "id")
    ]
    if not others or token is None:
        return []
    rows = list(zip(*(sheet.columns[at] for at in (*keys, token)), strict=True))
    repeats = len(rows) - len(set(rows))
    for at in others:
        cells = sheet.columns[at]
        if len(set(cells)) * 2 > len(cells):
            continue
        separates = repeats * 10 > len(rows) and len(set(zip(rows, cells, strict=True))) == len(rows)
        is_plain = (
            not keys
            and _is_grouped(cells)
            and ((not sheet.names[at] and at < token) or _each_adds_up(cells, sheet.columns[value]))
        )
        if separates or is_plain:
            sheet.notes.append(f"Column {sheet.label(at)} tells positions apart; take it out to read one.")
            return [at]
    return []


def _each_adds_up(keys: Cells, cells: Cells) -> bool:
    """Whether each group could be a distribution, while all of them together cannot."""
    numbers = np.array([to_number(cell) or 0.0 for cell in cells])
    sums = Counter[object]()
    for key, share in zip(keys, np.exp(numbers) if numbers.max() <= 0 else np.abs(numbers), strict=True):
        sums[key] += share
    return any(max(sums.values()) <= whole * OVER_ONE < sums.total() for whole in (1, 100))


def _falls_short(sheet: Sheet) -> bool:
    """Logits look whole, but probabilities beside them show when they are only the top few."""
    totals = []
    for cells, role in zip(sheet.columns, sheet.roles, strict=True):
        if role in ("probs", "percent"):
            with suppress(NotANumber):
                numbers, percent = to_numbers(cells, False)
                as_percent = percent or role == "percent" or numbers.max() > 1
                totals.append(numbers.sum() / (100 if as_percent else 1))
    return bool(totals) and 0 < max(totals) < 0.95  # rounding can lose a few points


def _positions(
    sheet: Sheet, token: int | None, value: int, ids: int | None, keys: list[int], file: InputFile
) -> RawSource:
    cells, lines = sheet.columns[value], sheet.lines
    tokens = None if token is None else tokens_in(sheet, sheet.columns[token], file)
    if tokens and lines and len(tokens) > 2 and TOTAL.fullmatch(tokens[-1]) and _is_total(cells):
        sheet.notes.append(f"Line {lines[-1]} is a total and was skipped.")
        cells, tokens = cells[:-1], tokens[:-1]
    numbers, percent = numbers_in(cells, tokens, lines, file)
    numbered = None
    if ids is not None and are_integers(column := sheet.columns[ids][: len(cells)]):
        numbered = [int(str(cell).strip().rstrip(".")) for cell in column]
        numbered = numbered if max(numbered) < 1 << 31 else None
    raw = RawSource(sheet.kind, [], "percent" if percent else SCALES.get(sheet.roles[value]), sheet.notes)
    groups = _groups([sheet.columns[at][: len(cells)] for at in keys])
    if len(groups) == len(cells) > 1:
        raw.in_order, groups = True, {}
    if not groups:
        raw.positions.append(RawPosition(numbers, tokens and tuple(tokens), numbered, lines=lines))
        return raw
    limits.check_count(len(groups), limits.MAX_POSITIONS, "positions", file.name)
    order = [row for rows in groups.values() for row in rows]
    numbers, texts = numbers[order], tokens and tuple(tokens[row] for row in order)
    numbered, lines = numbered and [numbered[row] for row in order], lines and [lines[row] for row in order]
    is_prompt, end = sheet.roles[keys[0]] == "prompt", 0
    shared: dict[Sequence[str], Sequence[str]] = {}
    for key, rows in groups.items():
        part = slice(end, end := end + len(rows))
        names = shared.setdefault(texts[part], texts[part]) if texts else None
        position = RawPosition(numbers[part], names, numbered and numbered[part], lines=lines and lines[part])
        if is_prompt:
            position.prompt, position.starts_text = key[0], True
        raw.positions.append(position)
    return raw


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
