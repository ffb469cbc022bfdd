"""The functions on a transformers model that the caller has already loaded."""

import pytest

import logitlab

pytestmark = pytest.mark.models

NAME = "distilbert/distilgpt2"
PROMPT, TEXT = "The cat", " sat on the mat"


@pytest.fixture(scope="module")
def loaded():
    from transformers import AutoModelForCausalLM, AutoTokenizer

    return AutoModelForCausalLM.from_pretrained(NAME), AutoTokenizer.from_pretrained(NAME)


def test_a_wrapped_model_scores_as_its_own_loss_even_while_it_trains(loaded):
    network, tokenizer = loaded
    ids = tokenizer(PROMPT + TEXT, return_tensors="pt").input_ids
    labels = ids.clone()
    labels[:, : len(tokenizer(PROMPT).input_ids)] = -100
    perplexity = network.eval()(ids, labels=labels).loss.exp().item()
    result = logitlab.score(logitlab.load_model(network.train(), tokenizer), TEXT, prompt=PROMPT)
    assert result.perplexity == pytest.approx(perplexity, rel=1e-4)
    assert network.training


def test_a_wrapped_model_is_the_named_one(loaded):
    result = logitlab.diff(logitlab.load_model(*loaded), NAME, text=TEXT, prompt=PROMPT)
    assert result.positions == 4
    assert result.kl_nats["max"] == pytest.approx(0, abs=1e-6)


def test_a_greedy_study_writes_what_generate_writes(loaded):
    network, tokenizer = loaded
    inputs = tokenizer(PROMPT, return_tensors="pt")
    written = tokenizer.decode(network.eval().generate(**inputs, max_new_tokens=4, do_sample=False)[0, -4:])
    result = logitlab.study(logitlab.load_model(*loaded), PROMPT, "temperature=0", answers=1, max_tokens=4)
    assert [answer["text"] for answer in result.answers] == [written]


def test_a_loaded_model_needs_its_tokenizer(loaded):
    with pytest.raises(logitlab.LogitlabError, match="tokenizer"):
        logitlab.load_model(loaded[0])
