"""The chain as an engine's flags, request body or file, with a note on whatever that cannot express."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from logitlab.engines import ENGINES, openai
from logitlab.engines.fields import HOTTEST, LARGEST_BIAS, as_run, off_steps, request_for
from logitlab.errors import LogitlabError
from logitlab.sampling.catalog import PENALTIES, TEMPERATURES
from logitlab.sampling.engine import Engine, Form
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import Step, number_text

_ADDITIVE = {"logit_bias", "frequency_penalty", "presence_penalty"}
_KEEP_THE_TOP = {"top_k", "top_p", "min_p", "epsilon", "eta", "top_n_sigma", "top_h"}
_SWAPPABLE = ({"temperature", "top_k"}, {"temperature", "top_n_sigma"}, {"top_k", "min_p"})
_TARGETS = {**ENGINES, openai.API.name: openai.API}


def form_of(engine: Engine) -> Form:
    return engine.form or Form(f"{engine.title} request body", lambda fields: json.dumps(fields, indent=2))


TARGETS = {
    name: form_of(_TARGETS[name]).label
    for name in ("llama.cpp", "vllm", "openai", "ollama", *ENGINES)  # the app's list starts with these
}


def target_named(name: str) -> Engine:
    if (key := name.strip().lower()) not in _TARGETS:
        raise LogitlabError(f"there is no target called {name!r}", hint=f"Choose from {', '.join(TARGETS)}")
    return _TARGETS[key]


def request_fields(steps: Iterable[Step], dialect: str) -> dict[str, object]:
    engine = target_named(dialect)
    request = request_for(steps, engine)
    for step in request.lacking:
        raise LogitlabError(f"{engine.title} has no field for {step.sampler.label}")
    return request.fields


def write_settings(settings: Settings, target: str) -> tuple[str, tuple[str, ...]]:
    """The text, and notes on each way in which the target will not do what the chain does."""
    engine = target_named(target)
    form = form_of(engine)
    steps = [step for step in settings.active if step.name in engine.order]
    notes = [
        f"{engine.title} has no {step.sampler.label}, so it is left out"
        for step in settings.active
        if step not in steps
    ]
    if sum(step.name in TEMPERATURES for step in steps) > 1:
        steps = [step for step in steps if step.name != "temperature"]
        notes.append(f"{engine.title} has one temperature, so only the dynamic one is written")

    fields = request_for(steps, engine, ordered=True).fields
    off = request_for(off_steps(engine.hidden), engine).fields
    fields |= {key: value for key, value in off.items() if key not in fields}
    text = form.write({key: value for key, value in fields.items() if key not in form.lacks})
    for step in steps:
        notes.extend(_value_notes(step, settings, engine))
    notes.extend(form.notes(steps))
    notes.extend(_order_notes(steps, as_run(steps, engine), engine))
    return text + "\n", tuple(dict.fromkeys(notes))


def _value_notes(step: Step, settings: Settings, engine: Engine) -> Iterator[str]:
    label, name = engine.title, step.sampler.label
    if step.name == "logit_bias":
        yield "The bias names tokens by index, which is the model's token id only with its whole vocabulary"
        if step.name not in engine.writers and any(abs(by) > LARGEST_BIAS for _, by in step.value):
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
    elif not step.value and step.name in engine.refuses_zero:
        yield f"{label} will refuse {name} 0"
    if step.all_options.get("min_keep", 1) > 1:
        yield f"The min_keep of {name} is left out: it cannot be set in the {form_of(engine).label}"
    ours, theirs = settings.engine.rules, engine.rules
    if step.name in PENALTIES and engine is not openai.API:
        counts = step.name != "repetition_penalty"
        if ours.penalty_window != theirs.penalty_window or (
            counts and ours.counts_skip_prompt != theirs.counts_skip_prompt
        ):
            seen = (
                "the output only" if counts and theirs.counts_skip_prompt else "the whole prompt and output"
            )
            seen = f"the last {theirs.penalty_window} tokens" if theirs.penalty_window else seen
            yield f"In {label} the {name} penalty sees {seen}"


def _order_notes(steps: Sequence[Step], run: Sequence[Step], engine: Engine) -> Iterator[str]:
    matter = [(first, second) for first, second in combinations(steps, 2) if not _commute(first, second)]
    if engine is openai.API:
        if matter:
            yield "OpenAI does not say in what order it runs its samplers, and a request cannot set it"
    elif any(run.index(first) > run.index(second) for first, second in matter):
        order = ", ".join(step.sampler.label for step in run)
        yield f"{engine.title} cannot keep this order: it runs {order}, so the result can differ"


def _commute(first: Step, second: Step) -> bool:
    """Whether the two give the same result in either order, whatever the logits."""
    names = {first.name, second.name}
    greedy = any(step.name == "temperature" and not step.value for step in (first, second))
    return names in _SWAPPABLE or names <= _ADDITIVE or (greedy and bool(names & _KEEP_THE_TOP))
