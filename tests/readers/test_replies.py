import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax

from logitlab.errors import Cancelled, LogitlabError
from logitlab.readers.read import ReadOptions, read_data, read_text
from logitlab.readers.replies import error_message, read_reply

DATA = Path(__file__).parents[1] / "data"


def sample(path, **options):
    return read_data((DATA / path).read_bytes(), path, ReadOptions(**options))


def entry(token, **top):
    alternatives = [{"token": text, "logprob": value} for text, value in top.items()]
    return {"token": token, "logprob": top.get(token, -9.0), "top_logprobs": alternatives}


def chat(*entries):
    return {"choices": [{"index": 0, "message": {}, "logprobs": {"content": list(entries)}}]}


def chunk(item, index=0, finish=None):
    choice = {"index": index, "delta": {}, "logprobs": {"content": [item]}, "finish_reason": finish}
    return f"data: {json.dumps({'choices': [choice]})}\n\n"


def texts(source):
    return "".join("|" * p.starts_text + p.chosen.token for p in source.positions)


A, B = entry("a", a=-0.5, b=-2.0), entry("b", a=-0.5, b=-2.0)


@pytest.mark.parametrize(
    ("name", "text", "prompt"),
    [
        ("openai_chat.json", "| kettle boiled.", ""),
        ("openai_chat_stream.sse", "| kettle boiled.", ""),
        ("openai_responses_stream.sse", "| kettle boiled.", ""),
        ("ollama_chat_stream.ndjson", "| kettle boiled.", ""),
        ("openai_chat_content_only.json", "| kettle boiled.", ""),
        ("openai_chat_replies.jsonl", "| kettle| stove| kettle", ""),
        ("openai_legacy_echo.json", "| kettle whistled", "The"),
        ("tgi_details.json", "| kettle whistled", "The"),
        ("tgi_stream.sse", "| kettle whistled", ""),
        ("vllm_offline_repr.txt", "| kettle whistled", ""),
        ("llamacpp_old.json", "| kettle sang", ""),
        ("gemini.json", "| kettle exploded", ""),
    ],
)
def test_texts_and_their_starts(name, text, prompt):
    source = sample(f"typed/{name}")
    assert (texts(source), source.positions[0].prompt) == (text, prompt)


def test_chosen_token_outside_its_list_keeps_what_was_reported():
    chosen = sample("typed/gemini.json").positions[1].chosen
    assert (chosen.index, chosen.logprob, chosen.token_id) == (None, -7.1, 488)


def test_sentinel_for_a_sampled_token_means_unknown():
    chosen = sample("typed/openai_chat_sampled_outside_top.json").positions[0].chosen
    assert (chosen.token, chosen.index, chosen.logprob) == (" gong", None, None)


def test_chosen_among_equal_texts_is_told_by_its_value():
    top = [{"token": "\ufffd", "logprob": value} for value in (-0.8, -1.3)]
    assert read_reply(chat({**top[1], "top_logprobs": top}), "r").positions[0].chosen.index == 1


@pytest.mark.parametrize(
    ("name", "pieces"),
    [
        ("openai_chat_partial_utf8.json", [b"\xe8\x8c", None, b" \xf0\x9f", None]),
        ("openai_legacy_bytes_tokens.json", [b"\xe8\x8c", None, b" \xc2"]),
        ("llamacpp_old.json", [None, None, b"\xe8", None]),
    ],
)
def test_parts_of_characters_keep_their_bytes(name, pieces):
    assert list(sample(f"typed/{name}").positions[0].pieces) == pieces


def test_a_top_list_stays_a_slice_when_its_mass_rounds_to_one():
    position = read_reply(chat(entry("a", a=0.0, b=-17.0)), "r").positions[0]
    assert position.is_slice
    assert position.covered == pytest.approx(1)


def test_listed_mass_and_logits_in_the_logprob_field():
    assert read_reply(chat(A), "r").positions[0].covered == pytest.approx(math.exp(-0.5) + math.exp(-2))
    position = sample("typed/vllm_chat_raw_logits.json").positions[0]
    assert (position.values, position.covered, position.chosen.logprob) == ("logits", None, None)


