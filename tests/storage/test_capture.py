import io
import json
import random
from pathlib import Path

import numpy as np
import pytest

from logitlab.errors import LogitlabError
from logitlab.storage import capture
from logitlab.storage.capture import read_capture
from logitlab.text.source import Chosen, Position, Source
from logitlab.text.walk import history_at
from tests.captures import capture_bytes

VERSION_1 = (Path(__file__).parents[1] / "data/captures/version1.npz").read_bytes()


def rewritten(change=lambda about: None, **members):
    old = dict(np.load(io.BytesIO(VERSION_1)))
    about = json.loads(old["logitlab"].tobytes())
    change(about)
    out = io.BytesIO()
    np.savez(out, **old | {"logitlab": np.frombuffer(json.dumps(about).encode(), np.uint8)} | members)
    return out.getvalue()


def test_a_version_1_file_stays_readable():
    source = read_capture(VERSION_1, "old.npz")
    first, second = source.positions
    assert source.reading == "capture of tiny, read as logits"
    assert first.tokens == ("a", " b", "\ufffd", "<end>")
    assert first.logits.tolist() == [2, 1, 0.5, -np.inf]
    assert (first.prompt, first.chosen, first.stops) == ("a b", Chosen(" b", 1), {3})
    assert second.choose(2).piece == b"\xe2\x82"
    assert history_at(source, 1).indices == (0, 1, 1)


def test_slices_keep_their_own_tokens_order_and_mass():
    chosen = Chosen("?", None, -9.5, b"\xe2", 7)
    positions = (
        Position(("x", "\ufffd", "\ufffd"), np.array([-1.0, -2, -3]), "logprobs", 0.55, chosen),
        Position(("\ud800", "x"), np.array([-0.5, -np.inf]), "logprobs", None),
    )
    source = read_capture(capture_bytes(Source("m", positions, processed=True)), "f")
    assert source.processed
    for before, after in zip(positions, source.positions, strict=True):
        assert (after.tokens, after.covered, after.chosen) == (before.tokens, before.covered, before.chosen)
        assert after.logits.tolist() == before.logits.tolist()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (rewritten(lambda about: about.update(version=2)), "version 2.*Upgrade"),
        (rewritten(lambda about: about["positions"].pop()), "do not match"),
        (rewritten(lambda about: about["positions"][0].update(prompt_ids=[4])), "index.*out of range"),
        (
            rewritten(lambda about: about["positions"][0].update(prompt=3)),
            "Expected `str`, got `int`.*prompt",
        ),
        (rewritten(logits=np.full((2, 4), np.nan, np.float32)), "NaN"),
        (rewritten(logits=np.full((2, 4), None)), "damaged"),
        (VERSION_1[:300], "damaged"),
    ],
    ids=["newer", "shape", "index", "type", "nan", "pickle", "cut short"],
)
def test_a_bad_file_is_refused_by_name(data, message):
    with pytest.raises(LogitlabError, match=f"^bad.npz: .*{message}"):
        read_capture(data, "bad.npz")


def test_size_is_checked_before_unpacking(monkeypatch):
    monkeypatch.setattr(capture, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(LogitlabError, match="unpacks to more than"):
        read_capture(VERSION_1, "big.npz")


def test_a_changed_byte_is_refused_or_harmless():
    pick = random.Random(1)
    for _ in range(300):
        data = bytearray(VERSION_1)
        data[pick.randrange(len(data))] ^= 1 << pick.randrange(8)
        try:
            source = read_capture(bytes(data), "f")
        except LogitlabError:
            continue
        assert source.positions[1].logits.tolist() == [0, -1, -2, 3]
