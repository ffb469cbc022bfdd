"""Where engines differ inside a sampler: ties, boundaries and clamps."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Rules:
    top_k_keeps_ties: bool = False
    top_k_obeys_min_keep: bool = True
    typical_must_exceed: bool = False  # stop at a sum > p and split ties, rather than at >= p keeping ties
    negative_is_greedy: bool = False  # a temperature below 0 is read as 0
    lowest_temperature: float = 0.0  # a temperature above 0 is raised to this
    largest_bias: float = math.inf
    penalty_window: int | None = None  # penalties see only this many of the last tokens
    counts_skip_prompt: bool = False  # frequency and presence penalties see only the output
