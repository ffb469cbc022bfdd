"""Each sampler as a function from the tokens in play to the tokens in play after it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from logitlab.core.candidates import HUGE, Candidates, History, Ints, count_at_least
from logitlab.sampling.rules import Rules

# A sum that reaches its threshold on paper reaches it here: 0.7 + 0.2 is 0.8999999999999999 in floats.
SLACK = 1e-12
TOP_H_WINDOW = 100

Bias = tuple[tuple[int, float], ...]


@dataclass(frozen=True)
class Context:
    """What a sampler may need beside its own value."""

    rules: Rules = field(default_factory=Rules)
    history: History = field(default_factory=History)
    options: Mapping[str, float] = field(default_factory=dict)

    @property
    def min_keep(self) -> int:
        return int(self.options.get("min_keep", 1))


def temperature(live: Candidates, value: float, context: Context) -> Candidates:
    """Divide the logits by T. 0 is greedy and inf is uniform; 0.6 to 1.2 is usual."""
    if value == 0:
        return live.first(1, live.slots)
    value = max(value, context.rules.lowest_temperature)
    with np.errstate(over="ignore", under="ignore"):
        gaps = live.gaps / value
    gaps[count_at_least(gaps, -HUGE) :] = -HUGE
    return Candidates(live.order, gaps, min(max(live.top / value, -HUGE), HUGE), live.slots)


def entropy_temperature(live: Candidates, value: float, context: Context) -> float:
    """The temperature that dynamic temperature settles on."""
    spread = context.options["range"]
    if not spread or live.slots <= 1:
        return value
    low, high = max(0.0, value - spread), value + spread
    flatness = min(live.entropy_nats / math.log(live.slots), 1.0)
    return low + (high - low) * math.pow(flatness, context.options["exponent"])


def dynamic_temperature(live: Candidates, value: float, context: Context) -> Candidates:
    """A temperature within T ± range that rises with the entropy (Zhang et al. 2024)."""
    return temperature(live, entropy_temperature(live, value, context), context)


def top_k(live: Candidates, value: float, context: Context) -> Candidates:
    """Keep the k likeliest (Fan et al. 2018); 20 to 100 is usual."""
    count = max(int(value), context.min_keep if context.rules.top_k_obeys_min_keep else 1)
    if context.rules.top_k_keeps_ties and count < len(live):
        count = count_at_least(live.gaps, live.gaps[count - 1])
    return live.first(count, min(count, live.slots))


def top_p(live: Candidates, value: float, context: Context) -> Candidates:
    """Keep the fewest likeliest tokens that hold mass p (Holtzman et al. 2020); 0.9 to 0.95 is usual."""
    return live.first(max(live.fewest_holding(value - SLACK), context.min_keep))


def min_p(live: Candidates, value: float, context: Context) -> Candidates:
    """Keep tokens at least p times as likely as the top one (Nguyen et al. 2024); 0.05 to 0.1 is usual."""
    return live.first(max(count_at_least(live.gaps, math.log(value) * (1 + SLACK)), context.min_keep))


def typical_p(live: Candidates, value: float, context: Context) -> Candidates:
    """Keep mass p of the tokens whose surprisal is nearest the entropy (Meister et al. 2023)."""
    distances = np.abs(live.log_total - live.gaps - live.entropy_nats)
    nearest = np.argsort(distances, kind="stable")
    running = np.cumsum(live.weights[nearest])
    must_exceed = context.rules.typical_must_exceed
    short = int(np.searchsorted(running, (value + (SLACK if must_exceed else -SLACK)) * running[-1]))
    count = min(short + 1, len(live))
    if not must_exceed:
        count = int(np.count_nonzero(distances <= distances[nearest[count - 1]]))
    return live.only(np.sort(nearest[: max(count, context.min_keep)]))


def epsilon(live: Candidates, value: float, context: Context) -> Candidates:
    """Keep tokens of probability at least epsilon (Hewitt et al. 2022); 0.0003 to 0.0009 is usual."""
    likely = count_at_least(live.weights, min(value * live.total * (1 - SLACK), 1.0))
    return live.first(max(likely, context.min_keep))


def eta(live: Candidates, value: float, context: Context) -> Candidates:
    """Epsilon with a floor that sinks as the entropy rises (Hewitt et al. 2022)."""
    return epsilon(live, min(value, math.sqrt(value) * math.exp(-live.entropy_nats)), context)


def top_n_sigma(live: Candidates, value: float, context: Context) -> Candidates:
    """Keep logits within n population standard deviations of the top one (Tang et al. 2024)."""
    span = -float(live.gaps[-1]) or 1.0  # scaled first, since squares of huge gaps would overflow
    sigma = float(np.std(live.gaps / span)) * span
    return live.first(count_at_least(live.gaps, -value * sigma * (1 + SLACK)), live.slots)


def top_h(live: Candidates, value: float, context: Context) -> Candidates:
    """Keep the likeliest tokens that make up a share h of the top 100's entropy (Potraghloo et al. 2025)."""
    head = live.first(TOP_H_WINDOW)
    running = np.cumsum(head.weights / head.total * (head.log_total - head.gaps))
    return live.first(int(np.searchsorted(running, (value + SLACK) * running[-1], side="right")))


def xtc(live: Candidates, value: float, context: Context) -> Candidates:
    """Of the tokens at or above the threshold, keep only the least likely. The chain tosses its coin."""
    dropped = count_at_least(live.weights, value * live.total * (1 - SLACK)) - 1
    if value > 0.5 or dropped < 1 or live.slots - dropped < context.min_keep:
        return live
    return live.only(np.arange(dropped, len(live)), live.slots - dropped)


def logit_bias(live: Candidates, value: Bias, context: Context) -> Candidates:
    """Add to chosen tokens' logits; -inf bans one."""
    logits, largest = live.logits(), context.rules.largest_bias
    for index, amount in value:
        logits[index] += min(max(amount, -largest), largest)
    return Candidates.of(logits, live.slots)


def seen_tokens(context: Context, output_only: bool = False) -> tuple[Ints, Ints]:
    """The tokens that a penalty acts on, and how often each came."""
    recent = context.history.indices[context.history.prompt_length if output_only else 0 :]
    if context.rules.penalty_window:
        recent = recent[-context.rules.penalty_window :]
    return np.unique(np.array([index for index in recent if index >= 0], np.int64), return_counts=True)


def repetition_penalty(live: Candidates, value: float, context: Context) -> Candidates:
    """Divide a seen token's logit by r, or multiply it if negative (Keskar et al. 2019); 1.1 is usual."""
    seen, _ = seen_tokens(context)
    if not len(seen):
        return live
    logits = live.logits()
    logits[seen] *= np.where(logits[seen] > 0, 1 / value, value)
    return Candidates.of(logits, live.slots)


def frequency_penalty(live: Candidates, value: float, context: Context) -> Candidates:
    """Subtract f for each time that a token came."""
    seen, times = seen_tokens(context, context.rules.counts_skip_prompt)
    return logit_bias(live, tuple(zip(seen, -value * times, strict=True)), Context()) if len(seen) else live


def presence_penalty(live: Candidates, value: float, context: Context) -> Candidates:
    """Subtract a from each token that came at all."""
    seen, _ = seen_tokens(context, context.rules.counts_skip_prompt)
    return logit_bias(live, tuple((index, -value) for index in seen), Context()) if len(seen) else live
