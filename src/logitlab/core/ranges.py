"""The numbers that a setting may take."""

import math
from typing import Any, NamedTuple

from logitlab.errors import LogitlabError


class Range(NamedTuple):
    low: float
    high: float
    whole: bool = False

    def __str__(self) -> str:
        kind = "a whole number" if self.whole else "a number"
        low, high = (f"{end:,.0f}" if self.whole else f"{end:g}" for end in (self.low, self.high))
        return f"{kind} from {low} to {high}"

    def check(self, given: object, name: str) -> float:
        """The number that was given or typed, or an error that states the range."""
        try:
            value = math.nan if isinstance(given, bool) else float(_typed(given))
        except (TypeError, ValueError, OverflowError):
            value = math.nan
        if not self.low <= value <= self.high or (self.whole and value % 1):
            shown = repr(given) if isinstance(given, str) and math.isnan(value) else str(given)
            raise LogitlabError(f"{name} must be {self}, not {shown[:40]}")
        return int(value) if self.whole else value + 0.0


def _typed(given: Any) -> Any:
    return given.replace("−", "-").replace("∞", "inf") if isinstance(given, str) else given


SHARE = Range(0, 1)
