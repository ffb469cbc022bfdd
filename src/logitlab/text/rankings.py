"""A position's tokens, sorted only as far as a chain needs."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar
from weakref import WeakKeyDictionary, WeakSet

from logitlab.core.candidates import HUGE, Candidates, Logits
from logitlab.core.history import History
from logitlab.core.tail_sums import TailSums
from logitlab.sampling.chain import run_chain
from logitlab.sampling.engine import NO_ENGINE
from logitlab.sampling.head import can_skip_tail, head_of, run_on_head
from logitlab.sampling.rules import Rules
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import Step
from logitlab.sampling.theory import Theory
from logitlab.text.source import Position

LARGE = 8192  # a smaller vocabulary is always sorted whole
HEAD_SIZES = (256, 1024, 4096, 16_384, 65_536)  # tried in turn, up to half of the vocabulary
KEPT_TOKENS = 6_000_000  # of stored positions that are kept sorted whole, at some 30 bytes each


class Ranking:
    """It keeps what it has sorted, so that a new setting sorts nothing."""

    def __init__(self, logits: Logits, slots: int | None = None) -> None:
        self._logits, self._slots = logits, slots or len(logits)
        self.vocabulary, self._sums = len(logits), TailSums(logits)
        self._whole: Candidates | None = None
        self._heads: dict[int, Candidates | None] = {}  # by size
        self._has_run = False

    @property
    def whole(self) -> Candidates:
        whole = self._whole or Candidates.of(self._logits, self._slots)
        if self._whole is None and self._may_keep_whole():
            self._whole, self._heads = whole, {}  # from now on a head is a slice of it
        return whole

    def _may_keep_whole(self) -> bool:
        return True

    def run(self, settings: Settings, history: History, scoring: bool = False) -> Theory:
        """The chain's exact result. For `scoring` it may list only a head, and still gives every logprob."""
        steps = settings.steps_on(self._sums.possible)
        return self.run_steps(steps, settings.engine.rules, settings.started(history), scoring)

    def run_steps(
        self, steps: Sequence[Step], rules: Rules, history: History, scoring: bool = False
    ) -> Theory:
        # Logits that are sorted already may be run just once, as after an edit, and a head would not pay.
        wants_head, self._has_run = self._has_run or self._whole is None, True
        if wants_head and self.vocabulary >= LARGE and can_skip_tail(steps, rules, must_cut=not scoring):
            # Without a cut any head will do. A cut is likely to fall about as deep as an earlier one did.
            shortest = max(self._heads, default=0) if any(step.sampler.cuts for step in steps) else 0
            for size in (each for each in HEAD_SIZES if shortest <= each <= self.vocabulary // 2):
                if (head := self._head(size)) and (theory := run_on_head(head, steps, rules, history)):
                    return theory
        return run_chain(self.whole, steps, rules, history)

    def _head(self, size: int) -> Candidates | None:
        if size not in (heads := self._heads):
            # A new dictionary, because another thread may be reading the old one.
            self._heads = heads = heads | {size: head_of(self._sums, size, self._slots, self._whole)}
        return heads[size]

    @cached_property
    def entropy_nats(self) -> float:
        return self.whole.entropy_nats

    def raw_logprob(self, index: int) -> float:
        top, log_total = self._raw_total
        logit = float(self._logits[index])
        return logit if logit == -math.inf else max(logit - top, -HUGE) - log_total

    @cached_property
    def _raw_total(self) -> tuple[float, float]:
        """The top logit, and the log of the total weight when that token's is 1."""
        live = self.run_steps((), NO_ENGINE.rules, History(), scoring=True).live
        return live.top, live.log_total


class _StoredRanking(Ranking):
    """A long text has too many positions to keep them all sorted whole, so the first to ask get the room."""

    _keeping: ClassVar[WeakSet[Ranking]] = WeakSet()

    def _may_keep_whole(self) -> bool:
        if has_room := self.vocabulary >= LARGE and len(self._keeping) * self.vocabulary < KEPT_TOKENS:
            self._keeping.add(self)
        return has_room


class _SearchedRanking(Ranking):
    """A search for answers stores hundreds of positions beside a model, so these keep only their heads."""

    def _may_keep_whole(self) -> bool:
        return False


_RANKINGS: WeakKeyDictionary[Position, Ranking] = WeakKeyDictionary()


def ranking(position: Position, in_search: bool = False) -> Ranking:
    """It lasts as long as the position does, so that a new setting finds a text's heads ready."""
    kind = _SearchedRanking if in_search else _StoredRanking
    return _RANKINGS.get(position) or _RANKINGS.setdefault(position, kind(position.logits))
