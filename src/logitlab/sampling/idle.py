"""Why a step that is switched on changes nothing."""

import numpy as np
from numpy.typing import ArrayLike

from logitlab.core.candidates import History
from logitlab.sampling.catalog import PENALTIES, TEMPERATURES
from logitlab.sampling.samplers import Context, seen_tokens
from logitlab.sampling.settings import Settings
from logitlab.sampling.theory import Stage, Theory


def idle_reasons(settings: Settings, theory: Theory, history: History) -> dict[str, str]:
    """By sampler, why a step that is switched on changes nothing."""
    reasons = {stage.step.name: _idle_reason(stage, settings, theory, history) for stage in theory.stages}
    return {name: reason for name, reason in reasons.items() if reason}


def _idle_reason(stage: Stage, settings: Settings, theory: Theory, history: History) -> str:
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
