"""Two distributions over one vocabulary, side by side."""

from typing import NamedTuple

from logitlab.core.distribution import Distribution
from logitlab.core.information import Divergence, divergence, total_variation

ANSWER_TOKENS = 500


class Contrast(NamedTuple):
    total_variation: float
    forward: Divergence  # from the first to the second
    reverse: Divergence


def contrast(first: Distribution, second: Distribution) -> Contrast:
    return Contrast(total_variation(first, second), divergence(first, second), divergence(second, first))
