"""A position's tokens, likeliest first. A text or a tree keeps them, so that a new setting sorts nothing."""

import math
from collections.abc import Iterable
from functools import cached_property
from threading import RLock
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np

from logitlab.core.candidates import HUGE, Candidates, Ints, Order
from logitlab.core.moved import FEW
from logitlab.text.source import Position

HEAD = 512
REMEMBERED_SEARCHES = 4
TOKEN_BYTES = 12  # a gap and an index
MAX_BYTES = 192 * 2**20  # 333 positions of GPT-2, or 64 of the largest vocabularies


class Ranking:
    """Sorting takes longer than the rest of a draw, so each part is made only when it is asked for."""

    def __init__(self, position: Position) -> None:
        self._logits = position.logits

    @cached_property
    def _sorted(self) -> Candidates:
        live = Candidates.of(self._logits)
        if len(self._logits) > FEW:
            live.order = _SearchedOrder(self._logits, live)
        return live

    @property
    def whole(self) -> Candidates:
        """A copy, so that what a chain works out from it is not kept as well."""
        return self._sorted.first(len(self._sorted), self._sorted.slots)

    def for_table(self) -> Candidates:
        """`whole` for the position on screen, which looks up many tokens and keeps what it works out."""
        live = self._sorted
        return Candidates(
            Order(live.order.indices.astype(np.int64), live.vocabulary), live.gaps, live.top, live.slots
        )

    @cached_property
    def head(self) -> Candidates:
        """The first `HEAD` of `whole`, and any that tie with the last of them."""
        head = Candidates.head_of(self._logits, np.partition(self._logits, -HEAD)[-HEAD])
        head.order = _SearchedOrder(self._logits, head)
        return head

    @cached_property
    def _log_total(self) -> float:
        top = self._logits.max()
        return float(top) + math.log(np.exp(self._logits - top).sum(dtype=np.float64))

    def raw_logprob(self, index: int) -> float:
        return float(self._logits[index]) - self._log_total


_KEPT: WeakKeyDictionary[Position, Ranking] = WeakKeyDictionary()  # the least recently wanted first
# By the identity of the logits, which taking a token leaves as they are. A ranking holds its logits, so no
# other array can have that identity while it is listed here.
_IN_USE: WeakValueDictionary[int, Ranking] = WeakValueDictionary()
_LOCK = RLock()


def ranking(position: Position) -> Ranking:
    with _LOCK:
        return _KEPT.get(position) or _IN_USE.setdefault(id(position.logits), Ranking(position))


def keep_rankings(positions: Iterable[Position]) -> None:
    """For positions that are run again and again. As many as fit are kept, and earlier ones make room."""
    with _LOCK:
        room, kept = MAX_BYTES, {}
        for position in dict.fromkeys([*positions, *reversed(list(_KEPT))]):
            if (room := room - TOKEN_BYTES * len(position.logits)) < 0:
                break
            kept[position] = ranking(position)
        _KEPT.clear()
        _KEPT.update(reversed(kept.items()))


class _SearchedOrder(Order):
    """It finds a few tokens' places by searching the gaps. A table of places would double the memory."""

    def __init__(self, logits: np.typing.NDArray[np.floating], live: Candidates) -> None:
        super().__init__(live.order.indices.astype(np.int32), live.vocabulary)
        self._logits, self._rising, self._top = logits, live.gaps[::-1], live.top
        self._latest: dict[tuple[int, ...], Ints] = {}

    def places_of(self, indices: Ints) -> Ints:
        if len(indices) > FEW:
            return Order(self.indices, self.vocabulary).places[indices]
        # A text asks for the same tokens at every setting: those seen, and the one taken.
        known = self._latest
        if (places := known.get(key := tuple(indices.tolist()))) is None:
            places = self._search(indices)
            self._latest = dict(
                [*known.items(), (key, places)][-REMEMBERED_SEARCHES:] if len(key) <= HEAD else ()
            )
        return places.copy()

    def _search(self, indices: Ints) -> Ints:
        logits = self._logits[indices].astype(np.float64)
        gaps = np.maximum(np.minimum(logits, HUGE), -HUGE) - self._top
        ends = self._rising.searchsorted(gaps, side="right")
        places, tied = len(self._rising) - ends, ends - self._rising.searchsorted(gaps)
        for row in np.flatnonzero(tied > 1).tolist():
            places[row] += np.argmax(self.indices[places[row] : places[row] + tied[row]] == indices[row])
        is_listed = self.indices.take(places, mode="clip") == indices
        return np.where(is_listed & (logits > -np.inf), places, self.vocabulary)
