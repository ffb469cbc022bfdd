import math

import numpy as np
import pytest

from logitlab.core.candidates import Candidates
from logitlab.engines import ENGINES
from logitlab.errors import Cancelled
from logitlab.sampling.catalog import SAMPLERS
from logitlab.sampling.engine import NO_ENGINE
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import make_step, parse_chain
from logitlab.text.score import by_certainty, score
from logitlab.text.source import Chosen, Position, Source, text_pieces
from logitlab.text.walk import history_at

ABC = ("a", "b", "c")


def at(probs, index, **fields):
    return Position(ABC, np.log(probs) + 5, chosen=Chosen(ABC[index], index), **fields)


def top_two(chosen):
    return Position(("a", "b"), np.log([0.3, 0.1]), "logprobs", 0.4, chosen)


def scored(positions, chain=""):
    return score(Source("text", tuple(positions)), Settings(parse_chain(chain)))


TEXT = (at([0.5, 0.25, 0.25], 0), at([0.5, 0.25, 0.25], 2))


def test_the_probability_of_a_text_is_the_product():
    result = scored([*TEXT, Position(ABC, np.zeros(3))])
    assert [math.exp(token.raw_running) for token in result.tokens] == pytest.approx([0.5, 0.125])
    assert result.raw.perplexity == pytest.approx(math.sqrt(8))
    assert result.current == result.raw


def test_each_change_of_settings_rescores():
    for chain, expected in [("temperature=0.5", 1 / 9), ("temperature=inf", 1 / 9), ("temperature=1", 1 / 8)]:
        assert math.exp(scored(TEXT, chain).current.logprob_nats) == pytest.approx(expected)
    assert scored(TEXT, "temperature=0.5").tokens[0].logprob == pytest.approx(math.log(2 / 3))


def test_a_cut_token_makes_the_text_impossible():
    result = scored(TEXT, "top_k=2")
    assert [token.cut_by for token in result.tokens] == [None, "top_k"]
    assert (result.current.logprob_nats, result.current.perplexity) == (-math.inf, math.inf)


def test_penalties_see_the_prompt_and_the_earlier_tokens():
    even = [1 / 3] * 3
    result = scored([at(even, 1, prompt_ids=(0,)), at(even, 1)], f"presence_penalty={math.log(2)}")
    assert [math.exp(token.logprob) for token in result.tokens] == pytest.approx([0.4, 0.25])


@pytest.mark.parametrize("engine", [NO_ENGINE, *ENGINES.values()], ids=lambda engine: engine.name)
def test_scoring_agrees_with_the_chain_on_ties_and_bans(engine):
    random = np.random.default_rng(3)
    names = [name for name in SAMPLERS if SAMPLERS[name].sweep]
    for _ in range(120):
        logits = random.choice([-np.inf, -1, 0, 0.5, 2, 2.25], 9).astype(np.float32)
        index = int(random.integers(9))
        steps = (
            make_step(n, random.choice(SAMPLERS[n].sweep)) for n in random.choice(names, 3, replace=False)
        )
        settings = Settings(tuple(steps), engine)
        position = Position(tuple("abcdefghi"), logits, chosen=Chosen("", index), prompt_ids=(1, 2))
        source = Source("", (position,))
        theory = settings.run(Candidates.of(logits.astype(np.float64)), history_at(source, 0))
        (token,) = score(source, settings).tokens
        assert token.logprob == pytest.approx(theory.logprob(index))
        assert [token.cut_by] == theory.cut_by(np.array([index]))


def test_a_slice_is_raw_as_reported_and_conditional_under_samplers():
    positions = [
        top_two(Chosen("a", 0)),
        top_two(Chosen("z", None, -7.0)),
        top_two(Chosen("y", None, -9999.0)),
    ]
    result = scored(positions, "temperature=0.5")
    assert [token.raw_logprob for token in result.tokens] == [pytest.approx(math.log(0.3)), -7.0, None]
    assert [token.logprob for token in result.tokens] == [pytest.approx(math.log(0.9)), None, None]
    assert (result.raw.known, result.current.known) == (2, 1)
    assert "1 of the 3 tokens" in result.notes[0]
    assert "conditional" in result.notes[1]
    assert by_certainty(Source("", tuple(positions)))[0] == 2


def test_a_sampled_only_reply_has_no_score_under_samplers():
    only = Position(("a",), np.array([-2.0]), "logprobs", None, Chosen("a", 0, -2.0), alternatives=False)
    result = scored([only], "temperature=2")
    assert (result.raw.logprob_nats, result.current.logprob_nats, result.current.perplexity) == (
        -2,
        None,
        None,
    )
    assert "top_logprobs" in result.notes[0]


def test_a_bias_is_not_applied_across_different_lists():
    result = scored([top_two(Chosen("a", 0)), TEXT[1]], "logit_bias=2=-inf")
    assert result.current == result.raw
    assert "bias is left out" in result.notes[0]


def test_the_running_product_restarts_with_each_text():
    result = scored([*TEXT, at([0.5, 0.25, 0.25], 0, starts_text=True)])
    assert result.texts == 2
    assert [math.exp(token.running) for token in result.tokens] == pytest.approx([0.5, 0.125, 0.5])


def test_least_certain_goes_by_the_chosen_token_or_else_by_entropy():
    assert by_certainty(Source("", TEXT))[0] == 1
    rows = ([9.0, 0, 0], [1.0, 0, 0], [4.0, 0, 0])
    assert by_certainty(Source("", tuple(Position(ABC, np.array(row)) for row in rows)))[0] == 1


def test_split_characters_join_on_the_token_that_completes_them():
    head, tail = Chosen(" \\xe2\\x89", piece=b" \xe2\x89"), Chosen("\\x88", piece=b"\x88")
    assert text_pieces([head, tail, Chosen("!")]) == [" ", "≈", "!"]
    assert text_pieces([head, Chosen("\ud800"), tail]) == [" ", "\ufffd\ud800", "\ufffd"]


def test_scoring_can_be_cancelled():
    def cancel(*_):
        raise Cancelled

    with pytest.raises(Cancelled):
        score(Source("", TEXT), Settings.of(), cancel)
