"""KoboldCpp."""

from collections.abc import Iterator, Sequence

from logitlab.engines import llama_cpp
from logitlab.sampling.engine import Engine, Ordering, Route, Server
from logitlab.sampling.rules import Rules
from logitlab.sampling.steps import Step


def _traps(steps: Sequence[Step]) -> Iterator[str]:
    if any(step.sampler.replaces_chain for step in steps):
        yield "KoboldCpp carries Mirostat's mu from one request to the next; here each answer starts afresh"


# fmt: off
ENGINE = Engine(
    "koboldcpp", "1.76", label="KoboldCpp",
    order=("logit_bias", "dry", "repetition_penalty", "presence_penalty", "top_k", "top_a", "tail_free",
           "typical_p", "top_p", "min_p", "temperature", "dynamic_temperature", "smoothing", "xtc",
           "mirostat_1", "mirostat_2"),
    defaults={"temperature": 0.7, "top_k": 100, "top_p": 0.92},
    rules=Rules(negative_is_greedy=True, typical_must_exceed=True, tail_free_drops_edge=True,
                penalty_window=320, dry_window=320, dry_breakers=(),
                fixed_top_k=5000, before_fixed_top_k=("logit_bias", "dry"),
                beside_mirostat=("logit_bias", "dry", "repetition_penalty", "presence_penalty", "temperature",
                                 "smoothing")),
    least_window=1,
    traps=_traps,
    names={
        **llama_cpp.DRY_NAMES, **llama_cpp.XTC_NAMES, **llama_cpp.DYNAMIC_NAMES, **llama_cpp.MIROSTAT_NAMES,
        "repetition_penalty": "rep_pen", "repetition_penalty.slope": "rep_pen_slope",
        "repetition_penalty.window": "rep_pen_range", "presence_penalty.window": "rep_pen_range",
        "dry.window": "dry_penalty_last_n", "typical_p": "typical", "tail_free": "tfs",
        "smoothing": "smoothing_factor",
    },
    off={"dry.window": 0},
    unsaid={"xtc": 0.2},
    switches=llama_cpp.MIROSTAT_SWITCHES,
    hidden=("repetition_penalty", "temperature", "top_k", "top_p"),
    ordering=Ordering(
        "sampler_order",
        {"top_k": 0, "top_a": 1, "top_p": 2, "min_p": 2, "tail_free": 3, "typical_p": 4, "temperature": 5,
         "dynamic_temperature": 5, "smoothing": 5, "repetition_penalty": 6, "presence_penalty": 6},
        unlisted_run=True,
    ),
    tells=r"sampler_order|max_context_length|sampler_seed|gendefaults",
    hints=r"rep_pen.*",
    programs=r"koboldcpp[\w-]*",
    server=Server(owned_by="koboldcpp", most_logprobs=1000, native=Route("/api/v1/generate")),
)
# fmt: on
