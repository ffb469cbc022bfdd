"""One position's logits, worked on without the sort of a whole vocabulary, which costs far more."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logitlab.core.candidates import Candidates, Order, rank
from logitlab.core.history import History
from logitlab.sampling.settings import Settings
from logitlab.sampling.theory import Theory

Array = NDArray[np.floating[Any]]

LONG = 8192  # a shorter row is widened to float64, and is sorted whole for any chain
HEAD_SIZES = (512, 16_384)  # about how many of the likeliest tokens to try a chain on, in turn
_PROBE_STRIDE = 32
_LOWEST_GAP = -80.0  # below this float32's exp() nears the denormals, which are slow
_BANNED_GAP = -1e4  # -inf, or a very low number that stands in for it


class Row:
    def __init__(self, logits: Array) -> None:
        self.logits = logits if len(logits) >= LONG else logits.astype(np.float64)
        self.top = int(self.logits.argmax())
        self._heads: dict[int, Candidates] = {}

    @cached_property
    def gaps(self) -> Array:
        with np.errstate(over="ignore"):
            gaps: Array = self.logits - self.logits[self.top]
        return gaps

    @cached_property
    def _raw(self) -> tuple[Array, float]:
        return _weights(self.gaps)

    def weights(self, temperature: float = 1.0) -> tuple[Array, float]:
        """The probabilities before they are divided by their sum, and that sum."""
        if temperature == 1:
            return self._raw
        with np.errstate(over="ignore"):
            return _weights(self.gaps / temperature)

    def logprob(self, index: int) -> float:
        return float(self.gaps[index]) - math.log(self._raw[1])

    def cut_to(self, count: int) -> "Row":
        """With all but the likeliest `count` tokens banned."""
        if count >= len(self.logits):
            return self
        return Row(np.where(self.logits >= np.partition(self.logits, -count)[-count], self.logits, -np.inf))

    @cached_property
    def live(self) -> Candidates:
        return Candidates.of(self.logits)

    def run(self, settings: Settings, history: History) -> Theory:
        """The chain's exact result, from the likeliest tokens alone where it provably needs no others."""
        if len(self.logits) >= LONG and not any(step.sampler.moves_tokens for step in settings.active):
            for size in HEAD_SIZES:
                if size * 4 < len(self.logits) and (theory := self._on_head(size, settings, history)):
                    return theory
        return settings.run(self.live, history)

    def _on_head(self, size: int, settings: Settings, history: History) -> Theory | None:
        if size not in self._heads:
            probes = self.logits[::_PROBE_STRIDE]
            indices = np.flatnonzero(self.logits >= np.sort(probes)[-size // _PROBE_STRIDE])
            order, ranked = rank(self.logits[indices])
            count = len(self.logits)
            self._heads[size] = Candidates.of_ranked(Order(indices[order], count), ranked, count)
        head = self._heads[size]
        if settings.engine.rules.fixed_top_k and len(head) <= settings.engine.rules.fixed_top_k:
            return None
        # Top-p needs only the mass of the tail, so a larger p over the head cuts at the same token.
        cut = next((step for step in settings.active if step.name != "temperature"), None)
        temperature = 1.0 if not cut or settings.active[0] is cut else settings.temperature
        widened = cut is not None and cut.name == "top_p" and temperature > 0
        if cut and widened:
            weights, total = self.weights(temperature)
            top_p = cut.value * total / float(weights[head.indices].sum(dtype=np.float64))
            if top_p >= 1:
                return None
            settings = settings.with_value("top_p", top_p)
        theory = settings.run(head, history)
        for stage in theory.stages:
            sampler = stage.step.sampler
            wants_tail = sampler.needs_tail and not (widened and sampler.name == "top_p")
            if wants_tail or sampler.needs_every_token or sampler.drops_top or not sampler.keeps_order:
                return None
            if stage.kept < len(head):
                return theory
        return None


def _weights(gaps: Array) -> tuple[Array, float]:
    weights = np.maximum(gaps, _LOWEST_GAP) if gaps.dtype == np.float32 else gaps.copy()
    np.exp(weights, out=weights)
    return weights, float(weights.sum())


def kl_nats(first: Row, second: Row) -> float:
    """KL(first || second), as `core.information.divergence` gives it for sorted tokens."""
    (weights, total), (_, other_total) = first.weights(), second.weights()
    with np.errstate(invalid="ignore", over="ignore"):
        terms = first.gaps - second.gaps
        terms *= weights
        if first.gaps.min() < _BANNED_GAP:
            terms[first.gaps < _BANNED_GAP] = 0
        kl = float(terms.sum()) / total + math.log(other_total / total)
    return math.inf if math.isnan(kl) else max(kl, 0.0)
