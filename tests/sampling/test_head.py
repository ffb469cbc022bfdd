"""Leaving a vocabulary's tail unsorted changes no result, for any sampler and engine."""

import numpy as np
import pytest

from logitlab.core.candidates import Candidates
from logitlab.core.distribution import Distribution
from logitlab.core.history import History
from logitlab.engines import ENGINES
from logitlab.examples import load_example
from logitlab.sampling.catalog import SAMPLERS
from logitlab.sampling.engine import NO_ENGINE
from logitlab.sampling.idle import idle_reasons
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import make_step, parse_chain, usual_step
from logitlab.text.rankings import LARGE, Ranking

(FLAT,) = load_example("gpt2-flat").positions
CUTS = ["temperature=0", "temperature=inf,top_k=40", "temperature=1.5,min_p=0.05", "top_k=100", "top_p=0.6"]


def comparison(logits):
    """A check of any settings, with a history of likely and unlikely tokens that ends in a repeat."""
    whole, ranked = Candidates.of(logits), Ranking(logits)
    likely, middling, rare = whole.indices[[1, 900, -5]].tolist()
    history = History((likely, middling, rare, 7, likely, middling), 3)
    some = np.array([likely, middling, rare, *whole.indices[[0, 5000]], logits.argmin()])

    def compare(settings):
        expected, found = settings.run(whole, history), ranked.run(settings, history)
        assert np.array_equal(found.indices, expected.indices), settings.active
        np.testing.assert_allclose(found.probs, expected.probs, rtol=1e-9, err_msg=str(settings.active))
        assert idle_reasons(settings, found) == idle_reasons(settings, expected)
        for ours, theirs in zip(found.stages, expected.stages, strict=True):
            assert (ours.entered, ours.kept) == (theirs.entered, theirs.kept), ours.step
            assert ours.removed == pytest.approx(theirs.removed, rel=1e-9), ours.step
            np.testing.assert_allclose(ours.shifts(some), theirs.shifts(some), rtol=1e-6)
        scored = ranked.run(settings, history, scoring=True)
        np.testing.assert_allclose(scored.logprobs_of(some), expected.logprobs_of(some), rtol=1e-9)
        assert found.cut_by(some) == scored.cut_by(some) == expected.cut_by(some), settings.active
        for index in some[[0, 4]].tolist():
            assert dict(scored.state_after(index)) == pytest.approx(dict(expected.state_after(index)))

    return compare


@pytest.mark.parametrize("sampler", SAMPLERS.values(), ids=SAMPLERS)
def test_every_sampler_on_flat_real_logits(sampler):
    compare = comparison(FLAT.logits)
    rare = int(FLAT.logits.argmin())
    values = sampler.sweep or [{rare: 40}, {rare: -np.inf}, {rare: 15, int(FLAT.logits.argmax()): -np.inf}]
    for value in [*values, *([-30] if sampler.range.low == -100 else [])]:
        step = make_step(sampler.name, value, **dict(usual_step(sampler.name).options))
        compare(Settings((step,)))
        if sampler.name not in ("temperature", "top_p"):
            compare(Settings((step, *parse_chain("temperature=0.8,top_p=0.7"))))


@pytest.mark.parametrize("engine", [NO_ENGINE, *ENGINES.values()], ids=lambda engine: engine.name)
@pytest.mark.parametrize("digits", [6, 0], ids=["distinct", "tied"])
def test_every_engines_rules_beside_a_cut(engine, digits):
    compare = comparison(np.random.default_rng(0).normal(0, 3, LARGE).round(digits).astype(np.float32))
    for cuts in map(parse_chain, CUTS):
        compare(Settings(cuts, engine))
        for other in (usual_step(name) for name in engine.order if name not in [step.name for step in cuts]):
            compare(Settings((other, *cuts) if digits else (*cuts, other), engine))


@pytest.mark.parametrize("engine", ENGINES.values(), ids=lambda engine: engine.name)
def test_top_p_after_top_k_measures_the_mass_that_the_engine_does(engine):
    comparison(FLAT.logits)(Settings(parse_chain("top_k=100,top_p=0.3"), engine))


def normal(seed=0):
    return np.random.default_rng(seed).normal(0, 3, LARGE)


ODD_LOGITS = {
    "masked": np.where(normal(1) < 0, -np.inf, normal()),
    "masked by the lowest float": np.where(normal(1) < 0, np.finfo(np.float64).min, normal()),
    "tied at the top": np.minimum(normal(), 2),
    "far apart": normal() * 300,
    "huge": normal() * 1e200,
}


@pytest.mark.parametrize("logits", ODD_LOGITS.values(), ids=ODD_LOGITS)
def test_logits_that_no_model_gives(logits):
    compare = comparison(np.concatenate([logits, logits - 1]))
    for chain in [*CUTS, "temperature=0.01,top_p=0.9", "frequency_penalty=100,temperature=2,top_p=0.5"]:
        compare(Settings(parse_chain(chain)))


def test_decimals_that_a_bonus_makes_equal_rank_as_in_a_whole_sort():
    logits, history = normal().round(1), History(range(0, LARGE, 60))
    for bonus in (4.1, 6.3, 7.7, 9.9):
        settings = Settings(parse_chain(f"presence_penalty=-{bonus},top_k=100"))
        found, expected = Ranking(logits).run(settings, history), settings.run(Candidates.of(logits), history)
        assert found.indices.tolist() == expected.indices.tolist()


def test_a_penalty_on_the_whole_head_lets_the_tail_lead():
    logits, settings = normal(), Settings(parse_chain("frequency_penalty=100,top_k=3"))
    order = np.argsort(-logits)
    theory = Ranking(logits).run(settings, History(order[:700].tolist() * 9))
    assert theory.indices.tolist() == order[700:703].tolist()


@pytest.mark.parametrize(
    ("chain", "scoring"),
    [
        ("temperature=0.7,min_p=0.05", False),
        ("repetition_penalty=1.1,top_k=40,typical_p=0.9,temperature=0.8", False),
        ("temperature=0.8,top_p=0.9", False),
        ("presence_penalty=1,temperature=0.7", True),
    ],
)
def test_usual_settings_never_sort_the_tail(chain, scoring, monkeypatch):
    ranked, raw = Ranking(FLAT.logits), Distribution(Candidates.of(FLAT.logits))
    monkeypatch.setattr(Candidates, "of", pytest.fail)
    ranked.run(Settings(parse_chain(chain)), History((3, 4)), scoring)
    assert ranked.raw_logprob(7) == pytest.approx(raw.logprob(7))
