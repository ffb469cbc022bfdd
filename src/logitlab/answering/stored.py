"""Logits kept by prefix, so that a model is asked nothing twice and a tree can be reweighted without it."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from logitlab.core.history import History
from logitlab.core.progress import Progress, silent
from logitlab.errors import LogitlabError
from logitlab.models.base import Model, NoTemplate, Prefix, batch_size, next_positions
from logitlab.models.server.errors import PartialCharacter
from logitlab.sampling.settings import Settings
from logitlab.text.conversation import Conversation, Prompt
from logitlab.text.source import Chosen, Position, Source
from logitlab.text.walk import Walk, index_at

MAX_STORED_BYTES = 2**28
POSITION_BYTES = 2048  # about what a position and its prefix take beside the logits

# What follows a prefix whose logits cannot be had: one certain token that ends the answer. Sampled runs
# then need no special case.
UNKNOWN = Position(("",), np.zeros(1), token_ids=(-1,), stops=frozenset({0}))
NOT_EXPLORED = UNKNOWN.choose(0)


class StoredModel:
    """Answers from `known`, and asks `model`, if there is one, for the rest."""

    def __init__(self, model: Model | None, known: Mapping[Prefix, Position] | None = None) -> None:
        self._model = model
        self._known = dict(known or {})
        self._used: dict[Prefix, Position] = {}
        self._room = MAX_STORED_BYTES

    @property
    def name(self) -> str:
        return self._model.name if self._model else "stored logits"

    @property
    def chat(self) -> bool:
        return self._model is not None and self._model.chat

    @property
    def think(self) -> bool | None:
        return self._model.think if self._model else None

    def with_mode(self, chat: bool | None, think: bool | None) -> "StoredModel":
        """Stored logits are those of one mode, which is the mode of the model that it was given."""
        return self

    def apply_template(self, conversation: Conversation, progress: Progress = silent) -> str:
        if self._model is None:
            raise NoTemplate(self.name)
        return self._model.apply_template(conversation, progress)

    def next_positions(self, prefixes: Sequence[Prefix], progress: Progress = silent) -> list[Position]:
        found = {prefix: self._used.get(prefix) or self._known.get(prefix) for prefix in prefixes}
        if self._model and (missing := [prefix for prefix, position in found.items() if not position]):
            like = next(reversed(self._known.values()), None)
            for prefix, asked in zip(missing, next_positions(self._model, missing, progress), strict=True):
                found[prefix] = asked.sharing_tokens(like) if like else asked
        for prefix, position in found.items():
            # What is asked for first lies nearest the root, so it is the later positions that are not kept.
            if position and prefix not in self._used and _size(position) <= self._room:
                self._used[prefix] = position
                self._room -= _size(position)
        return [found[prefix] or UNKNOWN for prefix in prefixes]

    def stored(self) -> dict[Prefix, Position]:
        """The positions that were asked for, and as many of those known before as there is room for."""
        stored, room = dict(self._used), self._room
        for prefix, position in self._known.items():
            if prefix not in stored and (room := room - _size(position)) >= 0:
                stored[prefix] = position
        return stored

    def next_position(self, prompt: Prompt, taken: Sequence[Chosen], progress: Progress = silent) -> Position:
        return self.next_positions([Prefix(prompt, tuple(taken))], progress)[0]

    def batch_size(self, length: int) -> int:
        return batch_size(self._model, length) if self._model else 1

    def read_text(self, prompt: Prompt, text: str, progress: Progress = silent) -> tuple[Position, ...]:
        raise LogitlabError("stored logits cannot score another text")

    def close(self) -> None:
        """The model belongs to whoever opened it."""


def explore(model: Model, prefixes: Sequence[Prefix], progress: Progress) -> list[Position]:
    """The position after each prefix, or `UNKNOWN` where a server cannot be asked for it."""
    try:
        return next_positions(model, prefixes, progress)
    except PartialCharacter:
        if len(prefixes) == 1:
            return [UNKNOWN]
        return [explore(model, [prefix], progress)[0] for prefix in prefixes]


def walk_to(model: Model, prefix: Prefix, settings: Settings, progress: Progress = silent) -> Walk:
    """The chain as it stands after a prefix, as if it had drawn those tokens itself."""
    if not prefix.taken:
        return Walk(settings)
    if not settings.depends_on_past:
        return Walk(settings, History())
    walk = Walk(settings)
    for at, chosen in enumerate(prefix.taken):
        (position,) = next_positions(model, [Prefix(prefix.prompt, prefix.taken[:at])], progress)
        index = index_at(position, chosen)
        token = chosen.token if index is None else index
        walk = walk.after(position, token, walk.theory(position, scoring=True).state_after(token))
    return Walk(settings, walk.history)


def positions_of(source: Source, start: int) -> Iterator[tuple[Prefix, Position]]:
    """Every position of the text that begins at `start`, on every branch."""
    for branch in (*source.branches, source.positions):
        prefix = Prefix(branch[start].whole_prompt)
        for position in branch[start:]:
            if (prefix.taken and position.starts_text) or not position.alternatives:
                break
            yield prefix, position
            if not position.chosen or position.chosen.index is None:
                break
            prefix = Prefix(prefix.prompt, (*prefix.taken, position.choose(position.chosen.index)))


def _size(position: Position) -> int:
    return position.logits.nbytes + POSITION_BYTES
