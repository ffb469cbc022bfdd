"""One position's logits, worked on without the sort of a whole vocabulary, which costs far more."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logitlab.core.candidates import Candidates
from logitlab.core.history import History
from logitlab.sampling.head import head_may_do, run_on_head
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import Step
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
        # Top-p needs only the mass of the tail, so a larger p over the head cuts at the same token.
        cut = next((step for step in settings.active if step.name != "temperature"), None)
        temperature = 1.0 if not cut or settings.active[0] is cut else settings.temperature
        top_p = cut if cut and cut.name == "top_p" and temperature > 0 else None
        adjusted = top_p.name if top_p else None
        if len(self.logits) >= LONG and head_may_do(settings, adjusted):
            for head in (self._head(size) for size in HEAD_SIZES if size * 4 < len(self.logits)):
                on_head = self._widened(settings, top_p, head, temperature) if top_p else settings
                if on_head and (theory := run_on_head(head, on_head, history, adjusted)):
                    return theory
        return settings.run(self.live, history)

    def _head(self, size: int) -> Candidates:
        if size not in self._heads:
            probes = np.sort(self.logits[::_PROBE_STRIDE])
            self._heads[size] = Candidates.head_of(self.logits, probes[-size // _PROBE_STRIDE])
        return self._heads[size]

    def _widened(
        self, settings: Settings, top_p: Step, head: Candidates, temperature: float
    ) -> Settings | None:
        """None if the cut falls beyond the head, or if the engine cuts the tail before it."""
        weights, total = self.weights(temperature)
        share = top_p.value * total / float(weights[head.indices].sum(dtype=np.float64))
        return (
            None
            if share >= 1 or settings.engine.rules.fixed_top_k
            else settings.with_value(top_p.name, share)
        )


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
