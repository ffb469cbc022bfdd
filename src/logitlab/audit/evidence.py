"""What an audit is judged on: the tokens that a server listed, and the draws that it made."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from logitlab.core.candidates import Candidates, Floats, History, Ints, Order
from logitlab.core.draws import generator
from logitlab.sampling.engine import Engine
from logitlab.text.source import Position

Mask = NDArray[np.bool]

LEAST_JITTER = 0.01  # nats; half-precision arithmetic moves logprobs this much between batch sizes
LARGEST_VOCABULARY = 2**18
ROUNDING = 1e-3  # of the listed mass, where logprobs are sent with few digits
SHAKES = 8
_SPECIAL = re.compile(r"<[^<>\s]+>|.*\ufffd.*|(bytes:)?(.*\\x[0-9a-f]{2}.*)|", re.DOTALL)


@dataclass(frozen=True, eq=False)
class Listing:
    """The raw distribution, in rows. Tokens that a draw cannot tell apart share a row."""

    raw: Position
    by_id: bool = False  # draws name their token by its index in `raw`, so none need share a row
    jitter: float = 0.0  # the spread of a reported logprob between probes, in nats

    @classmethod
    def unpooled(cls, position: Position, shared: Sequence[tuple[int, float]]) -> "Listing":
        """The way back from `position` and `shared`."""
        if not shared:
            return cls(position, by_id=True)
        rows = [row for row, _ in shared]
        logits = np.append(position.logits, [logit for _, logit in shared])
        logits[rows] = -np.inf
        tokens = (*position.tokens, *(position.tokens[row] for row in rows))
        return cls(Position(tokens, logits, position.values, position.covered))

    @property
    def shared(self) -> tuple[tuple[int, float], ...]:
        """The row and logit of each token that shares its row."""
        tokens = np.flatnonzero((self.sizes[self.rows] > 1) & np.isfinite(self.raw.logits))
        return tuple(zip(self.rows[tokens].tolist(), self.raw.logits[tokens].tolist(), strict=True))

    @cached_property
    def rows(self) -> Ints:
        """The row of each raw token."""
        if self.by_id:
            return np.arange(len(self.raw.tokens))
        first: dict[str, int] = {}
        return np.array([first.setdefault(token, len(first)) for token in self.raw.tokens])

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.rows)

    @cached_property
    def position(self) -> Position:
        """For showing only: a sampler acts on tokens, so theory is pooled after the chain, not before."""
        if len(self.sizes) == len(self.rows):
            return self.raw
        logits = np.full(len(self.sizes), -np.inf)
        np.logaddexp.at(logits, self.rows, self.raw.logits)
        tokens = tuple(dict.fromkeys(self.raw.tokens))
        return Position(tokens, logits, self.raw.values, self.raw.covered, prompt=self.raw.prompt)

    @cached_property
    def unreliable(self) -> Mask:
        """Rows whose draws may fail or come back under another name: parts of characters, end marks."""
        if not self.by_id:
            return np.array([bool(_SPECIAL.fullmatch(token)) for token in self.position.tokens])
        pieces = self.raw.pieces or [None] * len(self.rows)
        return np.array([piece is not None and not _is_text(piece) for piece in pieces])

    @property
    def history(self) -> History:
        return History(self.raw.prompt_ids, len(self.raw.prompt_ids))

    def pooled(self, values: Floats | Mask) -> Floats:
        return np.bincount(self.rows, values).astype(np.float64)

    @cached_property
    def listed(self) -> Candidates:
        return Candidates.of(self.raw.logits)

    @cached_property
    def completions(self) -> tuple[Candidates, ...]:
        """Whole vocabularies that the list could be the top of, from the coarsest tail to the finest.

        The unlisted mass is known, and no unlisted token outweighs a listed one. A result that holds for
        all of these does not depend on the tokens that we cannot see.
        """
        listed, covered = self.listed, self.raw.covered
        if covered is None:
            floor = float(listed.gaps[-1])
            return listed, *(_extended(listed, np.full(n, floor)) for n in (len(listed), LARGEST_VOCABULARY))
        if covered >= 1:
            return (listed,)
        # The unlisted mass is one minus a sum, so it inherits the error of every term.
        error = ROUNDING + 2.5 * self.jitter * covered * float(np.linalg.norm(listed.weights)) / listed.total
        odds, fewer, more = (max(1 - covered + by, 1e-30) / max(covered, 1e-30) for by in (0, -error, error))
        tails = (odds, 1), (odds, 4), (odds, 32), (fewer, 1), (more, 1), (more, LARGEST_VOCABULARY)
        return tuple(_extended(listed, _tail(listed, *tail)) for tail in tails)

    def shaken(self, jitter: float) -> Iterator[Candidates]:
        """Copies with exaggerated jitter, to find the tokens that sit on the edge of a cut."""
        random, count = generator(0), len(self.rows)
        for shake in range(SHAKES):
            logits = self.completions[shake % min(len(self.completions), 2)].logits()
            noise = np.zeros_like(logits)
            noise[:count] = random.normal(0, 3 * jitter, count)
            yield from (Candidates.of(logits + noise), Candidates.of(logits - noise))


def _is_text(piece: bytes) -> bool:
    return piece.decode(errors="ignore").encode() == piece


def _tail(listed: Candidates, odds: float, fineness: int) -> Floats:
    """The gaps of tokens that hold `odds` times the listed mass; `fineness` times as many as must."""
    floor, log_mass = float(listed.gaps[-1]), listed.log_total + math.log(odds)
    fewest = math.exp(min(log_mass - floor, math.log(LARGEST_VOCABULARY)))
    size = min(max(math.ceil(fewest), 1) * fineness, LARGEST_VOCABULARY)
    if fineness > 1 or size == 1:
        return np.full(size, min(log_mass - math.log(size), floor))
    return np.append(np.full(size - 1, floor), floor + math.log(fewest - size + 1))


def _extended(listed: Candidates, tail: Floats) -> Candidates:
    start = listed.order.vocabulary
    end = start + len(tail)
    order = Order(np.concatenate([listed.indices, np.arange(start, end)]), end)
    return Candidates(order, np.concatenate([listed.gaps, tail]), listed.top, end)


@dataclass(frozen=True, eq=False)
class Evidence:
    listing: Listing
    counts: Ints  # by row
    unlisted: int = 0  # draws of tokens that have no row
    failed: int = 0  # draws that never came back
    redrawn: int = 0  # draws that came back only after a server error, which may have hidden a token
    jitter: float = 0.0  # the spread of a reported logprob over probes and draws, in nats
    identical: int = 0  # the number of requests, if they all got the same answer
    engine: Engine | None = None  # what the server says it is, with its own defaults where it tells them
    obstacle: tuple[str, str] | None = None  # a reason found by probing that rules out a pass, and its remedy

    @property
    def draws(self) -> int:
        return int(self.counts.sum()) + self.unlisted

    @property
    def lost(self) -> int:
        return self.failed + self.redrawn

    @property
    def noise(self) -> float:
        return max(self.jitter, LEAST_JITTER)