def test_sampled_only_reply_can_be_scored():
    source = sample("typed/bad_sampled_only.json", allow_sampled_only=True)
    assert [(p.alternatives, p.chosen.logprob) for p in source.positions] == [
        (False, -0.62),
        (False, -1.66),
        (False, -0.22),
    ]


def test_undoing_llama_servers_temperature_gives_its_raw_ratios():
    raw = sample("llama-server/completion_n_probs.json").positions[0]
    undone = sample("llama-server/completion_post_sampling.json", recorded_temperature=0.8).positions[0]
    np.testing.assert_allclose(softmax(undone.logits), softmax(raw.logits[: len(undone.logits)]), rtol=1e-4)


def test_interleaved_choices_do_not_mix():
    source = read_text(
        chunk(A) + chunk(B, index=1) + ": ping\n\n" + chunk(A, finish="stop") + "data: [DONE]", "r"
    )
    assert texts(source) == "|aa"
    assert "several choices" in source.notes[0]


def test_streams_one_after_another_are_separate_texts():
    assert texts(read_text((chunk(A) + chunk(B, finish="stop") + "data: [DONE]\n\n") * 2, "r")) == "|ab|ab"


def test_closing_chunk_of_an_old_llama_stream_is_not_counted_again():
    step = {"content": "a", "probs": [{"tok_str": "a", "prob": 0.75}, {"tok_str": "b", "prob": 0.25}]}
    chunks = [{"content": "a", "stop": False, "completion_probabilities": [step]}] * 2
    chunks.append({"content": "", "stop": True, "completion_probabilities": [step] * 2})
    assert texts(read_reply(chunks, "r")) == "|aa"


def test_replies_are_found_inside_a_log():
    log = {"runs": [{"took": 1.5, "reply": chat(A, B)}, {"took": 2.0, "reply": chat(B)}]}
    assert texts(read_reply(log, "r")) == "|ab|b"


def test_printed_sdk_objects():
    printed = (
        "RequestOutput(request_id=0, prompt='Say', prompt_token_ids=[1], prompt_logprobs=None, outputs=["
        "CompletionOutput(index=0, text='b', token_ids=(8,), logprobs=[{7: Logprob(logprob=-0.5, rank=1, "
        "decoded_token='a'), 8: Logprob(logprob=-2.0, rank=2, decoded_token='b')}], finish_reason=length)])"
    )
    source = read_text(printed, "r")
    assert (texts(source), source.positions[0].prompt) == ("|b", "Say")
    message = (
        f"content='a' additional_kwargs={{}} response_metadata={{'logprobs': {{'content': [{A}]}}}} id='x'"
    )
    assert texts(read_text(message, "r")) == "|a"


def test_what_was_skipped_is_said():
    assert "'q2'" in sample("typed/openai_batch.jsonl").notes[0]
    assert "without alternatives" in read_reply(chat(A, entry("c")), "r").notes[0]
    assert "without logprobs" in read_reply([chat(A), chat()], "r").notes[0]
    assert "overloaded" in read_text(chunk(A) + 'data: {"error": {"message": "overloaded"}}', "r").notes[0]


def test_a_bad_value_names_its_position():
    with pytest.raises(LogitlabError, match="position 1: the value of 'b' is 'low'"):
        read_reply(chat(A, entry("a", a=-1.0, b="low")), "r")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"error": {"message": "no"}}, "no"),
        ({"error": "no"}, "no"),
        ([{"error": {"code": 400, "message": "no"}}], "no"),
        ({"object": "error", "message": "no"}, "no"),
        ({"detail": [{"msg": "no"}]}, "no"),
        ({"error": None, "output": []}, None),
        ({"error": 1.5}, None),
        ("no", None),
    ],
)
def test_error_bodies(body, message):
    assert error_message(body) == message


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(chat(*[A] * 5000)),
        "a,1.5\n" * 50_000,
        "x = [" + "1.5, " * 50_000 + "]",
        str([1.5] * 200_000),
    ],
    ids=["reply", "table", "python", "json"],
)
def test_a_long_read_can_be_cancelled_while_it_parses(text):
    def cancel(doing, fraction=None):
        raise Cancelled(doing)

    with pytest.raises(Cancelled, match=r"Parsing|Reading line"):
        read_text(text, "r", progress=cancel)
