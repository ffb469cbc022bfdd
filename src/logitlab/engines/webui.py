"""text-generation-webui, with its sampler that is built on transformers."""

from logitlab.engines import llama_cpp
from logitlab.sampling.engine import Engine, Fields, Ordering
from logitlab.sampling.rules import Rules
from logitlab.sampling.steps import Step

# fmt: off
_ORDER = ("logit_bias", "repetition_penalty", "presence_penalty", "frequency_penalty", "dry", "top_n_sigma",
          "temperature", "dynamic_temperature", "smoothing", "top_k", "top_p", "typical_p", "epsilon", "eta",
          "tail_free", "top_a", "min_p", "adaptive_p", "mirostat_2", "xtc")
_RENAMED = {"epsilon": "epsilon_cutoff", "eta": "eta_cutoff", "tail_free": "tfs"}
_WINDOWS = ("repetition_penalty.window", "presence_penalty.window", "frequency_penalty.window", "dry.window")
# fmt: on


def _dynamic(step: Step) -> Fields:
    spread = step.all_options["range"]
    low, high = round(max(step.value - spread, 0), 10), round(step.value + spread, 10)
    return {"dynamic_temperature": not step.is_off, "dynatemp_low": low, "dynatemp_high": high}


# fmt: off
ENGINE = Engine(
    "webui", "1dcde41d", label="text-generation-webui",
    order=_ORDER,
    rules=Rules(top_k_keeps_ties=True, xtc_spares_line_ends=True, penalty_window=1024, dry_window=1024,
                dry_longest_match=50, dry_breaker_is_one_token=True),
    names={
        **llama_cpp.DRY_NAMES, **llama_cpp.XTC_NAMES, **llama_cpp.ADAPTIVE_NAMES, **_RENAMED,
        **dict.fromkeys(_WINDOWS, "repetition_penalty_range"),
        "dynamic_temperature.exponent": "dynatemp_exponent", "mirostat_2": "mirostat_tau",
        "mirostat_2.eta": "mirostat_eta", "smoothing": "smoothing_factor",
        "smoothing.curve": "smoothing_curve",
    },
    off={**dict.fromkeys(_WINDOWS, 0), "adaptive_p": 0},
    units={"epsilon": 1e-4, "eta": 1e-4},
    writers={"dynamic_temperature": _dynamic},
    switches={"mirostat_2": {"mirostat_mode": 2}},
    hidden=("repetition_penalty", "temperature", "top_k", "top_p", "min_p"),  # its chosen preset sets these
    do_sample=True,
    ordering=Ordering(
        "sampler_priority",
        {name: name for name in _ORDER[1:]} | _RENAMED
        | {"smoothing": "quadratic_sampling", "mirostat_2": "mirostat"},
        unlisted_run=True, takes_temperature_last=True,
    ),
    tells=r"sampler_priority|temperature_last|repetition_penalty_range|dynamic_temperature|dynatemp_low",
)
# fmt: on
