"""Values in parsed JSON or Python that is not an API reply: maps, lists, pairs, records and columns."""

from collections.abc import Sequence
from typing import Any

from logitlab.errors import LogitlabError
from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.names import SCALES, role_of
from logitlab.readers.common.numerals import is_number
from logitlab.readers.common.raw import RawSource, brief, briefly
from logitlab.readers.structures.flat import (
    are_rows,
    from_columns,
    from_maps,
    from_matrix,
    from_pairs,
    from_rows,
    ids_with_values,
    is_flat,
    is_record,
    is_words,
    joined,
    no_values,
)
from logitlab.readers.structures.json_text import pairs_of
from logitlab.readers.structures.leftovers import NESTED, account_for_rest, holds_fractions, is_ids
from logitlab.readers.tables.columns import read_sheet
from logitlab.readers.tables.sheet import Sheet, counts_up, rows_add_up
from logitlab.storage import limits

_IF_POSITIONS = "if each is a position, give a list of the inner maps."
_NOT_VALUES = ("id", "rank", "token", "other")


def read_structure(node: Any, file: InputFile, depth: int = 0) -> RawSource:
    """The `kind` of the result names the shape, for the caller to put the language in front."""
    if depth > limits.MAX_DEPTH:
        raise limits.too_deep(file.name)
    file.progress("Reading values")
    if not isinstance(node, NESTED) or not node:
        raise no_values(file)
    return _from_dict(node, file, depth) if isinstance(node, dict) else _from_list(node, file, depth)


def _from_records(records: Sequence[Any], file: InputFile, depth: int) -> RawSource:
    if stray := [at for at, record in enumerate(records) if not isinstance(record, dict)]:
        raise file.error(f"item {stray[0]} is not a record like the first", "Give each item the same keys")
    # Keys are matched without their case, and a record may lack one.
    spellings: dict[str, list[Any]] = {}
    for key in dict.fromkeys(key for record in records for key in record):
        spellings.setdefault(str(key).lower(), []).append(key)
    header, columns = [], list[Sequence[Any]]()
    left_over = []
    for keys in list(spellings.values())[:100]:
        file.progress("Reading records")
        cells = [record.get(keys[0]) for record in records]
        for key in keys[1:8]:
            cells = [record.get(key, cell) for record, cell in zip(records, cells, strict=True)]
        if is_flat(cells):
            header.append(str(keys[0]))
            columns.append(cells)
        elif role_of(str(keys[0])) != "other" and holds_fractions(cells[:3]):
            if all(
                isinstance(cell, dict) or (isinstance(cell, NESTED) and not is_flat(cell)) for cell in cells
            ):
                raw = joined([read_structure(cell, file, depth + 1) for cell in cells], file)
                raw.scale = raw.scale or SCALES.get(role_of(str(keys[0])))
                raw.notes.append(f"Each record's {brief(keys[0])} was read as a position.")
                return raw
            left_over.append(
                f"The numbers under {brief(keys[0])} were not read; save them alone to read them."
            )
    if not columns:
        raise no_values(file)
    raw = read_sheet(Sheet("records", header, columns, notes=left_over), file)
    raw.top_only |= "bytes" in spellings  # the top list of one entry of a reply
    return raw


def _from_list(items: Sequence[Any], file: InputFile, depth: int) -> RawSource:
    first = items[0]
    if is_flat(items):
        if len(items) == 2 and isinstance(first, str) and not is_number(first) and is_number(items[1]):
            return from_pairs("pair", items[:1], items[1:], file)
        return from_pairs("list", None, items, file)
    if len(items) == 2 and isinstance(first, str):
        raw = read_structure(items[1], file, depth + 1)
        raw.positions[0].start_text(first)
        return raw
    if isinstance(first, dict) and (is_record(first, file) or are_rows(items)):
        return _from_records(items, file, depth)
    if isinstance(first, dict) and (maps := from_maps(items, file)):
        return maps
    if isinstance(first, list | tuple) and first and is_flat(first):
        if len(items) == 3 and is_words(first):
            items = [each for each in items if not is_ids(each)]
        second = items[1] if len(items) == 2 and isinstance(items[1], list | tuple) else [""]
        if is_words(first) and not any(isinstance(cell, str) for cell in second):
            return _named(first, second, file, depth)
        if any(isinstance(cell, str) and cell not in ("-inf", "-Infinity") for cell in first):
            return from_rows(items, file)
        if isinstance(first, tuple) and tuple(map(type, first)) == (int, float):
            return from_rows(items, file)
        if matrix := from_matrix(items, file):
            return matrix
    return joined([read_structure(item, file, depth + 1) for item in items], file)


