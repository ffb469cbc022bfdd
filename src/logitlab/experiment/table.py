"""A position with the user's edits laid over it.

Edits are kept as differences, so an undo step costs bytes rather than a copy of the vocabulary. A deleted
token keeps its index and an added one takes the next, so indices never shift under a bias or a history.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from logitlab.core.candidates import Candidates, Floats, Order, rank
from logitlab.display.text import typed
from logitlab.errors import LogitlabError
from logitlab.text.rankings import Ranking
from logitlab.text.source import Position


@dataclass(frozen=True, eq=False)
class Edits:
    logits: Mapping[int, float] = field(default_factory=dict)
    names: Mapping[int, str] = field(default_factory=dict)
    added: int = 0
    banned: frozenset[int] = frozenset()
    deleted: frozenset[int] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.logits or self.names or self.added or self.banned or self.deleted)


NO_EDITS = Edits()


class Table:
    def __init__(self, position: Position, edits: Edits) -> None:
        self.position = position
        self.edits = edits
        self.size = len(position.tokens) + edits.added  # one past the last index

    def __len__(self) -> int:
        return self.size - len(self.edits.deleted)

    def token(self, index: int) -> str:
        return self.edits.names[index] if index in self.edits.names else self.position.tokens[index]

    def index_named(self, name: str) -> int:
        """The row that the user means by a token's text or index."""
        index = token_index(self.tokens, name)
        if index in self.edits.deleted:
            raise LogitlabError(f"the token {name!r} was deleted")
        return index

    def has(self, index: int) -> bool:
        return 0 <= index < self.size and index not in self.edits.deleted

    def logit(self, index: int) -> float:
        return self.edits.logits[index] if index in self.edits.logits else float(self.position.logits[index])

    @cached_property
    def tokens(self) -> Sequence[str]:
        if not self.edits.names:
            return self.position.tokens
        tokens = [*self.position.tokens, *[""] * self.edits.added]
        for index, name in self.edits.names.items():
            tokens[index] = name
        return tokens

    def logits(self) -> Floats:
        """As edited. A banned token keeps its logit here."""
        logits = np.full(self.size, -np.inf)
        logits[: len(self.position.logits)] = self.position.logits
        logits[list(self.edits.logits)] = list(self.edits.logits.values())
        return logits

    def logits_in_play(self) -> Floats:
        """With -inf for banned and deleted tokens."""
        logits = self.logits()
        logits[list(self.edits.banned | self.edits.deleted)] = -np.inf
        return logits

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking(self.logits_in_play() if self.edits else self.position.logits, len(self))

    @property
    def live(self) -> Candidates:
        """What enters the chain."""
        return self.ranking.whole

    @cached_property
    def possible(self) -> int:
        """How many rows have a logit above -inf, banned or not."""
        return len(self.live) + sum(
            self.logit(index) > -np.inf for index in self.edits.banned - self.edits.deleted
        )

    @cached_property
    def order(self) -> Order:
        """The rows, by falling logit."""
        return self.order_by(self.logits()) if self.edits.banned or self.edits.deleted else self.live.order

    def order_by(self, scores: Floats) -> Order:
        indices, _ = rank(scores)
        return Order(indices[~np.isin(indices, list(self.edits.deleted))], self.size)


@lru_cache(maxsize=2)
def table_of(position: Position, edits: Edits) -> Table:
    """Shared, so that its one sort serves every change of settings."""
    return Table(position, edits)


def token_index(tokens: Sequence[str], name: str) -> int:
    """The token that the user means: its text, the text after a space, or its index as `#12` or `12`."""
    if name.startswith("#") and name[1:].isdecimal() and len(name) < 12 and int(name[1:]) < len(tokens):
        return int(name[1:])
    for text in (name, typed(name), " " + typed(name)):
        if text in tokens:
            return tokens.index(text)
    if name.isdecimal() and len(name) < 12 and int(name) < len(tokens):
        return int(name)
    raise LogitlabError(
        f"there is no token {name!r}", hint=f"Give its text, or its index from #0 to #{len(tokens) - 1}"
    )
