import json
import os
import re
import shutil
import struct
import subprocess
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy.special import log_softmax, rel_entr, softmax

import logitlab
from logitlab.cli.main import main
from logitlab.errors import LogitlabError
from logitlab.readers.read import read_data
from logitlab.storage import limits
from logitlab.storage.capture import capture_blocks
from logitlab.storage.files import write_atomic
from logitlab.text.source import Position, index_names
from tests.servers import llama
from tests.servers.mock import MockServer


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_diff(*arguments):
        code, (out, err) = main(["diff", *map(str, arguments), "--format", "json"]), capsys.readouterr()
        return json.loads(out) if code == 0 else (code, err)

    return run_diff


def kl_file(logits, ids):
    """As llama-perplexity writes it, for chunks of ids and a row of logits for each scored token."""
    width = logits.shape[1]
    parts = [b"_logits_", struct.pack("<iii", ids.shape[1], width, len(ids)), ids.astype("<i4").tobytes()]
    for row in log_softmax(logits, 1):
        floor = max(row.min(), row.max() - 16)
        scale = (row.max() - floor) / 65535
        codes = np.rint(np.maximum(row - floor, 0) / scale).astype("<u2")
        parts += [struct.pack("<ff", scale, floor), codes.tobytes(), bytes(width % 2 * 2)]
    return b"".join(parts)


def test_captures_made_in_turn_give_what_two_models_give(run):
    Path("text").write_text("the cat sat on the mat.", encoding="utf-16")
    for name, flags in [("a.npz", ["--text-file", "text"]), ("b.npz", ["--text", "the cat sat on the mat."])]:
        assert main(["capture", "--model", "toy", *flags, "-o", name]) == 0
    assert len(read_data(Path("a.npz").read_bytes(), "a").positions) == 7
    files, models = run("a.npz", "b.npz"), run("--model", "toy", "--against", "toy", "--text-file", "text")
    assert (files["positions"], files["same_top"], files["worst"][2]["context"]) == (7, 1, " the cat")
    assert files["perplexity"] == pytest.approx(models["perplexity"])


@pytest.mark.parametrize("kind", ["npy", "capture", "kl"])
def test_files_beyond_the_size_limit_go_through_in_little_memory(run, kind, monkeypatch, tmp_path):
    random, width = np.random.default_rng(0), 9001
    first = random.normal(0, 4, (150, width)).astype(np.float32)
    second = first + random.standard_normal(first.shape, np.float32) / 2
    tokens = index_names(width)
    for name, rows in [("a", first), ("b", second)]:
        if kind == "npy":
            with open(name, "wb") as file:
                np.save(file, rows)
        elif kind == "kl":
            Path(name).write_bytes(kl_file(rows, np.arange(10 * 32).reshape(10, 32)))
        else:
            write_atomic(Path(name), capture_blocks("m", (Position(tokens, row) for row in rows), tmp_path))
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    monkeypatch.setattr("logitlab.text.diff.figures.CURVE_LOGITS", 20_000)
    monkeypatch.setattr("logitlab.readers.streams._VALUES_TO_JUDGE_BY", 20_000)
    tracemalloc.start()
    result = run("a", "b")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < first.nbytes
    expected = rel_entr(softmax(first, 1), softmax(second, 1)).sum(1)
    assert result["kl_nats"]["mean"] == pytest.approx(expected.mean(), rel=2e-3 if kind == "kl" else 1e-5)
    assert result["worst"][0]["position"] == expected.argmax()


def test_a_kl_file_scores_the_second_half_of_each_chunk():
    logits, ids = np.log([[0.5, 0.3, 0.2]] * 4), np.array([[0, 0, 1, 2, 1, 2], [1, 1, 1, 1, 0, 0]])
    data = kl_file(logits, ids)
    positions = read_data(data, "f").positions
    assert [(p.chosen.index, p.starts_text) for p in positions] == [
        (1, True),
        (2, False),
        (0, True),
        (0, False),
    ]
    assert positions[0].prompt_ids == (0, 0, 1, 2)
    np.testing.assert_allclose(np.exp(positions[3].logits), [0.5, 0.3, 0.2], rtol=1e-4)
    with pytest.raises(LogitlabError, match="cut off"):
        read_data(data[:-1], "f")


def test_kl_files_of_different_texts_are_refused(run):
    for name, ids in [("a", [[0, 0, 1, 2]]), ("b", [[0, 1, 1, 2]])]:
        Path(name).write_bytes(kl_file(np.log([[0.5, 0.3, 0.2]]), np.array(ids)))
    assert "texts differ" in run("a", "b")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("eight-words", "two sources"),
        ("--model toy --text a", "two models"),
        ("eight-words eight-words --text a", "go without"),
        ("eight-words missing", "no such file"),
        ("cut.npy cut.npy", "cut off"),
        ("nan.npy nan.npy", "position 1: the value of '0' is NaN"),
    ],
)
def test_bad_input(run, arguments, message):
    np.save("nan.npy", [[1, 2.0], [np.nan, 0]])
    Path("cut.npy").write_bytes(Path("nan.npy").read_bytes()[:-1])
    code, said = run(*arguments.split())
    assert code == 2 and message in said


