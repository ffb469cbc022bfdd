"""What an engine would refuse, change or silently drop in a chain."""

from collections.abc import Iterator

from logitlab.sampling.engine import Engine
from logitlab.sampling.labels import sampler_labels
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import Step, number_text


def engine_notes(settings: Settings) -> list[str]:
    engine, notes = settings.engine, []
    for step in settings.chain:
        label = step.sampler.label
        if step.bypassed or step.is_off:
            continue
        if step.name not in engine.order:
            notes.append(f"{engine.name} has no {label} sampler, so it is left out")
            continue
        notes += [f"{engine.name} would refuse {refusal}" for refusal in refusals(step, engine)]
        if is_too_cold(step, engine):
            notes.append(f"{engine.name} raises this temperature to {engine.rules.lowest_temperature:g}")
        if step.sampler.names_tokens and any(abs(by) > engine.rules.largest_bias for _, by in step.value):
            notes.append(f"{engine.name} limits a bias to {engine.rules.largest_bias:g} either way")
        if "min_keep" in dict(step.options) and not engine.has_min_keep:
            notes.append(f"{engine.name} has no min_keep setting; logitlab still applies it to {label}")
    return [*notes, *dropped_notes(settings), *engine.traps(settings.active)]


def dropped_notes(settings: Settings) -> list[str]:
    if not settings.dropped:
        return []
    return [f"With Mirostat on, {settings.engine.name} silently drops {sampler_labels(settings.dropped)}"]


def is_too_cold(step: Step, engine: Engine) -> bool:
    return step.name == "temperature" and 0 < step.value < engine.rules.lowest_temperature


def refusals(step: Step, engine: Engine) -> Iterator[str]:
    """Each is what follows "would refuse"."""
    allowed = engine.accepts.get(step.name)
    if allowed and not allowed.low <= step.value <= allowed.high:
        yield f"{step.sampler.label} {number_text(step.value)}: it takes {allowed}"
    if step.name in engine.refuses_zero and step.value == 0:
        yield f"{step.sampler.label} 0: it must be above 0"
