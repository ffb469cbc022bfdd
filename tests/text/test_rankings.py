from weakref import WeakSet

import numpy as np
import pytest

from logitlab.core.candidates import Candidates
from logitlab.core.history import History
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import parse_chain
from logitlab.text import rankings
from logitlab.text.score import score
from logitlab.text.source import Chosen, Position, Source, index_names

TOKENS = index_names(9000)


def text(length, dtype=np.float32):
    rows = np.random.default_rng(length).normal(0, 3, (length, len(TOKENS))).astype(dtype)
    rows[:, 5], rows[:, 6], rows[:, 7] = -np.inf, 1e-30, 2e-30
    return tuple(Position(TOKENS, row, chosen=Chosen("", int(row.argmax()))) for row in rows)


@pytest.mark.parametrize("temperature", [0.01, 0.7, 1.3, 50])
@pytest.mark.parametrize("cut", ["top_p=1", "top_p=0.99"])
def test_a_long_tail_has_the_total_of_its_weights(temperature, cut):
    logits = np.random.default_rng(0).normal(0, 3, 70_000)
    chain = parse_chain(f"presence_penalty=2,temperature={temperature},{cut}")
    live = Settings(chain).run(Candidates.of(logits), History((3, int(logits.argmax())))).live
    assert live.log_total == pytest.approx(np.log1p(np.exp(live.gaps[1:]).sum()), rel=1e-13, abs=0)


def test_a_new_setting_finds_the_heads_ready(monkeypatch):
    source = Source("text", text(3))
    score(source, Settings(parse_chain("presence_penalty=0.3,temperature=0.7,top_k=40")))
    monkeypatch.setattr(rankings, "head_of", pytest.fail)
    monkeypatch.setattr(Candidates, "of", pytest.fail)
    assert score(source, Settings(parse_chain("presence_penalty=0.4,temperature=0.9"))).current.known == 3


def test_only_so_many_positions_stay_sorted_whole(monkeypatch):
    monkeypatch.setattr(rankings, "KEPT_TOKENS", 2 * len(TOKENS))
    monkeypatch.setattr(rankings._StoredRanking, "_keeping", WeakSet())
    source, sorts, sort = Source("text", text(5)), [], Candidates.of
    score(source, Settings(parse_chain("typical_p=0.9")))
    monkeypatch.setattr(Candidates, "of", lambda *given: sorts.append(1) or sort(*given))
    score(source, Settings(parse_chain("typical_p=0.8")))
    assert len(sorts) == 3


def test_one_more_token_runs_the_chain_once(monkeypatch):
    positions, settings = text(6), Settings(parse_chain("presence_penalty=0.3,mirostat_2=3"))
    score(Source("text", positions[:5]), settings)
    runs, run = [], rankings.Ranking.run
    monkeypatch.setattr(rankings.Ranking, "run", lambda *given: runs.append(1) or run(*given))
    score(Source("text", positions), settings)
    assert len(runs) == 1
