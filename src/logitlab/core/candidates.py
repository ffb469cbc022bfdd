"""The tokens still in play, likeliest first.

Temperature keeps the order and most cuts keep a prefix, so one sort serves every later keypress and a cut
is a slice that shares its parent's arrays.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from operator import neg
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from logitlab.core.tail_sums import TailSums
from logitlab.errors import LogitlabError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Logits = NDArray[np.floating[Any]]  # as a source holds them, which may be float32
Places = Ints | slice

HUGE = 1e300  # stands in for an overflow, so that a live token never turns into inf or NaN
BLOCK = 128
SPARSE = 32  # an order with under one token in this many is searched, and gets no table of places
ROUNDING = 1e-9  # a logit that moved by less was only carried along in a sum
UNDERFLOW = -690.0  # below this exp() nears the denormals, which are seven times slower


def check_logits(logits: Logits, tokens: Sequence[str] | None = None) -> None:
    if logits.ndim != 1:
        raise LogitlabError(f"logits need one dimension, not the shape {logits.shape}")
    if not len(logits):
        raise LogitlabError("there are no logits")
    top = logits.max()
    if top == -np.inf:
        raise LogitlabError("every value is -inf, so nothing can be sampled")
    if not np.isfinite(top):
        index = int(np.argmax(logits))
        token = f"token {index}" if tokens is None else f"{tokens[index]!r} (index {index})"
        raise LogitlabError(
            f"the value of {token} is {'NaN' if np.isnan(top) else '+inf'}",
            hint="Give a number, or -inf for a token that cannot be drawn",
        )


def rank(scores: Logits) -> tuple[Ints, Floats]:
    """Indices and scores from highest to lowest; among equals the earlier index is first."""
    if len(scores) <= BLOCK:
        order = np.argsort(-scores, kind="stable")
        return order, scores[order].astype(np.float64, copy=False)
    # NumPy's usual sort needs vector instructions that some virtual machines hide, and is five times slower
    # without them. Its radix sort of 16-bit keys needs none, so sort a float32's bits in two halves.
    with np.errstate(over="ignore"):
        keys = np.subtract(0.0, scores, dtype=np.float32).view(np.int32)
    keys ^= (keys >> 31) & np.iinfo(np.int32).max
    order = np.lexsort((keys.astype(np.uint16), (keys >> 16).astype(np.int16)))
    ranked = scores[order].astype(np.float64, copy=False)
    if (ranked[1:] > ranked[:-1]).any():  # some scores differ by less than a float32 can tell
        same = np.diff(keys[order]) == 0
        tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
        mended = tied[np.argsort(-ranked[tied], kind="stable")]
        order[tied], ranked[tied] = order[mended], ranked[mended]
    return order, ranked


def count_at_least(descending: Floats, threshold: float) -> int:
    """How many values of a falling array reach the threshold, without copying it."""
    return bisect_right(descending, -threshold, key=neg)


class Order:
    """Some of a vocabulary's indices in a fixed order, and the way back from an index to its place."""

    def __init__(self, indices: Ints, vocabulary: int) -> None:
        self.indices = indices
        self.vocabulary = vocabulary

    @cached_property
    def places(self) -> Ints:
        """By index; a token that is absent has a place past every other."""
        places = np.full(self.vocabulary, self.vocabulary)
        places[self.indices] = np.arange(len(self.indices))
        return places

    @cached_property
    def _by_index(self) -> Ints:
        return np.argsort(self.indices)

    def places_of(self, indices: Ints) -> Ints:
        if len(indices) == 1 and "places" not in vars(self):  # a text asks each position for one token
            found = (self.indices == indices[0]).nonzero()[0]
            return found if len(found) else np.array([self.vocabulary])
        if len(self.indices) * SPARSE > self.vocabulary:
            return self.places[indices]
        places = self._by_index.take(self.indices.searchsorted(indices, sorter=self._by_index), mode="clip")
        return np.where(self.indices[places] == indices, places, self.vocabulary)


