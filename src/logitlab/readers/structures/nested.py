"""Values in parsed JSON or Python that is not an API reply: maps, lists, pairs, records and columns."""

from collections.abc import Sequence
from typing import Any

from logitlab.errors import LogitlabError
from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.names import SCALES, role_of
from logitlab.readers.common.numerals import is_number
from logitlab.readers.common.raw import RawSource, brief
from logitlab.readers.structures.json_text import pairs_of
from logitlab.readers.tables.columns import Sheet, read_sheet
from logitlab.storage import limits

_NESTED = (list, tuple, dict)


def read_structure(node: Any, file: InputFile, depth: int = 0) -> RawSource:
    """The `kind` of the result names the shape, for the caller to put the language in front."""
    if depth > limits.MAX_DEPTH:
        raise limits.too_deep(file.name)
    file.progress("Reading values")
    if not isinstance(node, _NESTED) or not node:
        raise _nothing(file)
    return _from_dict(node, file, depth) if isinstance(node, dict) else _from_list(node, file, depth)


def _nothing(file: InputFile, keys: Sequence[Any] = ()) -> LogitlabError:
    among = f" under {', '.join(map(brief, keys[:4]))}" if keys else ""
    return file.error(
        f"there are no {'counts' if file.counting else 'logits or probabilities'}{among}",
        'Give a map such as {"the": 2, "a": 1}' + ("" if file.counting else ", or a reply with logprobs"),
    )


def _flat(items: Any) -> bool:
    return not any(issubclass(kind, _NESTED) for kind in set(map(type, items)))


def _is_words(node: Any) -> bool:
    return isinstance(node, list | tuple) and set(map(type, node)) == {str}


def _pairs(kind: str, tokens: Sequence[Any] | None, values: Sequence[Any], file: InputFile) -> RawSource:
    if tokens is None:
        return read_sheet(Sheet(kind, ["value"], [values]), file)
    if len(tokens) != len(values):
        raise file.error(
            f"there are {len(tokens):,} tokens but {len(values):,} values", "Give one value for each token"
        )
    label = "id" if set(map(type, tokens)) == {int} and min(tokens) >= 0 else "token"
    return read_sheet(Sheet(kind, [label, "value"], [tokens, values]), file)


def _is_record(node: dict[Any, Any], file: InputFile) -> bool:
    """{"token": "a", "logit": 1}, as against a map that has `token` and `logit` among its tokens."""
    if len(node) > 30:
        return False
    roles = {role_of(str(key)): value for key, value in node.items() if not isinstance(value, _NESTED)}
    if not any(role in roles for role in file.roles):
        texts = [value for value in node.values() if isinstance(value, str) and not is_number(value)]
        return bool(texts) and len(texts) < len(node) and _flat(node.values()) and "token" in roles
    if any(isinstance(value, str) and not is_number(value) for value in node.values()):
        return "token" in roles or "id" in roles or len(node) == 2
    return isinstance(roles.get("token"), str) or (
        len(node) < 5 and any(type(roles.get(r)) is int for r in ("id", "token"))
    )


def _from_records(records: Sequence[Any], file: InputFile) -> RawSource:
    if stray := [at for at, record in enumerate(records) if not isinstance(record, dict)]:
        raise file.error(f"item {stray[0]} is not a record like the first", "Give each item the same keys")
    # Keys are matched without their case, and a record may lack one.
    spellings: dict[str, list[Any]] = {}
    for key in dict.fromkeys(key for record in records for key in record):
        spellings.setdefault(str(key).lower(), []).append(key)
    header, columns = [], list[Sequence[Any]]()
    for keys in list(spellings.values())[:100]:
        file.progress("Reading records")
        cells = [record.get(keys[0]) for record in records]
        for key in keys[1:8]:
            cells = [record.get(key, cell) for record, cell in zip(records, cells, strict=True)]
        if _flat(cells):
            header.append(str(keys[0]))
            columns.append(cells)
    if not columns:
        raise _nothing(file)
    raw = read_sheet(Sheet("records", header, columns), file)
    raw.top_only |= "bytes" in spellings  # the top list of one entry of a reply
    return raw


