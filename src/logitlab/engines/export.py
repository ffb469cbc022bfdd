"""The chain as an engine's flags, request body or file, with a note on whatever that cannot express."""

import json
import math
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

from logitlab.engines.dialects import DIALECTS, LLAMA_FLAGS, LLAMA_MIN_KEEP, LLAMA_STAGES, OPTION_FIELDS
from logitlab.errors import LogitlabError
from logitlab.sampling.catalog import PENALTIES, SAMPLERS, TEMPERATURES
from logitlab.sampling.samplers import Bias
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import Step, number_text

TARGETS: Mapping[str, str] = {
    "llama.cpp": "llama.cpp flags",
    "vllm": "vLLM request body",
    "openai": "OpenAI request body",
    "ollama": "Ollama Modelfile",
    "transformers": "generation_config.json",
}
HOTTEST = 1e9  # JSON has no infinity
LARGEST_BIAS = 100.0  # in the OpenAI API, and so in vLLM

_ADDITIVE = {"logit_bias", "frequency_penalty", "presence_penalty"}
_KEEP_THE_TOP = {"top_k", "top_p", "min_p", "epsilon", "eta", "top_n_sigma", "top_h"}
_SWAPPABLE = ({"temperature", "top_k"}, {"temperature", "top_n_sigma"}, {"top_k", "min_p"})


def request_fields(steps: Iterable[Step], dialect: str) -> dict[str, object]:
    """The fields that ask for these steps and nothing else. Ollama's belong under `options`.

    A step that is on and has no field in the dialect is an error, since dropping it would change the result.
    """
    known = DIALECTS[dialect]
    fields: dict[str, object] = {}
    for step in steps:
        if step.bypassed or (step.is_off and step.name not in known.fields):
            continue
        if step.name not in known.fields:
            raise LogitlabError(f"{known.label} has no field for {step.sampler.label}")
        if step.name == "logit_bias":
            fields |= _bias_fields(step.value, dialect)
        elif step.name == "top_k":
            fields["top_k"] = int(step.value) or (-1 if dialect == "vllm" else 0)  # older vLLM refuses 0
        else:
            fields[known.fields[step.name]] = min(float(step.value), HOTTEST)
        if dialect == "llama.cpp":
            options = step.all_options
            if options.get("min_keep") == 1 or step.name not in LLAMA_MIN_KEEP:
                options.pop("min_keep", None)
            fields |= {OPTION_FIELDS[option]: value for option, value in options.items()}
    return fields


def _bias_fields(bias: Bias, dialect: str) -> dict[str, object]:
    totals: dict[int, float] = {}
    for index, amount in bias:
        totals[index] = totals.get(index, 0.0) + amount
    fields: dict[str, object]
    if dialect == "llama.cpp":
        fields = {"logit_bias": [[i, False if math.isinf(by) else by] for i, by in totals.items()]}
    elif dialect == "transformers":
        fields = {
            "sequence_bias": [[[i], by] for i, by in totals.items() if math.isfinite(by)],
            "suppress_tokens": [i for i, by in totals.items() if math.isinf(by)],
        }
    else:
        fields = {
            "logit_bias": {str(i): min(max(by, -LARGEST_BIAS), LARGEST_BIAS) for i, by in totals.items()}
        }
    return {key: value for key, value in fields.items() if value}


def write_settings(settings: Settings, target: str) -> tuple[str, tuple[str, ...]]:
    """The text, and notes on each way in which the target will not do what the chain does."""
    if target not in TARGETS:
        raise LogitlabError(f"there is no target called {target!r}", hint=f"Choose from {', '.join(TARGETS)}")
    dialect = DIALECTS[target]
    steps = [step for step in settings.active if step.name in dialect.fields]
    notes = [
        f"{dialect.label} has no {step.sampler.label}, so it is left out"
        for step in settings.active
        if step not in steps
    ]
    if sum(step.name in TEMPERATURES for step in steps) > 1:
        steps = [step for step in steps if step.name != "temperature"]
        notes.append(f"{dialect.label} has one temperature, so only the dynamic one is written")

    fields: dict[str, Any] = request_fields(steps, target)
    off = request_fields((Step(name, SAMPLERS[name].off) for name in dialect.hidden), target)
    fields |= {key: value for key, value in off.items() if key not in fields}
    run = sorted(steps, key=lambda step: dialect.engine.order.index(step.name))
    if target == "llama.cpp":
        listed = (LLAMA_STAGES[step.name] for step in steps if step.name != "logit_bias")
        stages = list(dict.fromkeys([*listed, "temperature"]))
        run.sort(key=lambda step: stages.index(LLAMA_STAGES[step.name]) if step.name in LLAMA_STAGES else -1)
        text = _flags(fields, stages)
    elif target == "ollama":
        lines = (f"PARAMETER {key} {number_text(value)}" for key, value in fields.items())
        text = "\n".join(["# These lines go below a Modelfile's FROM line.", *lines])
    else:
        text = json.dumps(_generation_config(fields) if target == "transformers" else fields, indent=2)

    for step in steps:
        notes.extend(_value_notes(step, settings, target))
    notes.extend(_order_notes(steps, run, target))
    return text + "\n", tuple(dict.fromkeys(notes))


