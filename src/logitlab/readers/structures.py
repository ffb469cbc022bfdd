"""Values in parsed JSON or Python that is not an API reply: maps, lists, pairs, records and columns."""

from collections.abc import Sequence
from typing import Any

from logitlab.errors import LogitlabError
from logitlab.readers.job import Job
from logitlab.readers.json_text import pairs_of
from logitlab.readers.listing import Found, brief
from logitlab.readers.names import SCALES, role_of
from logitlab.readers.numerals import is_number
from logitlab.readers.tables.columns import Table, read_table
from logitlab.storage import limits

_NESTED = (list, tuple, dict)


def read_structure(node: Any, job: Job, depth: int = 0) -> Found:
    """The `kind` of the result names the shape, for the caller to put the language in front."""
    if depth > limits.MAX_DEPTH:
        raise limits.too_deep(job.name)
    job.progress("Reading values")
    if not isinstance(node, _NESTED) or not node:
        raise _nothing(job)
    return _from_dict(node, job, depth) if isinstance(node, dict) else _from_list(node, job, depth)


def _nothing(job: Job, keys: Sequence[Any] = ()) -> LogitlabError:
    among = f" under {', '.join(map(brief, keys[:4]))}" if keys else ""
    return job.error(
        f"there are no {'counts' if job.counting else 'logits or probabilities'}{among}",
        'Give a map such as {"the": 2, "a": 1}' + ("" if job.counting else ", or a reply with logprobs"),
    )


def _flat(items: Any) -> bool:
    return not any(issubclass(kind, _NESTED) for kind in set(map(type, items)))


def _is_words(node: Any) -> bool:
    return isinstance(node, list | tuple) and set(map(type, node)) == {str}


def _pairs(kind: str, tokens: Sequence[Any] | None, values: Sequence[Any], job: Job) -> Found:
    if tokens is None:
        return read_table(Table(kind, ["value"], [values]), job)
    if len(tokens) != len(values):
        raise job.error(
            f"there are {len(tokens):,} tokens but {len(values):,} values", "Give one value for each token"
        )
    label = "id" if set(map(type, tokens)) == {int} and min(tokens) >= 0 else "token"
    return read_table(Table(kind, [label, "value"], [tokens, values]), job)


def _is_record(node: dict[Any, Any], job: Job) -> bool:
    """{"token": "a", "logit": 1}, as against a map that has `token` and `logit` among its tokens."""
    if len(node) > 30:
        return False
    roles = {role_of(str(key)): value for key, value in node.items() if not isinstance(value, _NESTED)}
    if not any(role in roles for role in job.roles):
        texts = [value for value in node.values() if isinstance(value, str) and not is_number(value)]
        return bool(texts) and len(texts) < len(node) and _flat(node.values()) and "token" in roles
    if any(isinstance(value, str) and not is_number(value) for value in node.values()):
        return "token" in roles or "id" in roles or len(node) == 2
    return isinstance(roles.get("token"), str) or (
        len(node) < 5 and any(type(roles.get(r)) is int for r in ("id", "token"))
    )


def _from_records(records: Sequence[Any], job: Job) -> Found:
    if stray := [at for at, record in enumerate(records) if not isinstance(record, dict)]:
        raise job.error(f"item {stray[0]} is not a record like the first", "Give each item the same keys")
    # Keys are matched without their case, and a record may lack one.
    spellings: dict[str, list[Any]] = {}
    for key in dict.fromkeys(key for record in records for key in record):
        spellings.setdefault(str(key).lower(), []).append(key)
    header, columns = [], list[Sequence[Any]]()
    for keys in list(spellings.values())[:100]:
        job.progress("Reading records")
        cells = [record.get(keys[0]) for record in records]
        for key in keys[1:8]:
            cells = [record.get(key, cell) for record, cell in zip(records, cells, strict=True)]
        if _flat(cells):
            header.append(str(keys[0]))
            columns.append(cells)
    if not columns:
        raise _nothing(job)
    found = read_table(Table("records", header, columns), job)
    found.top_only |= "bytes" in spellings  # the top list of one entry of a reply
    return found