def _from_rows(rows: Sequence[Any], file: InputFile, header: Sequence[str] | None = None) -> RawSource:
    if header is None and len(rows) > 1 and _is_words(rows[0]) and not any(map(is_number, rows[0])):
        header, rows = rows[0], rows[1:]
    width = len(header or rows[0])
    for at, row in enumerate(rows):
        if not isinstance(row, list | tuple) or len(row) != width or not _flat(row):
            raise file.error(
                f"item {at} is not a row of {width} plain values", "Give each item a token and a number"
            )
    columns: list[Sequence[Any]] = [[row[at] for row in rows] for at in range(width)]
    if header is None and width == 2:
        flipped = _is_words(columns[1]) and not any(isinstance(cell, str) for cell in columns[0])
        return _pairs("pairs", columns[flipped], columns[not flipped], file)
    if header is None and sum(map(_is_words, columns)) == 1:
        header = ["token" if _is_words(column) else "" for column in columns]
    return read_sheet(Sheet("rows", header, columns), file)


def _from_list(items: Sequence[Any], file: InputFile, depth: int) -> RawSource:
    first = items[0]
    if _flat(items):
        if len(items) == 2 and isinstance(first, str) and not is_number(first) and is_number(items[1]):
            return _pairs("pair", items[:1], items[1:], file)
        return _pairs("list", None, items, file)
    if len(items) == 2 and isinstance(first, str):
        raw = read_structure(items[1], file, depth + 1)
        raw.positions[0].prompt, raw.positions[0].starts_text = first, True
        return raw
    if isinstance(first, dict) and _is_record(first, file):
        return _from_records(items, file)
    if isinstance(first, list | tuple) and first and _flat(first):
        second = items[1] if len(items) == 2 and isinstance(items[1], list | tuple) else [""]
        if _is_words(first) and not any(isinstance(cell, str) for cell in second):
            return _named(first, second, file, depth)
        if any(isinstance(cell, str) and cell not in ("-inf", "-Infinity") for cell in first):
            return _from_rows(items, file)
        if isinstance(first, tuple) and tuple(map(type, first)) == (int, float):
            return _from_rows(items, file)
    return _joined([read_structure(item, file, depth + 1) for item in items], file)


def _joined(parts: list[RawSource], file: InputFile) -> RawSource:
    limits.check_count(
        sum(len(part.positions) for part in parts), limits.MAX_POSITIONS, "positions", file.name
    )
    if len({part.scale for part in parts}) > 1:
        raise file.error("its parts hold different kinds of value", "Save logits or probabilities, not both")
    if len(parts) > 1 and all(len(part.positions) > 1 and part.kind == "list" for part in parts):
        raise file.error("the array has three dimensions", "Give one text of the batch, as in logits[0]")
    positions = [position for part in parts for position in part.positions]
    notes = list(dict.fromkeys(note for part in parts for note in part.notes))
    return RawSource(
        parts[0].kind, positions, parts[0].scale, notes[:5], any(part.top_only for part in parts)
    )


def _named(tokens: Sequence[Any], values: Any, file: InputFile, depth: int) -> RawSource:
    """Values with their tokens or ids beside them: one list for all positions, or one for each."""
    if not isinstance(values, list | tuple) or not isinstance(tokens, list | tuple) or not values:
        raise _nothing(file)
    if depth > limits.MAX_DEPTH:
        raise limits.too_deep(file.name)
    if _flat(values):
        return _pairs("lists", tokens, values, file)
    each = [tokens] * len(values) if _flat(tokens) else tokens
    if len(each) != len(values):
        raise file.error(
            f"there are {len(each):,} lists of tokens but {len(values):,} of values",
            "Give one of each for a position",
        )
    return _joined(
        [_named(names, row, file, depth + 1) for names, row in zip(each, values, strict=True)], file
    )


