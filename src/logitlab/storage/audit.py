"""An audit's findings, as a saved experiment holds them. A key may be added, but never changed."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Verdict = Literal["consistent", "inconsistent", "inconclusive"]
Count = Annotated[int, Meta(ge=0, le=10**12)]
Share = Annotated[float, Meta(ge=0, le=1)]
Temperature = Annotated[float, Meta(ge=0)] | None  # None where it is infinite or unknown
Logprob = Annotated[float, Meta(ge=-1e300, le=1e300)]


class Interval(Struct, frozen=True):
    estimate: Temperature
    low: Temperature
    high: Temperature


class Sensitivity(Struct, frozen=True):
    """The smallest faults that the draws would have shown nine times in ten; None where none would."""

    cooler: Temperature = None
    hotter: Temperature = None
    cut_share: Share | None = None  # of the mass, that a hidden cut removes


class Replays(Struct, frozen=True):
    """What a few whole answers showed, when they were replayed from their seeds."""

    verdict: Verdict
    answers: Count = 0
    tokens: Count = 0
    matched: Count = 0
    explanation: str = ""


class Findings(Struct, frozen=True):
    verdict: Verdict
    p_value: Share | None = None
    effective_temperature: Interval | None = None
    explanation: str = ""
    remedy: str = ""
    server: str = ""
    request: str = ""
    unlisted: Count = 0
    failed: Count = 0
    notes: tuple[str, ...] = ()
    pooled: tuple[tuple[Count, Logprob], ...] = ()  # the row and logprob of each token that shares its row
    sensitivity: Sensitivity | None = None
    replay: Replays | None = None
