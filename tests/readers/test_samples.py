import json
from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax

from logitlab.errors import LogitlabError
from logitlab.readers.read import read_data
from logitlab.storage.files import read_bytes

DATA = Path(__file__).parents[1] / "data"
EXPECTED = json.loads((DATA / "typed" / "expected.json").read_text(encoding="utf-8"))
GOOD = [name for name, reading in EXPECTED.items() if "error" not in reading]
TEXT = [name for name in GOOD if not name.endswith((".npy", "utf16.json"))]

SAVED_AGAIN = {
    "crlf": lambda text: text.replace("\r\n", "\n").replace("\n", "\r\n").encode(),
    "old mac": lambda text: text.replace("\r\n", "\n").replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "empty lines": lambda text: f"\n\n{text}\n\n".encode(),
    "no last newline": lambda text: text.rstrip("\r\n").encode(),
}


def opened(path):
    return read_data(read_bytes(str(DATA / path)), str(DATA / path))


def assert_reads_as(source, expected):
    assert len(source.positions) == expected["positions"]
    assert list(source.positions[0].tokens) == expected["tokens"]
    np.testing.assert_allclose(softmax(source.positions[0].logits), expected["probs"], rtol=1e-5)


@pytest.mark.parametrize("name", GOOD)
def test_sample_gives_its_reading(name):
    source = opened(f"typed/{name}")
    assert source.name == name
    assert_reads_as(source, EXPECTED[name])


@pytest.mark.parametrize("how", SAVED_AGAIN)
def test_samples_read_the_same_when_saved_again(how):
    for name in TEXT:
        text = (DATA / "typed" / name).read_bytes().decode("utf-8-sig")
        assert_reads_as(read_data(SAVED_AGAIN[how](text), name), EXPECTED[name])


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("typed/bad_nan.csv", "line 3: the value of 'birch' is NaN"),
        ("typed/bad_empty.txt", "the file is empty"),
        ("typed/bad_all_minus_inf.txt", "every value is -inf"),
        ("typed/bad_no_logprobs.json", "no logprobs. Request .*top_logprobs"),
        ("typed/bad_sampled_only.json", "only the sampled tokens.*top_logprobs.*score"),
        ("typed/bad_api_error.json", "API error.*toy-9 is not a known model"),
        ("typed/bad_truncated.json", "line 43: the JSON is cut off"),
        ("typed/bad_elided_tensor.txt", "values were left out. Save the whole tensor"),
        ("llama-server/completion_partial_utf8.json", "no logprobs.*n_probs"),
        ("llama-server/error_context_exceeded.json", "API error.*context size"),
        ("llama-server/props.json", "no logits"),
        ("llama-server/tokenize.json", "no logits"),
        ("llama-server/v1_models.json", "no logits"),
    ],
)
def test_bad_sample_names_file_cause_and_remedy(path, message):
    with pytest.raises(LogitlabError, match=message) as caught:
        opened(path)
    assert Path(path).name in caught.value.where
    assert caught.value.hint


def test_ambiguous_sample_states_its_reading():
    source = opened("typed/ambiguous_logits_or_probs.txt")
    assert source.reading.endswith("read as probabilities")
    assert "--values logits" in source.notes[0]


@pytest.mark.parametrize(
    ("name", "positions", "whole", "processed"),
    [
        ("completion_full_vocab.json.gz", 1, True, False),
        ("completion_n3.json", 12, False, False),
        ("completion_n_probs.json", 1, False, False),
        ("completion_n_probs_hot.json", 1, False, False),
        ("completion_post_sampling.json", 1, True, True),
        ("completion_post_sampling_t0.json", 1, True, True),
        ("completion_post_sampling_temp_first.json", 1, True, True),
        ("completion_stream.sse", 4, False, False),
        ("v1_chat_logprobs.json", 4, False, False),
        ("v1_chat_n3.json", 6, False, False),
        ("v1_chat_stream.sse", 4, False, False),
        ("v1_completions_logprobs.json", 3, False, False),
    ],
)
def test_recorded_llama_server_reply_opens(name, positions, whole, processed):
    source = opened(f"llama-server/{name}")
    first = source.positions[0]
    assert (len(source.positions), not first.is_slice, source.processed) == (positions, whole, processed)
    assert first.token_ids is not None
    assert first.chosen.logprob <= 0
