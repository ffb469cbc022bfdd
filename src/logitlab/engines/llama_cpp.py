"""llama.cpp and its llama-server."""

import math
import shlex
from collections.abc import Iterator, Sequence

from logitlab.engines import openai
from logitlab.engines.fields import bias_totals
from logitlab.sampling.engine import Engine, Fields, Ordering, Route, Server, SettingsFormat
from logitlab.sampling.rules import Rules
from logitlab.sampling.steps import Step, number_text

VERSION = "b9222"
_FLAGS = {
    "--temp": "temperature",
    "--typical": "typical_p",
    "--top-nsigma": "top_n_sigma",
    "--dynatemp-exp": "dynatemp_exponent",
    "--mirostat-ent": "mirostat_tau",
    "--mirostat-lr": "mirostat_eta",
    "--dry-sequence-breaker": "dry_sequence_breakers",
    "--sampler-seq": "sampling_seq",
    "-s": "seed",
    "-l": "logit_bias",
}
STAGE_LETTERS = {
    "e": "penalties", "d": "dry", "s": "top_n_sigma", "k": "top_k", "y": "typ_p", "p": "top_p", "m": "min_p",
    "x": "xtc", "t": "temperature", "a": "adaptive_p",
}  # fmt: skip
_PENALTIES = ("repetition_penalty", "frequency_penalty", "presence_penalty")

# Engines that took these samplers from llama.cpp took their names too.
PENALTY_NAMES = {"repetition_penalty": "repeat_penalty"} | {
    f"{name}.window": "repeat_last_n" for name in _PENALTIES
}
PENALTY_OFF = {f"{name}.window": -1 for name in _PENALTIES}
XTC_NAMES = {"xtc": "xtc_threshold", "xtc.chance": "xtc_probability"}
DRY_NAMES = {
    "dry": "dry_multiplier", "dry.base": "dry_base", "dry.allowed_length": "dry_allowed_length",
    "dry.breakers": "dry_sequence_breakers",
}  # fmt: skip
DYNAMIC_NAMES = {
    "dynamic_temperature": "temperature", "dynamic_temperature.range": "dynatemp_range",
    "dynamic_temperature.exponent": "dynatemp_exponent",
}  # fmt: skip
MIROSTAT_NAMES = {
    "mirostat_1": "mirostat_tau", "mirostat_1.eta": "mirostat_eta",
    "mirostat_2": "mirostat_tau", "mirostat_2.eta": "mirostat_eta",
}  # fmt: skip
MIROSTAT_SWITCHES = {"mirostat_1": {"mirostat": 1}, "mirostat_2": {"mirostat": 2}}
ADAPTIVE_NAMES = {"adaptive_p": "adaptive_target", "adaptive_p.decay": "adaptive_decay"}


def _bias(step: Step) -> Fields:
    pairs = [[index, False if math.isinf(by) else by] for index, by in bias_totals(step).items()]
    return {"logit_bias": pairs} if pairs else {}


def _write_flags(fields: Fields) -> str:
    words = ["--samplers", ";".join(fields.pop("samplers"))]
    for key, value in fields.items():
        named = (flag for flag, field in _FLAGS.items() if field == key and flag.startswith("--"))
        flag = next(named, "--" + key.replace("_", "-"))
        if key == "logit_bias":
            for index, amount in value:
                words += [flag, f"{index}{-math.inf if amount is False else amount:+}"]
        elif key == "dry_sequence_breakers":
            for breaker in value or ["none"]:
                words += [flag, breaker.replace("\\", "\\\\").replace("\n", "\\n").replace("\t", "\\t")]
        else:
            words += [flag, number_text(value)]
    return shlex.join(words)


def _flag_notes(steps: Sequence[Step]) -> Iterator[str]:
    if any(step.sampler.names_tokens for step in steps):
        yield f"llama-server {VERSION} ignores --logit-bias: send it logit_bias in each request"
    if any("breakers" in dict(step.options) for step in steps):
        yield f"llama-server {VERSION} ignores --dry-sequence-breaker: send it dry_sequence_breakers instead"
    if any(("window", -1) in step.options for step in steps):
        yield f"Builds after {VERSION} refuse a window of -1: give those the size of the context"


def _traps(steps: Sequence[Step]) -> Iterator[str]:
    names = {step.name for step in steps}
    if "adaptive_p" in names:
        yield "llama.cpp runs adaptive-p only if samplers lists adaptive_p, and its default list does not"
    bans = any(step.sampler.names_tokens and -math.inf in bias_totals(step).values() for step in steps)
    if "typical_p" in names and ("top_n_sigma" in names or (bans and "top_k" not in names)):
        yield "llama.cpp's typical ranks tokens arbitrarily if a banned one reaches it, as after top-n-sigma"
    if "mirostat_1" in names:
        yield "On x86, llama.cpp's Mirostat 1 overflows after many sure tokens, and then stays greedy"


# fmt: off
ORDERING = Ordering(
    "samplers",
    {
        **dict.fromkeys(_PENALTIES, "penalties"),
        **dict.fromkeys(("temperature", "dynamic_temperature"), "temperature"),
        **{name: name for name in ("dry", "top_n_sigma", "top_k", "top_p", "min_p", "xtc", "adaptive_p")},
        "typical_p": "typ_p",
    },
    opt_in=("adaptive_p",),
    aliases={"temp": "temperature", "typ": "typ_p", "typical": "typ_p", "typical_p": "typ_p",
             "nucleus": "top_p"},
)
ENGINE = Engine(
    "llama.cpp", VERSION, was_run=True,
    order=("logit_bias", *_PENALTIES, "dry", "top_n_sigma", "top_k", "typical_p", "top_p", "min_p", "xtc",
           "temperature", "dynamic_temperature", "mirostat_1", "mirostat_2", "adaptive_p"),
    defaults={"temperature": 0.8, "top_k": 40, "top_p": 0.95, "min_p": 0.05},
    rules=Rules(negative_is_greedy=True, top_k_obeys_min_keep=False, typical_must_exceed=True,
                penalty_window=64, beside_mirostat=("logit_bias", "temperature"), mirostat_overflows=True),
    has_min_keep=True,
    traps=_traps,
    names={
        **PENALTY_NAMES, **DRY_NAMES, **XTC_NAMES, **DYNAMIC_NAMES, **MIROSTAT_NAMES, **ADAPTIVE_NAMES,
        "dry.window": "dry_penalty_last_n",
        **{f"{name}.min_keep": "min_keep" for name in ("top_p", "min_p", "typical_p", "xtc")},
    },
    off={**PENALTY_OFF, "dry.window": -1},
    writers={"logit_bias": _bias},
    switches=MIROSTAT_SWITCHES,
    hidden=("temperature", "top_k", "top_p", "min_p"),
    ordering=ORDERING,
    form=SettingsFormat("llama.cpp flags", _write_flags, _flag_notes, lacks=("min_keep",)),
    tells=r"samplers|n_(predict|probs|keep)|cache_prompt",
    hints=r"min_keep|top_n_sigma|(repeat|dynatemp|xtc|dry|adaptive)_.*|mirostat",
    programs=r"llama-(server|cli|completion|run)|.*llamafile|llama\.cpp:.*",
    flags=_FLAGS,
    server=Server(owned_by="llamacpp", fingerprint=r"b\d+-[0-9a-f]+", most_logprobs=None,
                  native=Route("/completion"), ignores_model_name=True,
                  no_thinking=openai.TEMPLATE_WITHOUT_THINKING),
)
# fmt: on
