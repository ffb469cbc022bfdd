"""Two distributions over one vocabulary, side by side."""

from dataclasses import dataclass

from logitlab.core.distribution import Distribution
from logitlab.core.information import Divergence, divergence, total_variation

ANSWER_TOKENS = 500


@dataclass(frozen=True)
class Contrast:
    total_variation: float
    forward: Divergence  # from the first to the second
    reverse: Divergence


def contrast(first: Distribution, second: Distribution) -> Contrast:
    return Contrast(total_variation(first, second), divergence(first, second), divergence(second, first))
