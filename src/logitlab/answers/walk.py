"""A chain on its way along an answer, with the history and the state that it has gathered."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from logitlab.core.candidates import Candidates, Order, rank
from logitlab.core.history import History
from logitlab.core.progress import Progress, silent
from logitlab.models.base import Model, Prefix, next_positions
from logitlab.sampling.settings import Settings
from logitlab.sampling.theory import Theory
from logitlab.text.source import Chosen, Position

HEAD = 512


class Ranked:
    """A position's tokens, likeliest first. Sorting them all takes longer than the rest of a draw."""

    def __init__(self, position: Position) -> None:
        self._logits = position.logits

    @cached_property
    def whole(self) -> Candidates:
        return Candidates.of(self._logits)

    @cached_property
    def head(self) -> Candidates:
        """The first `HEAD` of `whole`, and any that tie with the last of them."""
        size = len(self._logits)
        indices = np.flatnonzero(self._logits >= np.partition(self._logits, -HEAD)[-HEAD])
        order, scores = rank(self._logits[indices])
        return Candidates.of_ranked(Order(indices[order], size), scores, size)

    @cached_property
    def _log_total(self) -> float:
        top = self._logits.max()
        return float(top) + math.log(np.exp(self._logits - top).sum(dtype=np.float64))

    def raw_logprob(self, index: int) -> float:
        return float(self._logits[index]) - self._log_total


# Positions that are run again and again keep their sort. Whoever adds one bounds the memory.
KEPT: WeakKeyDictionary[Position, Ranked] = WeakKeyDictionary()


def ranked_of(position: Position) -> Ranked:
    return KEPT.get(position) or Ranked(position)


@dataclass(frozen=True)
class Walk:
    settings: Settings
    history: History | None = None  # None at the start of a text, where the position brings the prompt
    named_among: Sequence[str] | None = None  # the tokens that a bias's indices refer to

    def theory(self, position: Position, ranked: Ranked | None = None) -> Theory:
        """Give `ranked` where several walks share a position, so that it is sorted once."""
        history = self.history or History(position.prompt_ids, len(position.prompt_ids), position.tokens)
        history = history.among(position.tokens, position.stops)
        same_tokens = self.named_among is None or self.named_among is position.tokens
        settings = self.settings if same_tokens else self.settings.for_other_tokens()
        ranked = ranked or ranked_of(position)
        if len(position.logits) > 4 * HEAD and _head_may_do(settings):
            theory = settings.run(ranked.head, history)
            if theory.kept < len(ranked.head):
                return theory
        return settings.run(ranked.whole, history)

    def after(self, position: Position, theory: Theory, token: int | str) -> "Walk":
        return Walk(self.settings, theory.after(token), self.named_among or position.tokens)


def walk_to(model: Model, prefix: Prefix, settings: Settings, progress: Progress = silent) -> Walk:
    """The chain as it stands after a prefix, as if it had drawn those tokens itself."""
    if not prefix.taken:
        return Walk(settings)
    if not (settings.reads_history or settings.carries_state):
        return Walk(settings, History())
    walk = Walk(settings)
    for at, chosen in enumerate(prefix.taken):
        (position,) = next_positions(model, [Prefix(prefix.prompt, prefix.taken[:at])], progress)
        walk = walk.after(position, walk.theory(position), _as_listed(chosen, position))
    return Walk(settings, walk.history)


def _head_may_do(settings: Settings) -> bool:
    """Whether the chain cuts, and is blind to the tokens that it cuts. Then the tail can go unsorted."""
    samplers = [step.sampler for step in settings.active]
    is_blind = all(each.keeps_order and not (each.needs_tail or each.drops_top) for each in samplers)
    return is_blind and (settings.temperature == 0 or any(each.cuts for each in samplers))


def _as_listed(chosen: Chosen, position: Position) -> int | str:
    """A token's index at a position, or its text if it was taken from another list."""
    index = chosen.index
    if index is not None and index < len(position.tokens) and position.tokens[index] == chosen.token:
        return index
    return chosen.token