def _from_dict(node: dict[Any, Any], file: InputFile, depth: int) -> RawSource:
    if _is_record(node, file):
        return _from_records([node], file)
    if _flat(node.values()):
        if not any(map(is_number, node.values())):
            raise _nothing(file, list(node))
        tokens, values = zip(*pairs_of(node), strict=True)
        return _pairs("map", tokens, values, file)
    nested: dict[Any, Any] = {
        key: value for key, value in node.items() if isinstance(value, _NESTED) and value
    }
    if isinstance(data := nested.get("data"), list):  # pandas
        if _is_words(nested.get("columns")):
            return _from_rows(data, file, nested["columns"])
        if _is_words(nested.get("index")):
            return _named(nested["index"], data, file, depth)
    roles = {key: role_of(str(key)) for key in nested}
    key = next((key for role in file.roles for key in nested if roles[key] == role), None)
    if key is None and "tokens" in nested and "stats" in nested:  # what `logitlab show` prints
        key = "tokens"
    loose = [] if key is not None else [other for other, value in node.items() if is_number(value)]
    if len(loose) >= len(nested) and not {"data", "result", "results"} & nested.keys():
        tokens, values = zip(*pairs_of(node), strict=True)  # a map of tokens, with a value that is no number
        return _pairs("map", tokens, values, file)
    words = [
        other for other in nested if other != key and _is_words(nested[other]) and roles[other] != "prompt"
    ]
    words.sort(key=lambda other: roles[other] != "token")
    rest = (
        [key]
        if key is not None
        else [
            other
            for other in nested
            if other not in words and roles[other] not in ("id", "rank", "token", "other")
        ]
    )
    if len(rest) != 1:
        return _several(nested, rest, file, depth)
    key = rest[0]
    raw = _with_labels(nested, key, roles, words, file, depth)
    raw.scale = raw.scale or SCALES.get(roles[key])
    prompts = [
        value for other, value in node.items() if isinstance(value, str) and role_of(str(other)) == "prompt"
    ]
    if raw.scale is None and roles[key] is None and depth > 1 and not (words or prompts):
        raise _nothing(file, [key])  # deep in a document, unlabelled numbers are likelier to be settings
    if prompts:
        raw.positions[0].prompt, raw.positions[0].starts_text = prompts[0], True
    return raw


def _with_labels(
    nested: dict[Any, Any], key: Any, roles: dict[Any, Any], words: list[Any], file: InputFile, depth: int
) -> RawSource:
    values = nested[key]
    labels = [
        *words,
        *(other for role in ("token", "id") for other in nested if other != key and roles[other] == role),
    ]
    if isinstance(values, dict):
        if (
            labels and isinstance(tokens := nested[labels[0]], dict) and tokens.keys() == values.keys()
        ):  # pandas
            return _named([tokens[row] for row in values], list(values.values()), file, depth)
        return read_structure(values, file, depth + 1)
    if not labels or isinstance(values[0], dict) or isinstance(nested[labels[0]], dict):
        return read_structure(values, file, depth + 1)
    if "position" in roles.values() and all(
        isinstance(column, list) and len(column) == len(values) and _flat(column)
        for column in nested.values()
    ):
        return read_sheet(Sheet("lists", [str(other) for other in nested], list(nested.values())), file)
    raw = _named(nested[labels[0]], values, file, depth)
    raw.top_only |= labels[0] == "indices"  # torch.topk
    return raw


def _several(nested: dict[Any, Any], keys: list[Any], file: InputFile, depth: int) -> RawSource:
    """No key says that it holds the values: each that does is a position, such as one for each prompt."""
    parts, left_out, errors = [], [], []
    for key in keys:
        try:
            parts.append(read_structure(nested[key], file, depth + 1))
        except LogitlabError as error:
            left_out.append(key)
            errors.append(error)
            continue
        parts[-1].positions[0].prompt, parts[-1].positions[0].starts_text = str(key), True
    if not parts:
        raise _nothing(file, list(nested))
    raw = _joined(parts, file)
    if len(parts) > 1:
        raw.notes.append('Each key was read as a position; name one "logits" to read it alone.')
    if left_out:
        raw.notes.append(f"{', '.join(map(brief, left_out[:4]))} could not be read ({errors[0].what}).")
    return raw
