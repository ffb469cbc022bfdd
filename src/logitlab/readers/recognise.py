"""Which reader a text is for. The content decides, never the file's extension."""

import re
from collections.abc import Callable
from typing import Any

from logitlab.errors import LogitlabError
from logitlab.readers.job import Job
from logitlab.readers.json_text import EVENTS, parse_json
from logitlab.readers.listing import Found
from logitlab.readers.pastes import looks_like_python, parse_python, unwrap
from logitlab.readers.replies import find_reply
from logitlab.readers.structures import read_structure
from logitlab.readers.tables.columns import read_table
from logitlab.readers.tables.grid import parse_table
from logitlab.storage import limits

_JSON = re.compile(r"""\s*(?:\{\s*(?:["}]|\Z)|\[\s*(?:["\[\]{\d]|-[\dI]|null|NaN|\Z))""")
_JSON_STRING = re.compile(r'\s*"[{\[](?:\\["n]|[\[{])')
_PYTHON_ONLY = re.compile(
    r"[('#…−<]|\.\.\.|\b(?:inf|nan|None|True|False)\b|\d\.?[ \n]+[-\d]|\d\.(?!\d)|,\s*[\]}]|//"
)


def find(text: str, job: Job) -> Found:
    limits.check_size(len(text), limits.MAX_TEXT, job.name)
    text = unwrap(text)
    if not text or text.isspace():
        raise job.error("the file is empty", "Check the command that wrote it")
    return next(filter(None, (reader(text, job) for reader in READERS)))


def _not_text(text: str, job: Job) -> None:
    head = text[:400]
    if head.count("\0") * 8 > len(head) or re.match(
        "\x80[\x02-\x05]|€[\x02-\x05]|GGUF|PAR1|%PDF-|.PNG\r", head
    ):
        raise job.error(
            "this is a binary file, and of those only .npy and .npz are read",
            "Save the logits with numpy.save; for UTF-16 with no byte order mark, use --encoding utf-16-le",
        )
    if re.match(r"\s*<(!doctype html|html\b)", head, re.IGNORECASE):
        raise job.error("this is a web page", "Check the address that was fetched, or download the raw file")


def _from_data(body: Any, language: str, job: Job) -> Found:
    if not job.counting and (reply := find_reply(body, job.name, job.options, job.progress)):
        return reply
    found = read_structure(body, job)
    found.kind = f"{language} {found.kind}"
    return found


def _json(text: str, job: Job) -> Found | None:
    is_stream = EVENTS.match(text[:5000])
    if not (is_stream or _JSON.match(text) or _JSON_STRING.match(text)):
        return None
    try:
        documents = parse_json(text, job.name, job.progress)
        if len(documents) == 1 and isinstance(documents[0], str):  # a reply that was encoded twice
            documents = parse_json(documents[0], job.name, job.progress)
    except LogitlabError as error:
        if is_stream:
            raise
        if not looks_like_python(text) and "\n" in text.strip() and text.lstrip()[:2] not in ("{\n", "[\n"):
            return None  # a table whose first token opens a bracket
        if not _PYTHON_ONLY.search(text):
            raise
        try:
            parsed = parse_python(text, job)
        except LogitlabError as other:
            raise error if '":' in text[:200] and "left out" not in other.what else other from None
        return _from_python(*parsed, job)
    return _from_data(documents[0] if len(documents) == 1 else documents, "JSON", job)


def _from_python(body: Any, notes: list[str], job: Job) -> Found:
    found = _from_data(body, "Python", job)
    found.notes += notes
    return found


def _python(text: str, job: Job) -> Found | None:
    return _from_python(*parse_python(text, job), job) if looks_like_python(text) else None


def _table(text: str, job: Job) -> Found:
    return read_table(parse_table(text, job), job)


# Each returns None for a text that is not its kind. Whatever is left is taken for a table.
READERS: list[Callable[[str, Job], Found | None]] = [_not_text, _json, _python, _table]
