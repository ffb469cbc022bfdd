"""One chain along one answer, worked out by every part of logitlab that runs chains."""

import contextlib
import io
import json
import math
from dataclasses import replace

import numpy as np

from logitlab import probabilities
from logitlab.answering.sampled import sample_answers
from logitlab.cli.main import main
from logitlab.engines import engine_named
from logitlab.experiment.analysis import Analysis
from logitlab.experiment.state import Experiment
from logitlab.models.base import Prefix
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import chain_text, parse_chain
from logitlab.text.source import Position, Source
from tests.captures import capture_bytes

TOKENS = ("a", "b", "c", ":")
LENGTH = 6


class Letters:
    """A model whose logits are random, but fixed by the text so far. A prompt is a string of its tokens."""

    name, chat = "letters", False

    def next_position(self, prompt, taken, progress=None):
        ids = [TOKENS.index(token) for token in (*prompt, *(chosen.token for chosen in taken))]
        position = Position(TOKENS, np.random.default_rng([1, *ids]).normal(0, 1, 4).astype(np.float32))
        return (
            position if taken else replace(position, prompt=prompt, prompt_ids=tuple(ids), starts_text=True)
        )


def printed(*words):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
        assert main([*map(str, words), "--format", "json"]) == 0, err.getvalue()
    return json.loads(out.getvalue())


def agreed_probabilities(chain, engine, prompt, path):
    """Sample an answer, check that all parts give the same figures along it, and return them."""
    model, settings = Letters(), Settings(parse_chain(chain), engine_named(engine))
    (answer,) = sample_answers(model, Prefix(prompt), settings, seed=1, runs=1, length=LENGTH).answers
    positions = [
        replace(model.next_position(prompt, answer.tokens[:at]), chosen=chosen)
        for at, chosen in enumerate(answer.tokens)
    ]
    source, picks = Source("letters", tuple(positions)), [chosen.index for chosen in answer.tokens]
    earlier = [(position.logits, pick) for position, pick in zip(positions, picks, strict=True)]
    given = {"tokens": TOKENS, "prompt": positions[0].prompt_ids}
    right = np.array([
        probabilities(position.logits, chain_text(settings.active), engine, earlier=earlier[:at], **given)
        for at, position in enumerate(positions)
    ])  # fmt: skip
    of_picks = right[range(LENGTH), picks]

    path.write_bytes(capture_bytes(source))
    flags = (path, "--engine", engine, f"--chain={chain}")
    shown = printed("show", *flags, "--position", LENGTH - 1, "--all")["tokens"]
    app = [Analysis(Experiment(source, position=at, settings=settings)) for at in range(LENGTH)]
    # A sweep starts from other settings, so it shows that state is not carried over from them.
    elsewhere = Analysis(replace(app[-1].experiment, settings=settings.with_value("temperature", 3)))
    parts = {
        "sampled answers": ([math.exp(logprob) for logprob in answer.logprobs], of_picks),
        "score": ([token["probability"] for token in printed("score", *flags)["tokens"]], of_picks),
        "show": ([row["theory"] for row in sorted(shown, key=lambda row: row["index"])], right[-1]),
        "the app": ([analysis.theory.dense() for analysis in app], right),
        "a sweep": (elsewhere.sweep().at(settings.temperature).dense(), right[-1]),
    }
    for part, (found, expected) in parts.items():
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12, err_msg=part)
    return positions, right
