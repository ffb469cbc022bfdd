"""Ways to write a launch line in which a flag is easily missed, and its default would take its place."""

import json

import pytest

from logitlab.errors import LogitlabError
from logitlab.readers.settings.file import is_settings
from logitlab.readers.settings.read import read_presets, read_settings
from logitlab.sampling.steps import chain_text


def given(text):
    return chain_text(read_settings(text, "mine").settings.given)


@pytest.mark.parametrize(
    "text",
    [
        "llama-server -m /models/c#/a.gguf -p 'be #1' --temp 0.4 --top-k 6",
        "llama-server -m a \\\n  # --temp 1.5 \\\n  --temp 0.4 \\\n  `# it's few` --top-k 6",
        'ARGS="--top-k 6"\nARGS+=" --temp 0.4"\nllama-server -m a $ARGS',
        'args=(\n  -m a  # (big)\n)\nargs+=(--temp 0.4)\nllama-server "${args[@]}" --top-k 6',
        'llama-server -m a -p "Be brief.\n# Task" --temp 0.4 --top-k 6',
        'CMD="llama-server -m a --temp 0.4"\n$CMD --top-k 6',
        'nohup bash -c "llama-server -m a --temp 0.4 --top-k 6" > log &',
        "@echo off\nset A=--temp 0.4\nset A=!A! --top-k 6\nllama-server.exe -m a !A!",
        '$a = @(\n  "--temp", "0.4",\n  "--top-k", 6\n)\n& .\\llama-server.exe -m a @a',
        "docker run -e LLAMA_ARG_TOP_K=6 ghcr.io/ggml-org/llama.cpp:server -m a --temp 0.4",
        "llm:\n  image: llama.cpp:server\n  environment: {LLAMA_ARG_TOP_K: 6}\n  command: --temp 0.4",
        "containers:\n- command: [llama-server, -m, a]\n  args: [--temp, '0.4', --top-k, 6]",
        "a:\n  cmd: |\n    llama-server -m a  # the model\n    --temp 0.4\n  env: [LLAMA_ARG_TOP_K=6]",
        "a:\n  cmd: llama-server --temp 1 --top-k 6\n  filters:\n    setParams: {temperature: 0.4}",
        "/set parameter temperature 0.4\n/set parameter top_k 6",
        json.dumps({"port": 5001, "gendefaults": '{"temperature": 0.4, "top_k": 6}'}),
    ],
)
def test_no_flag_is_missed(text):
    assert given(text) == given("\ufeff" + text.replace("\n", "\r\n")) == "top_k=6,temperature=0.4"
    assert given(text.replace("\n", "\r")) == given(text)
    assert is_settings(text)


def test_a_flag_that_was_not_followed_is_refused():
    with pytest.raises(LogitlabError, match="holds --temp"):
        given("read -r MORE <<< '--temp 0.4'\nllama-server -m a --top-k 6 $MORE")


def test_llama_swaps_variants_are_choices():
    text = "q:\n  cmd: llama-server --temp 1\n  filters:\n    setParamsByID:\n      "
    text += "'${MODEL_ID}:few': {top_k: 6}"
    assert {each.label: chain_text(each.settings.given) for each in read_presets(text, "mine")} == {
        "q": "temperature=1",
        "q:few": "top_k=6,temperature=1",
    }


@pytest.mark.parametrize(
    ("text", "chain"),
    [
        ("We suggest a temperature of 0.6, top_p = 0.9 and top_k 20.", "temperature=0.6,top_k=20,top_p=0.9"),
        ("| Name | Value |\n|-|-|\n| Temperature | 0.6 |\n| top_p | 0.9 |", "temperature=0.6,top_p=0.9"),
        ('{"logit_bias": [{"bias": null, "token": 3}, {"bias": 2, "token": 4}]}', "logit_bias=3=-inf/4=2"),
        ("Temp: 1.1, Rep. Pen: 1.2, DRY Multiplier: 0.8", "repetition_penalty=1.2,dry=0.8,temperature=1.1"),
        ('create(temperature=0.4, extra_body={"top_k": 20})', "temperature=0.4,top_k=20"),
        ("temperature: {override: 0.7}\nadaptive_target: {override: 1.0}", "temperature=0.7"),
        ('{"typ_s": 0.9, "miro_type": 2, "miro_tau": 4}', "typical_p=0.9,mirostat_2=4"),
        ('[{"key": "llm.prediction.llama.logitBias", "value": {"checked": false}},'
         ' {"key": "llm.prediction.temperature", "value": 0.7}]', "temperature=0.7"),
    ],
)  # fmt: skip
def test_other_programs_words(text, chain):
    assert given(text) == chain
