import json
import math
import sys

import pytest

from logitlab.cli.main import main

CAT = ["score", "--model", "toy", "--prompt", "the cat", "--text", "sat on the mat."]
CAPTURE = ["capture", "--model", "toy", "--prompt", "my", "--prompt", "the cat", "-o"]


def result(capsys, *argv):
    assert main([*argv, "--format", "json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_score_is_the_raw_models_without_samplers(capsys):
    data = result(capsys, *CAT)
    product = 0.7 * 0.65 * 0.8 * 0.6 * 0.75
    assert data["logprob_nats"] == pytest.approx(math.log(product))
    assert data["perplexity"] == pytest.approx(product ** (-1 / 5))
    assert [token["token"] for token in data["tokens"]] == ["sat", "on", "the", "mat", "."]


def test_score_names_the_sampler_that_cuts_the_text(capsys):
    argv = ["score", "--model", "toy", "--text", "the cat mat", "--top-k", "1"]
    data = result(capsys, *argv)
    assert (data["logprob_nats"], data["tokens"][2]["cut_by"]) == (None, "top_k")
    assert data["raw_logprob_nats"] == pytest.approx(math.log(0.75 * 0.45 * 0.2))
    assert main(argv) == 0
    assert "top-k cuts mat at position 2" in capsys.readouterr().out


def test_a_reply_with_only_sampled_tokens_is_scored_and_its_text_stays_text(capsys, tmp_path):
    content = [{"token": token, "logprob": -1.5, "top_logprobs": []} for token in ("\x1b[2J", "=1+1")]
    reply = tmp_path / "reply.json"
    reply.write_text(json.dumps({"choices": [{"logprobs": {"content": content}}]}))
    assert result(capsys, "score", str(reply))["logprob_nats"] == -3
    for form in ("table", "markdown", "csv"):
        assert main(["score", str(reply), "--format", form]) == 0
        out = capsys.readouterr().out
        assert "\x1b" not in out
        assert ",=1+1" not in out


def test_a_capture_opens_as_a_source(capsys, tmp_path):
    path = str(tmp_path / "toy.npz")
    assert main([*CAPTURE, path]) == 0
    data = result(capsys, "show", path, "--position", "1")
    assert data["positions"] == 2
    assert (data["tokens"][0]["token"], data["tokens"][0]["theory"]) == ("sat", pytest.approx(0.7))


def test_capture_replaces_a_file_only_when_told(capsys, tmp_path):
    path = tmp_path / "mine.npz"
    path.write_text("precious")
    assert main([*CAPTURE, str(path)]) == 2
    assert "--force" in capsys.readouterr().err
    assert path.read_text() == "precious"
    assert main([*CAPTURE, str(path), "--force"]) == 0
    assert path.read_bytes().startswith(b"PK")


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["score"], "no text to score"),
        (["score", "eight-words"], "no token was chosen"),
        (["score", "--text", "a"], "--text needs a model"),
        (["score", "the-cat", "--model", "toy"], "goes without a model"),
        (["score", "--model", "", "--text", "a"], "--model is empty"),
        (["score", "--model", "toy", "--chat", "--text", "a"], "no chat template"),
        (["score", "--model", "./nowhere", "--text", "a"], "not a model folder"),
        (["capture", "--prompt", "a", "-o", "x.npz"], "needs a model"),
        ([*CAPTURE, "no/such/folder/x.npz"], "existing folder"),
    ],
)
def test_bad_usage_gets_a_remedy(capsys, argv, message):
    assert main(argv) == 2
    assert message in capsys.readouterr().err


def test_without_the_extra_the_message_gives_the_install_command(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert main(["score", "--model", "distilgpt2", "--text", "a b"]) == 2
    message = capsys.readouterr().err
    assert "pip install" in message
    assert "[model]" in message
