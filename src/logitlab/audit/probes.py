"""What a few replies to one prompt say about how a server reports logprobs."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from logitlab.audit.expectation import expect
from logitlab.audit.listed import ListedTokens, slice_mass
from logitlab.core.candidates import Floats
from logitlab.sampling.settings import Settings
from logitlab.text.source import Position

HEAD = 20


def _paired(first: Position, second: Position) -> tuple[list[int], Floats]:
    """The likeliest tokens of `first` that `second` also lists, and their values there."""
    head = np.argsort(-first.logits, kind="stable")[:HEAD].tolist()
    here, there = Counter(first.tokens), Counter(second.tokens)
    values = dict(zip(second.tokens, second.logits.tolist(), strict=True))
    shared = [
        index
        for index in head
        if here[token := first.tokens[index]] == there[token] == 1
        and math.isfinite(values[token] + first.logits[index])
    ]
    return shared, np.array([values[first.tokens[index]] for index in shared])


def true_top(position: Position) -> Position:
    """Without the sampled token if it ranks last: legacy replies add it however far down it was."""
    chosen, logits, covered = position.chosen, position.logits, position.covered
    at = chosen.index if chosen else None
    if at is None or not position.is_slice or len(logits) < 3 or logits[at] > logits.min():
        return replace(position, chosen=None)
    tokens = (*position.tokens[:at], *position.tokens[at + 1 :])
    return Position(
        tokens, np.delete(logits, at), position.values, covered and covered - math.exp(logits[at])
    )


def stretch(first: Position, second: Position) -> float | None:
    """How many times wider the gaps between tokens are in `second`; None if too few are shared to tell."""
    shared, values = _paired(first, second)
    gaps, other_gaps = (np.subtract.outer(each, each) for each in (first.logits[shared], values))
    wide = gaps > 0.1
    # The median, since a token that shares its text may be listed with the other one's logprob.
    return float(np.median(other_gaps[wide] / gaps[wide])) if wide.any() else None


def averaged(repeats: Sequence[Position]) -> tuple[Position, float]:
    """The mean of replies to the same request, and how far one reply's logprob strays from the truth."""
    first = repeats[0]
    shifts: dict[int, list[float]] = {}
    for other in repeats[1:]:
        for index, value in zip(*_paired(first, other), strict=True):
            shifts.setdefault(index, [0.0]).append(float(value - first.logits[index]))
    # Jitter moves every token. If only a few moved, tokens that share a text overwrote each other.
    if sum(map(any, shifts.values())) <= len(shifts) / 4:
        return first, 0.0
    logits = first.logits.astype(np.float64)
    logits[list(shifts)] += [np.mean(seen) for seen in shifts.values()]
    jitter = math.sqrt(np.mean([np.var(seen, ddof=1) for seen in shifts.values()]))
    covered = first.covered
    if covered is not None and first.is_slice:
        covered = slice_mass(logits)
    return replace(first, logits=logits.astype(first.logits.dtype), covered=covered), jitter


def prompt_quality(listed: ListedTokens, settings: Settings) -> float:
    """How good a prompt is for an audit: much mass on listed tokens, and shared among many of them."""
    if settings.temperature == 0:
        settings = Settings(())
    expectation = expect(listed, settings)
    probs = np.sort(expectation.probs)[::-1][:HEAD]
    testable = (1 - expectation.unlisted[0]) * float(probs.sum())
    return testable**2 * (1 - float((probs**2).sum()))
