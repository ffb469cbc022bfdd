"""Logits divided by a temperature, worked out only as far as somebody reads them.

Most chains cut right after the temperature, and then need only the total weight of the long tail. Neighbours
there have nearly the same logit, so a short series gives that total as exactly as an exp for every token.
"""

import math
from collections.abc import Callable
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from logitlab.core.candidates import BLOCK, HUGE, UNDERFLOW, Candidates, Floats, Ints, Places
from logitlab.core.moved import Moved

FEWEST_BLOCKS = 64  # below this, an exp for every token is quicker than the series
FEWEST_BLOCKS_FOR_TOTAL = 512  # the same where only their sum is wanted
TERMS = 7
PRECISION = 1e-16  # a block's error, as a share of the weight of all blocks after the first

_SERIES: WeakKeyDictionary[Candidates, tuple[Floats, ...]] = WeakKeyDictionary()


class Divided(Candidates):
    def __init__(self, base: Candidates, temperature: float) -> None:
        self._base, self._temperature = base, temperature
        self.order, self.slots = base.order, base.slots
        self.top = min(max(base.top / temperature, -HUGE), HUGE)

    def __len__(self) -> int:
        return len(self._base)

    def gap_at(self, place: int) -> float:
        return max(self._base.gap_at(place) / self._temperature, -HUGE)

    def gaps_at(self, places: Places) -> Floats:
        with np.errstate(over="ignore", under="ignore"):
            gaps = self._base.gaps_at(places) / self._temperature
        return np.maximum(gaps, -HUGE, out=gaps)

    @cached_property
    def gaps(self) -> Floats:  # type: ignore[override]
        return self.gaps_at(slice(None))

    @cached_property
    def weights(self) -> Floats:
        gaps = self._base.gaps
        normal, weights = self.count_reaching(UNDERFLOW), np.empty(len(self))
        with np.errstate(under="ignore"):
            head = np.divide(gaps[:normal], self._temperature, out=weights[:normal])
        np.exp(head, out=head)
        weights[normal:] = 0.0
        return weights

    def weights_at(self, places: Places) -> Floats:
        return _exp(self.gaps_at(places))

    @cached_property
    def log_total(self) -> float:
        is_long = len(self) >= FEWEST_BLOCKS_FOR_TOTAL * BLOCK and "weights" not in vars(self)
        return self.log_total_of_first(len(self)) if is_long else super().log_total

    def log_total_of_first(self, count: int) -> float:
        """From the blocks. The first weight is left to log1p, as in `Candidates.log_total`."""
        edges, sums = self.blocks
        start, stop = edges.searchsorted(1), edges.searchsorted(count, side="right") - 1
        ends = np.concatenate([np.arange(1, edges[start]), np.arange(edges[stop], count)])
        return math.log1p(self.weights_at(ends).sum() + sums[start:stop].sum())

    def first(self, count: int, slots: int | None = None) -> Candidates:
        if "blocks" in vars(self) and FEWEST_BLOCKS * BLOCK <= count < len(self):
            return _LongCut(self, count, slots or count)
        return super().first(count, slots)

    @cached_property
    def blocks(self) -> tuple[Ints, Floats]:
        base = self._base
        if len(self) < FEWEST_BLOCKS * BLOCK:
            return super().blocks
        if not isinstance(base, Moved):
            sums = _block_sums(base, lambda gaps: gaps, self._temperature, np.empty(0, np.int64))
            return np.minimum(np.arange(len(sums) + 1) * BLOCK, len(self)), sums
        # The series of the tokens as they were still holds, but for the blocks that lose or gain a token.
        order, old_top = base.order, base.base.top
        sums = _block_sums(
            base.base, lambda gaps: gaps + old_top - base.top, self._temperature, order.taken_out
        )
        arrivals = np.sort(order.new_places[order.new_places < len(self)])
        np.add.at(sums, order.put_before[: len(arrivals)] // BLOCK, self.weights_at(arrivals))
        edges = np.arange(len(sums) + 1) * BLOCK
        edges += np.searchsorted(order.put_before, edges) - np.searchsorted(order.taken_out, edges)
        return np.minimum(edges, len(self)), sums


class _LongCut(Candidates):
    """The first of some divided tokens. Scoring one of them takes no pass over the others."""

    def __init__(self, divided: Divided, count: int, slots: int) -> None:
        self.uncut = self._divided = divided
        self.order, self.top, self.slots, self._count = divided.order, divided.top, slots, count

    def __len__(self) -> int:
        return self._count

    @cached_property
    def gaps(self) -> Floats:  # type: ignore[override]
        return self._divided.gaps_at(slice(self._count))

    def gaps_at(self, places: Places) -> Floats:
        return self.gaps[places] if isinstance(places, slice) else self._divided.gaps_at(places % self._count)

    @cached_property
    def log_total(self) -> float:
        return self._divided.log_total_of_first(self._count)


def _block_sums(
    live: Candidates, shifted: Callable[[Floats], Floats], temperature: float, absent: Ints
) -> Floats:
    """Each block's sum of exp(shifted gap / T), without some places. The last block is short, or empty."""
    middles, reaches, next_terms, coefficients = _series(live)
    with np.errstate(all="ignore"):  # a block that overflows is one of those that are summed in full
        middles, reaches = shifted(middles) / temperature, reaches / temperature
        powers = temperature ** -np.arange(TERMS, -1.0, -1)
        sums = np.append(np.exp(middles) * np.einsum("k,kb", powers[1:], coefficients), np.nan)
        sums[absent // BLOCK] = np.nan
        is_sound = np.isfinite(sums)
        errors = _exp(middles + reaches) * next_terms * powers[0]
        is_sound[:-1] &= errors <= PRECISION * _exp(middles - reaches)[is_sound[:-1]][1:].sum()
        in_full = np.flatnonzero(~is_sound)
        places = in_full[:, None] * BLOCK + np.arange(BLOCK)
        gaps = shifted(live.gaps.take(places, mode="clip")) / temperature
    gaps[-1, len(live) % BLOCK :] = gaps[np.searchsorted(in_full, absent // BLOCK), absent % BLOCK] = -np.inf
    sums[in_full] = _exp(gaps).sum(axis=1)
    return sums


def _exp(gaps: Floats) -> Floats:
    return np.exp(gaps, out=np.zeros(gaps.shape), where=gaps >= UNDERFLOW)


def _series(live: Candidates) -> tuple[Floats, ...]:
    """For each whole block: its middle gap, its reach from there, the first term left out, and its series.

    With d a gap's distance from the middle, the sum of exp(d / T) is the sum over k of Σ d^k / k! / T^k.
    The coefficients, highest power first, serve every temperature.
    """
    if live.uncut and len(live.uncut) == len(live):  # nothing was cut, so the two share a series
        live = live.uncut
    if (known := _SERIES.get(live)) is None:
        blocks = live.gaps[: len(live) // BLOCK * BLOCK].reshape(-1, BLOCK)
        middles, reaches = (blocks[:, 0] + blocks[:, -1]) / 2, (blocks[:, 0] - blocks[:, -1]) / 2
        coefficients = np.full((TERMS, len(blocks)), float(BLOCK))
        for start in range(0, len(blocks), BLOCK):  # a part at a time stays in the processor's cache
            part = slice(start, start + BLOCK)
            with np.errstate(all="ignore"):
                distances = blocks[part] - middles[part, None]
                squares = distances * distances
                cubes = squares * distances
                coefficients[:-1, part] = (
                    np.vecdot(cubes, cubes) / 720,
                    np.vecdot(cubes, squares) / 120,
                    np.vecdot(squares, squares) / 24,
                    np.vecdot(squares, distances) / 6,
                    np.vecdot(distances, distances) / 2,
                    np.einsum("ij->i", distances),
                )
        with np.errstate(all="ignore"):
            next_terms = reaches**TERMS / math.factorial(TERMS)
        _SERIES[live] = known = (middles, reaches, next_terms, coefficients)
    return known
