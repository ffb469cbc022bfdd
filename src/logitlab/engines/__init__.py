"""Each engine's order, defaults, rules and limits. docs/engines.md has the evidence."""

from logitlab.core.ranges import Range
from logitlab.errors import LogitlabError
from logitlab.sampling.catalog import PENALTIES
from logitlab.sampling.engine import NO_ENGINE, Engine
from logitlab.sampling.rules import Rules

_LLAMA_RULES = Rules(
    negative_is_greedy=True, top_k_obeys_min_keep=False, typical_must_exceed=True, penalty_window=64
)
# fmt: off
_DECLARED = (
    Engine(
        "transformers", "5.27.1",
        ("logit_bias", "repetition_penalty", "temperature", "top_h", "top_k", "top_p", "min_p", "typical_p",
         "epsilon", "eta"),
        {"top_k": 50},
        Rules(top_k_keeps_ties=True),
        refuses_zero=("temperature", "typical_p"),
    ),
    Engine(
        "llama.cpp", "b9222",
        ("logit_bias", *PENALTIES, "top_n_sigma", "top_k", "typical_p", "top_p", "min_p", "xtc",
         "temperature", "dynamic_temperature"),
        {"temperature": 0.8, "top_k": 40, "top_p": 0.95, "min_p": 0.05},
        _LLAMA_RULES,
    ),
    Engine(
        "vllm", "0.35.0",
        ("logit_bias", *PENALTIES, "temperature", "min_p", "top_k", "top_p"),
        {},
        Rules(top_k_keeps_ties=True, lowest_temperature=0.01, largest_bias=100, counts_skip_prompt=True),
        {"temperature": Range(0, 2), "frequency_penalty": Range(-2, 2), "presence_penalty": Range(-2, 2)},
        refuses_zero=("top_p",), has_min_keep=False,
    ),
    Engine(
        "ollama", "0.33.0-rc2",
        (*PENALTIES, "top_k", "typical_p", "top_p", "min_p", "temperature"),
        {"temperature": 0.8, "top_k": 40, "top_p": 0.9},
        _LLAMA_RULES,
        has_min_keep=False,
    ),
)
# fmt: on
ENGINES = {engine.name: engine for engine in _DECLARED}


def engine_named(name: object) -> Engine:
    key = "none" if name is None else str(name).strip().lower()
    if key == "none":
        return NO_ENGINE
    if key not in ENGINES:
        raise LogitlabError(f"there is no engine called {name!r}", hint=f"Choose from {', '.join(ENGINES)}")
    return ENGINES[key]
