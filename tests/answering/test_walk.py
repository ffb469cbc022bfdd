"""Leaving a vocabulary's tail unsorted changes no draw, for any sampler and engine."""

import numpy as np
import pytest

from logitlab.answering.walk import Walk
from logitlab.core.candidates import Candidates
from logitlab.core.distribution import Distribution
from logitlab.core.history import History
from logitlab.engines import ENGINES
from logitlab.sampling.catalog import SAMPLERS
from logitlab.sampling.engine import NO_ENGINE
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import parse_chain, usual_step
from logitlab.text.rankings import Ranking
from logitlab.text.source import Position, index_names

TOKENS = index_names(3000)
CUTS = ["temperature=0", "temperature=inf,top_k=40", "temperature=1.5,min_p=0.05", "min_p=1e-5"]


def position(digits):
    logits = np.random.default_rng(0).normal(0, 3, len(TOKENS)).round(digits).astype(np.float32)
    return Position(TOKENS, logits, prompt_ids=(5, 6, 5))


@pytest.mark.parametrize(
    "engine", [NO_ENGINE, ENGINES["llama.cpp"], ENGINES["ollama"]], ids=lambda engine: engine.name
)
@pytest.mark.parametrize("digits", [6, -1], ids=["distinct", "tied"])
def test_the_result_is_that_of_the_whole_sort(engine, digits):
    here = position(digits)
    whole, history = Candidates.of(here.logits), History(here.prompt_ids, 3, TOKENS)
    for cuts in map(parse_chain, CUTS):
        others = [name for name in SAMPLERS if name not in [step.name for step in cuts]]
        for first in [(), *((usual_step(name),) for name in others)]:
            settings = Settings((*first, *cuts), engine)
            found, expected = Walk(settings).theory(here), settings.run(whole, history)
            assert np.array_equal(found.indices, expected.indices), settings.active
            assert np.array_equal(found.probs, expected.probs), settings.active


def test_a_narrow_cut_never_sorts_the_tail():
    here = position(6)
    ranked = Ranking(here)
    Walk(Settings(parse_chain("temperature=0.7,min_p=0.05"))).theory(here, ranked)
    assert ranked.raw_logprob(7) == pytest.approx(Distribution(Candidates.of(here.logits)).logprob(7))
    assert "_sorted" not in vars(ranked)