@pytest.mark.models
def test_mean_kl_agrees_with_llama_perplexity_on_a_quantised_model(run):
    folder = Path(os.environ.get("LLAMA_SERVER") or shutil.which("llama-server")).parent

    def tool(name, *arguments):
        done = subprocess.run([folder / name, *arguments], capture_output=True, text=True, check=True)
        return done.stdout + done.stderr

    llama.write_model("full.gguf")
    Path("text").write_text(" ".join(np.random.default_rng(0).choice(llama.WORDS.split(), 700)))
    tool("llama-quantize", "--pure", "full.gguf", "small.gguf", "Q4_0", "1")
    common = ["-f", "text", "-c", "128", "-t", "1", "--kl-divergence-base"]
    for name in ("full", "small"):
        tool("llama-perplexity", "-m", f"{name}.gguf", *common, f"{name}.kld")
    # On a busy machine the tool often exits before it has printed everything.
    tries = (
        tool("llama-perplexity", "-m", "small.gguf", *common, "full.kld", "--kl-divergence")
        for _ in range(30)
    )
    printed = next(text for text in tries if "Same top p:" in text)
    result = run("full.kld", "small.kld")
    for label, ours in [
        (r"Mean +KLD", result["kl_nats"]["mean"]),
        (r"Same top p", 100 * result["same_top"]),
        (r"Mean PPL\(Q\)", result["perplexity"]["second"]),
    ]:
        theirs = float(re.search(label + r" *: *([\d.]+)", printed)[1])
        assert theirs > 0 and ours == pytest.approx(theirs, rel=0.02)


@pytest.mark.models
def test_two_real_servers_and_their_captures(run, tmp_path):
    text = ["--text", "the cat sat on the mat"]
    for name in "ab":
        (tmp_path / name).mkdir()
    with (
        llama.llama_server(tmp_path / "a") as one,
        llama.llama_server(tmp_path / "b", stray_byte_logit=5.0) as other,
    ):
        live = run("--url", one, "--against", other, *text)
        for name, url in [("a.npz", one), ("b.npz", other)]:
            assert main(["capture", "--url", url, *text, "-o", name]) == 0
    saved = run("a.npz", "b.npz")
    assert live["positions"] == saved["positions"] >= 6
    assert live["kl_nats"]["mean"] == pytest.approx(saved["kl_nats"]["mean"], rel=1e-2)
    assert 0.5 < live["same_draw"] < 0.99 and not live["conditional"]


def test_a_second_server_gets_nothing_that_is_private_to_the_first(run, monkeypatch):
    monkeypatch.setenv("LOGITLAB_API_KEY", "first-key")
    monkeypatch.setenv("LOGITLAB_HEADERS", "api-key: first-header")
    with MockServer(key="first-key", echoes=True) as first, MockServer(key="other", echoes=True) as second:
        flags = "--url", first.url, "--against", second.url, "--extra-body", '{"user": "first-body"}'
        code, said = run(*flags, "--text", " w0 w1 w2")
        assert code == 2 and "Set LOGITLAB_AGAINST_API_KEY" in said
        monkeypatch.setenv("LOGITLAB_AGAINST_API_KEY", "other")
        assert run(*flags, "--text", " w0 w1 w2")["same_top"] == 1
    assert not any("first-" in str(dict(headers)) + str(body) for _, headers, body in second.requests)


def test_two_models_of_one_server_share_its_key(run, monkeypatch):
    monkeypatch.setenv("LOGITLAB_API_KEY", "first-key")
    with MockServer(key="first-key", echoes=True, models=("f16", "q4")) as server:
        found = run("--url", server.url, "--model", "f16", "--against-model", "q4", "--text", " w0 w1 w2")
    assert found["second"] == f"q4 at {server.url}"


@pytest.mark.parametrize("given_as", [str, logitlab.load_model])
def test_from_python_a_second_address_does_not_get_the_key_either(given_as, monkeypatch):
    monkeypatch.setenv("LOGITLAB_API_KEY", "first-key")
    with MockServer(key="first-key", echoes=True) as first, MockServer(echoes=True) as second:
        assert logitlab.diff(given_as(first.url), second.url, text=" w0 w1 w2").same_top == 1
    assert not any("Authorization" in headers for _, headers, _ in second.requests)


def test_the_only_server_gets_the_key_and_the_extra_body_though_it_is_second(run, monkeypatch):
    monkeypatch.setenv("LOGITLAB_API_KEY", "key")
    with MockServer(key="key", echoes=True, tokens=("cat", *(f" w{rank}" for rank in range(59)))) as server:
        run("--model", "toy", "--against", server.url, "--extra-body", '{"user": "me"}', "--text", "cat")
    assert {(headers["Authorization"], body["user"]) for _, headers, body in server.requests if body} == {
        ("Bearer key", "me")
    }
