"""What a shape makes of one JSON object, and which of that object's lists it used."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import Any

from logitlab.readers.common.raw import RawPosition
from logitlab.readers.replies.entries import (
    TEXT,
    Malformed,
    Node,
    as_entry,
    from_entry,
    from_id_map,
    get,
    is_id_map,
    starts_with_entry,
    top_of,
)

Steps = Iterable[RawPosition | str]  # a string is text that was not scored, such as a prompt

ASK_OPENAI = '"logprobs": true and "top_logprobs": 20'
_LOGPROB_FIELD = re.compile(r"log_?prob|probabilities|top_tokens", re.IGNORECASE)


@dataclass
class Part:
    """A whole reply, or one chunk of a stream."""

    api: str
    request: str  # the fields that make this API list alternatives
    steps: Steps = ()
    unfinished: bool = False  # the next chunk continues the same text
    lane: int | str = 0  # which of several interleaved texts it belongs to
    recap: bool = False  # it may repeat what the chunks before it held
    cumulative: bool = False  # it holds all that the chunks before it held, and more
    choices: int = 1
    processed: bool = False
    probs: bool = False
    said: str = ""  # the reply's own text, to check the logprobs' tokens against
    has_bytes: bool = False
    note: str = ""
    used: set[int] = field(default_factory=set)  # the id() of each list and map that is accounted for

    def use(self, items: Any) -> list[Any]:
        self.used.add(id(items))
        return listed(items)

    def choose(self, choices: list[Node], wanted: int) -> Node:
        """Empty for a chunk of a stream that holds only another choice."""
        numbers = [_index(choice, at) for at, choice in enumerate(choices)]
        self.choices = max(numbers, default=0) + 1
        if wanted not in numbers and not wanted and choices and "message" in choices[0]:
            wanted = numbers[0]  # someone kept only a later choice
        chosen = choices[numbers.index(wanted)] if wanted in numbers else {}
        self.used.update(id(choice) for choice in choices if choice is not chosen)
        return chosen

    def entries(self, items: Any, ids: Any = None) -> Steps:
        taken = listed(ids)
        return (
            from_id_map(item, taken[at] if at < len(taken) else None)
            if is_id_map(item)
            else step(item, top_of(item))
            for at, item in enumerate(self.use(items))
            if item is not None
        )

    def pairs(self, entries: Any, tops: Any) -> Steps:
        """For APIs that keep the tokens taken in one list and their alternatives in another."""
        return (step(entry, top) for entry, top in zip_longest(self.use(entries), self.use(tops)))

    def logprobs(self, node: Any, ids: Any = None) -> Steps:
        """The value of a `logprobs` field, in the chat layout or the legacy one."""
        if not isinstance(node, dict):
            return self.entries(node, ids)
        keys = [key for key in node if key in ("content", "refusal") or _is_reasoning(key, node[key])]
        tokens, tops = self.use(node.get("tokens")), self.use(node.get("top_logprobs"))
        values = self.use(get(node, "token_logprobs", "logprobs"))
        if any(node[key] for key in keys):  # some servers give both layouts
            keys.sort(key=lambda key: key in ("content", "refusal"))  # a model thinks before it answers
            return chain(*(self.entries(node[key]) for key in keys))
        entries = [
            None if token is None else as_entry([token, value])
            for token, value in zip_longest(tokens, values)
        ]
        return self.pairs(entries, tops)

    def unread(self, node: Any, depth: int = 0) -> Iterator[str]:
        """The names of lists of logprobs in the object that were not used."""
        if id(node) in self.used or depth > 6:
            return
        for key, value in node.items():
            if isinstance(value, dict):
                yield from self.unread(value, depth + 1)
            elif isinstance(value, list) and id(value) not in self.used and any(value):
                if _LOGPROB_FIELD.search(str(key)) or starts_with_entry(value):
                    yield str(key)
                    continue
                for item in maps(value[:20]):
                    yield from self.unread(item, depth + 1)


def _index(choice: Node, at: int) -> int:
    index = str(choice.get("index"))
    return int(index) if re.fullmatch("[0-9]{1,6}", index) else at


def _is_reasoning(key: object, value: Any) -> bool:
    return bool(re.search("reason|think|thought", str(key))) and starts_with_entry(value)


def listed(items: Any) -> list[Any]:
    return items if isinstance(items, list) else list(items) if isinstance(items, tuple) else []


def maps(items: Any) -> list[Node]:
    return [item for item in listed(items) if isinstance(item, dict)]


def step(entry: Any, top: Any) -> RawPosition | str:
    entry = as_entry(entry)
    if entry is not None and not isinstance(entry, dict):
        raise Malformed("an entry is not a token with its logprob")
    text = get(entry or {}, *TEXT)
    return from_entry(entry, top) or (text if isinstance(text, str) else "")
