"""DRY, "don't repeat yourself": a penalty on the token that would extend a repeat."""

import math
from collections.abc import Sequence

import numpy as np

from logitlab.core.candidates import Candidates
from logitlab.core.history import History
from logitlab.core.moved import moved
from logitlab.core.ranges import Range
from logitlab.sampling.sampler import BY_ENGINE, LOG_FLOAT32_MAX, WINDOW, Context, Sampler, StepOption
from logitlab.sampling.texts import Texts

LONGEST_BREAKER = 40  # llama.cpp cuts a breaker to this length


def dry(live: Candidates, value: float, context: Context) -> Candidates:
    """A token that would extend a repeat of L tokens loses m * base^(L - allowed length); 0.8 is usual."""
    base, allowed = context.options["base"], context.options["allowed_length"]
    recent = context.recent(context.rules.dry_window)
    if base < 1 or len(recent) <= allowed:
        return live
    breakers = _Breakers(context)
    longest = min(breakers.tokens_since(recent), context.rules.dry_longest_match or len(recent))
    lengths: dict[int, int] = {}
    for token, length in zip(recent[1:], _repeat_lengths(recent), strict=True):
        if token >= 0 and min(length, longest) >= max(allowed, lengths.get(token, 0)):
            lengths[token] = min(length, longest)
    indices = np.array(sorted(token for token in lengths if not breakers.is_one(token)), np.int64)
    exponents = np.array([lengths[token] - allowed for token in indices.tolist()], float)
    if base > 1.000001:
        exponents = np.minimum(exponents, LOG_FLOAT32_MAX // math.log(base))
    losses = value * base**exponents
    overflows = losses > float(np.finfo(np.float32).max)
    if np.count_nonzero(overflows) < len(live):  # engines then have -inf, but something must be left to draw
        losses[overflows] = np.inf
    return moved(live, indices, live.logits_of(indices) - losses)


def _repeat_lengths(tokens: Sequence[int]) -> list[int]:
    """For each place from 1 on, how many tokens just before it equal the last tokens of all.

    It is the Z algorithm on the reversed tokens, which takes linear time even when they are all one loop.
    """
    back, size = tokens[::-1], len(tokens)
    lengths = [0] * size
    left = right = 0
    for at in range(1, size):
        length = min(right - at, lengths[at - left]) if at < right else 0
        while at + length < size and back[length] == back[at + length]:
            length += 1
        lengths[at] = length
        if at + length > right:
            left, right = at, at + length
    return lengths[:0:-1]


class _Breakers:
    """Texts that a repeat cannot reach across, such as a newline or a speaker's name."""

    def __init__(self, context: Context) -> None:
        self.history = context.history
        texts = context.options.get("breakers", context.rules.dry_breakers)
        self.texts = [text[:LONGEST_BREAKER] for text in texts]
        self.are_tokens = context.rules.dry_breaker_is_one_token
        if self.are_tokens:
            self.texts = [piece for text in self.texts for piece in _tokenized(text, self.history)[-1:]]

    def is_one(self, token: int) -> bool:
        """Whether a token is a breaker by itself."""
        text = self.history.text_of(token)
        return text in self.texts if self.are_tokens else any(breaker in text for breaker in self.texts)

    def tokens_since(self, recent: Sequence[int]) -> int:
        """How many tokens follow the breaker that starts latest."""
        for at in reversed(range(len(recent)) if self.texts else ()):
            if length := self._longest_at(recent, at):
                return len(recent) - at - length
        return len(recent)

    def _longest_at(self, recent: Sequence[int], at: int) -> int:
        """In tokens; 0 if none starts here. One may start in a token's last characters and run on."""
        head, longest = self.history.text_of(recent[at]), int(self.is_one(recent[at]))
        for breaker in () if self.are_tokens else self.texts:
            for split in range(1, len(breaker)):
                if breaker not in head and head.endswith(breaker[:split]):
                    rest = _tokenized(breaker[split:], self.history)
                    following = recent[at + 1 : at + 1 + len(rest)]
                    if rest and rest == [self.history.text_of(token) for token in following]:
                        longest = max(longest, 1 + len(rest))
        return longest


def _tokenized(text: str, history: History) -> list[str]:
    """The longest token that matches, from left to right; empty if the tokens cannot spell the text.

    It stands in for the model's tokenizer, which a file of logits does not come with.
    """
    if len(text) == 1:
        return [text]
    known, pieces = _token_set(history.tokens), []
    while text:
        starts = (text[:end] for end in range(len(text), 0, -1))
        piece = next((start for start in starts if start in known or start in history.unlisted), None)
        if piece is None:
            return []
        pieces.append(piece)
        text = text[len(piece) :]
    return pieces


_latest_set: tuple[Sequence[str], frozenset[str]] = ((), frozenset())


def _token_set(tokens: Sequence[str]) -> frozenset[str]:
    """Kept by identity, since hashing a vocabulary costs nearly as much as making its set."""
    global _latest_set
    latest = _latest_set
    if latest[0] is not tokens:
        _latest_set = latest = (tokens, frozenset(tokens))
    return latest[1]


def _idle(live: Candidates, value: float, context: Context) -> str:
    if context.options["base"] < 1:
        return "DRY does nothing with a base below 1"
    return f"DRY finds no repeat of {context.options['allowed_length']} or more tokens to stop"


DRY = Sampler(
    "dry", "DRY", dry, "penalises the token that would extend a repeat, more as it grows",
    "move", Range(-100, 100), off=0, step=0.1, usual=0.8, sweep=(0, 0.2, 0.4, 0.8, 1.5),
    options=(
        StepOption("base", Range(0, 100), 1.75),
        StepOption("allowed_length", Range(0, 10**9, whole=True), 2),
        WINDOW,
        StepOption("breakers", Texts(), BY_ENGINE),
    ),
    reads_history=True, adds=True, idle=_idle,
)  # fmt: skip
