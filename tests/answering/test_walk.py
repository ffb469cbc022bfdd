"""Leaving a vocabulary's tail unsorted changes no answer and no diff, for any sampler and engine."""

import numpy as np
import pytest

from logitlab.answering.walk import Walk
from logitlab.core.candidates import Candidates
from logitlab.core.distribution import Distribution
from logitlab.core.history import History
from logitlab.engines import ENGINES
from logitlab.sampling.engine import NO_ENGINE
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import parse_chain, usual_step
from logitlab.text.diff.row import LONG, Row
from logitlab.text.rankings import Ranking
from logitlab.text.source import Position, index_names

TOKENS = index_names(LONG + 8)
CUTS = [
    "temperature=0",
    "temperature=inf,top_k=40",
    "temperature=1.5,min_p=0.05",
    "min_p=1e-5",
    "top_k=100",
    "top_p=0.6",
]


def position(digits):
    logits = np.random.default_rng(0).normal(0, 3, len(TOKENS)).round(digits).astype(np.float32)
    return Position(TOKENS, logits, prompt_ids=(5, 6, 5))


@pytest.mark.parametrize("engine", [NO_ENGINE, *ENGINES.values()], ids=lambda engine: engine.name)
@pytest.mark.parametrize("digits", [6, -1], ids=["distinct", "tied"])
def test_the_result_is_that_of_the_whole_sort(engine, digits):
    here = position(digits)
    whole, history = Candidates.of(here.logits), History(here.prompt_ids, 3, TOKENS)
    row, ranked = Row(here.logits), Ranking(here)
    for cuts in map(parse_chain, CUTS):
        others = [usual_step(name) for name in engine.order if name not in [step.name for step in cuts]]
        for chain in [cuts, *((other, *cuts) for other in others), *((*cuts, other) for other in others)]:
            settings = Settings(chain, engine)
            expected = settings.run(whole, history)
            for found in (Walk(settings).theory(here, ranked), row.run(settings, history)):
                assert np.array_equal(found.indices, expected.indices), settings.active
                assert np.array_equal(found.probs, expected.probs), settings.active


@pytest.mark.parametrize("chain", ["temperature=0.7,min_p=0.05", "top_k=40,top_p=0.9,temperature=0.8"])
def test_a_narrow_cut_never_sorts_the_tail(chain):
    here = position(6)
    ranked = Ranking(here)
    Walk(Settings(parse_chain(chain))).theory(here, ranked)
    assert ranked.raw_logprob(7) == pytest.approx(Distribution(Candidates.of(here.logits)).logprob(7))
    assert "_sorted" not in vars(ranked)


@pytest.mark.parametrize("engine", ENGINES.values(), ids=lambda engine: engine.name)
@pytest.mark.parametrize("values", ["top_p=0.7", "top_k=100,top_p=0.3"])
def test_a_diff_keeps_the_same_tokens_of_a_flat_and_large_vocabulary(engine, values):
    row = Row(np.random.default_rng(0).normal(0, 2.2, 70_000).astype(np.float32))
    settings = Settings(parse_chain(values), engine)
    assert row.run(settings, History()).kept == settings.run(row.live, History()).kept
