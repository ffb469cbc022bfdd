"""Parsed values that need no searching: pairs, rows, columns and matrices."""

from collections.abc import Sequence
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np

from logitlab.errors import LogitlabError
from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.names import describes_a_row, role_of
from logitlab.readers.common.numerals import is_number
from logitlab.readers.common.raw import RawPosition, RawSource, briefly
from logitlab.readers.structures.leftovers import NESTED, holds_fractions, is_ids
from logitlab.readers.tables.columns import read_sheet
from logitlab.readers.tables.sheet import Sheet, counts_up, rows_add_up
from logitlab.storage import limits


def no_values(file: InputFile, keys: Sequence[Any] = ()) -> LogitlabError:
    among = f" under {briefly(keys)}" if keys else ""
    return file.error(
        f"there are no {'counts' if file.counting else 'logits or probabilities'}{among}",
        'Give a map such as {"the": 2, "a": 1}' + ("" if file.counting else ", or a reply with logprobs"),
    )


def is_flat(items: Any) -> bool:
    return not any(issubclass(kind, NESTED) for kind in set(map(type, items)))


def is_words(node: Any) -> bool:
    return isinstance(node, list | tuple) and set(map(type, node)) == {str}


def from_pairs(kind: str, tokens: Sequence[Any] | None, values: Sequence[Any], file: InputFile) -> RawSource:
    if tokens is None:
        return read_sheet(Sheet(kind, ["value"], [values]), file)
    if len(tokens) != len(values):
        raise file.error(
            f"there are {len(tokens):,} tokens but {len(values):,} values", "Give one value for each token"
        )
    if set(map(type, values)) == {float} and set(map(type, tokens)) == {str}:
        return RawSource(kind, [RawPosition(np.array(values), tuple(tokens))])
    label = "id" if set(map(type, tokens)) == {int} and min(tokens) >= 0 else "token"
    return read_sheet(Sheet(kind, [label, "value"], [tokens, values]), file)


def is_record(node: dict[Any, Any], file: InputFile) -> bool:
    """{"token": "a", "logit": 1}, as against a map that has `token` and `logit` among its tokens."""
    if len(node) > 30:
        return False
    roles = {role_of(str(key)): value for key, value in node.items() if not isinstance(value, NESTED)}
    if not any(role in roles for role in file.roles):
        texts = [value for value in node.values() if isinstance(value, str) and not is_number(value)]
        return bool(texts) and len(texts) < len(node) and is_flat(node.values()) and "token" in roles
    if any(isinstance(value, str) and not is_number(value) for value in node.values()):
        return "token" in roles or "id" in roles or len(node) == 2
    return isinstance(roles.get("token"), str) or (
        len(node) < 5 and any(type(roles.get(r)) is int for r in ("id", "token"))
    )


def are_rows(items: Sequence[Any]) -> bool:
    """Whether maps are the rows of a table with a column for each option, beside others such as `label`."""
    first = items[0]
    if len(first) > 100 or not is_flat(first.values()) or not holds_fractions(first):
        return False
    if set(map(type, first.values())) == {float}:
        return False
    if not all(isinstance(item, dict) and item.keys() == first.keys() for item in items):
        return False
    for key, value in first.items():
        if isinstance(value, str) and not is_number(value):
            return True
        cells = [item[key] for item in items] if describes_a_row(str(key)) else []
        if set(map(type, cells)) == {int} and (len(set(cells)) > 1 or cells == [0]):
            return True
    return False


def from_rows(rows: Sequence[Any], file: InputFile, header: Sequence[str] | None = None) -> RawSource:
    if header is None and len(rows) > 1 and is_words(rows[0]) and not any(map(is_number, rows[0])):
        header, rows = rows[0], rows[1:]
    width = len(header or rows[0])
    for at, row in enumerate(rows):
        if not isinstance(row, list | tuple) or len(row) != width or not is_flat(row):
            raise file.error(
                f"item {at} is not a row of {width} plain values", "Give each item a token and a number"
            )
    columns: list[Sequence[Any]] = [[row[at] for row in rows] for at in range(width)]
    if header is None and width == 2:
        tokens, values = columns
        if is_words(values) and not any(isinstance(cell, str) for cell in tokens):
            tokens, values = values, tokens
        return from_pairs("pairs", tokens, values, file)
    if header is None and sum(map(is_words, columns)) == 1:
        header = ["token" if is_words(column) else "" for column in columns]
    return read_sheet(Sheet("rows", header, columns), file)


