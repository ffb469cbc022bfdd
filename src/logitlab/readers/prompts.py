"""Prompts for a study: one a line, or a table or JSON with `prompt` and an optional `expect`."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from logitlab.errors import LogitlabError
from logitlab.readers.binary import workbooks
from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.raw import brief, briefly
from logitlab.readers.read import is_binary
from logitlab.readers.structures.json_text import parse_json
from logitlab.readers.tables.layouts import MARKDOWN, Row, Unsplittable, csv_rows
from logitlab.storage import limits
from logitlab.storage.decoding import decode
from logitlab.storage.files import read_bytes, shown_name

MAX_PROMPTS = 100_000

_PROMPT = ("prompt", "prompts", "question", "questions", "input", "instruction")
_EXPECT = ("expect", "expected", "expects", "expected answer", "expected output", "answer", "target")
_TITLE_ROWS = 10
_ONE_COLUMN = "\0"  # as a separator, since no line holds it


class PromptRow(NamedTuple):
    text: str
    expect: str | None = None


def read_prompts(path: str, encoding: str | None = None) -> tuple[list[PromptRow], tuple[str, ...]]:
    """The prompts of a file, or of standard input for "-", and notes on how they were read."""
    file = InputFile(shown_name(path))
    data, notes = read_bytes(path), list[str]()
    if workbooks.recognises(data):
        prompts = _from_cells(list(enumerate(workbooks.cells(data, file, notes), 1)), file, notes)
    elif is_binary(data):
        raise file.error("this is a binary file", "Give prompts one a line, or as CSV or JSON Lines")
    else:
        text, decoding_notes = decode(data, file.name, encoding)
        notes += decoding_notes
        text = re.sub(r"\r\n?", "\n", text)
        limits.check_count(text.count("\n"), limits.MAX_LINES, "lines", file.name)
        prompts = _from_text(text, file, notes)
    if not prompts:
        raise file.error("there are no prompts", "Give one a line, or a table with a prompt column")
    limits.check_count(len(prompts), MAX_PROMPTS, "prompts", file.name)
    return prompts, tuple(notes)


def _from_text(text: str, file: InputFile, notes: list[str]) -> list[PromptRow]:
    if fenced := re.fullmatch(r"\s*```\w*(\n.*\n)```\s*", text, re.DOTALL):
        text = fenced[1]
    if re.match(r'\s*(\{\s*"|\[\s*(["\]]|\{\s*"))', text):
        return list(_from_json(parse_json(text, file.name), file, notes))
    if re.match(r"\s*\[?\s*\{\s*'\w+'\s*:", text):
        raise file.error("this is printed Python, not JSON", "Write it with json.dumps")
    text = re.sub(r'\A"?sep=.[",;\t]*(?=\n)', "", text)
    head = text[:20_000]
    headers = [
        (sum(_name(cell) in (*_PROMPT, *_EXPECT) for cell in header[1]), len(header[1]), separator)
        for separator in "|\t;,"
        if (header := _header(list(_rows(head, separator, None))))
    ]
    if headers and max(headers)[1] > 1:
        return _from_cells(list(_rows(text, max(headers)[2], file)), file, notes)
    lines = [line for line in text.split("\n") if line.strip()]
    if lines and _name(lines[0]) in _PROMPT and ":" not in lines[0]:  # a table of one column
        rows = list(_rows(text, _ONE_COLUMN, file if all(map(_is_cell, lines)) else None))
        return _from_cells(rows, file, notes)
    if lines and lines[0].strip().lower() in ("expect", "expected"):
        raise file.error("no column is named prompt", "Add the prompts, under the header prompt")
    if len(lines) > 1 and all("\t" in line.strip() for line in lines):
        raise file.error("every line holds a tab, but there is no header", "Add the header prompt<tab>expect")
    if len(lines) > 1 and all(re.search(r'[?:."][,;][^ ,;][^,;]*$', line) for line in lines):
        raise file.error("this looks like a table with no header", "Add the header prompt,expect")
    return [PromptRow(line) for line in lines]


def _is_cell(line: str) -> bool:
    """Whether a spreadsheet could have written it, which `"Hi" means` is not."""
    return not re.match(r'"(?:[^"]|"")*+"[^"]', line)


def _rows(text: str, separator: str, file: InputFile | None) -> Iterator[Row]:
    """Without a `file` to blame, quotes that do not pair up are let through."""
    padded = bool(re.search(rf"(?im)^\W?prompts?\W?{separator} |{separator} \W?prompts?\W?$", text[:2000]))
    strict = file is not None
    try:
        if separator == "|":
            yield from MARKDOWN.split(text)
        else:
            yield from csv_rows(text, separator, strict or separator != _ONE_COLUMN, padded, strict)
    except Unsplittable as error:
        if file:
            hint = 'Quote the whole cell, and double each " in it'
            raise file.error(f"a cell does not end properly ({error.why})", hint, error.line) from None


def _name(cell: object) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"\(.*\)", "", str(cell)[:80]).lower()))


def _column(names: Sequence[Any], wanted: Sequence[str]) -> int | None:
    plain = list(map(_name, names))
    return next((plain.index(name) for name in wanted if name in plain), None)


def _header(rows: list[Row]) -> Row | None:
    """Of a title such as `Prompts` and the header below it, the one that names more columns."""
    filled = [row for row in rows if "".join(row[1]).strip()][:_TITLE_ROWS]
    headers = [
        row
        for row in filled
        if _column(row[1], _PROMPT) is not None and all(len(cell.split()) < 4 for cell in row[1])
    ]
    return max(headers, key=lambda row: sum(bool(cell.strip()) for cell in row[1]), default=None)


def _from_cells(rows: list[Row], file: InputFile, notes: list[str]) -> list[PromptRow]:
    header = _header(rows)
    if header is None:
        if any(cell.strip() for _, cells in rows for cell in cells[1:]):
            raise file.error("no column is named prompt", "Add the header prompt, and expect if you have one")
        header = (0, ["prompt"])
    start, names = header
    prompt, expect = _column(names, _PROMPT) or 0, _column(names, _EXPECT)
    _note_names(names, expect, notes)
    prompts = []
    for line, cells in rows:
        texts = cells + [""] * len(names)
        if line <= start or cells == names or not "".join(texts).strip():
            continue
        if "".join(texts[len(names) :]).strip():
            raise file.error(
                f"the row has {len(cells)} cells, not {len(names)}",
                "Put quotes round a prompt that holds the separator",
                line,
            )
        if not texts[prompt].strip():
            raise file.error("the prompt is empty", "Fill it in, or remove the row", line)
        if texts[0].startswith("#") and len(cells) == 1 < len(names):
            notes.append(f"Line {line} is a comment and was skipped.")
            continue
        prompts.append(PromptRow(texts[prompt], None if expect is None else texts[expect].strip() or None))
    return prompts


def _note_names(names: Sequence[Any], expect: int | None, notes: list[str]) -> None:
    others = [name for name in names if _name(name) not in ("", "id", *_PROMPT)]
    if expect is None and others:
        notes.append(f"No column is named expect, so {briefly(others)} had no effect.")
    elif expect is not None and not _name(names[expect]).startswith("expect"):
        notes.append(f"{brief(names[expect])} was read as the text to expect.")


def _from_json(documents: list[Any], file: InputFile, notes: list[str]) -> Iterator[PromptRow]:
    items = documents[0] if len(documents) == 1 else documents
    if isinstance(items, dict):
        lists = [value for value in items.values() if isinstance(value, list)]
        items = lists[0] if len(lists) == 1 and not isinstance(items.get("prompt"), str) else [items]
    said: list[str] = []
    for at, item in enumerate(items if isinstance(items, list) else [items], 1):
        record = item if isinstance(item, dict) else {"prompt": item}
        names, values = list(record), list(record.values())
        prompt, expect = _column(names, _PROMPT), _column(names, _EXPECT)
        if prompt is None or not isinstance(values[prompt], str) or not values[prompt].strip():
            raise _bad_item(file, at, 'has no "prompt" text')
        wanted = None if expect is None else values[expect]
        if isinstance(wanted, list | dict):
            raise _bad_item(file, at, f"expects {brief(wanted)}, not text")
        _note_names(names, expect, said)
        yield PromptRow(values[prompt], None if wanted in (None, "") else str(wanted))
    notes += said[:1]


def _bad_item(file: InputFile, at: int, fault: str) -> LogitlabError:
    return file.error(f"item {at} {fault}", 'Write each as {"prompt": "...", "expect": "..."}')
