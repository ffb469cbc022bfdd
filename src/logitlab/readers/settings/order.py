"""The chain that a stanza's steps make, in the order that the stanza or its engine gives."""

import re
from collections.abc import Mapping
from dataclasses import replace

from logitlab.engines.fields import as_run, stage_list
from logitlab.errors import LogitlabError
from logitlab.readers.settings.stanza import Stanza
from logitlab.readers.settings.vocabulary import order_fields
from logitlab.sampling.engine import Engine, Ordering
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import Step

Stage = str | int
_TEMPERATURES = ("temperature", "dynamic_temperature", "smoothing")  # what `temperature_last` moves


def engines_ordered(stanza: Stanza) -> list[Engine]:
    """Those for which the stanza gives an order. A SillyTavern preset gives three."""
    has_switch = stanza.completes_order and "temperature_last" in stanza.fields
    return [
        engine
        for key, engine in order_fields().items()
        if stanza.fields.get(key) is not None
        or (has_switch and engine.ordering and engine.ordering.takes_temperature_last)
    ]


def arranged(
    steps: Mapping[str, Step], stanza: Stanza, engine: Engine, ordered_for: Engine | None, notes: list[str]
) -> Settings:
    """`ordered_for` is the engine whose list in the stanza is followed, if there is one."""
    settings = Settings.of(steps.values(), engine)
    lister = ordered_for or engine
    if ordering := lister.ordering:
        stages = _stages(stanza, lister, ordering, steps, notes)
        had = [step for step in settings.chain if step.name in lister.order]
        listed = [step for step in had if ordering.stages.get(step.name, stages[0]) in stages]
        notes.extend(
            f"{step.sampler.label} is set but not listed in {ordering.key}, so it does not run"
            for step in had
            if step not in listed and not (step.is_off or step.is_default)
        )
        others = [step for step in settings.chain if step not in had]
        settings = replace(settings, chain=(*as_run(listed, lister, stages), *others))
    obeys_switch = ordering.takes_temperature_last if ordering else not stanza.completes_order
    if obeys_switch and stanza.fields.get("temperature_last"):
        chain = sorted(settings.chain, key=lambda step: step.name in _TEMPERATURES)
        settings = replace(settings, chain=tuple(chain))
    return settings


def _stages(
    stanza: Stanza, engine: Engine, ordering: Ordering, steps: Mapping[str, Step], notes: list[str]
) -> list[Stage]:
    usual = stage_list([name for name in engine.order if name not in ordering.opt_in], engine)
    given = stanza.fields.get(ordering.key)
    if given is None:
        return usual
    listed = _listed(given, ordering)
    known = set(ordering.stages.values())
    running = {ordering.stages.get(name) for name, step in steps.items() if not step.is_off}
    if not stanza.completes_order:  # a front end's list has the names of every version of the engine
        for stage in dict.fromkeys(listed):
            if stage in running and listed.count(stage) > 1:
                notes.append(f"{ordering.key} lists {stage} twice, and only its first place is modelled")
            elif stage not in known and not ordering.unlisted_run:
                notes.append(f"{ordering.key} lists {stage!r:.40}, which logitlab does not model")
        notes.extend(
            f"{ordering.key} lists {name}, but its value is not given, so it is taken as off"
            for name in ordering.opt_in
            if ordering.stages[name] in listed and name not in steps
        )
    stages = list(dict.fromkeys(listed))
    for at, stage in enumerate(usual):
        if stage not in stages and stanza.completes_order:
            stages.insert(at, stage)
        elif stage not in stages and ordering.unlisted_run:
            stages.append(stage)
    return stages or [""]


def _listed(given: object, ordering: Ordering) -> list[Stage]:
    is_numbered = isinstance(next(iter(ordering.stages.values())), int)
    names = [name for name in re.split(r"[;,\s]+", given) if name] if isinstance(given, str) else given
    if not isinstance(names, list) or any(type(name) is not (int if is_numbered else str) for name in names):
        raise LogitlabError(f"{ordering.key} must be a list of {'numbers' if is_numbered else 'names'}")
    if is_numbered:
        return names
    return [ordering.aliases.get(name, name) for name in (name.strip().replace("-", "_") for name in names)]
