"""New logits for a few tokens, without sorting the vocabulary again.

A bias or a penalty touches tens of tokens among hundreds of thousands. The others keep their order, so the
few are taken out and put back where they now belong. That is done when the result is first read, so
penalties that follow each other share one pass over the vocabulary.
"""

from functools import cached_property

import numpy as np

from logitlab.core.candidates import HUGE, Candidates, Floats, Ints, Order

FEW = 2048  # sorting this many tokens is as quick as avoiding it


def moved(live: Candidates, indices: Ints, logits: Floats) -> Candidates:
    """Give these tokens these logits; -inf removes one. `indices` rise, and none comes twice.

    A token that is out of play stays out. With none in play the result is `live` itself.
    """
    if live.in_play < live.vocabulary:
        in_play = live.logits_of(indices) > -np.inf
        indices, logits = indices[in_play], logits[in_play]
    if not len(indices):
        return live
    logits = np.where(logits > -np.inf, logits.clip(-HUGE, HUGE), logits)
    if isinstance(live, _Moved):
        indices, latest = np.unique(np.concatenate([indices, live.changed]), return_index=True)
        logits = np.concatenate([logits, live.changed_logits])[latest]
        live = live.base
    # An infinite temperature ties every token, and only a sort puts ties in the order of their indices.
    if live.tail or (len(live) > max(FEW, 2 * len(indices)) and live.gap_at(-1)):
        return _Moved(live, indices, logits)
    scores = live.gaps + live.top
    scores[live.find(indices)] = logits
    return live.rescored(scores)


class _Moved(Candidates):
    """`base` with new logits for the tokens in `changed`."""

    def __init__(self, base: Candidates, changed: Ints, logits: Floats) -> None:
        self.base, self.changed, self.changed_logits = base, changed, logits
        self.slots = base.slots

    @property
    def in_play(self) -> int:
        return self.base.in_play - int(np.count_nonzero(self.changed_logits == -np.inf))

    @property
    def vocabulary(self) -> int:
        return self.base.vocabulary

    def logits_of(self, indices: Ints) -> Floats:
        rows = np.minimum(np.searchsorted(self.changed, indices), len(self.changed) - 1)
        is_changed = self.changed[rows] == indices
        return np.where(is_changed, self.changed_logits[rows], self.base.logits_of(indices))

    @cached_property
    def _merged(self) -> Candidates:
        """While the temperature turns, the penalties before it make the same move at every key."""
        move, last = (self.changed.tobytes(), self.changed_logits.tobytes()), self.base.last_move
        if last is None or last[0] != move:
            self.base.last_move = last = move, self._merge()
        return last[1]

    def _merge(self) -> Candidates:
        base, by_logit = self.base, np.argsort(-self.changed_logits, kind="stable")
        changed, logits = self.changed[by_logit], self.changed_logits[by_logit]
        put_before = _places_among(base, logits, changed)
        places = base.find(changed)
        taken_out = np.sort(places[places >= 0])
        put_before -= taken_out.searchsorted(put_before)
        indices = np.insert(np.delete(base.indices, taken_out), put_before, changed)
        ranked = np.insert(np.delete(base.gaps, taken_out) + base.top, put_before, logits)
        merged = Candidates.of_ranked(Order(indices, base.vocabulary), ranked, base.slots)
        merged.tail = base.tail.without(changed[places < 0]) if base.tail else None
        return merged

    order = property(lambda self: self._merged.order)
    gaps = property(lambda self: self._merged.gaps)
    top = property(lambda self: self._merged.top)
    tail = property(lambda self: self._merged.tail)


def _places_among(base: Candidates, logits: Floats, indices: Ints) -> Ints:
    """How many tokens come before each of these: those that score more, or tie and are earlier."""
    # A search by gaps comes within rounding of each place. Halving by logit and index settles the rest.
    rising, gaps = base.gaps[::-1], logits - base.top
    rounding = 1e-15 * (np.minimum(np.abs(logits), HUGE) + abs(base.top))
    low = len(base) - np.searchsorted(rising, gaps + rounding, side="right")
    high = len(base) - np.searchsorted(rising, gaps - rounding, side="left")
    for _ in range(int((high - low).max()).bit_length()):
        middle = np.minimum((low + high) // 2, len(base) - 1)
        there = base.gaps[middle] + base.top
        is_ahead = np.where(there == logits, base.indices[middle] < indices, there > logits)
        low, high = np.where(is_ahead, middle + 1, low), np.where(is_ahead, high, middle)
    return low
