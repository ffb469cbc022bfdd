"""Other accounts of draws that disagree with what was asked. The simplest one that fits is named."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from logitlab.audit.agreement import LEVEL, p_value, slope_p_value
from logitlab.audit.evidence import Evidence
from logitlab.audit.expectation import Expectation, cuts, expect
from logitlab.audit.hidden_cut import hidden_cut
from logitlab.audit.temperature import effective_temperature
from logitlab.engines import ENGINES
from logitlab.sampling.engine import Engine
from logitlab.sampling.settings import Settings

POOR_FIT = 1e-4
_OVERRIDE = "Look for a proxy, a launch flag or a model default that overrides the request"
_MODELFILE = "Ollama's OpenAI endpoints drop top_k and min_p: set them to 0 in a Modelfile, and send top_p 1"


@dataclass(frozen=True)
class Rival:
    explanation: str
    remedy: str
    settings: Settings


def best_rival(evidence: Evidence, asked: Expectation) -> tuple[str, str]:
    """The explanation and its remedy."""
    scored: list[tuple[float, Rival]] = []
    for tier in _tiers(evidence, asked):
        scored += [(p_value(evidence, _expect(evidence, rival.settings)), rival) for rival in tier]
        if any(p >= LEVEL for p, _ in scored):
            break
    p, rival = max(scored, key=lambda pair: pair[0])
    if p >= POOR_FIT:
        return rival.explanation, rival.remedy
    if evidence.identical:
        return (
            "every request identical (fixed seed or cache)",
            "Look for a response cache, or a seed fixed at launch or by a proxy",
        )
    return (
        "no simple explanation fits",
        "Look for a penalty, a bias, a grammar or another sampler that is on by default",
    )


def _expect(evidence: Evidence, settings: Settings) -> Expectation:
    return expect(evidence.listing, settings, evidence.noise)


def _tiers(evidence: Evidence, expectation: Expectation) -> Iterator[list[Rival]]:
    """From the accounts that assume least to those with most values fitted to the draws."""
    asked = expectation.settings
    if evidence.engine:
        yield list(_as_engine(asked, evidence.engine, is_known=True))
    remedy = f"{_OVERRIDE}. A fixed seed or a cache can look the same"
    yield [Rival("greedy: always the likeliest token", remedy, asked.with_value("temperature", 0))]
    if evidence.identical:
        return
    yield list(_ignored(asked))
    yield list(_reordered(asked))
    if not evidence.engine:
        guesses = (
            rival for engine in ENGINES.values() for rival in _as_engine(asked, engine, is_known=False)
        )
        # A cut beyond the list fits almost any draws, so it is no ground for naming an engine.
        yield [rival for rival in guesses if not any(_expect(evidence, rival.settings).unlisted)]
    cut, remedy = hidden_cut(evidence, asked), _cuts_off(evidence.engine)
    with_cut = [Rival(cut.text, remedy, cut.settings)] if cut else []
    other = _fitted_temperature(evidence, expectation)
    with_other = [Rival(other[0], _OVERRIDE, other[1])] if other else []
    # Either can account for too few unlisted draws, but only a temperature tilts the listed ones.
    is_tilted = slope_p_value(evidence, expectation) < LEVEL
    yield from (with_other, with_cut) if is_tilted else (with_cut, with_other)
    if not cut:
        return
    ignored = [("temperature ignored", asked.without("temperature"))] if asked.temperature != 1 else []
    other = _fitted_temperature(evidence, _expect(evidence, cut.settings))
    fitted = [(other[0], asked.with_value("temperature", other[1].temperature))] if other else []
    for text, settings in (*ignored, *fitted):
        if both := hidden_cut(evidence, settings):
            yield [Rival(f"{text}, and {both.text}", f"{remedy}. {_OVERRIDE}", both.settings)]


def _ignored(asked: Settings) -> Iterator[Rival]:
    for step in asked.active:
        remedy = f"Check that this endpoint takes {step.name}. {_OVERRIDE}"
        yield Rival(f"{step.sampler.label} ignored", remedy, asked.without(step.name))
    if len(asked.active) > 1:
        yield Rival("every setting ignored, temperature too", _OVERRIDE, Settings(()))


def _reordered(asked: Settings) -> Iterator[Rival]:
    if cuts(asked) and asked.temperature != 1 and asked.step("temperature"):
        far = len(asked.chain)
        for places, when, engine in ((far, "after", "llama.cpp"), (-far, "before", "vllm")):
            moved = asked.moved("temperature", places)
            if moved.active != asked.active:
                explanation = f"another order: temperature runs {when} the cuts, as in {engine}"
                yield Rival(explanation, f"Audit with --engine {engine} to expect that order", moved)


def _as_engine(asked: Settings, engine: Engine, is_known: bool) -> Iterator[Rival]:
    settings = asked.with_engine(engine)
    unasked = [step for step in settings.active if step.is_default]
    if settings.active == asked.active or not (unasked or is_known):
        return
    expect_it = f"audit with --engine {engine.name} to expect"
    if set(settings.active) == set(asked.active):
        order = ", ".join(step.sampler.label for step in settings.active)
        yield Rival(f"{engine.name}'s order: {order}", f"Nothing is hidden: {expect_it} that order", settings)
        return
    if not unasked:
        yield Rival("this server's own defaults (all off)", "Audit without --engine", settings)
        return
    values = ", ".join(f"{step.sampler.label} {step.value:g}" for step in unasked)
    if cuts(settings) and settings.active[-1].name == "temperature":
        values += "; temperature runs last"
    fields = ", ".join(f'"{step.name}": {step.sampler.off:g}' for step in unasked)
    remedy = _MODELFILE if is_known and engine.name == "ollama" else f"Send {fields} to switch them off"
    if engine.defaults != ENGINES[engine.name].defaults:
        yield Rival(f"this server's own defaults ({values})", remedy, settings)
    else:
        whose = f"{engine.name}'s defaults" if is_known else f"hidden cuts like the defaults of {engine.name}"
        yield Rival(f"{whose} ({values})", f"{remedy}, or {expect_it} them", settings)


def _fitted_temperature(evidence: Evidence, under: Expectation) -> tuple[str, Settings] | None:
    found = effective_temperature(evidence, under)
    if not found or not found.estimate:
        return None
    value = f"about {found.estimate:.2f}" if math.isfinite(found.estimate) else "infinite"
    return f"a different temperature, {value}", under.settings.with_value(
        "temperature", min(found.estimate, 1000)
    )


def _cuts_off(engine: Engine | None) -> str:
    if engine and engine.name == "ollama":
        return _MODELFILE
    return 'Send "top_k": 0, "top_p": 1, "min_p": 0 to switch the cuts off'
