import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import log_softmax, rel_entr, softmax

from logitlab.core.candidates import Candidates
from logitlab.core.information import total_variation
from logitlab.engines import engine_named
from logitlab.errors import LogitlabError
from logitlab.models.along import read_along
from logitlab.models.toy import ToyModel
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import parse_chain
from logitlab.text.diff.figures import diff
from logitlab.text.diff.vocabularies import logits_beside
from logitlab.text.source import Chosen, Position, Source, index_names
from logitlab.text.walk import history_at

RAW = Settings.of()
ABC = ("a", "b", "c")


def source(rows, tokens=None, text=None, prompt="", **fields):
    tokens = tokens or index_names(len(rows[0]))
    positions = [Position(tokens, np.asarray(row), **fields) for row in rows]
    for at, token in enumerate(text or ()):
        positions[at] = replace(positions[at], chosen=positions[at].choose(tokens.index(token)))
    return Source("s", (replace(positions[0], prompt=prompt), *positions[1:]))


def noisy_pair(count, width, dtype=np.float64):
    random = np.random.default_rng(1)
    first = random.normal(0, 3, (count, width))
    return first.astype(dtype), (first + random.normal(0, 0.5, first.shape)).astype(dtype)


@pytest.mark.parametrize(("width", "dtype"), [(7, np.float64), (20_000, np.float32)])
def test_figures_agree_with_scipy(width, dtype):
    first, second = noisy_pair(12, width, dtype)
    text = [str(index) for index in first.argmax(1)]
    result = diff(source(first, text=text), source(second, text=text), RAW.with_value("temperature", 0.7))
    first, second = first.astype(float), second.astype(float)
    kl = rel_entr(softmax(first, 1), softmax(second, 1)).sum(1)
    assert [result.kl_nats[key] for key in ("mean", "standard_error", "median", "max")] == pytest.approx(
        [kl.mean(), kl.std(ddof=1) / math.sqrt(12), np.median(kl), kl.max()], rel=1e-5
    )
    assert [each.position for each in result.worst] == np.argsort(-kl).tolist()
    assert result.same_top == result.by_temperature[0] == (first.argmax(1) == second.argmax(1)).mean()
    for heat, share in [(0.7, result.same_draw), (2.0, result.by_temperature[2.0])]:
        assert share == pytest.approx(
            np.minimum(softmax(first / heat, 1), softmax(second / heat, 1)).sum() / 12
        )
    expected = math.exp(-log_softmax(second, 1)[range(12), first.argmax(1)].mean())
    assert result.totals[1].perplexity == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    "chain",
    [
        "top_k=40,top_p=0.95,min_p=0.05,temperature=0.8",
        "temperature=0.6,top_p=0.9",
        "top_p=0.5,temperature=2",
        "top_p=0.999",
        "top_k=3000,top_p=0.6",
        "min_p=0.000001,top_k=30000",
        "typical=0.5",
        "dynamic_temperature=1:range=0.5,top_k=20",
        "repetition_penalty=1.5,top_k=5",
        "mirostat_2=3",
        "temperature=0",
    ],
)
def test_same_draw_is_what_the_whole_chain_gives_with_its_history(chain):
    rows, settings = noisy_pair(3, 70_000, np.float32), Settings(parse_chain(chain))
    rows[0][1:, rows[0][0].argmax()] += 14
    text = [str(rows[0][0].argmax())] * 3
    sides = [source(each, text=text) for each in rows]
    for each in diff(*sides, settings, temperatures=()).positions:
        at = each.position
        theories = [settings.run(Candidates.of(s.positions[at].logits), history_at(s, at)) for s in sides]
        assert each.same_draw == pytest.approx(1 - total_variation(*theories), abs=1e-6)


def test_an_engines_defaults_apply():
    first, second = source([[3.0, 2.0, -1.0]]), source([[3.0, 2.0, -2.0]])
    assert diff(first, second, RAW).same_draw < 0.995
    assert diff(first, second, Settings.of(engine=engine_named("llama.cpp"))).same_draw == pytest.approx(1)


def test_banned_tokens():
    whole, banned = source([[0.0, 0.0]]), source([[0.0, -np.inf]])
    assert diff(banned, banned, RAW).kl_nats["mean"] == 0
    assert diff(banned, whole, RAW).kl_nats["mean"] == pytest.approx(math.log(2))
    assert diff(whole, banned, RAW).kl_nats["mean"] == math.inf


