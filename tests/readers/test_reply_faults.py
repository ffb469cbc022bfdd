"""Replies that say one thing twice, contradict themselves, or hold more than one reading takes."""

import json
import math
from pathlib import Path

import pytest

from logitlab.errors import LogitlabError
from logitlab.readers.read import ReadOptions, read_data, read_text
from logitlab.readers.replies import read_reply

DATA = Path(__file__).parents[1] / "data"
SCORING = ReadOptions(allow_sampled_only=True)


def recorded(name):
    return json.loads((DATA / "misread" / name).read_text(encoding="utf-8"))


def taken(source):
    return [position.chosen.token for position in source.positions]


def entry(*tokens, **more):
    top = [{"token": token, "logprob": -1.0 - rank} for rank, token in enumerate(tokens)]
    return {**top[0], "top_logprobs": top, **more}


def chat(text, *entries):
    return {"choices": [{"index": 0, "message": {"content": text}, "logprobs": {"content": list(entries)}}]}


def test_vllm_echo_counts_each_position_once():
    source = read_reply(recorded("vllm_echo.json"), "r")
    assert (source.positions[0].prompt, taken(source)) == (
        "The",
        [" cat", " sat", " on", " the", " mat", ","],
    )
    assert not source.notes


def test_the_text_is_trusted_over_logprobs_that_repeat_their_first_alternative():
    source = read_reply(recorded("mlx_lm_chat.json"), "r")
    assert taken(source) == ["While", " I", " don", "'t", " have", " real", "-", "life"]
    assert [position.chosen.logprob for position in source.positions[:3]] == [None, -1.125, -2.0]
    assert "disagree" in source.notes[0]


@pytest.mark.parametrize(("text", "index"), [("It", 1), ("I", 0), ("A", 2), ("Zebra", None)])
def test_one_drawn_token_is_told_by_the_text(text, index):
    assert read_reply(chat(text, entry("I", "It", " A")), "r").positions[0].chosen.index == index


def test_thinking_and_stop_strings_are_no_disagreement():
    source = read_reply(
        chat("Yes", *(entry(token, "x") for token in ("<think>", "</think>", "Yes", "\n"))), "r"
    )
    assert (len(source.positions), source.notes) == (4, ())


@pytest.mark.parametrize("broken", [math.nan, "NaN", None])
def test_nan_is_named(broken):
    top = [{"token": token, "logprob": broken} for token in "ab"]
    with pytest.raises(LogitlabError, match="NaN"):
        read_reply(chat("a", {**top[0], "top_logprobs": top}), "r")


def test_every_choice_can_be_reached():
    for path in ("llama-server/v1_chat_n3.json", "typed/openai_chat_two_choices.json"):
        data = (DATA / path).read_bytes()
        choices = json.loads(data)["choices"]
        for at, choice in enumerate(choices):
            source = read_data(data, "r", ReadOptions(choice=at))
            assert taken(source) == [each["token"] for each in choice["logprobs"]["content"]]
            assert "--choice" in source.notes[0]
        with pytest.raises(LogitlabError, match=f"no choice {len(choices)}"):
            read_data(data, "r", ReadOptions(choice=len(choices)))


def test_logprobs_that_were_not_read_are_named():
    reply = chat("a", entry("a", "b"))
    reply["choices"][0]["logprobs"]["draft"] = [entry("c", "d")]
    assert "'draft' were not read" in read_reply(reply, "r").notes[0]
    del reply["choices"][0]["logprobs"]["content"]
    with pytest.raises(LogitlabError, match="under 'draft'"):
        read_reply(reply, "r")


def test_alternatives_under_another_name():
    lines = [
        {"token": token, "logprob": -1.0, "alternatives": entry(token, "x")["top_logprobs"]} for token in "ab"
    ]
    source = read_text("\n".join(map(json.dumps, lines)), "r")
    assert [position.tokens for position in source.positions] == [("a", "x"), ("b", "x")]


def test_an_sglang_stream_repeats_itself():
    rows = [[-0.5, 7, " tea"], [-0.7, 4, " now"]]
    chunks = [
        {"meta_info": {"finish_reason": end, "completion_tokens": n, "output_token_logprobs": rows[:n]}}
        for n, end in ((1, None), (2, {"type": "length"}))
    ]
    assert taken(read_reply(chunks, "r", SCORING)) == [" tea", " now"]


def test_sglang_reports_logprobs_after_its_temperature():
    reply = {"meta_info": {"finish_reason": "stop", "output_token_logprobs": [[-0.5, 7, " tea"]]}}
    assert read_text(json.dumps(reply), "r", SCORING).processed


def harness_sample(*scored):
    return {
        "arguments": [[context, ending] for context, ending, _ in scored],
        "filtered_resps": [[value, False] for _, _, value in scored],
    }


def test_the_harnesss_scores_without_context_are_no_choices():
    sample = harness_sample(("Q", " A", -1.0), ("Q", " B", -2.0), ("", " A", -9.0), ("", " B", -8.0))
    position = read_reply(sample, "r").positions[0]
    assert (position.tokens, list(position.logits)) == ((" A", " B"), [-1.0, -2.0])


def test_a_harness_sample_with_one_ending_is_refused():
    with pytest.raises(LogitlabError, match="several choices"):
        read_reply(harness_sample(("He opened the", " door", -1.0)), "r")


def test_a_flat_error_body_is_quoted():
    with pytest.raises(LogitlabError, match="Top logprobs are not offered for this model"):
        read_data((DATA / "wild" / "error_reply.json").read_bytes(), "r")


def test_no_token_is_marked_as_taken_if_the_text_does_not_split_evenly():
    source = read_reply(chat("One two three", entry("a", "One"), entry(" b", " two")), "r")
    assert [position.chosen for position in source.positions] == [None, None]
    assert "none is marked" in source.notes[0]
