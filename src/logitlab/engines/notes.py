"""What an engine would object to in a chain."""

from logitlab.sampling.settings import Settings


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