def _named(tokens: Sequence[Any], values: Any, file: InputFile, depth: int) -> RawSource:
    """Values with their tokens or ids beside them: one list for all positions, or one for each."""
    if not isinstance(values, list | tuple) or not isinstance(tokens, list | tuple) or not values:
        raise no_values(file)
    if depth > limits.MAX_DEPTH:
        raise limits.too_deep(file.name)
    if is_flat(values):
        return from_pairs("lists", tokens, values, file)
    each = [tokens] * len(values) if is_flat(tokens) else tokens
    if len(each) != len(values):
        raise file.error(
            f"there are {len(each):,} lists of tokens but {len(values):,} of values",
            "Give one of each for a position",
        )
    return joined(
        [_named(names, row, file, depth + 1) for names, row in zip(each, values, strict=True)], file
    )


def _from_dict(node: dict[Any, Any], file: InputFile, depth: int) -> RawSource:
    if is_record(node, file):
        return _from_records([node], file, depth)
    if is_flat(node.values()):
        if not any(map(is_number, node.values())):
            raise no_values(file, list(node))
        return _from_map(node, file)
    nested = {key: node[key] for key in node if isinstance(node[key], NESTED) and node[key]}
    if raw := _from_split_frame(nested, file, depth):
        return raw
    if raw := from_columns(nested, file):
        return _with_prompt(raw, node)
    if len(nested) == len(node) > 1 and (raw := _from_frame(node, file, depth)):
        return raw
    roles = {key: role_of(str(key)) for key in nested}
    key = next((key for role in file.roles for key in nested if roles[key] == role), None)
    if key is None and "tokens" in nested and "stats" in nested:  # what `logitlab show` prints
        return read_structure(nested["tokens"], file, depth + 1)
    # A map of tokens with a list for one of its values is refused as a map, by that token's name.
    is_map = key is None and sum(map(is_number, node.values())) >= len(nested)
    if is_map and not {"data", "result", "results"} & nested.keys():
        return _from_map(node, file)
    words = [each for each in nested if each != key and is_words(nested[each]) and roles[each] != "prompt"]
    words.sort(key=lambda each: roles[each] != "token")
    if key is None:
        keys = [each for each in nested if each not in words and roles[each] not in _NOT_VALUES]
        if len(keys) != 1:
            return account_for_rest(_several(nested, keys, file, depth), node, keys, file)
        key = keys[0]
    raw = _with_labels(nested, key, roles, words, file, depth)
    raw.scale = raw.scale or SCALES.get(roles[key])
    _with_prompt(raw, node)
    if raw.scale is None and roles[key] is None and depth > 1 and not (words or raw.positions[0].prompt):
        raise no_values(file, [key])  # deep in a document, unlabelled numbers are likelier to be settings
    return account_for_rest(raw, node, [key], file)


def _from_map(node: dict[Any, Any], file: InputFile) -> RawSource:
    tokens, values = zip(*pairs_of(node), strict=True)
    return from_pairs("map", tokens, values, file)


def _with_prompt(raw: RawSource, node: dict[Any, Any]) -> RawSource:
    prompts = [text for key, text in node.items() if isinstance(text, str) and role_of(str(key)) == "prompt"]
    if prompts:
        raw.positions[0].start_text(prompts[0])
    return raw


def _from_split_frame(node: dict[Any, Any], file: InputFile, depth: int) -> RawSource | None:
    """pandas' orient="split", which keeps the index and the columns' names apart from the data."""
    data, index, columns = (node.get(key) for key in ("data", "index", "columns"))
    if not isinstance(data, list):
        return None
    if isinstance(index, list) and not is_flat(index):
        raise file.error("its index has several levels", "Call reset_index() on the frame before saving it")
    labels = index if isinstance(index, list) and is_words(index) else None
    if not isinstance(columns, list):
        return _named(labels, data, file, depth) if labels else None
    if labels and len(labels) == len(data) and all(isinstance(row, list) for row in data):
        rows = [[label, *row] for label, row in zip(labels, data, strict=True)]
        return from_rows(rows, file, ["", *map(str, columns)])
    return from_rows(data, file, columns) if is_words(columns) else read_structure(data, file, depth + 1)