class Tail(NamedTuple):
    """The tokens under a floor, which are in play but unsorted. See `sampling.head`."""

    sums: TailSums
    floor: float
    top: float  # the highest of all the logits
    size: int
    taken: Ints  # those that a bias or a penalty has since moved into the head
    temperature: float = 1.0

    @property
    def ceiling(self) -> float:
        return self.floor / self.temperature

    def logits_of(self, indices: Ints) -> Floats:
        """-inf for a token that is not one of them."""
        logits = self.sums.logits[indices].astype(np.float64)
        is_here = (logits < self.floor) & (logits > -np.inf)
        if len(self.taken):
            is_here &= ~np.isin(indices, self.taken)
        # By way of its gap, as in a whole sort, so that near ties after a penalty fall the same way.
        divided = (np.maximum(logits, -HUGE) - self.top + self.top) / self.temperature
        return np.where(is_here, np.maximum(divided, -HUGE), -np.inf)

    def weight(self, offset: float) -> float:
        """Σ exp(logit - offset)."""
        weight = self.sums.below(self.floor, self.temperature)
        if len(self.taken):
            weight -= TailSums(self.sums.logits[self.taken]).below(self.floor, self.temperature)
        return max(weight, 0.0) * math.exp(self.ceiling - offset)

    def without(self, indices: Ints) -> "Tail":
        return self._replace(size=self.size - len(indices), taken=np.append(self.taken, indices))


