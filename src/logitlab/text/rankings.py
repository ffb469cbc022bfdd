"""The sorted logits of a text's positions, kept so that a new setting does not sort each of them again.

Only the gaps are kept. The order would triple the memory, and a chain asks only for a few tokens' places.
"""

from collections.abc import Collection
from functools import cached_property
from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np

from logitlab.core.candidates import HUGE, Candidates, Ints, Order, rank
from logitlab.core.moved import FEW
from logitlab.text.source import Position

MAX_BYTES = 48 * 2**20  # 125 positions of GPT-2, or 24 of the largest vocabularies

_KEPT: WeakKeyDictionary[Position, Candidates] = WeakKeyDictionary()
_LOCK = Lock()


def ranked(position: Position, text: Collection[Position]) -> Candidates:
    """A position's tokens in play. Other texts make room for it, but not its own, which is read in turn."""
    if len(position.logits) <= FEW:
        return Candidates.of(position.logits)
    with _LOCK:
        kept = _KEPT.get(position)
    if kept is None:
        live = Candidates.of(position.logits)
        _keep(position, live, text)
        return live
    # A copy, so that what a chain works out from it is not kept as well.
    live = kept.first(len(kept), kept.slots)
    live.order = _SearchedOrder(position, kept)
    return live


def _keep(position: Position, live: Candidates, text: Collection[Position]) -> None:
    with _LOCK:
        excess = live.gaps.nbytes + sum(each.gaps.nbytes for each in _KEPT.values()) - MAX_BYTES
        for other in set(_KEPT).difference(text) if excess > 0 else ():
            excess -= _KEPT.pop(other).gaps.nbytes
        if excess <= 0:
            no_order = Order(np.empty(0, np.int64), live.vocabulary)
            _KEPT[position] = Candidates(no_order, live.gaps, live.top, live.slots)


class _SearchedOrder(Order):
    """It finds a token's place by searching the gaps for its logit, and sorts only if asked for all."""

    def __init__(self, position: Position, kept: Candidates) -> None:
        self.vocabulary = len(position.logits)
        self._logits, self._rising, self._top = position.logits, kept.gaps[::-1], kept.top

    @cached_property
    def indices(self) -> Ints:  # type: ignore[override]
        return rank(self._logits)[0]

    def places_of(self, indices: Ints) -> Ints:
        if len(indices) > FEW:
            return self.places[indices]
        logits = self._logits[indices]
        gaps = np.clip(logits.astype(np.float64), -HUGE, HUGE) - self._top
        ends = np.searchsorted(self._rising, gaps, side="right")
        places, tied = len(self._rising) - ends, ends - np.searchsorted(self._rising, gaps)
        for row in np.flatnonzero((tied > 1) & (logits > -np.inf)):
            is_equal = self._logits == logits[row]
            if np.count_nonzero(is_equal) < tied[row]:  # unequal logits were rounded to one gap
                return self.places[indices]
            places[row] += np.count_nonzero(is_equal[: indices[row]])
        return np.where(logits > -np.inf, places, self.vocabulary)
