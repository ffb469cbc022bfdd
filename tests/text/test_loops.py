import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from logitlab.engines import ENGINES
from logitlab.experiment.analysis import Analysis
from logitlab.experiment.state import Experiment
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import parse_chain
from logitlab.text.cures import cures
from logitlab.text.loops import Loop, ending_loop, find_loops
from logitlab.text.score import score
from logitlab.text.source import Chosen, Position, Source
from tests.captures import capture_bytes

TOKENS = (" tick", " tock", " stop", "<end>")


def clock(turns=4, values="logits", ended=False):
    """A text of " tick tock" whose every token leads " stop" by 1 in the first turn, 2 in the second..."""
    positions = []
    for at in range(2 * turns):
        logits = np.array([-np.inf, -np.inf, 5.0, -np.inf])
        logits[at % 2] = 6 + at // 2
        chosen = Chosen(TOKENS[at % 2], at % 2)
        positions.append(Position(TOKENS, logits, values, chosen=chosen, stops=frozenset({3})))
    if ended:
        positions.append(Position(TOKENS, np.zeros(4), chosen=Chosen("<end>", 3), stops=frozenset({3})))
    return Source("clock", tuple(positions))


@pytest.mark.parametrize(
    ("text", "loop"),
    [
        ("", None),
        ("abab", None),
        ("ababa", None),
        ("ababab", Loop(0, 6, 2)),
        ("xyabcabcabca", Loop(2, 12, 3)),
        ("abababx", None),
        ("aaaaa", None),
        ("xaaaaaa", Loop(1, 7, 2)),
    ],
)
def test_a_text_loops_when_it_ends_in_one_run_three_times(text, loop):
    assert ending_loop(text) == loop


@given(st.text("ab", max_size=14))
def test_both_detectors_follow_the_definition(text):
    loops = any(text.endswith(3 * text[-size:]) for size in range(2, len(text)))
    assert (ending_loop(text) is not None) == loops
    assert any(loop.end == len(text) for loop in find_loops(text)) == loops


def test_loops_that_the_text_left_are_found_and_inner_ones_are_not():
    assert find_loops("xababab-cdecdecdec.") == [Loop(1, 7, 2), Loop(8, 18, 3)]
    assert find_loops(3 * "ababab.") == [Loop(0, 21, 7)]


def test_each_turns_chance_is_the_product_over_its_tokens():
    (found,) = score(clock(ended=True), Settings(parse_chain("temperature=0.5"))).loops
    assert (found.loop, found.text, found.ends_text) == (Loop(0, 8, 2), " tick tock", True)
    assert found.raw_chances == pytest.approx([(1 + math.exp(-lead)) ** -2 for lead in (1, 2, 3, 4)])
    assert found.chances == pytest.approx([(1 + math.exp(-2 * lead)) ** -2 for lead in (1, 2, 3, 4)])


def test_cures_on_paper():
    # Both tokens of the last turn lead by 4. The turn falls below a half at a lead of ln(1 + √2) = 0.8814.
    found = {cure.sampler: cure.value for cure in cures(clock(), Loop(0, 8, 2), Settings.of())}
    del found["dry"]
    assert found == {
        "temperature": 4.54,
        "repetition_penalty": 1.54,
        "frequency_penalty": 1.04,
        "presence_penalty": 3.12,
    }


@pytest.mark.parametrize("chain", ["", "temperature=0", "min_p=0.01,dry=0.01", "mirostat_2=2:eta=0.5"])
def test_a_cure_works_and_one_hundredth_less_does_not(chain):
    source, settings = clock(), Settings.of(parse_chain(chain))
    found = cures(source, Loop(0, 8, 2), settings)
    assert len(found) == 5
    for cure in found:
        enough, less = (
            score(source, settings.with_value(cure.sampler, value)).loops[0].chances[-1]
            for value in (cure.value, cure.value - 0.01)
        )
        assert enough == pytest.approx(cure.chance)
        assert enough < 0.5 <= less


def test_no_temperature_cures_a_loop_whose_rivals_were_cut_first():
    found = cures(clock(), Loop(0, 8, 2), Settings.of(engine=ENGINES["llama.cpp"]))
    assert (found[0].sampler, found[0].value, found[0].chance) == ("temperature", None, 1)


def test_only_cures_that_can_be_known_and_used_are_offered():
    def offered(source, settings):
        return [cure.sampler for cure in cures(source, Loop(0, 8, 2), settings)]

    assert offered(clock(), Settings.of(engine=ENGINES["transformers"])) == [
        "temperature",
        "repetition_penalty",
    ]
    assert "repetition_penalty" not in offered(clock(values="logprobs"), Settings.of())
    assert offered(clock(), Settings(parse_chain("temperature=9"))) == []
    *first, last = clock().positions
    assert offered(Source("unlisted", (*first, replace(last, chosen=Chosen(" tock")))), Settings.of()) == []


def test_score_marks_a_loop_and_names_its_cures(cli, tmp_path):
    (path := tmp_path / "clock.npz").write_bytes(capture_bytes(clock(ended=True)))
    data = cli("score --format json", path).json
    assert data["looped"]
    assert [token["loop_turn"] for token in data["tokens"]] == [1, 1, 2, 2, 3, 3, 4, 4, None]
    assert data["loops"][0]["cures"][0] == {
        "sampler": "temperature",
        "value": 4.54,
        "chance": pytest.approx(0.5, abs=1e-3),
    }
    out = cli("score", path).out
    assert "Chance of each turn: 53.4%, 77.6%, 90.7%, 96.4%." in out
    assert "under a half: temperature 4.54, repetition 1.54," in out


def test_score_shows_state_and_refuses_what_logprobs_cannot_give(cli, tmp_path):
    (path := tmp_path / "clock.npz").write_bytes(capture_bytes(clock(2, values="logprobs")))
    tokens = cli("score --mirostat-2 2 --format json", path).json["tokens"]
    surprise_bits = math.log2(1 + math.exp(-1))
    assert [token["mirostat_2_state"] for token in tokens[:2]] == pytest.approx(
        [4, 4 - 0.1 * (surprise_bits - 2)]
    )
    for command in (["score", path], ["diff", path, path]):
        refused = cli(*command, "--repetition-penalty", "1.1")
        assert (refused.code, refused.out) == (2, "")
        assert "needs true logits" in refused.err and "--model FILE.gguf" in refused.err
    assert cli("score", path, "--repetition-penalty", "1.1:window=1").code == 0  # it would not act


def test_a_penalty_that_needs_logits_is_not_run_on_logprobs():
    source, settings = clock(2, values="logprobs"), Settings(parse_chain("repetition_penalty=1.5"))
    scored = score(source, settings)
    assert scored.current.logprob_nats == pytest.approx(scored.raw.logprob_nats)
    assert [bool(token.left_out) for token in scored.tokens] == [False, False, True, True]
    assert "is not run" in Analysis(Experiment(source, 3, settings=settings)).idle["repetition_penalty"]


def test_score_reads_its_text_from_a_file(cli, tmp_path):
    (path := tmp_path / "text.txt").write_text("the cat" + " slept and" * 3 + "\n")
    data = cli("score --model toy --format json --text-file", path).json
    assert [(loop["text"], loop["turns"]) for loop in data["loops"]] == [(" slept and", 3)]
