"""What an audit is judged on: the tokens that a server listed, and the draws that it made."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from logitlab.audit.expectation import Expectation, expect
from logitlab.audit.finding import Finding
from logitlab.audit.known_server import KnownServer
from logitlab.audit.listed import LEAST_JITTER, ListedTokens
from logitlab.core.candidates import Ints
from logitlab.sampling.settings import Settings


@dataclass(frozen=True, eq=False)
class Sample:
    """Draws made with one set of settings."""

    counts: Ints  # by row
    unlisted: Counter[str]  # by text
    logprobs: Mapping[str, float]  # by text, the mean raw logprob that the draws reported, where they did
    lost: int = 0  # draws that failed, or that came only after a server error


@dataclass(frozen=True, eq=False)
class BelowList:
    """Further draws, at temperature 1, where every token's share is its raw probability.

    A draw reports its own logprob, so the audit's main draws extend the list. The mass that is still unknown
    is then the share of further draws that must be of new tokens. A cut below the list leaves too few.
    """

    counts: Ints  # by row
    draws: int
    new: int  # draws of tokens not seen before; lost and unreliably named ones count, since they may be
    unknown_mass: float
    mass_error: float  # how far off that may be
    seen: int  # different unlisted tokens, over both sets of draws
    seen_once: int
    seen_mass: float | None  # theirs; None if the server withheld a logprob

    @classmethod
    def of(cls, listed: ListedTokens, main: Sample, further: Sample, jitter: float) -> "BelowList":
        known = {token: main.logprobs[token] for token in main.unlisted if token in main.logprobs}
        new = sum(count for token, count in further.unlisted.items() if token not in known)
        seen, reported = main.unlisted + further.unlisted, {**further.logprobs, **known}
        seen_probs = [math.exp(reported[token]) for token in seen if token in reported]
        # A logprob that many draws reported is known far better than one that a few probes listed.
        tokens, logits = listed.position.tokens, listed.position.logits.tolist()
        readings = [
            (main.logprobs[token], main.counts[row])
            if token in main.logprobs and listed.sizes[row] == 1 and not listed.unreliable[row]
            else (logits[row], 1)
            for row, token in enumerate(tokens)
        ]
        readings += [(logprob, main.unlisted[token]) for token, logprob in known.items()]
        spread = math.sqrt(sum(math.exp(2 * logprob) / count for logprob, count in readings))
        return cls(
            further.counts,
            int(further.counts.sum()) + further.unlisted.total() + further.lost,
            new + int(further.counts[listed.unreliable].sum()) + further.lost,
            max(1 - sum(math.exp(logprob) for logprob, _ in readings), 0),
            listed.rounding_error + 3 * jitter * spread + jitter**2,
            len(seen),
            sum(count == 1 for count in seen.values()),
            sum(seen_probs) if len(seen_probs) >= 0.9 * len(seen) else None,
        )

    def least_share(self, mass: float, noise: float) -> float:
        """The smallest share of draws that new tokens can get, if this is reckoned to be their mass."""
        return max(mass - self.mass_error, 0) * math.exp(-2 * noise)


@dataclass(frozen=True, eq=False)
class Evidence:
    listed: ListedTokens
    counts: Ints  # by row
    unlisted: int = 0  # draws of tokens that have no row
    failed: int = 0  # draws that never came back
    redrawn: int = 0  # draws that came back only after a server error, which may have hidden a token
    jitter: float = 0.0  # the spread of a reported logprob over probes and draws, in nats
    identical: int = 0  # the number of requests, if they all got the same answer
    server: KnownServer | None = None
    obstacle: Finding | None = None  # what the probes found that rules out a pass
    below: BelowList | None = None

    @property
    def draws(self) -> int:
        return int(self.counts.sum()) + self.unlisted

    @property
    def lost(self) -> int:
        return self.failed + self.redrawn

    @property
    def noise(self) -> float:
        """The error that is allowed for in each logprob, in nats."""
        return max(self.jitter, LEAST_JITTER, self.listed.grid / math.sqrt(12))

    def expect(self, settings: Settings) -> Expectation:
        return expect(self.listed, settings, self.noise)
