"""A chain in words: its values, why a step did nothing, and what an engine or a source would object to."""

import math

import numpy as np
from numpy.typing import ArrayLike

from logitlab.core.candidates import History
from logitlab.core.catalog import PENALTIES, SAMPLERS, TEMPERATURES
from logitlab.core.distribution import Distribution, Stage
from logitlab.core.samplers import Context, seen_tokens
from logitlab.core.settings import Settings
from logitlab.core.source import Position, Source
from logitlab.core.steps import Step, number_text
from logitlab.display.numbers import counted, percent

# These look at the whole distribution, so they cut a top-N list in the wrong place.
NEED_THE_TAIL = ("top_p", "top_n_sigma", "typical_p", "epsilon", "eta", "top_h", "xtc", "dynamic_temperature")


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


def chain_label(settings: Settings, theory: Distribution | None = None) -> str:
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


def idle_reasons(settings: Settings, theory: Distribution, history: History) -> dict[str, str]:
    """By sampler, why a step that is switched on changes nothing."""
    reasons = {stage.step.name: _idle_reason(stage, settings, theory, history) for stage in theory.stages}
    return {name: reason for name, reason in reasons.items() if reason}


def _idle_reason(stage: Stage, settings: Settings, theory: Distribution, history: History) -> str:
    step, label = stage.step, stage.step.sampler.label
    last_cut = next((each for each in theory.stages if each.kept == 1 < each.entered), None)
    cutter = "" if last_cut is None else last_cut.step.sampler.label
    if last_cut and last_cut.step.name in TEMPERATURES:
        cutter = "greedy temperature"
    if stage.entered == 1:
        return (
            f"{cutter} left one token before {label} ran"
            if cutter
            else f"{label} has only one token to act on"
        )
    if step.name in TEMPERATURES:
        if step.value and last_cut and last_cut is not stage:
            return f"{cutter} leaves one token after {label}"
        tied = step.value and not any(live.gaps[-1] for _, live in stage.before)
        return f"every token that reaches {label} has the same logit" if tied else ""
    if step.name in PENALTIES:
        rules = settings.engine.rules
        output_only = rules.counts_skip_prompt and step.name != "repetition_penalty"
        seen, _ = seen_tokens(Context(rules, history), output_only)
        if not history.indices:
            return f"{label} has no token history to act on"
        if output_only and history.prompt_length == len(history.indices):
            return f"{settings.engine.name}'s {label} penalty skips the prompt"
        return "" if _any_in_play(stage, seen) else f"no token of the history reaches {label}"
    if step.name == "logit_bias":
        biased = [index for index, amount in step.value if amount]
        return "" if _any_in_play(stage, biased) else "no biased token reaches logit bias"
    if stage.removed or stage.kept < stage.entered:
        return ""
    if stage.entered <= step.all_options.get("min_keep", 1):
        return f"{label} cuts nothing: min_keep holds all {stage.entered:,} tokens"
    if step.name == "top_k":
        if stage.entered > step.value:
            return f"top-k cuts nothing: {settings.engine.name} keeps tied tokens"
        return f"top-k cuts nothing: only {stage.entered:,} tokens reach it"
    if step.name == "xtc":
        return "XTC cuts nothing: it needs two tokens above a threshold of at most 0.5"
    return f"{label} cuts nothing: all {stage.entered:,} tokens pass it"


def _any_in_play(stage: Stage, indices: ArrayLike) -> bool:
    return any((live.find(np.asarray(indices, np.int64)) >= 0).any() for _, live in stage.before)


def engine_notes(settings: Settings) -> list[str]:
    """What the chosen engine lacks, would refuse or would change."""
    engine, notes = settings.engine, []
    for step in settings.chain:
        label = step.sampler.label
        if step.bypassed or step.is_off:
            continue
        if step.name not in engine.order:
            notes.append(f"{engine.name} has no {label} sampler, so it is left out")
            continue
        allowed = engine.accepts.get(step.name)
        if allowed and not allowed.low <= step.value <= allowed.high:
            notes.append(f"{engine.name} would refuse {label} {step.value:g}: it takes {allowed}")
        if step.name in engine.refuses_zero and step.value == 0:
            notes.append(f"{engine.name} would refuse {label} 0: it must be above 0")
        if step.name == "temperature" and 0 < step.value < engine.rules.lowest_temperature:
            notes.append(f"{engine.name} raises this temperature to {engine.rules.lowest_temperature:g}")
        if step.name == "logit_bias" and any(abs(a) > engine.rules.largest_bias for _, a in step.value):
            notes.append(f"{engine.name} limits a bias to {engine.rules.largest_bias:g} either way")
        if "min_keep" in dict(step.options) and not engine.has_min_keep:
            notes.append(f"{engine.name} has no min_keep setting; logitlab still applies it to {label}")
    return notes


def coverage_label(position: Position) -> str:
    """Empty for a whole distribution."""
    if not position.is_slice:
        return ""
    return "unknown mass" if position.covered is None else f"{percent(position.covered)} of the mass"


def source_warnings(source: Source, position: Position, settings: Settings) -> list[str]:
    """Where a sampler needs something that the source does not hold."""
    notes = []
    for step in settings.active:
        if position.is_slice and step.name in NEED_THE_TAIL:
            notes.append(f"{step.sampler.label} needs the unlisted tail, so a real engine would differ")
        if step.name == "repetition_penalty" and position.values != "logits":
            notes.append(f"The repetition penalty needs true logits, and these are {position.values}")
    if source.processed and settings.active:
        notes.append("These values were recorded after sampling, so the samplers now run a second time")
    if position.is_slice:
        listed = counted(len(position.tokens), "listed token")
        notes.append(f"Results are conditional on the {listed} ({coverage_label(position)})")
    return notes