def _from_rows(rows: Sequence[Any], job: Job, header: Sequence[str] | None = None) -> Found:
    if header is None and len(rows) > 1 and _is_words(rows[0]) and not any(map(is_number, rows[0])):
        header, rows = rows[0], rows[1:]
    width = len(header or rows[0])
    for at, row in enumerate(rows):
        if not isinstance(row, list | tuple) or len(row) != width or not _flat(row):
            raise job.error(
                f"item {at} is not a row of {width} plain values", "Give each item a token and a number"
            )
    columns: list[Sequence[Any]] = [[row[at] for row in rows] for at in range(width)]
    if header is None and width == 2:
        flipped = _is_words(columns[1]) and not any(isinstance(cell, str) for cell in columns[0])
        return _pairs("pairs", columns[flipped], columns[not flipped], job)
    if header is None and sum(map(_is_words, columns)) == 1:
        header = ["token" if _is_words(column) else "" for column in columns]
    return read_table(Table("rows", header, columns), job)


def _from_list(items: Sequence[Any], job: Job, depth: int) -> Found:
    first = items[0]
    if _flat(items):
        if len(items) == 2 and isinstance(first, str) and not is_number(first) and is_number(items[1]):
            return _pairs("pair", items[:1], items[1:], job)
        return _pairs("list", None, items, job)
    if len(items) == 2 and isinstance(first, str):
        found = read_structure(items[1], job, depth + 1)
        found.listings[0].prompt, found.listings[0].starts_text = first, True
        return found
    if isinstance(first, dict) and _is_record(first, job):
        return _from_records(items, job)
    if isinstance(first, list | tuple) and first and _flat(first):
        second = items[1] if len(items) == 2 and isinstance(items[1], list | tuple) else [""]
        if _is_words(first) and not any(isinstance(cell, str) for cell in second):
            return _named(first, second, job, depth)
        if any(isinstance(cell, str) and cell not in ("-inf", "-Infinity") for cell in first):
            return _from_rows(items, job)
        if isinstance(first, tuple) and tuple(map(type, first)) == (int, float):
            return _from_rows(items, job)
    return _joined([read_structure(item, job, depth + 1) for item in items], job)


def _joined(parts: list[Found], job: Job) -> Found:
    limits.check_count(sum(len(part.listings) for part in parts), limits.MAX_POSITIONS, "positions", job.name)
    if len({part.scale for part in parts}) > 1:
        raise job.error("its parts hold different kinds of value", "Save logits or probabilities, not both")
    if len(parts) > 1 and all(len(part.listings) > 1 and part.kind == "list" for part in parts):
        raise job.error("the array has three dimensions", "Give one text of the batch, as in logits[0]")
    listings = [listing for part in parts for listing in part.listings]
    notes = list(dict.fromkeys(note for part in parts for note in part.notes))
    return Found(parts[0].kind, listings, parts[0].scale, notes[:5], any(part.top_only for part in parts))


def _named(tokens: Sequence[Any], values: Any, job: Job, depth: int) -> Found:
    """Values with their tokens or ids beside them: one list for all positions, or one for each."""
    if not isinstance(values, list | tuple) or not isinstance(tokens, list | tuple) or not values:
        raise _nothing(job)
    if depth > limits.MAX_DEPTH:
        raise limits.too_deep(job.name)
    if _flat(values):
        return _pairs("lists", tokens, values, job)
    each = [tokens] * len(values) if _flat(tokens) else tokens
    if len(each) != len(values):
        raise job.error(
            f"there are {len(each):,} lists of tokens but {len(values):,} of values",
            "Give one of each for a position",
        )
    return _joined([_named(names, row, job, depth + 1) for names, row in zip(each, values, strict=True)], job)


