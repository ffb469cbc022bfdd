"""JSON as it arrives: one document, one a line, or server-sent events."""

import json
import re
from collections.abc import Iterable
from typing import Any

from logitlab.core.progress import Progress, silent
from logitlab.errors import LogitlabError
from logitlab.storage import limits

EVENTS = re.compile(r"\s*(?:(?:event|id|retry|):.*\s+){0,20}+data: ?[{\[]")
# What may stand between documents: commas, the framing of events, and the end mark of a stream.
_BETWEEN = re.compile(r"(?:[\s,]+|(?:event|id|retry|):.*|data: ?(?:\[DONE\])?|error: ?)*+")


class Repeated(dict[Any, Any]):
    """A map with a key that comes twice. Two tokens can have one text, and a plain dict would lose one."""

    def __init__(self, pairs: list[tuple[Any, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def mapping(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    plain = dict(pairs)
    return plain if len(plain) == len(pairs) else Repeated(pairs)


def pairs_of(body: dict[Any, Any]) -> Iterable[tuple[Any, Any]]:
    return body.pairs if isinstance(body, Repeated) else body.items()


def parse_json(text: str, name: str, progress: Progress = silent) -> list[Any]:
    """Every document in the text, in order."""
    objects, seen, floats = text.count("{"), 0, 0

    # Python code between objects also lets other threads run, which the C parser alone never does.
    def on_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        nonlocal seen
        seen += 1
        if not seen & 0xFFF:
            progress("Parsing", seen / objects)
        return mapping(pairs)

    def on_float(digits: str) -> float:
        nonlocal floats
        floats += 1
        if not floats & 0xFFFF:
            progress("Parsing")
        return float(digits)

    few_objects = len(text) > 10_000 * objects
    decoder = json.JSONDecoder(
        object_pairs_hook=on_object, parse_float=on_float if few_objects else None, strict=False
    )
    documents, at = [], 0
    try:
        while (gap := _BETWEEN.match(text, at)) and gap.end() < len(text):
            document, at = decoder.raw_decode(text, gap.end())
            documents.append(document)
            limits.check_count(len(documents), limits.MAX_POSITIONS, "JSON documents", name)
            if not len(documents) & 0xFFF:
                progress("Parsing", at / len(text))
    except json.JSONDecodeError as error:
        raise _syntax_error(error, name) from None
    except RecursionError:
        raise limits.too_deep(name) from None
    except LogitlabError:
        raise
    except ValueError:
        raise LogitlabError("a number has thousands of digits", where=name, hint="Check the file") from None
    return documents


def _syntax_error(error: json.JSONDecodeError, name: str) -> LogitlabError:
    text = error.doc.rstrip()
    if error.msg.startswith("Unterminated") or re.fullmatch(r"[\w.+\\-]*", text[error.pos :]):
        last_line = text.count("\n") + 1
        return LogitlabError(
            "the JSON is cut off",
            where=f"{name}, line {last_line}",
            hint="Save or copy the whole of it again",
        )
    return LogitlabError(
        f"the JSON is not valid at column {error.colno} ({error.msg.lower()})",
        where=f"{name}, line {error.lineno}",
        hint="Mend that line, or save the file again",
    )
