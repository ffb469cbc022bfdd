"""A chain in words: its values, why a step did nothing, and what an engine or a source would object to."""

import math

from logitlab.display.numbers import counted, percent
from logitlab.sampling.catalog import SAMPLERS, TEMPERATURES
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import Step, number_text
from logitlab.sampling.theory import Theory


def temperature_name(value: float) -> str:
    return "greedy" if value == 0 else "uniform" if value == math.inf else ""


def cut_label(name: str | None) -> str:
    return SAMPLERS[name].label if name in SAMPLERS else name or ""


def value_label(step: Step) -> str:
    if step.is_off and step.name not in TEMPERATURES:
        return "off"
    if step.name == "logit_bias":
        return counted(len(step.value), "token")
    if step.sampler.range.whole:
        return number_text(step.value)
    two_places = step.value < 100 and round(step.value, 2) == step.value and step.value
    return f"{step.value:.2f}" if two_places else f"{step.value:.4g}"


def chain_label(settings: Settings, theory: Theory | None = None) -> str:
    """The steps that run, in order; with `theory`, what each kept and removed."""
    stages = {stage.step.name: stage for stage in theory.stages} if theory else {}
    labels = []
    for step in settings.active:
        details = [f"{key} {value:g}" for key, value in step.options]
        if step.name == "temperature" and temperature_name(step.value):
            details.append(temperature_name(step.value))
        if step.is_default:
            details.append(f"{settings.engine.name} default")
        if (stage := stages.get(step.name)) and stage.kept < stage.entered:
            details.append(f"kept {stage.kept:,}, removed {percent(stage.removed)}")
        labels.append(
            f"{step.sampler.label} {value_label(step)}" + (f" ({'; '.join(details)})" if details else "")
        )
    return " > ".join(labels) or "temperature 1.00, no cuts"
