"""Why a step that is switched on changes nothing."""

from logitlab.sampling.settings import Settings
from logitlab.sampling.theory import Stage, Theory


def idle_reasons(settings: Settings, theory: Theory) -> dict[str, str]:
    """By sampler, why a step that is switched on changes nothing."""
    engine = settings.engine.name
    reasons = {
        step.name: f"{engine} drops {step.sampler.label} when Mirostat is on" for step in settings.dropped
    }
    for stage in theory.stages:
        reasons[stage.step.name] = _reason(stage, theory).format(
            label=stage.step.sampler.label, engine=engine
        )
    return {name: reason for name, reason in reasons.items() if reason}


def _reason(stage: Stage, theory: Theory) -> str:
    step, sampler, context = stage.step, stage.step.sampler, stage.context
    if sampler.needs.logits and not context.history.has_logits:
        return "{label} is not run: it needs true logits"
    last_cut = next((each for each in theory.stages if each.kept == 1 < each.entered), None)
    cutter = "" if last_cut is None else last_cut.step.sampler.label
    if last_cut and last_cut.step.sampler.is_temperature:
        cutter = "greedy temperature"
    if stage.entered == 1:
        return (
            cutter + " left one token before {label} ran"
            if cutter
            else "{label} has only one token to act on"
        )
    if sampler.is_temperature:
        if step.value and last_cut and last_cut is not stage:
            return cutter + " leaves one token after {label}"
        tied = step.value and not any(live.tail or live.gap_at(-1) for _, live in stage.before)
        return "every token that reaches {label} has the same logit" if tied else ""
    has_acted = (stage.kept < stage.entered or stage.removed) if sampler.cuts else not stage.changed_nothing
    if has_acted:
        return ""
    if sampler.reads_history and not context.history.seen:
        return "{label} has no token history to act on"
    if context.options.get("window") == 0:
        return "{label} has a window of 0 tokens; -1 is the whole history"
    if stage.entered <= context.min_keep:
        return f"{{label}} cuts nothing: min_keep holds all {stage.entered:,} tokens"
    if sampler.idle:
        return sampler.idle(stage.before[0][1], step.value, context)
    if sampler.cuts:
        return f"{{label}} cuts nothing: all {stage.entered:,} tokens pass it"
    return "{label} changes nothing here"
