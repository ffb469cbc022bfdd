"""Gathers the parts of replies, streams and batches into texts."""

from dataclasses import dataclass, field
from typing import Any

from logitlab.core.progress import Progress, silent
from logitlab.errors import LogitlabError
from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.meaning import interpret
from logitlab.readers.common.raw import RawPosition, RawSource, brief
from logitlab.readers.common.scale import SENTINEL
from logitlab.readers.options import DEFAULTS, ReadOptions
from logitlab.readers.replies.entries import Malformed
from logitlab.readers.replies.shapes import SHAPES, Part
from logitlab.storage import limits
from logitlab.text.source import Source


def read_reply(
    body: object, name: str, options: ReadOptions = DEFAULTS, progress: Progress = silent
) -> Source:
    """`body` is a parsed reply, or a list of replies or of a stream's chunks."""
    file = InputFile(name, options, progress)
    raw = find_reply(body, file)
    if raw is None:
        raise LogitlabError(
            "this is not a reply with logprobs", where=name, hint="Request logprobs and top_logprobs"
        )
    return interpret(raw, file)


def error_message(body: object) -> str | None:
    """What an API's error body says, or None for any other body."""
    if isinstance(body, list) and len(body) == 1:  # Gemini's streaming endpoint
        body = body[0]
    if not isinstance(body, dict):
        return None
    error = body.get("error")
    if not error and "error" in (body.get("object"), body.get("type")):
        error = body
    if not error and body.keys() == {"detail"}:  # FastAPI, under vLLM and llama-cpp-python
        error = body["detail"][0] if isinstance(body["detail"], list) and body["detail"] else body["detail"]
    if isinstance(error, dict):
        said = (error.get(key) for key in ("message", "msg", "code", "type"))
        return next((text for text in said if text and isinstance(text, str)), "no reason given")
    return error if error and isinstance(error, str) else None


def find_reply(body: object, file: InputFile) -> RawSource | None:
    """None if nothing in `body` looks like a reply."""
    walk = _Walk(file.name, file.progress)
    try:
        walk.visit(body, 0)
    except Malformed as error:
        raise LogitlabError(
            str(error),
            where=f"{file.name}, position {walk.count}",
            hint="Save the reply as the server sent it",
        ) from None
    return walk.gathered(file.options)


@dataclass
class _Text:
    prompt: str = ""
    positions: list[RawPosition] = field(default_factory=list)
    finished: bool = False


class _Walk:
    def __init__(self, name: str, progress: Progress) -> None:
        self.name, self.progress = name, progress
        self.texts: list[_Text] = []
        self.open: dict[int, _Text] = {}
        self.failures: list[tuple[str, str]] = []
        self.first: Part | None = None
        self.scored: Part | None = None
        self.other_choices = False
        self.count = self.visited = 0

    def visit(self, node: Any, depth: int, row: str = "") -> None:
        """Logs and batch files wrap replies in objects of their own, so an unknown one is searched."""
        if depth > limits.MAX_DEPTH:
            raise limits.too_deep(self.name)
        self.visited += 1
        if not self.visited & 0x3FF:
            self.progress("Reading")
        if isinstance(node, dict):
            if not any(isinstance(value, dict | list | str) for value in node.values()):
                return
            row = f"row {brief(node['custom_id'])}" if "custom_id" in node else row
            if (message := error_message(node)) is not None:
                self.failures.append((row, message))
                return
            if len(node) < 100 and (part := next(filter(None, (shape(node) for shape in SHAPES)), None)):
                self.take(part)
                return
            node = node.values()
        elif not isinstance(node, list | tuple) or _is_table(node):
            return
        before = self.count
        for child in node:
            if isinstance(child, dict | list | tuple):
                self.visit(child, depth + 1, row)
        if self.count > before and isinstance(node, list):
            self.open.clear()

    def take(self, part: Part) -> None:
        self.first = self.first or part
        self.other_choices |= part.other_choices
        if part.lane not in self.open:
            self.open[part.lane] = _Text()
            self.texts.append(self.open[part.lane])
        text = self.open[part.lane] if part.unfinished else self.open.pop(part.lane)
        text.finished = not part.unfinished
        repeats = part.recap and bool(text.positions)
        for step in part.steps:
            if isinstance(step, str):
                text.prompt += step if not text.positions or (repeats and not text.prompt) else ""
                continue
            if repeats:
                break
            self.scored = self.scored or part
            if part.probs != self.scored.probs:
                raise Malformed("it mixes replies that hold probabilities with replies that hold logprobs")
            text.positions.append(step)
            self.count += 1
            limits.check_count(self.count, limits.MAX_POSITIONS, "positions", self.name)
            self.progress(f"Reading position {self.count:,}")

    def gathered(self, options: ReadOptions) -> RawSource | None:
        part = self.scored
        if part is None:
            if self.failures:
                raise LogitlabError(
                    f"this is an API error, not a reply: {brief(self.failures[0][1], 300)}",
                    where=self.name,
                    hint="Mend the request and send it again",
                )
            if self.first:
                raise LogitlabError(
                    "the reply has no logprobs", where=self.name, hint=f"Request {self.first.request}"
                )
            return None
        positions = []
        for text in self.texts:
            if kept := [each for each in text.positions if each.alternatives or options.allow_sampled_only]:
                kept[0].starts_text, kept[0].prompt = True, text.prompt
                positions += kept
        if not positions:
            raise LogitlabError(
                "the reply holds only the sampled tokens, with no alternatives",
                where=self.name,
                hint=f"Request {part.request}; `logitlab score` can read it as it is",
            )
        scale: Any = "probs" if part.probs else "logprobs"
        return RawSource(part.api, positions, scale, self.notes(positions, part), True, part.processed)

    def notes(self, positions: list[RawPosition], part: Part) -> list[str]:
        notes = [
            f"Skipped {row or 'a reply'}, which failed: {brief(why, 120)}." for row, why in self.failures[:3]
        ]
        if len(self.failures) > 3:
            notes.append(f"{len(self.failures) - 3:,} more failed and were skipped.")
        if self.other_choices:
            notes.append("The reply has several choices; only the first was read.")
        if empty := sum(text.finished and not text.positions for text in self.texts):
            notes.append(f"Replies without logprobs were skipped: {empty:,}.")
        if self.count > len(positions):
            notes.append(f"Positions without alternatives were skipped: {self.count - len(positions):,}.")
        if all(len(each.numbers) == 1 and each.alternatives for each in positions) and not part.processed:
            notes.append(f"Each position lists one token; for more, request {part.request}.")
        chosen = [each.chosen for each in positions if each.chosen and each.chosen.logprob is not None]
        if hidden := sum((each.logprob or 0) <= SENTINEL for each in chosen):
            notes.append(f"Sampled tokens whose probability the reply does not give: {hidden:,}.")
        return notes


def _is_table(items: list[Any] | tuple[Any, ...]) -> bool:
    """Whether a long list starts with plain values, so that searching all of it would be a waste."""
    if len(items) < 1000:
        return False
    first = items[0]
    if isinstance(first, dict) and (error_message(first) or any(shape(first) for shape in SHAPES)):
        return False
    cells = (
        first.values() if isinstance(first, dict) else first if isinstance(first, list | tuple) else [first]
    )
    return first is not None and not any(isinstance(cell, dict | list) for cell in cells)
