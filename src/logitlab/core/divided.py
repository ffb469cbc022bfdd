"""Logits divided by a temperature, worked out only as far as somebody reads them.

Most chains cut right after the temperature, and then need only the total weight of the long tail. Neighbours
there have nearly the same logit, so a short series gives that total as exactly as an exp for every token.
"""

import math
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from logitlab.core.candidates import BLOCK, HUGE, UNDERFLOW, Candidates, Floats, Places

FEWEST_BLOCKS = 64  # below this, an exp for every token is quicker than the series
TERMS = 5
PRECISION = 1e-16  # a block's error, as a share of the weight of all blocks after the first

_SERIES: WeakKeyDictionary[Candidates, tuple[Floats, Floats, Floats]] = WeakKeyDictionary()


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
        return gaps if self.gap_at(-1) > -HUGE else np.maximum(gaps, -HUGE)

    @cached_property
    def gaps(self) -> Floats:  # type: ignore[override]
        return self.gaps_at(slice(None))

    @cached_property
    def weights(self) -> Floats:
        normal, weights = self.count_reaching(UNDERFLOW), np.empty(len(self))
        with np.errstate(under="ignore"):
            head = np.divide(self._base.gaps[:normal], self._temperature, out=weights[:normal])
        np.exp(head, out=head)
        weights[normal:] = 0.0
        return weights

    def weights_at(self, places: slice) -> Floats:
        return _exp(self.gaps_at(places))

    @cached_property
    def block_sums(self) -> Floats:
        if len(self) < FEWEST_BLOCKS * BLOCK:
            return np.add.reduceat(self.weights, np.arange(0, len(self), BLOCK))
        middles, reaches, coefficients = _series(self._base)
        with np.errstate(all="ignore"):  # a block that overflows is one of those that are summed in full
            middles, reaches = middles / self._temperature, reaches / self._temperature
            sums = np.exp(middles) * np.polyval(coefficients, 1 / self._temperature)
            highest, lowest = _exp(middles + reaches), _exp(middles - reaches)
            errors = highest * reaches**TERMS / math.factorial(TERMS)
            is_close = errors <= PRECISION * lowest[1:].sum()
        in_full = np.flatnonzero(~(is_close & np.isfinite(sums)))
        places = in_full[:, None] * BLOCK + np.arange(BLOCK)
        sums[in_full] = _exp(self.gaps_at(places)).sum(axis=1)
        rest = self.weights_at(slice(len(sums) * BLOCK, None))
        return np.append(sums, rest.sum()) if len(rest) else sums


def _exp(gaps: Floats) -> Floats:
    return np.exp(gaps, out=np.zeros_like(gaps), where=gaps >= UNDERFLOW)


def _series(live: Candidates) -> tuple[Floats, Floats, Floats]:
    """For each whole block: its middle gap, how far it reaches from there, and its series in 1 / T.

    With d a gap's distance from the middle, the sum of exp(d / T) is the sum over k of Σ d^k / k! / T^k.
    The coefficients, highest power first, serve every temperature.
    """
    if (known := _SERIES.get(live)) is None:
        blocks = live.gaps[: len(live) // BLOCK * BLOCK].reshape(-1, BLOCK)
        middles, reaches = (blocks[:, 0] + blocks[:, -1]) / 2, (blocks[:, 0] - blocks[:, -1]) / 2
        coefficients = np.full((TERMS, len(blocks)), float(BLOCK))
        for start in range(0, len(blocks), BLOCK):  # a part at a time stays in the processor's cache
            part = slice(start, start + BLOCK)
            with np.errstate(all="ignore"):
                distances = blocks[part] - middles[part, None]
                squares = distances * distances
                coefficients[:-1, part] = (
                    np.vecdot(squares, squares) / 24,
                    np.vecdot(squares, distances) / 6,
                    np.vecdot(distances, distances) / 2,
                    np.einsum("ij->i", distances),
                )
        _SERIES[live] = known = (middles, reaches, coefficients)
    return known
