"""What each engine's requests and files call the samplers. Reading and writing share these tables."""

from collections.abc import Mapping
from dataclasses import dataclass

from logitlab.core.ranges import Range
from logitlab.engines import ENGINES
from logitlab.sampling.catalog import PENALTIES, SAMPLERS, TEMPERATURES
from logitlab.sampling.engine import Engine


@dataclass(frozen=True)
class Dialect:
    label: str
    engine: Engine
    fields: Mapping[str, str]  # sampler -> field
    hidden: tuple[str, ...]  # samplers that the engine or a model's own defaults turn on when left out


def _dialect(label: str, engine: Engine, hidden: tuple[str, ...], **renamed: str) -> Dialect:
    return Dialect(label, engine, {name: renamed.get(name, name) for name in engine.order}, hidden)


# OpenAI publishes its fields and their ranges but not its order, so it is no engine that a user can choose.
_OPENAI = Engine(
    "openai",
    "",
    ("logit_bias", "frequency_penalty", "presence_penalty", "temperature", "top_p"),
    accepts={"temperature": Range(0, 2), "frequency_penalty": Range(-2, 2), "presence_penalty": Range(-2, 2)},
)
_USUAL = ("repetition_penalty", "temperature", "top_k", "top_p", "min_p")

DIALECTS = {
    "llama.cpp": _dialect(
        "llama.cpp",
        ENGINES["llama.cpp"],
        ("temperature", "top_k", "top_p", "min_p"),
        repetition_penalty="repeat_penalty",
        xtc="xtc_threshold",
        dynamic_temperature="temperature",
    ),
    "vllm": _dialect("vLLM", ENGINES["vllm"], _USUAL),
    "openai": _dialect("OpenAI", _OPENAI, ("temperature", "top_p")),
    "ollama": _dialect("Ollama", ENGINES["ollama"], _USUAL, repetition_penalty="repeat_penalty"),
    "transformers": _dialect(
        "transformers",
        ENGINES["transformers"],
        _USUAL,
        logit_bias="sequence_bias",
        epsilon="epsilon_cutoff",
        eta="eta_cutoff",
    ),
}

# Only llama.cpp has fields for a step's options.
OPTION_FIELDS = {
    "chance": "xtc_probability",
    "range": "dynatemp_range",
    "exponent": "dynatemp_exponent",
    "min_keep": "min_keep",
}
LLAMA_MIN_KEEP = ("top_p", "min_p", "typical_p", "xtc")  # the samplers that share its one min_keep

# Sampler -> its entry in llama.cpp's `samplers` list. The bias has none: it always runs first.
LLAMA_STAGES = (
    {name: name for name in SAMPLERS if name in ENGINES["llama.cpp"].order and name != "logit_bias"}
    | dict.fromkeys(PENALTIES, "penalties")
    | dict.fromkeys(TEMPERATURES, "temperature")
    | {"typical_p": "typ_p"}
)

# Request field -> command-line flag, where the flag is not simply the field with hyphens.
LLAMA_FLAGS = {
    "temperature": "--temp",
    "typical_p": "--typical",
    "top_n_sigma": "--top-nsigma",
    "dynatemp_exponent": "--dynatemp-exp",
}
