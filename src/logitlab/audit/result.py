"""A finished audit, and the form in which it is saved."""

import math
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import Any

import msgspec

from logitlab.audit.expectation import listed_theory
from logitlab.audit.listed import ListedTokens
from logitlab.core.candidates import Floats, Ints
from logitlab.sampling.settings import Settings
from logitlab.storage.audit import Findings, Interval, Replays, Sensitivity, Verdict
from logitlab.storage.schema import convert, damaged
from logitlab.text.source import Position

_KIND = "saved audit"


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


def audit_record(audit: Audit) -> dict[str, Any]:
    """Everything but the position, settings and counts."""
    fields = {name: getattr(audit, name) for name in Findings.__struct_fields__}
    if found := audit.effective_temperature:
        fields["effective_temperature"] = Interval(
            *(end if end < math.inf else None for end in astuple(found))
        )
    return dict(msgspec.to_builtins(Findings(**fields)))


def audit_from_record(record: object, position: Position, settings: Settings, counts: Ints) -> Audit:
    findings, rows = convert(record, Findings, _KIND), len(position.tokens)
    if counts.shape != (rows,) or counts.min() < 0:
        raise damaged(_KIND, "its counts do not match its tokens")
    if findings.pooled and (len(set(position.tokens)) < rows or max(findings.pooled)[0] >= rows):
        raise damaged(_KIND, "its pooled tokens do not match its tokens")
    fields = msgspec.structs.asdict(findings)
    if interval := findings.effective_temperature:
        ends = msgspec.structs.astuple(interval)
        fields["effective_temperature"] = Estimate(*(math.inf if end is None else end for end in ends))
    return Audit(position, settings, counts, **fields)
