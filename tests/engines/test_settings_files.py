import json
import math

import numpy as np
import pytest

from logitlab.core.candidates import Candidates, History
from logitlab.engines import ENGINES
from logitlab.engines.export import TARGETS, request_fields, write_settings
from logitlab.errors import LogitlabError
from logitlab.readers.settings.read import read_settings
from logitlab.sampling.engine import NO_ENGINE
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import chain_text, parse_chain

# Wide and flat enough for a hidden top-k of 40 or 50 to show.
LOGITS = np.random.default_rng(0).normal(size=200)
STEPS = parse_chain(
    "logit_bias=1=2.5/4=-inf,repetition_penalty=1.2,frequency_penalty=0.3,presence_penalty=0.4,"
    "temperature=1.7,top_k=90,top_p=0.8,min_p=0.08,typical_p=0.7,epsilon=0.004,eta=0.5,top_n_sigma=2,"
    "top_h=0.6,xtc=0.02:chance=0.5,dynamic_temperature=1.2:range=0.5:exponent=2"
)


def probs(settings):
    return settings.run(Candidates.of(LOGITS), History((3, 3, 7))).dense()


def read_back(text):
    read = read_settings(text, "settings")
    engine = read.engine or NO_ENGINE
    return Settings(read.steps, engine) if read.ordered else Settings.of(read.steps, engine)


def export(chain, target):
    return write_settings(Settings(parse_chain(chain)), target)


def body(**fields):
    return read_settings(json.dumps(fields), "body.json")


@pytest.mark.parametrize("target", TARGETS)
def test_an_export_gives_the_same_distribution_or_says_why_not(target):
    random, exact = np.random.default_rng(1), 0
    for _ in range(300):
        settings = Settings(tuple(STEPS[i] for i in random.permutation(len(STEPS))[: random.integers(5)]))
        text, notes = write_settings(settings, target)
        if all(
            any(words in note for words in ("penalty sees", "by index", "llama-server")) for note in notes
        ):
            assert probs(read_back(text)) == pytest.approx(probs(settings)), chain_text(settings.chain)
            exact += 1
    assert exact > 50


@pytest.mark.parametrize("name", ENGINES)
def test_an_engines_defaults_export_to_it_without_a_note(name):
    settings = Settings.of((), ENGINES[name])
    text, notes = write_settings(settings, name)
    assert not [note for note in notes if "/v1" not in note]
    assert read_back(text).engine is ENGINES[name]
    assert probs(read_back(text)) == pytest.approx(probs(settings))


def test_llama_flags_keep_the_order_and_turn_its_defaults_off():
    assert export("temperature=2,top_p=0.9", "llama.cpp") == (
        "--samplers 'temperature;top_p' --temp 2 --top-p 0.9 --top-k 0 --min-p 0\n",
        (),
    )


@pytest.mark.parametrize(
    ("chain", "target", "note"),
    [
        ("top_k=5", "openai", "OpenAI has no top-k"),
        ("temperature=2,top_p=0.9", "ollama", "it runs top-p, temperature"),
        ("top_k=5,logit_bias=1=2", "llama.cpp", "it runs logit bias, top-k"),
        ("temperature=3", "vllm", "will refuse temperature 3"),
        ("top_p=0", "vllm", "will refuse top-p 0"),
        ("temperature=0.001", "vllm", "raises this temperature to 0.01"),
        ("temperature=inf", "transformers", "is written as 1000000000"),
        ("top_p=0.5:min_keep=3", "llama.cpp", "min_keep of top-p is left out"),
        ("presence_penalty=1", "vllm", "sees the output only"),
        ("logit_bias=1=-inf", "openai", "from -100 to 100"),
    ],
)
def test_what_a_target_cannot_express_is_named(chain, target, note):
    text, notes = export(chain, target)
    assert note in "\n".join(notes)
    assert "Infinity" not in text


def test_greedy_is_do_sample_false():
    text, notes = export("temperature=0,top_p=0.9", "transformers")
    assert (json.loads(text), notes) == ({"do_sample": False, "repetition_penalty": 1.0}, ())
    assert probs(read_back(text)).max() == 1


