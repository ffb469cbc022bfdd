"""Where engines differ inside a sampler: ties, boundaries, windows and clamps."""

import math
from typing import NamedTuple


class Rules(NamedTuple):
    # Temperature
    negative_is_greedy: bool = False  # a temperature below 0 is read as 0
    lowest_temperature: float = 0.0  # a temperature above 0 is raised to this
    greedy_skips_cuts: bool = False  # at T = 0 no cut runs, so XTC cannot remove the top token

    # Cuts
    top_k_keeps_ties: bool = False
    has_min_keep: bool = False
    top_k_obeys_min_keep: bool = True
    top_p_keeps_ties: bool = False
    top_p_must_exceed: bool = False  # stop at a sum > p, rather than >= p
    top_p_zero_is_off: bool = False
    joint_cuts: bool = False  # top-p measures the mass from before the cuts that precede it
    typical_must_exceed: bool = False  # stop at a sum > p and split ties, rather than at >= p keeping ties
    tail_free_drops_edge: bool = False  # the token at which the sum passes z goes too
    xtc_must_exceed: bool = False  # a token must be > the threshold, and those tied with the last one stay
    xtc_spares_line_ends: bool = False  # XTC does nothing if it would remove a newline or an end token
    xtc_keeps_line_ends: bool = False  # XTC leaves newlines and end tokens, and still removes the others
    cut_tokens_stay: bool = False  # top-n-sigma counts one as a logit of 0, and tail-free as a chance of 0
    mirostat_overflows: bool = False  # version 1 keeps one token once its k no longer fits 32 bits

    # Bias and penalties
    largest_bias: float = math.inf
    lowest_repetition: float = 0.0  # a smaller repetition penalty is raised to this
    penalty_window: int | None = None  # the last tokens that a penalty sees, unless its step has a window
    counts_skip_prompt: bool = False  # frequency and presence penalties see only the output
    repetition_skips_prompt: bool = False
    dry_window: int | None = None
    dry_breakers: tuple[str, ...] = ("\n", ":", '"', "*")  # unless its step has its own
    dry_longest_match: int | None = None  # a longer repeat counts as this long
    dry_breaker_is_one_token: bool = False  # rather than every token or run of tokens that holds its text

    # The chain as a whole. These apply to an engine's settings, and not to a bare list of steps.
    beside_mirostat: tuple[str, ...] | None = None  # the only samplers that still run when Mirostat is on
    fixed_top_k: int | None = None  # a cut that always runs, after the samplers named below
    before_fixed_top_k: tuple[str, ...] = ()
    adaptive_min_p: float = 0.0  # the min-p that runs before adaptive-p, if top-p and min-p are both off
