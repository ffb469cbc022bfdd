import pickle
import subprocess
import sys

import numpy as np
import pytest

import logitlab


def test_the_public_names():
    assert sorted(logitlab.__all__) == [
        "LogitlabError",
        "Logits",
        "answers",
        "compare",
        "diff",
        "explore",
        "load",
        "load_model",
        "logits_processor",
        "port",
        "probabilities",
        "sample",
        "score",
        "show",
        "study",
        "sweep",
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
        (([[1, 2], [3]],), "not an array of numbers"),
        (([[1, 2], [3, float("nan")]],), "row 1: the value of token 1 is NaN"),
        ((None,), "but NoneType"),
        (("gpt2-flat",), "logitlab.load reads"),
        ((np.array(1.0),), "one dimension"),
        ((np.array([1j]),), "complex"),
        (({1.0, 2.0},), "not an array of numbers"),
        (([1], 5), "steps must be a list or a chain"),
        (([1], "top_k"), "has no value"),
        (([1], [("top_k", None)]), "top_k must be"),
        (([1], [{"name": "dry", "value": 1, "breakers": 5}]), "a list of texts"),
        (([1], [{"name": "dry", "value": 1, "breakers": ["."]}]), "Give tokens="),
        (([1], [], None, "a"), "history"),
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


@pytest.mark.parametrize(
    ("keywords", "named"),
    [
        ({"tokens": ["a"]}, "1 tokens but 2 values"),
        ({"tokens": 2}, "tokens must be"),
        ({"prompt": "Once"}, "the prompt must be"),
        ({"prompt": [2]}, "token 2"),
        ({"earlier": [0]}, "list of pairs"),
        ({"earlier": [([1, 2, 3], 0)]}, "must have 2 logits"),
        ({"earlier": [([1, 2], 2)]}, "a pick among them"),
        ({"earlier": [([1, 2], 0)], "history": [1]}, "must end with"),
        ({"earlier": [([1, float("inf")], 0)]}, r"earlier\[0\]"),
    ],
)
def test_bad_keywords_are_named(keywords, named):
    with pytest.raises(logitlab.LogitlabError, match=named):
        logitlab.probabilities([1, 0], **keywords)


@pytest.mark.parametrize(
    "keywords",
    [{"source": None}, {"vocab": 3}, {"position": "last"}, {"position": 0.5}, {"values": 1}, {"encoding": 8}],
)
def test_load_refuses_wrong_types(keywords, tmp_path):
    (path := tmp_path / "logits.csv").write_text("a,1\nb,2\n")
    with pytest.raises(logitlab.LogitlabError):
        logitlab.load(**{"source": path} | keywords)


def test_rows_are_positions_and_a_chain_may_be_text():
    rows = np.random.default_rng(0).normal(size=(3, 5))
    steps = [("top_k", 3), ("temperature", 0.5)]
    probs = logitlab.probabilities(rows, "top_k=3,temperature=0.5")
    assert probs.tolist() == [logitlab.probabilities(row, steps).tolist() for row in rows]
    counts = logitlab.sample(list(rows), steps="top_k=3,temperature=0.5")
    assert counts.tolist() == [logitlab.sample(row, steps=steps).tolist() for row in rows]


def test_a_mask_bans():
    masked = np.ma.array([9, 1, 1], mask=[True, False, False])
    assert logitlab.probabilities(masked).tolist() == [0, 0.5, 0.5]
    assert logitlab.probabilities([masked, masked[::-1]]).tolist() == [[0, 0.5, 0.5], [0.5, 0.5, 0]]


def test_a_dicts_keys_are_the_texts_that_dry_sees():
    for name, right in (("b", [0.7311, 0.2689]), ("b:", [0.5, 0.5])):
        probs = logitlab.probabilities({"a": 0, name: 0}, "dry=1:allowed_length=1", history=[0, 1, 0])
        assert probs == pytest.approx(right, abs=5e-5)


def test_logits_print_briefly_pickle_and_compare():
    loaded = logitlab.load("gpt2-flat")
    assert len(repr(loaded)) < 120 and "50,257" in repr(loaded)
    assert {pickle.loads(pickle.dumps(loaded))} == {loaded}
    assert loaded != logitlab.load("gpt2-peaked")


def test_an_error_keeps_its_hint_through_pickle():
    error = logitlab.LogitlabError("what", where="here", hint="Try this")
    assert str(pickle.loads(pickle.dumps(error))) == "here: what. Try this"


def test_headless_use_loads_no_screen_and_no_model():
    program = (
        "import sys, logitlab; from logitlab.cli.main import main\n"
        "for words in ('show', 'sweep', 'compare', 'solve --entropy 2'): main(words.split())\n"
        "sys.exit(', '.join({'textual', 'plotext', 'torch', 'httpx'} & sys.modules.keys()) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
