from dataclasses import replace

import numpy as np
from scipy.special import rel_entr, softmax

from logitlab.text.source import Chosen, Position, Source
from tests.captures import capture_bytes
from tests.tui.driver import running

WORDS = (" red", " green", " blue")
FIRST = np.array([[2.0, 1, 0], [0, 2, 1], [1, 0, 2], [1, 1, 0]])
SECOND = FIRST + np.array([[0, 0, 0], [3, 0, 0], [0, 0, 0.1], [0, 1, 0]])
KL_BITS = rel_entr(softmax(FIRST, axis=1), softmax(SECOND, axis=1)).sum(axis=1) / np.log(2)


def capture(path, logits, prompt="Colours:"):
    positions = [
        Position(WORDS, row.copy(), chosen=Chosen(WORDS[at % 3], at % 3)) for at, row in enumerate(logits)
    ]
    positions[0] = replace(positions[0], prompt=prompt)
    path.write_bytes(capture_bytes(Source(path.stem, tuple(positions))))
    return path


async def open_second(app, path):
    await app.press("5", "enter", "up", "enter")
    await app.press(str(path), "enter")


def role_of(app, word):
    lines = app.app.query_one("#view")._given
    return next(role for line in lines for text, role in line if text == word)


async def test_a_capture_tints_the_text_and_a_key_goes_down_the_worst_positions(tmp_path):
    async with running(capture(tmp_path / "big.npz", FIRST), "-t 0.5") as app:
        await open_second(app, capture(tmp_path / "small.npz", SECOND))
        assert app.row("current against second (small")
        assert app.row(f"here {KL_BITS[1]:.3f} (no. 1 of 4), mean {KL_BITS.mean():.3f} bits")
        ours, theirs = softmax(FIRST[1] / 0.5), softmax(SECOND[1] / 0.5)
        assert app.row(f"green {ours[1]:.1%} {theirs[1]:.1%}")
        assert (role_of(app, " red"), role_of(app, " green")) == ("good", "error bold underline reverse")
        visited = []
        for _ in range(4):
            visited.append(app.experiment.position)
            await app.press(";")
        assert visited == np.argsort(-KL_BITS).tolist() and app.experiment.position == 1
        await app.click(" blue")
        assert app.experiment.position == 2
        await app.press("w", str(tmp_path / "both.logitlab.json"), "enter")
        await app.press("w", str(tmp_path / "both.csv"), "enter")
    assert "kl_nats" in (tmp_path / "both.csv").read_text()
    async with running(tmp_path / "both.logitlab.json") as app:
        assert app.row(f"here {KL_BITS[2]:.3f} (no. 3 of 4)")


async def test_another_text_is_refused_with_the_cause(tmp_path):
    async with running(capture(tmp_path / "a.npz", FIRST)) as app:
        await open_second(app, capture(tmp_path / "b.npz", SECOND, "Shapes:"))
        assert app.experiment.against is None and app.row("llama.cpp against vllm")
        assert "text" in app.lab.store.message[0] and "error" in app.lab.store.message[1]


async def test_a_model_reads_the_same_text_and_new_tokens_have_no_counterpart():
    async with running("--model toy") as app:
        await app.press("n")
        await app.press("5", "enter", "up", "up", "enter")
        await app.press("enter")
        assert app.row("here 0.000", "same top token 100%") and app.row("Total variation 0%")
        await app.press(".", "n")
        assert app.row("Nothing to compare: the second model has no position")
