import subprocess
import sys

import numpy as np
import pytest

import logitlab


def test_the_public_names():
    assert sorted(logitlab.__all__) == [
        "LogitlabError",
        "Logits",
        "explore",
        "load",
        "probabilities",
        "sample",
    ]


def test_load_and_sample_agree_with_the_command(cli):
    loaded = logitlab.load("gpt2-code")
    counts = logitlab.sample(loaded, 300, steps=[("top_k", 9)], seed=5)
    for row in cli("show gpt2-code --top-k 9 -n 300 --seed 5 --top 9 --format json").json["tokens"]:
        assert (row["token"], row["count"]) == (loaded.tokens[row["index"]], counts[row["index"]])


@pytest.mark.parametrize("logits", [[1, 0], (1.0, 0.0), {"a": 1, "b": 0}, np.float16([1, 0]), [[1, 0]]])
def test_logits_in_any_container(logits):
    assert logitlab.probabilities(logits) == pytest.approx([0.731059, 0.268941], abs=1e-6)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (([1, float("nan")],), "token 1 is NaN"),
        (([float("inf"), 1],), r"token 0 is \+inf"),
        (([],), "no logits"),
        ((["a"],), "not an array of numbers"),
        (([[1, 2], [3, 4]],), "one dimension"),
        (([1], [("temperature", -1)]), "temperature must be"),
        (([1], [("topk", 1)]), "Did you mean top_k"),
        (([1], ("top_k", 1)), "is not a step"),
        (([1], [("logit_bias", {0: -float("inf")})]), "every token is banned"),
        (([1], [("logit_bias", {3: 1})]), "token 3"),
        (([1], [], "tgi"), "no engine"),
        (([1], [], None, [-1]), "history"),
    ],
)
def test_bad_arguments_are_named(arguments, named):
    with pytest.raises(logitlab.LogitlabError, match=named):
        logitlab.probabilities(*arguments)


def test_headless_use_loads_no_screen_and_no_model():
    program = (
        "import sys, logitlab; from logitlab.cli.main import main\n"
        "for words in ('show', 'sweep', 'compare', 'solve --entropy 2'): main(words.split())\n"
        "sys.exit(', '.join({'textual', 'plotext', 'torch', 'httpx'} & sys.modules.keys()) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
