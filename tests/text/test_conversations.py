"""A conversation's last message through score and diff, on the tiny chat model."""

import json
import math

import pytest

from tests.captures import capture_bytes
from tests.text.test_loops import clock

TURNS = [{"role": "system", "content": "be brief"}, {"role": "user", "content": "the cat"}]


@pytest.fixture
def chat(tiny_smol, tmp_path):
    def saved(*answer):
        path = tmp_path / f"chat{len(answer)}.json"
        path.write_text(json.dumps([*TURNS, *({"role": "assistant", "content": text} for text in answer)]))
        return path

    return saved


def test_the_last_message_is_scored_with_the_token_that_ends_it(cli, chat):
    flags = "score --model smol -t 0.8 --presence-penalty 1 --format json --messages"
    whole, given = cli(flags, chat("sat")).json, cli(flags, chat(), "--text", "sat").json
    *words, end = whole["tokens"]
    assert "".join(token["text"] for token in words) == "sat" and end["token"] == "<end>"
    assert sum(token["logprob_nats"] for token in words) == pytest.approx(given["logprob_nats"], abs=1e-4)
    assert {row["sampler"] for row in whole["blame"]} == {"temperature", "presence_penalty"}
    assert cli("score --model smol --messages", chat("sat")).out.startswith("smol, chat: ")


def test_diff_runs_along_the_last_message(cli, chat):
    found = cli("diff --model smol --against smol --format json --messages", chat("sat")).json
    scored = cli("score --model smol --format json --messages", chat("sat")).json
    assert (found["positions"], found["same_top"]) == (scored["scored"], 1)
    assert found["perplexity"]["first"] == pytest.approx(scored["perplexity"], rel=1e-4)


@pytest.mark.parametrize("command", ["score --model smol", "diff --model smol --against smol"])
def test_a_conversation_with_no_answer_is_refused(cli, chat, command):
    outcome = cli(command, "--messages", chat())
    assert outcome.code == 2 and "no answer to score" in outcome.err


def test_keep_gives_each_cure_the_chance_that_score_gives_the_kept_answer(cli, chat, tmp_path):
    (loop := tmp_path / "clock.npz").write_bytes(capture_bytes(clock()))
    flags = "score --model smol --keep", chat("sat"), loop
    cures = cli(*flags, "--format", "json").json["loops"][0]["cures"]
    for cure in cures:
        alone = cli("score --model smol --format json --messages", chat("sat"), "--chain", cure["step"]).json
        assert math.log(cure["keeps"]) == pytest.approx(alone["logprob_nats"])
    (best,) = (cure for cure in cures if cure["recommended"])
    said = cli(*flags).out
    assert (
        "(keeps " in said and f"does both is --{best['sampler'].replace('_', '-')} {best['value']:g}" in said
    )
    assert "no answer to keep" in cli("score --model smol --keep", chat(), loop).err