def _from_frame(node: dict[Any, Any], file: InputFile, depth: int) -> RawSource | None:
    """A map of flat maps that all have the same keys, as pandas writes a table by row or by column."""
    inner = list(node.values())
    if not all(isinstance(each, dict) and each.keys() == inner[0].keys() for each in inner):
        return None
    if not all(is_flat(each.values()) for each in inner):
        return None
    by_row, by_column = counts_up(list(node)), counts_up(list(inner[0]))
    if is_record(inner[0], file) or (by_row and are_rows(inner)):
        return _from_records(inner, file, depth)
    roles, has_phrases = [role_of(str(key)) for key in inner[0]], any(" " in str(key).strip() for key in node)
    if len(roles) < 10 and all(roles) and set(roles) & set(file.roles):  # each key is a token
        raw = _from_records([{"token": key, **record} for key, record in node.items()], file, depth)
        raw.notes += [f"Each key was read as a token; {_IF_POSITIONS}"] if has_phrases else []
        return raw
    if not by_column:
        return None
    lists: list[Sequence[Any]] = [[each[key] for key in inner[0]] for each in inner]
    sheet = Sheet("table", list(map(str, node)), lists)
    if by_row and any(isinstance(cell, str) for cell in lists[0]):
        return from_rows(list(zip(*lists, strict=True)) if is_words(lists[0]) else lists, file)
    if not by_row and (sheet.words or sheet.with_role(*file.roles)):
        return read_sheet(sheet, file)
    # The inner maps are numbered, so each may be a column of a frame, or a position whose tokens are ids.
    if all(column.adds_up for column in sheet.columns) or (by_row and len(lists[0]) == 1):
        return None
    if rows_add_up(sheet.columns):
        return read_sheet(sheet, file)
    if not by_row and not has_phrases and str(next(iter(inner[0]))) == "0":
        raw = read_sheet(sheet, file)
        raw.notes.append(f"Each key was read as a column; {_IF_POSITIONS}")
        return raw
    raw = _several(node, list(node), file, depth)
    raw.notes.append('If the keys are the columns of a frame, write it with to_json(orient="values").')
    return raw


def _with_labels(
    nested: dict[Any, Any], key: Any, roles: dict[Any, Any], words: list[Any], file: InputFile, depth: int
) -> RawSource:
    values = nested[key]
    labels = words + [
        each for role in ("token", "id") for each in nested if each != key and roles[each] == role
    ]
    tokens = nested[labels[0]] if labels else None
    if isinstance(values, dict) and isinstance(tokens, dict) and tokens.keys() == values.keys():
        # Two columns of a frame, each keyed by its index.
        return _named([tokens[row] for row in values], list(values.values()), file, depth)
    if tokens is None or isinstance(tokens, dict) or isinstance(values, dict) or isinstance(values[0], dict):
        return read_structure(values, file, depth + 1)
    raw = _named(tokens, values, file, depth)
    raw.top_only |= labels[0] == "indices"  # torch.topk
    return raw


def _several(nested: dict[Any, Any], keys: list[Any], file: InputFile, depth: int) -> RawSource:
    """No key says that it holds the values: each that does is a position, such as one for each prompt."""
    lists = [nested[key] for key in keys]
    are_lists = len(keys) > 1 and all(isinstance(each, list | tuple) for each in lists)
    if are_lists and (raw := ids_with_values(lists, file)):
        if len(keys) == len(raw.positions[0].numbers) > 2:  # each key is a token, with its id and its value
            raw.positions[0].tokens = tuple(map(str, keys))
        return raw
    parts, left_out, errors = [], [], []
    for key in keys:
        try:
            parts.append(read_structure(nested[key], file, depth + 1))
        except LogitlabError as error:
            left_out.append(key)
            errors.append(error)
            continue
        parts[-1].positions[0].start_text(str(key))
    if not parts:
        raise no_values(file, list(nested))
    if any(part.scale for part in parts):  # beside values that are named, other numbers are something else
        left_out += [part.positions[0].prompt for part in parts if not part.scale]
        parts = [part for part in parts if part.scale]
    raw = joined(parts, file)
    if len(raw.positions) > 1 and len(parts) > 1:
        raw.notes.append('Each key was read as a position; name one "logits" to read it alone.')
    if left_out:
        why = f" ({errors[0].what})" if errors else ""
        raw.notes.append(f"{briefly(left_out)} could not be read{why}.")
    return raw