def test_tokens_are_matched_by_text_and_never_by_place():
    first, second = source([[2.0, 1.0, 0.0]], ABC), source([[0.0, 2.0, 1.0]], ("c", "a", "b"))
    result = diff(first, second, RAW)
    assert (result.kl_nats["max"], result.same_top, result.same_draw) == (0, 1, pytest.approx(1))
    assert logits_beside(first.positions[0], second.positions[0]).tolist() == [2, 1, 0]


def test_an_added_token_is_a_different_draw_and_is_named():
    result = diff(source([[0.0] * 3], ABC), source([[0.0] * 4], (*ABC, "<tool>")), RAW)
    assert (result.kl_nats["mean"], result.same_draw) == (0, pytest.approx(0.75))
    assert "at least 75" in result.notes[0]


def test_top_lists_are_conditional():
    lists = [(("a", "b", "x"), [0.4, 0.2, 0.2]), (("b", "a", "y"), [0.3, 0.1, 0.1])]
    sides = [
        source([np.log(probs)], tokens, values="logprobs", covered=sum(probs)) for tokens, probs in lists
    ]
    result = diff(*sides, RAW)
    assert result.conditional and "conditional" in result.notes[0]
    assert result.kl_nats["mean"] == pytest.approx(rel_entr([2 / 3, 1 / 3], [1 / 4, 3 / 4]).sum())
    assert (result.same_draw, result.same_top) == (pytest.approx(0.2 + 0.25), 0)


def test_a_longer_list_is_no_difference():
    short = source([np.log([0.5, 0.3])], ("a", "b"), values="logprobs", covered=0.8)
    assert diff(short, source([np.log([0.5, 0.3, 0.2])], ABC), RAW).same_draw == pytest.approx(1)


def even(text, prompt="", tokens=ABC):
    return source([[0.0] * len(tokens)] * len(text), tokens, text, prompt)


@pytest.mark.parametrize(
    ("first", "second", "pairs", "note"),
    [
        (even("abc"), even("bc", "a"), [(1, 0), (2, 1)], "no counterpart"),
        (even("abca"), even("acca"), [(0, 0), (1, 1)], "part at position 1 ('b' against 'c')"),
        (even("ab"), even("abc"), [(0, 0), (1, 1)], "longer"),
        (even("ab", "Q:"), even("ab"), [(0, 0), (1, 1)], "records its prompt"),
        (
            even(["a", "b", "c"], "", (*ABC, "ab")),
            even(["ab", "c"], "", (*ABC, "ab")),
            [(0, 0), (2, 1)],
            "Left",
        ),
    ],
)
def test_only_positions_that_follow_the_same_text_are_compared(first, second, pairs, note):
    result = diff(first, second, RAW)
    assert [(each.position, each.second_position) for each in result.positions] == pairs
    assert any(note in each for each in result.notes)


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (source([[0.0] * 3]), source([[0.0] * 4]), "differ in size, 3 against 4"),
        (source([[0.0] * 3]), source([[0.0] * 3] * 2), "1 positions against 2"),
        (source([[0.0] * 3], ABC), source([[0.0] * 3], ("a", "y", "z")), "vocabularies differ"),
        (even("ab", "The cat"), even("ab", "The dog"), "'The cat' against 'The dog'"),
        (source([[0.0]], prompt="x"), source([[0.0]], prompt="y"), "texts differ"),
        (source([[0.0] * 3]), source([[-2.0] * 3], ABC, covered=0.4), "by text and the other by number"),
    ],
)
def test_what_cannot_be_lined_up_is_refused(first, second, message):
    with pytest.raises(LogitlabError, match=message):
        diff(first, second, RAW)


def test_a_second_model_reads_along_to_the_open_end():
    model = ToyModel()
    read = model.read_text("the", " cat sat")
    tip = model.next_position("the", [Chosen(each.chosen.token, each.chosen.index) for each in read])
    first = Source("toy", (*read, tip))
    result = diff(first, read_along(model, first), RAW)
    assert ([each.kl_nats for each in result.positions], result.notes) == ([0, 0, 0], ())
