"""llama.cpp and its llama-server."""

import math
import shlex
from collections.abc import Iterator, Sequence

from logitlab.engines import openai
from logitlab.engines.fields import bias_totals
from logitlab.sampling.engine import Engine, Fields, Form, Ordering, Route, Server
from logitlab.sampling.rules import Rules
from logitlab.sampling.steps import Step, number_text

VERSION = "b9222"
# Where a field has several flags, the first is the one that is written.
_FLAGS = {
    "--temp": "temperature",
    "--typical": "typical_p",
    "--top-nsigma": "top_n_sigma",
    "--dynatemp-exp": "dynatemp_exponent",
}


def _bias(step: Step) -> Fields:
    pairs = [[index, False if math.isinf(by) else by] for index, by in bias_totals(step).items()]
    return {"logit_bias": pairs} if pairs else {}


def _write_flags(fields: Fields) -> str:
    words = ["--samplers", ";".join(fields.pop("samplers"))]
    for key, value in fields.items():
        flag = next((flag for flag in _FLAGS if _FLAGS[flag] == key), "--" + key.replace("_", "-"))
        if key == "logit_bias":
            for index, amount in value:
                words += [flag, f"{index}{-math.inf if amount is False else amount:+}"]
        else:
            words += [flag, number_text(value)]
    return shlex.join(words)


def _flag_notes(steps: Sequence[Step]) -> Iterator[str]:
    if any(step.name == "logit_bias" for step in steps):
        yield f"llama-server {VERSION} ignores --logit-bias: send it logit_bias in each request"


# fmt: off
ENGINE = Engine(
    "llama.cpp", VERSION, was_run=True,
    order=("logit_bias", "repetition_penalty", "frequency_penalty", "presence_penalty", "top_n_sigma",
           "top_k", "typical_p", "top_p", "min_p", "xtc", "temperature", "dynamic_temperature"),
    defaults={"temperature": 0.8, "top_k": 40, "top_p": 0.95, "min_p": 0.05},
    rules=Rules(negative_is_greedy=True, top_k_obeys_min_keep=False, typical_must_exceed=True,
                penalty_window=64),
    has_min_keep=True,
    names={
        "repetition_penalty": "repeat_penalty",
        "xtc": "xtc_threshold", "xtc.chance": "xtc_probability",
        "dynamic_temperature": "temperature", "dynamic_temperature.range": "dynatemp_range",
        "dynamic_temperature.exponent": "dynatemp_exponent",
        **{f"{name}.min_keep": "min_keep" for name in ("top_p", "min_p", "typical_p", "xtc")},
    },
    writers={"logit_bias": _bias},
    hidden=("temperature", "top_k", "top_p", "min_p"),
    ordering=Ordering("samplers", {
        **dict.fromkeys(("repetition_penalty", "frequency_penalty", "presence_penalty"), "penalties"),
        **dict.fromkeys(("temperature", "dynamic_temperature"), "temperature"),
        **{name: name for name in ("top_n_sigma", "top_k", "top_p", "min_p", "xtc")},
        "typical_p": "typ_p",
    }),
    form=Form("llama.cpp flags", _write_flags, _flag_notes, lacks=("min_keep",)),
    tells=r"samplers|n_(predict|probs|keep)|cache_prompt|min_keep|top_n_sigma|(repeat|dynatemp|xtc|dry)_.*"
          r"|mirostat",
    programs=r"llama-\w+",
    flags=_FLAGS,
    server=Server(owned_by="llamacpp", fingerprint=r"b\d+-[0-9a-f]+", most_logprobs=None,
                  native=Route("/completion"), ignores_model_name=True,
                  no_thinking=openai.TEMPLATE_WITHOUT_THINKING),
)
# fmt: on
