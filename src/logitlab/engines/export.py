"""The chain as an engine's flags, request body or file, with a note on whatever that cannot express."""

import json
from collections.abc import Iterable, Iterator, Sequence

from logitlab.engines import ENGINES, is_modelled, openai
from logitlab.engines.fields import HOTTEST, LARGEST_BIAS, as_run, off_steps, request_for
from logitlab.engines.notes import dropped_notes, is_too_cold, refusals
from logitlab.engines.reorder import reordered
from logitlab.engines.transfer import transfer
from logitlab.errors import LogitlabError
from logitlab.sampling.engine import NO_ENGINE, Engine, SettingsFormat
from logitlab.sampling.labels import sampler_labels
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import Step, number_text

_TARGETS = {**ENGINES, openai.API.name: openai.API}


def form_of(engine: Engine) -> SettingsFormat:
    return engine.form or SettingsFormat(
        f"{engine.title} request body", lambda fields: json.dumps(fields, indent=2)
    )


TARGETS = {
    name: form_of(_TARGETS[name]).label
    for name in ("llama.cpp", "vllm", "openai", "ollama", *ENGINES)  # the app's list starts with these
}


def target_named(name: str) -> Engine:
    if (key := name.strip().lower()) not in _TARGETS:
        raise LogitlabError(f"there is no target called {name!r}", hint=f"Choose from {', '.join(TARGETS)}")
    return _TARGETS[key]


def write_settings(settings: Settings, target: str) -> tuple[str, tuple[str, ...]]:
    """The same numbers for the target, and notes on each way in which it will not do what the chain does."""
    engine = target_named(target)
    moved = transfer(settings.active, settings.engine, engine, spell_out=settings.engine is not NO_ENGINE)
    notes = [f"{engine.title} has no {step.sampler.label}, so it is left out" for step in moved.missing]
    text, written_notes = written(moved.steps, engine)
    notes += [*written_notes, *moved.losses, *_order_notes(moved.steps, settings.engine, engine)]
    return text, tuple(dict.fromkeys(notes))


def written(steps: Sequence[Step], engine: Engine) -> tuple[str, list[str]]:
    """Steps that the engine has, in its own form, with whatever it would turn on unasked switched off."""
    form = form_of(engine)
    fields = request_for(steps, engine, ordered=True).fields
    off = request_for(off_steps(engine.hidden), engine).fields
    fields |= {key: value for key, value in off.items() if key not in fields}
    notes = [note for step in steps for note in _value_notes(step, engine)]
    notes += [*form.notes(steps), *dropped_notes(Settings(tuple(steps), engine))]
    return form.write(fields) + "\n", notes


def effective_order(steps: Iterable[Step], engine: Engine) -> list[Step]:
    """Where each cut measures the whole distribution, the result is that of running top-p first."""
    steps = list(steps)
    cuts = [at for at, step in enumerate(steps) if step.sampler.cuts]
    if engine.rules.joint_cuts:
        joint = sorted((steps[at] for at in cuts), key=lambda step: step.name != "top_p")
        for at, step in zip(cuts, joint, strict=True):
            steps[at] = step
    return steps


def clipped_bias(step: Step, engine: Engine) -> Iterator[str]:
    is_limited = step.sampler.names_tokens and step.name not in engine.writers
    if is_limited and any(abs(by) > LARGEST_BIAS for _, by in step.value):
        yield (
            f"{engine.title} takes a bias from -100 to 100, so a larger one or a ban is written as that limit"
        )


def refused_in_writing(step: Step, engine: Engine) -> Iterable[str]:
    """Every format has a way to ask for greedy, even where a temperature of 0 is refused."""
    return () if step.name == "temperature" and not step.value else refusals(step, engine)


def _value_notes(step: Step, engine: Engine) -> Iterator[str]:
    title = engine.title
    if step.sampler.names_tokens:
        yield "The bias names tokens by index, which is the model's token id only with its whole vocabulary"
        yield from clipped_bias(step, engine)
        return
    yield from (f"{title} will refuse {refusal}" for refusal in refused_in_writing(step, engine))
    if step.value > HOTTEST:
        yield f"A temperature of {number_text(step.value)} is written as {HOTTEST:.0f}"
    if is_too_cold(step, engine):
        yield f"{title} raises this temperature to {engine.rules.lowest_temperature}"


def _order_notes(steps: Sequence[Step], source: Engine, target: Engine) -> Iterator[str]:
    steps = effective_order(steps, source)
    run = effective_order(as_run(steps, target), target)
    if not is_modelled(target):
        yield from unpublished_order(steps, target)
    elif reordered(steps, [step.name for step in run]) != (run, []):
        yield (
            f"{target.title} cannot keep this order: it runs {sampler_labels(run)}, so the result can differ."
            f" `logitlab port --to {target.name}` finds values that make up for it"
        )


def unpublished_order(steps: Sequence[Step], target: Engine) -> Iterator[str]:
    backwards = list(reversed(steps))
    if reordered(steps, [step.name for step in backwards]) != (backwards, []):
        yield f"{target.title} does not say in what order it runs its samplers, and a request cannot set it"
