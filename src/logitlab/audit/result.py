"""A finished audit."""

from dataclasses import dataclass
from functools import cached_property

from logitlab.audit.expectation import listed_theory
from logitlab.audit.listed import ListedTokens
from logitlab.core.candidates import Floats, Ints
from logitlab.sampling.settings import Settings
from logitlab.storage.audit import Replays, Sensitivity, Verdict
from logitlab.text.source import Position


@dataclass(frozen=True)
class Estimate:
    """A temperature with its 95% interval. 0 is greedy; inf is uniform."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Audit:
    position: Position  # the raw distribution, with the prompt
    settings: Settings  # as asked
    counts: Ints  # in the position's order
    verdict: Verdict
    p_value: float | None  # None with no draws, or no theory to test them against
    explanation: str
    remedy: str  # empty where nothing needs mending
    effective_temperature: Estimate | None  # None where the draws say nothing about it
    unlisted: int = 0  # draws of tokens that the position does not list
    failed: int = 0  # draws that never came back
    notes: tuple[str, ...] = ()
    pooled: tuple[tuple[int, float], ...] = ()  # the row and logprob of each token that shares its row
    server: str = ""  # the model and the endpoint; never a key
    request: str = ""  # the sampling fields that were sent, as JSON
    sensitivity: Sensitivity | None = None  # for a consistent verdict
    replay: Replays | None = None  # on llama-server

    @property
    def draws(self) -> int:
        """Those that came back."""
        return int(self.counts.sum()) + self.unlisted

    @cached_property
    def theory(self) -> Floats:
        """In the position's order, given that a draw is listed."""
        return listed_theory(ListedTokens.unpooled(self.position, self.pooled), self.settings)