def from_matrix(rows: Sequence[Any], file: InputFile) -> RawSource | None:
    """Lists of plain numbers, all of one length."""
    limits.check_count(len(rows), limits.MAX_POSITIONS, "positions", file.name)
    if not set(map(type, rows)) <= {list, tuple} or len(set(map(len, rows))) > 1:
        return None
    if not set(map(type, chain.from_iterable(rows))) <= {int, float}:
        return None
    try:
        matrix = np.atleast_2d(np.array(rows, np.float64).squeeze())
    except OverflowError:
        return None
    raw = RawSource("list", list(map(RawPosition, matrix)))
    edges = rows[0], rows[-1], [row[0] for row in rows[:50]]
    if len(matrix) > 1 and holds_fractions(rows) and any(set(map(type, each)) == {int} for each in edges):
        raw.notes.append('Each list was read as a position; for ids, write {"ids": ..., "logits": ...}.')
    return ids_with_values(rows, file) or raw


def from_maps(maps: Sequence[Any], file: InputFile) -> RawSource | None:
    """Maps of tokens to floats, one for each position, read in one go because there may be a million."""
    if set(map(type, maps)) != {dict} or min(map(len, maps)) < 2:
        return None
    values = [value for each in maps for value in each.values()]
    if set(map(type, values)) != {float} or set(map(type, chain.from_iterable(maps))) != {str}:
        return None
    limits.check_count(len(maps), limits.MAX_POSITIONS, "positions", file.name)
    numbers, ends = np.array(values), pairwise(accumulate(map(len, maps), initial=0))
    shared: dict[tuple[str, ...], tuple[str, ...]] = {}
    positions = [
        RawPosition(numbers[start:end], shared.setdefault(tokens, tokens))
        for tokens, (start, end) in zip(map(tuple, maps), ends, strict=True)
    ]
    return RawSource("map", positions)


def ids_with_values(rows: Sequence[Any], file: InputFile) -> RawSource | None:
    """Whole numbers beside one list of fractions are ids and ranks, whichever way round they are laid out."""
    if len(set(map(len, rows))) > 1:
        return None
    for lists in (rows, list(zip(*rows, strict=True)) if len(rows[0]) < 4 else ()):
        values = [each for each in lists[:3] if set(map(type, each)) == {float}]
        ids = [each for each in lists[:3] if is_ids(each, beside=values[0] if values else ())]
        if ids and len(values) == 1 and len(ids) + 1 == len(lists):
            raw = from_pairs("lists", min(ids, key=counts_up), values[0], file)
            raw.notes.append("The whole numbers were read as token ids; write 1.0 for 1 if they are values.")
            return raw
    return None


def from_columns(lists: dict[Any, Any], file: InputFile) -> RawSource | None:
    """Three lists or more of one length are a table's columns, unless each could as well be a position."""
    columns = list(lists.values())
    if len(columns) < 3 or not all(isinstance(each, list | tuple) and is_flat(each) for each in columns):
        return None
    sheet = Sheet("lists", list(map(str, lists)), columns)
    if len(set(map(len, columns))) > 1 or not sheet.numeric or (sheet.words and sheet.with_role("other")):
        return None
    named = sum(column.role is not None or describes_a_row(column.name) for column in sheet.columns)
    if sheet.words or 0 < named < len(columns) < 100 or rows_add_up(sheet.numeric):
        return read_sheet(sheet, file)
    return None


def joined(parts: list[RawSource], file: InputFile) -> RawSource:
    if len({part.scale for part in parts}) > 1:
        raise file.error("its parts hold different kinds of value", "Save logits or probabilities, not both")
    if len(parts) > 1 and all(len(part.positions) > 1 and part.kind == "list" for part in parts):
        raise file.error("the array has three dimensions", "Give one text of the batch, as in logits[0]")
    positions = [position for part in parts for position in part.positions]
    if len(positions) > 1 and all(len(position.numbers) == 1 for position in positions):
        positions = [_as_one(positions)]
    notes = list(dict.fromkeys(note for part in parts for note in part.notes))
    top_only = any(part.top_only for part in parts)
    return RawSource(parts[0].kind, positions, parts[0].scale, notes[:5], top_only)


def _as_one(singles: list[RawPosition]) -> RawPosition:
    """Positions of one number each, as in `[[2.1], [1.8]]`, are really the tokens of one distribution."""
    numbers = np.concatenate([single.numbers for single in singles])
    for names in ([(each.tokens or [""])[0] for each in singles], [each.prompt for each in singles]):
        if len(set(names)) > 1:
            return RawPosition(numbers, tuple(names))
    return RawPosition(numbers)