class Candidates:
    """The first `len(gaps)` tokens of an order. A token's logit is `top` plus its gap, which is at most 0.

    `slots` is the length of llama.cpp's candidate list, which also counts tokens left in it at -inf.
    """

    def __init__(self, order: Order, gaps: Floats, top: float, slots: int) -> None:
        self.order = order
        self.gaps = gaps
        self.top = top
        self.slots = slots

    uncut: "Candidates | None" = None  # what `first` took these from, before any number of such cuts
    last_move: "tuple[object, Candidates] | None" = None  # kept by `core.moved`: a move, and its result
    tail: Tail | None = None

    @classmethod
    def of(cls, logits: Logits, slots: int | None = None) -> "Candidates":
        indices, ranked = rank(logits)
        return cls.of_ranked(Order(indices, len(logits)), ranked, slots or len(logits))

    @staticmethod
    def of_ranked(order: Order, ranked: Floats, slots: int) -> "Candidates":
        """From logits that are already in that order. Their array is taken over."""
        live = count_at_least(ranked, -np.finfo(np.float64).max)
        if not live:
            raise LogitlabError("every token is banned, so nothing can be sampled", hint="Leave at least one")
        ranked = ranked[:live]
        if ranked[0] > HUGE or ranked[-1] < -HUGE:
            np.clip(ranked, -HUGE, HUGE, out=ranked)
        top = float(ranked[0])
        ranked -= top
        return Candidates(order, ranked, top, slots)

    def __len__(self) -> int:
        return len(self.gaps)

    @property
    def in_play(self) -> int:
        """How many tokens there are, with those of the tail."""
        return len(self) + (self.tail.size if self.tail else 0)

    @property
    def vocabulary(self) -> int:
        return self.order.vocabulary

    @property
    def indices(self) -> Ints:
        return self.order.indices[: len(self)]

    def gap_at(self, place: int) -> float:
        return float(self.gaps[place])

    def count_reaching(self, gap: float) -> int:
        return count_at_least(self.gaps, gap)

    @cached_property
    def weights(self) -> Floats:
        """exp(gap): the probabilities before they are divided by their sum."""
        normal = self.count_reaching(UNDERFLOW)
        weights = np.empty(len(self))
        np.exp(self.gaps[:normal], out=weights[:normal])
        weights[normal:] = 0.0
        return weights

    @cached_property
    def running(self) -> Floats:
        """The running sum of the weights."""
        return np.cumsum(self.weights)

    @cached_property
    def tail_weight(self) -> float:
        return self.tail.weight(self.top) if self.tail else 0.0

    @cached_property
    def total(self) -> float:
        return float(self.weights.sum()) + self.tail_weight

    @cached_property
    def log_total(self) -> float:
        # The first weight is exactly 1; log1p keeps the others when they are too small to change the sum.
        return math.log1p(self.weights[1:].sum() + self.tail_weight)

    @cached_property
    def entropy_nats(self) -> float:
        # einsum rather than a dot product: BLAS would wake a thread pool for it.
        return self.log_total - float(np.einsum("i,i", self.weights, self.gaps)) / self.total

    def fewest_holding(self, mass: float) -> int:
        """How many of the likeliest tokens it takes to reach a share of the mass."""
        # Blocks are summed first, because a running sum over every token is several times slower.
        running = np.add.reduceat(self.weights, np.arange(0, len(self), BLOCK)).cumsum()
        wanted = mass * (running[-1] + self.tail_weight)
        block = int(running.searchsorted(wanted))
        within = self.weights[block * BLOCK : (block + 1) * BLOCK].cumsum()
        within += running[block - 1] if block else 0
        return block * BLOCK + int(within.searchsorted(wanted)) + 1

    def find(self, indices: Ints) -> Ints:
        """Each token's place, or -1 if it is out of play."""
        places = self.order.places_of(indices)
        return np.where(places < len(self), places, -1)

    def logits(self) -> Floats:
        """In the source's order, with -inf for tokens out of play."""
        logits = np.full(self.order.vocabulary, -np.inf)
        logits[self.indices] = self.gaps + self.top
        return logits

    def logits_of(self, indices: Ints) -> Floats:
        """-inf for a token out of play."""
        places = self.find(indices)
        return self._or_in_tail(self.gaps[places] + self.top, indices, places, 0.0)

    def gaps_of(self, indices: Ints) -> Floats:
        """-inf for a token out of play."""
        places = self.find(indices)
        return self._or_in_tail(self.gaps[places], indices, places, self.top)

    def _or_in_tail(self, found: Floats, indices: Ints, places: Ints, offset: float) -> Floats:
        """With the values mended for the tokens that have no place."""
        if len(absent := (places < 0).nonzero()[0]):
            found[absent] = self.tail.logits_of(indices[absent]) - offset if self.tail else -np.inf
        return found

    def rescored(self, logits: Floats) -> "Candidates":
        """With a new logit for every token in play, given in their present order."""
        places = np.argsort(-logits, kind="stable")  # it merges the runs that are in order, which are long
        indices, ranked = self.indices[places], logits[places]
        same = ranked[1:] == ranked[:-1]
        if (same & (indices[1:] < indices[:-1])).any():
            tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
            indices[tied] = indices[tied][np.lexsort((indices[tied], -ranked[tied]))]
        return Candidates.of_ranked(Order(indices, self.vocabulary), ranked, self.slots)

    def divided(self, temperature: float) -> "Candidates":
        with np.errstate(over="ignore", under="ignore"):
            gaps = self.gaps / temperature
        gaps[count_at_least(gaps, -HUGE) :] = -HUGE
        divided = Candidates(self.order, gaps, min(max(self.top / temperature, -HUGE), HUGE), self.slots)
        if self.tail:
            divided.tail = self.tail._replace(temperature=self.tail.temperature * temperature)
        return divided

    def shared_with(self, other: "Candidates") -> tuple[Places, Places]:
        """The tokens that both hold: their places here, and their places there."""
        if self.order is other.order:
            both = slice(min(len(self), len(other)))
            return both, both
        if len(other) < len(self):
            return other.shared_with(self)[::-1]
        places = other.find(self.indices)
        found = np.flatnonzero(places >= 0)
        return found, places[found]

    def others_than(self, places: Places) -> Places:
        if isinstance(places, slice):
            return slice(places.stop, len(self))
        is_other = np.ones(len(self), bool)
        is_other[places] = False
        return np.flatnonzero(is_other)

    def share_of(self, places: Places) -> float:
        """The probability of the tokens at these places."""
        return float(self.weights[places].sum()) / self.total

    def first(self, count: int, slots: int | None = None) -> "Candidates":
        """Keep the likeliest `count`, and at least one."""
        count = min(max(count, 1), len(self))
        kept = Candidates(self.order, self.gaps[:count], self.top, slots or count)
        kept.uncut = self.uncut or self
        for computed in {"weights", "running"} & vars(self).keys():
            vars(kept)[computed] = vars(self)[computed][:count]
        return kept

    def only(self, places: Ints, slots: int | None = None) -> "Candidates":
        """Keep the tokens at these places, which must be in rising order."""
        if places[-1] + 1 == len(places):
            return self.first(len(places), slots)
        order, gaps = Order(self.indices[places], self.vocabulary), self.gaps[places]
        return Candidates(order, gaps - gaps[0], self.top + float(gaps[0]), slots or len(gaps))
