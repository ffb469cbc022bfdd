"""One answer as a server reported it, with what a replay must know beside its logprobs."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from logitlab.audit.finding import Finding
from logitlab.text.source import Position


@dataclass(frozen=True, eq=False)
class Recording:
    positions: tuple[Position, ...]
    seed: int | None  # of this very choice
    prompt_ids: tuple[int, ...] | None = None  # None where only the prompt's text is known
    texts: Mapping[int, str] = field(default_factory=dict)  # by id, for the tokens that it does not list
    vocabulary: int | None = None  # its size, where that is known from elsewhere
    missing: int = 0  # tokens that were drawn and have no entry
    # By position, how many such tokens came just before it; None for an unknown number.
    gaps: Mapping[int, int | None] = field(default_factory=dict)
    obstacle: Finding | None = None  # why it cannot be replayed under any settings
    doubt: Finding | None = None  # why a miss would prove nothing

    @property
    def has_gap(self) -> bool:
        return bool(self.missing or self.gaps)
