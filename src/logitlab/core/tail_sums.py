"""The total weight of a vocabulary's unlikely tokens, at any temperature."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

BAND = 1 / 16  # a power of two, so that a logit's place within its band is exact
TERMS = 10
COLDEST = 0.2  # from this temperature up, that many terms give a band's weight to 2e-15 of itself
WEIGHTLESS = -1e30  # stands in for lower logits, whose arithmetic would overflow


class TailSums:
    """At the first temperature a sum takes an exp for every token. From the second on it goes by bands.

    With d a logit's distance from the middle of its band, Σ exp(d / T) is the series of Σ dᵏ / k! over Tᵏ.
    Those few sums serve every temperature, so that turning it makes no pass over the vocabulary.
    """

    def __init__(self, logits: NDArray[np.floating[Any]]) -> None:
        self.logits = logits
        self._last: tuple[tuple[float, float], float] | None = None  # a question, and its answer

    @cached_property
    def possible(self) -> int:
        """How many logits are above -inf."""
        return int(np.count_nonzero(self.logits > -np.inf))

    def below(self, floor: float, temperature: float) -> float:
        """Σ exp((logit - floor) / T) over the logits under `floor`, which is a multiple of `BAND`."""
        last = self._last
        if last and last[0] == (floor, temperature):
            return last[1]
        is_turned = "_bands" in vars(self) or (last and last[0][1] != temperature)
        add_up = self._by_band if is_turned and temperature >= COLDEST else self._by_token
        with np.errstate(over="ignore", under="ignore"):
            weight = add_up(floor, temperature)
        self._last = (floor, temperature), weight
        return weight

    def _by_token(self, floor: float, temperature: float) -> float:
        weights = self.logits.astype(np.float64)
        weights -= floor
        weights *= 1 / temperature
        np.exp(weights, out=weights)
        weights[self.logits >= floor] = 0
        return float(weights.sum())

    def _by_band(self, floor: float, temperature: float) -> float:
        middles, sums = self._bands
        count = middles.searchsorted(floor)
        series = np.einsum("k,kb", temperature ** -np.arange(float(TERMS)), sums[:, :count])
        return float((series * np.exp((middles[:count] - floor) / temperature)).sum())

    @cached_property
    def _bands(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The rising middles of the bands that hold a logit, and their sums, with a row for each term."""
        rising = np.maximum(np.sort(self.logits), WEIGHTLESS, dtype=np.float64)
        middles = (np.floor(rising / BAND) + 0.5) * BAND
        starts = np.flatnonzero(np.append(True, middles[1:] != middles[:-1]))
        distances, powers = rising - middles, np.ones(len(rising))
        sums = np.empty((TERMS, len(starts)))
        for term in range(TERMS):
            sums[term] = np.add.reduceat(powers, starts) / math.factorial(term)
            powers *= distances
        return middles[starts], sums
