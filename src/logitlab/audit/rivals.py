"""Other accounts of draws that disagree with what was asked. The simplest one that fits is named."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from logitlab.audit.agreement import AUDIT_LEVEL, main_p_value, slope_p_value
from logitlab.audit.evidence import BelowList, Evidence
from logitlab.audit.expectation import Expectation, cuts, is_default_penalty
from logitlab.audit.finding import Finding
from logitlab.audit.hidden_cut import cut_below_list, hidden_cut
from logitlab.audit.known_server import KnownServer, off_fields
from logitlab.audit.temperature import effective_temperature
from logitlab.engines import ENGINES, unrecognised
from logitlab.sampling.catalog import COMMON, SAMPLERS
from logitlab.sampling.engine import Engine
from logitlab.sampling.labels import sampler_labels, step_label
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import Step, chain_text

POOR_FIT = 1e-4
_OVERRIDE = "Look for a proxy, a launch flag or a model default that overrides the request"


@dataclass(frozen=True)
class Rival:
    explanation: str
    remedy: str
    settings: Settings


def best_rival(evidence: Evidence, asked: Expectation) -> tuple[Finding, Expectation]:
    """With the theory that it names, or the one that was asked for if none fits."""
    scored: list[tuple[float, Rival]] = []
    for tier in _tiers(evidence, asked):
        scored += [(main_p_value(evidence, evidence.expect(rival.settings)), rival) for rival in tier]
        if any(p >= AUDIT_LEVEL for p, _ in scored):
            break
    p, rival = max(scored, key=lambda pair: pair[0])
    if p >= POOR_FIT:
        return Finding(rival.explanation, rival.remedy), evidence.expect(rival.settings)
    if evidence.identical:
        remedy = "Look for a response cache, or a seed fixed at launch or by a proxy"
        return Finding("every request identical (fixed seed or cache)", remedy), asked
    remedy = "Look for a penalty, a bias, a grammar or another sampler that is on by default"
    return Finding("no simple explanation fits", remedy), asked


def rival_below_list(evidence: Evidence, below: BelowList, asked: Settings) -> Finding:
    """For main draws that agree with theory, when the further ones reach too few new tokens."""
    for rival in _as_server(asked, evidence.server) if evidence.server else ():
        thins_tail = cuts(rival.settings) or any(map(is_default_penalty, rival.settings.active))
        if thins_tail and main_p_value(evidence, evidence.expect(rival.settings)) >= AUDIT_LEVEL:
            return Finding(rival.explanation, rival.remedy)
    further = Evidence(evidence.listed, below.counts, jitter=evidence.jitter)
    if slope_p_value(further, evidence.expect(Settings(()))) < POOR_FIT:
        return Finding("a fixed temperature: asking for 1 made no difference", _OVERRIDE)
    mass = 1 - below.unknown_mass + below.new / below.draws
    return Finding(cut_below_list(evidence, mass), _cuts_off(evidence, asked))


def _tiers(evidence: Evidence, expectation: Expectation) -> Iterator[list[Rival]]:
    """From the accounts that assume least to those with most values fitted to the draws."""
    asked = expectation.settings
    if evidence.server:
        yield from ([rival] for rival in _as_server(asked, evidence.server))
    remedy = f"{_OVERRIDE}. A fixed seed or a cache can look the same"
    yield [Rival("greedy: always the likeliest token", remedy, asked.with_value("temperature", 0))]
    if evidence.identical:
        return
    yield list(_ignored(asked))
    yield list(_reordered(asked))
    if not evidence.server:
        guesses = (rival for engine in ENGINES.values() for rival in _like_engine(asked, engine))
        # A cut beyond the list fits almost any draws, so it is no ground for naming an engine.
        yield [rival for rival in guesses if not any(evidence.expect(rival.settings).unlisted)]
    cut, remedy = hidden_cut(evidence, asked), _cuts_off(evidence, asked)
    with_cut = [Rival(cut.text, remedy, cut.settings)] if cut else []
    other = _fitted_temperature(evidence, expectation)
    with_other = [other] if other else []
    # Either can account for too few unlisted draws, but only a temperature tilts the listed ones.
    is_tilted = slope_p_value(evidence, expectation) < AUDIT_LEVEL
    yield from (with_other, with_cut) if is_tilted else (with_cut, with_other)
    if not cut:
        return
    tempered = [("temperature ignored", asked.without("temperature"))] if asked.temperature != 1 else []
    if other := _fitted_temperature(evidence, evidence.expect(cut.settings)):
        tempered.append((other.explanation, asked.with_value("temperature", other.settings.temperature)))
    for text, settings in tempered:
        if both := hidden_cut(evidence, settings):
            remedies = ". ".join(dict.fromkeys((remedy, _OVERRIDE)))
            yield [Rival(f"{text}, and {both.text}", remedies, both.settings)]


def _ignored(asked: Settings) -> Iterator[Rival]:
    for step in asked.active:
        remedy = f"Check that this endpoint takes {step.name}. {_OVERRIDE}"
        yield Rival(f"{step.sampler.label} ignored", remedy, asked.without(step.name))
    if len(asked.active) > 1:
        yield Rival("every setting ignored, temperature too", _OVERRIDE, Settings(()))


def _reordered(asked: Settings) -> Iterator[Rival]:
    if cuts(asked) and asked.temperature != 1 and asked.step("temperature"):
        for places, when in ((len(asked.chain), "after"), (-len(asked.chain), "before")):
            moved = asked.moved("temperature", places)
            if moved.active != asked.active:
                remedy = f"Audit with --chain {chain_text(moved.active)} to expect that order"
                yield Rival(f"another order: temperature runs {when} the cuts", remedy, moved)


def _as_server(asked: Settings, server: KnownServer) -> Iterator[Rival]:
    """What this server is known to do with the request, where that is not what was expected of it."""
    title, dropped = server.own.title, server.dropped(asked)
    is_stock = server.own.defaults == server.stock.defaults
    for settings in server.really_runs(asked):
        if settings.active == asked.active:
            continue
        unasked = [step for step in settings.active if step.is_default]
        values = _defaults_text(settings, unasked)
        names = [step.name for step in unasked]
        if dropped:
            explanation = f"{title} drops {' and '.join(map(step_label, dropped))} on this endpoint"
            explanation += f", and applies its defaults ({values})" if unasked else ""
            yield Rival(explanation, server.switch_off(names, asked), settings)
        elif unasked and set(settings.active) != set(asked.active):
            whose = f"{title}'s defaults" if is_stock else "this server's own defaults"
            remedy = server.switch_off(names, asked)
            if is_stock and server.own.name in ENGINES:
                remedy += f", or audit with --engine {server.own.name} to expect them"
            yield Rival(f"{whose} ({values})", remedy, settings)
        elif asked.engine.name != server.own.name:
            what = "order" if set(settings.active) == set(asked.active) else "own chain"
            order = sampler_labels(settings.active) or "all off"
            yield Rival(f"{title}'s {what}: {order}", "Audit without --engine", settings)
        elif not unasked:
            yield Rival("this server's own defaults (all off)", "Audit without --engine", settings)


def _like_engine(asked: Settings, engine: Engine) -> Iterator[Rival]:
    settings = asked.with_engine(engine)
    unasked = [step for step in settings.active if step.is_default]
    if unasked and settings.active != asked.active:
        switch_off = off_fields([step.name for step in unasked], unrecognised.ENGINE)
        yield Rival(
            f"hidden cuts like the defaults of {engine.name} ({_defaults_text(settings, unasked)})",
            f"Send {switch_off}, or audit with --engine {engine.name} to expect them",
            settings,
        )


def _defaults_text(settings: Settings, unasked: list[Step]) -> str:
    values = ", ".join(map(step_label, unasked))
    is_last = cuts(settings) and settings.active[-1].sampler.is_temperature
    return f"{values}; temperature runs last" if is_last else values


def _fitted_temperature(evidence: Evidence, under: Expectation) -> Rival | None:
    found = effective_temperature(evidence, under)
    if not found or not found.estimate:
        return None
    value = f"about {found.estimate:.2f}" if math.isfinite(found.estimate) else "infinite"
    settings = under.settings.with_value("temperature", min(found.estimate, 1000))
    return Rival(f"a different temperature, {value}", _OVERRIDE, settings)


def _cuts_off(evidence: Evidence, asked: Settings) -> str:
    sent = {step.name for step in asked.given}
    if not (names := [name for name in COMMON if SAMPLERS[name].cuts and name not in sent]):
        return _OVERRIDE
    server = evidence.server
    return server.switch_off(names, asked) if server else f"Send {off_fields(names, unrecognised.ENGINE)}"