def test_request_fields_hold_only_the_given_steps():
    steps = parse_chain("top_k=off,repetition_penalty=1.1,logit_bias=4=-inf")
    expected = {"top_k": 0, "repeat_penalty": 1.1, "logit_bias": [[4, False]]}
    assert request_fields(steps, "llama.cpp") == expected
    assert request_fields(steps, "vllm") == {
        "top_k": -1,
        "repetition_penalty": 1.1,
        "logit_bias": {"4": -100},
    }
    assert request_fields(parse_chain("top_p=0.5:min_keep=2"), "llama.cpp") == {"top_p": 0.5, "min_keep": 2}
    with pytest.raises(LogitlabError, match="OpenAI has no field for repetition"):
        request_fields(steps, "openai")


def test_a_generation_config_names_what_is_not_modelled():
    read = body(
        eos_token_id=2, temperature=0.6, top_k=None, num_beams=4, no_repeat_ngram_size=0, temprature=1
    )
    assert (read.engine.name, chain_text(read.steps)) == ("transformers", "temperature=0.6")
    missing, beams, unknown = read.notes
    assert "do_sample is missing" in missing
    assert "num_beams turns on beam search" in beams
    assert "'temprature'" in unknown


def test_a_modelfile_is_read_around_its_template():
    text = (
        '# PARAMETER top_k 1\r\nFROM llama3\r\nparameter Temperature "0.5"\r\nPARAMETER seed 7\r\n'
        'SYSTEM """\nPARAMETER temperature 9\n"""\nPARAMETER stop "<|end|>"\nPARAMETER mirostat 2\n'
        "PARAMETER num_ctx 4096\n"
    )
    read = read_settings(text, "Modelfile")
    assert (read.engine.name, chain_text(read.steps), read.seed) == ("ollama", "temperature=0.5", 7)
    assert read.notes == ("mirostat turns on Mirostat, which logitlab does not model",)


def test_request_bodies_imply_their_engine():
    assert body(model="m", top_p=0.5, max_tokens=9).engine is None
    assert body(model="m", options={"top_k": 3}).engine.name == "ollama"
    read = body(temperature=0.5, extra_body={"top_k": -1, "min_p": 0.1}, seed=-1)
    assert (read.engine.name, read.seed) == ("vllm", None)
    assert chain_text(read.steps) == "top_k=0,min_p=0.1,temperature=0.5"


def test_llamas_samplers_list_is_the_whole_chain():
    bias = [[5, False], ["Hello", 1]]
    read = body(
        samplers=["temperature", "dry", "min_p"], temperature=-1, top_k=3, min_keep=2, logit_bias=bias
    )
    assert read.ordered
    assert chain_text(read.steps) == "logit_bias=5=-inf,temperature=0,min_p=0.05:min_keep=2"
    assert read.steps[0].value == ((5, -math.inf),)
    assert "'Hello' is left out" in read.notes[0]
    assert "top-k is set but not listed" in read.notes[1]


def test_a_penalty_window_of_zero_turns_penalties_off():
    assert body(repeat_penalty=1.3, repeat_last_n=0).steps[0].is_off
    assert "not modelled" in body(repeat_penalty=1.3, repeat_last_n=256).notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a settings file"),
        ("[1, 2]", "not a settings file"),
        ('{"top_p": 0.9,}', "not valid JSON"),
        ('{"top_p": 1.5}', "top_p must be a number from 0 to 1"),
        ('{"temperature": [1]}', "temperature must be"),
        ('{"logit_bias": 3}', "must pair token ids"),
        ('{"samplers": 3}', "list of names"),
        ('{"seed": "x"}', "seed must be"),
        ('{"name": "x"}', "no sampler settings"),
        ("PARAMETER top_k many", "top_k must be"),
        ("--temp '1", "cannot be read"),
    ],
)
def test_bad_files_are_refused_by_name(text, message):
    with pytest.raises(LogitlabError, match=f"^mine: .*{message}"):
        read_settings(text, "mine")