def _flags(fields: Mapping[str, Any], stages: Sequence[str]) -> str:
    words = ["--samplers", ";".join(stages)]
    for key, value in fields.items():
        if key == "logit_bias":
            for index, amount in value:
                words += ["--logit-bias", f"{index}{-math.inf if amount is False else amount:+}"]
        elif key != "min_keep":
            words += [LLAMA_FLAGS.get(key, "--" + key.replace("_", "-")), number_text(value)]
    return shlex.join(words)


def _generation_config(fields: Mapping[str, Any]) -> dict[str, Any]:
    if fields["temperature"]:
        return {"do_sample": True, **fields}
    # transformers refuses a temperature of 0, and a greedy config that holds sampling fields.
    kept = ("sequence_bias", "suppress_tokens", "repetition_penalty")
    return {"do_sample": False} | {key: fields[key] for key in kept if key in fields}


def _value_notes(step: Step, settings: Settings, target: str) -> Iterator[str]:
    label, engine, name = DIALECTS[target].label, DIALECTS[target].engine, step.sampler.label
    if step.name == "logit_bias":
        yield "The bias names tokens by index, which is the model's token id only with its whole vocabulary"
        if target == "llama.cpp":
            yield f"llama-server {engine.version} ignores --logit-bias: send it logit_bias in each request"
        if target in ("vllm", "openai") and any(abs(amount) > LARGEST_BIAS for _, amount in step.value):
            yield f"{label} takes a bias from -100 to 100, so a larger one or a ban is written as that limit"
        return
    accepted = engine.accepts.get(step.name)
    if accepted and not accepted.low <= step.value <= accepted.high:
        yield f"{label} will refuse {name} {number_text(step.value)}: it takes {accepted}"
    elif step.value > HOTTEST:
        yield f"A temperature of {number_text(step.value)} is written as {HOTTEST:.0f}"
    if step.name == "temperature":
        if 0 < step.value < engine.rules.lowest_temperature:
            yield f"{label} raises this temperature to {engine.rules.lowest_temperature}"
        if (
            not step.value
            and target == "transformers"
            and any(s.name == "typical_p" for s in settings.active)
        ):
            yield "Greedy transformers skips typical, which can drop the likeliest token"
    elif not step.value and step.name in engine.refuses_zero:
        yield f"{label} will refuse {name} 0"
    if step.all_options.get("min_keep", 1) > 1:
        yield f"The min_keep of {name} is left out: it cannot be set in the {TARGETS[target]}"
    ours, theirs = settings.engine.rules, engine.rules
    if step.name in PENALTIES and target != "openai":
        counts = step.name != "repetition_penalty"
        if ours.penalty_window != theirs.penalty_window or (
            counts and ours.counts_skip_prompt != theirs.counts_skip_prompt
        ):
            seen = (
                "the output only" if counts and theirs.counts_skip_prompt else "the whole prompt and output"
            )
            seen = f"the last {theirs.penalty_window} tokens" if theirs.penalty_window else seen
            yield f"In {label} the {name} penalty sees {seen}"


def _order_notes(steps: Sequence[Step], run: Sequence[Step], target: str) -> Iterator[str]:
    matter = [(first, second) for first, second in combinations(steps, 2) if not _commute(first, second)]
    if target == "openai":
        if matter:
            yield "OpenAI does not say in what order it runs its samplers, and a request cannot set it"
    elif any(run.index(first) > run.index(second) for first, second in matter):
        order = ", ".join(step.sampler.label for step in run)
        yield f"{DIALECTS[target].label} cannot keep this order: it runs {order}, so the result can differ"


def _commute(first: Step, second: Step) -> bool:
    """Whether the two give the same result in either order, whatever the logits."""
    names = {first.name, second.name}
    greedy = any(step.name == "temperature" and not step.value for step in (first, second))
    return names in _SWAPPABLE or names <= _ADDITIVE or (greedy and bool(names & _KEEP_THE_TOP))
