"""Other accounts of draws that disagree with what was asked. The simplest one that fits is named."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from logitlab.core.audit.agreement import LEVEL, p_value
from logitlab.core.audit.evidence import Evidence
from logitlab.core.audit.expectation import Expectation, cuts, expect
from logitlab.core.audit.hidden_cut import hidden_cut
from logitlab.core.audit.temperature import effective_temperature
from logitlab.core.engines import ENGINES, Engine
from logitlab.core.settings import Settings

POOR_FIT = 1e-4
_OVERRIDE = "Look for a proxy, a launch flag or a model default that overrides the request"
_MODELFILE = "Ollama's OpenAI endpoints drop top_k and min_p: set them to 0 in a Modelfile, and send top_p 1"


@dataclass(frozen=True)
class Rival:
    explanation: str
    remedy: str
    settings: Settings | None = None


IDENTICAL = Rival(
    "every request identical (fixed seed or cache)",
    "Look for a response cache, or a seed fixed at launch or by a proxy",
)
UNEXPLAINED = Rival(
    "no simple explanation fits",
    "Look for a penalty, a bias, a grammar or another sampler that is on by default",
)


def best_rival(evidence: Evidence, asked: Expectation) -> Rival:
    scored: list[tuple[float, Rival]] = []
    for tier in _tiers(evidence, asked):
        for rival in tier:
            assert rival.settings
            scored.append((p_value(evidence, _expect(evidence, rival.settings)), rival))
        if scored and max(p for p, _ in scored) >= LEVEL:
            break
    p, rival = max(scored, key=lambda pair: pair[0])
    return rival if p >= POOR_FIT else UNEXPLAINED


def _expect(evidence: Evidence, settings: Settings) -> Expectation:
    return expect(evidence.listing, settings, evidence.noise)


def _tiers(evidence: Evidence, expectation: Expectation) -> Iterator[list[Rival]]:
    """From the accounts that assume least to those with most values fitted to the draws."""
    asked = expectation.settings
    if evidence.engine:
        yield list(_as_engine(asked, evidence.engine, "this server's"))
    remedy = f"{_OVERRIDE}. A fixed seed or a cache can look the same"
    yield [Rival("greedy: always the likeliest token", remedy, asked.with_value("temperature", 0))]
    if evidence.identical:
        return
    yield list(_ignored(asked))
    yield list(_reordered(asked))
    if not evidence.engine and not (evidence.unlisted and evidence.listing.raw.is_slice):
        # With unlisted draws any top-k beyond the list would fit, so an engine's name would be a guess.
        yield [rival for engine in ENGINES.values() for rival in _as_engine(asked, engine, "")]
    cut, remedy = hidden_cut(evidence, asked), _cuts_off(evidence.engine)
    yield [
        *_other_temperature(evidence, expectation, "", _OVERRIDE),
        *([Rival(cut.text, remedy, cut.settings)] if cut else []),
    ]
    if cut:
        yield list(
            _other_temperature(evidence, _expect(evidence, cut.settings), ", and a hidden cut", remedy)
        )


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


def _as_engine(asked: Settings, engine: Engine, whose: str) -> Iterator[Rival]:
    settings = asked.with_engine(engine)
    if settings.active == asked.active:
        return
    unasked = [step for step in settings.active if step.is_default]
    expect_it = f"audit with --engine {engine.name} to expect"
    if not unasked:
        order = ", ".join(step.sampler.label for step in settings.active) or "no sampler"
        yield Rival(f"{engine.name}'s order: {order}", f"Nothing is hidden: {expect_it} that order", settings)
        return
    values = ", ".join(f"{step.sampler.label} {step.value:g}" for step in unasked)
    if cuts(settings) and settings.active[-1].name == "temperature":
        values += "; temperature runs last"
    fields = ", ".join(f'"{step.name}": {step.sampler.off:g}' for step in unasked)
    remedy = _MODELFILE if engine.name == "ollama" else f"Send {fields} to switch them off"
    if engine.defaults != ENGINES[engine.name].defaults:
        yield Rival(f"{whose} own defaults ({values})", remedy, settings)
    else:
        yield Rival(f"{engine.name}'s defaults ({values})", f"{remedy}, or {expect_it} them", settings)


def _other_temperature(evidence: Evidence, under: Expectation, more: str, remedy: str) -> Iterator[Rival]:
    found = effective_temperature(evidence, under)
    if found and found.estimate:
        value = f"about {found.estimate:.2f}" if math.isfinite(found.estimate) else "infinite"
        settings = under.settings.with_value("temperature", min(found.estimate, 1000))
        yield Rival(f"a different temperature, {value}{more}", remedy, settings)


def _cuts_off(engine: Engine | None) -> str:
    if engine and engine.name == "ollama":
        return _MODELFILE
    return 'Send "top_k": 0, "top_p": 1, "min_p": 0 to switch the cuts off'
