"""Every sampler, declared once. Controls, flags, help and property tests are made from this list."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from logitlab.core.candidates import Candidates
from logitlab.core.ranges import SHARE, Range
from logitlab.errors import LogitlabError
from logitlab.sampling import samplers


@dataclass(frozen=True)
class Option:
    name: str
    range: Range
    default: float


@dataclass(frozen=True)
class Sampler:
    name: str
    label: str
    apply: Callable[[Candidates, Any, samplers.Context], Candidates]
    meaning: str
    range: Range
    off: float | tuple[()]
    step: float  # one nudge
    usual: float  # where it starts when it is added
    sweep: tuple[float, ...]
    options: tuple[Option, ...] = ()
    also_off: float | None = None
    moves_tokens: bool = False  # it can change which token ranks above which


PENALTY = Range(-100, 100)
BIAS = Range(-math.inf, 1e6)
MIN_KEEP = (Option("min_keep", Range(0, 10**9, whole=True), 1),)

# In the order that they run when no engine is chosen.
# fmt: off
_DECLARED = (
    Sampler("logit_bias", "logit bias", samplers.logit_bias,
            "adds to chosen tokens' logits; -inf bans one",
            BIAS, off=(), step=0.1, usual=0, sweep=(), moves_tokens=True),
    Sampler("repetition_penalty", "repetition", samplers.repetition_penalty,
            "scales down the logit of each token in the history",
            Range(0.01, 100), off=1, step=0.05, usual=1.1, sweep=(1, 1.05, 1.1, 1.3, 2), moves_tokens=True),
    Sampler("frequency_penalty", "frequency", samplers.frequency_penalty,
            "subtracts from a logit for each time its token came",
            PENALTY, off=0, step=0.1, usual=0.5, sweep=(0, 0.25, 0.5, 1, 2), moves_tokens=True),
    Sampler("presence_penalty", "presence", samplers.presence_penalty,
            "subtracts from the logit of each token in the history",
            PENALTY, off=0, step=0.1, usual=0.5, sweep=(0, 0.25, 0.5, 1, 2), moves_tokens=True),
    Sampler("temperature", "temperature", samplers.temperature,
            "divides the logits: low sharpens, high flattens",
            Range(0, math.inf), off=1, step=0.05, usual=1, sweep=(0.1, 0.5, 0.7, 1, 2)),
    Sampler("top_k", "top-k", samplers.top_k,
            "keeps the k likeliest tokens",
            Range(-1, 10**9, whole=True), off=0, step=1, usual=40, sweep=(1, 2, 5, 10, 40),
            options=MIN_KEEP, also_off=-1),
    Sampler("top_p", "top-p", samplers.top_p,
            "keeps the fewest likeliest tokens that hold mass p",
            SHARE, off=1, step=0.01, usual=0.9, sweep=(0.5, 0.8, 0.9, 0.95, 1), options=MIN_KEEP),
    Sampler("min_p", "min-p", samplers.min_p,
            "keeps tokens at least p times as likely as the top one",
            SHARE, off=0, step=0.01, usual=0.05, sweep=(0, 0.02, 0.05, 0.1, 0.3), options=MIN_KEEP),
    Sampler("typical_p", "typical", samplers.typical_p,
            "keeps mass p of tokens with surprisal nearest the entropy",
            SHARE, off=1, step=0.01, usual=0.9, sweep=(0.2, 0.5, 0.8, 0.95, 1), options=MIN_KEEP),
    Sampler("epsilon", "epsilon", samplers.epsilon,
            "keeps tokens of at least this probability",
            SHARE, off=0, step=0.001, usual=0.003, sweep=(0, 0.0003, 0.003, 0.03, 0.1),
            options=MIN_KEEP, also_off=1),
    Sampler("eta", "eta", samplers.eta,
            "cuts as epsilon does, but lower as the entropy rises",
            SHARE, off=0, step=0.001, usual=0.003, sweep=(0, 0.0003, 0.003, 0.03, 0.1),
            options=MIN_KEEP, also_off=1),
    Sampler("top_n_sigma", "top-n-sigma", samplers.top_n_sigma,
            "keeps logits within n standard deviations of the top one",
            Range(-1, 100), off=0, step=0.1, usual=1, sweep=(0.5, 1, 1.5, 2, 3), also_off=-1),
    Sampler("top_h", "top-h", samplers.top_h,
            "keeps the top tokens that make up a share h of the entropy",
            SHARE, off=0, step=0.05, usual=0.4, sweep=(0.2, 0.4, 0.6, 0.8, 1)),
    Sampler("xtc", "XTC", samplers.xtc,
            "drops, by chance, all but the last token over a threshold",
            SHARE, off=1, step=0.01, usual=0.1, sweep=(0.02, 0.05, 0.1, 0.2, 0.5),
            options=(Option("chance", SHARE, 1), *MIN_KEEP)),
    Sampler("dynamic_temperature", "dynamic T", samplers.dynamic_temperature,
            "picks a T within ± range that rises with the entropy",
            Range(0, 1000), off=1, step=0.05, usual=1, sweep=(0.1, 0.5, 0.7, 1, 2),
            options=(Option("range", Range(0, 1000), 0), Option("exponent", Range(0, 100), 1))),
)
# fmt: on
SAMPLERS = {sampler.name: sampler for sampler in _DECLARED}
COMMON = ("temperature", "top_k", "top_p", "min_p")
TEMPERATURES = ("temperature", "dynamic_temperature")
PENALTIES = ("repetition_penalty", "frequency_penalty", "presence_penalty")
_BY_LABEL = {sampler.label.lower().replace("-", "_").replace(" ", "_"): sampler for sampler in _DECLARED}


def sampler_named(name: object) -> Sampler:
    """By its name, or by its label as the screen shows it."""
    key = str(name).strip().lower().replace("-", "_").replace(" ", "_")
    if sampler := SAMPLERS.get(key) or _BY_LABEL.get(key):
        return sampler
    close = get_close_matches(key, SAMPLERS, n=1)
    hint = f"Did you mean {close[0]}?" if close else f"The samplers are {', '.join(SAMPLERS)}"
    raise LogitlabError(f"there is no sampler called {name!r}", hint=hint)