def _from_dict(node: dict[Any, Any], job: Job, depth: int) -> Found:
    if _is_record(node, job):
        return _from_records([node], job)
    if _flat(node.values()):
        if not any(map(is_number, node.values())):
            raise _nothing(job, list(node))
        tokens, values = zip(*pairs_of(node), strict=True)
        return _pairs("map", tokens, values, job)
    nested: dict[Any, Any] = {
        key: value for key, value in node.items() if isinstance(value, _NESTED) and value
    }
    if isinstance(data := nested.get("data"), list):  # pandas
        if _is_words(nested.get("columns")):
            return _from_rows(data, job, nested["columns"])
        if _is_words(nested.get("index")):
            return _named(nested["index"], data, job, depth)
    roles = {key: role_of(str(key)) for key in nested}
    key = next((key for role in job.roles for key in nested if roles[key] == role), None)
    if key is None and "tokens" in nested and "stats" in nested:  # what `logitlab show` prints
        key = "tokens"
    loose = [] if key is not None else [other for other, value in node.items() if is_number(value)]
    if len(loose) >= len(nested) and not {"data", "result", "results"} & nested.keys():
        tokens, values = zip(*pairs_of(node), strict=True)  # a map of tokens, with a value that is no number
        return _pairs("map", tokens, values, job)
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
        return _several(nested, rest, job, depth)
    key = rest[0]
    found = _with_labels(nested, key, roles, words, job, depth)
    found.scale = found.scale or SCALES.get(roles[key])
    prompts = [
        value for other, value in node.items() if isinstance(value, str) and role_of(str(other)) == "prompt"
    ]
    if found.scale is None and roles[key] is None and depth > 1 and not (words or prompts):
        raise _nothing(job, [key])  # deep in a document, unlabelled numbers are likelier to be settings
    if prompts:
        found.listings[0].prompt, found.listings[0].starts_text = prompts[0], True
    return found


def _with_labels(
    nested: dict[Any, Any], key: Any, roles: dict[Any, Any], words: list[Any], job: Job, depth: int
) -> Found:
    values = nested[key]
    labels = [
        *words,
        *(other for role in ("token", "id") for other in nested if other != key and roles[other] == role),
    ]
    if isinstance(values, dict):
        if (
            labels and isinstance(tokens := nested[labels[0]], dict) and tokens.keys() == values.keys()
        ):  # pandas
            return _named([tokens[row] for row in values], list(values.values()), job, depth)
        return read_structure(values, job, depth + 1)
    if not labels or isinstance(values[0], dict) or isinstance(nested[labels[0]], dict):
        return read_structure(values, job, depth + 1)
    if "position" in roles.values() and all(
        isinstance(column, list) and len(column) == len(values) and _flat(column)
        for column in nested.values()
    ):
        return read_table(Table("lists", [str(other) for other in nested], list(nested.values())), job)
    found = _named(nested[labels[0]], values, job, depth)
    found.top_only |= labels[0] == "indices"  # torch.topk
    return found


def _several(nested: dict[Any, Any], keys: list[Any], job: Job, depth: int) -> Found:
    """No key says that it holds the values: each that does is a position, such as one for each prompt."""
    parts, left_out, errors = [], [], []
    for key in keys:
        try:
            parts.append(read_structure(nested[key], job, depth + 1))
        except LogitlabError as error:
            left_out.append(key)
            errors.append(error)
            continue
        parts[-1].listings[0].prompt, parts[-1].listings[0].starts_text = str(key), True
    if not parts:
        raise _nothing(job, list(nested))
    found = _joined(parts, job)
    if len(parts) > 1:
        found.notes.append('Each key was read as a position; name one "logits" to read it alone.')
    if left_out:
        found.notes.append(f"{', '.join(map(brief, left_out[:4]))} could not be read ({errors[0].what}).")
    return found
