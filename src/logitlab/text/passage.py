"""Some tokens of a stored text, ready to be scored under many settings."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from logitlab.core.history import History, State
from logitlab.sampling.settings import Settings
from logitlab.text.rankings import Ranking, ranking
from logitlab.text.source import Position, Source
from logitlab.text.walk import Edited, Walk, history_at, moved_to, shares_tokens, taken

REMEMBERED_SETTINGS = 32


class _Row(NamedTuple):
    at: int
    position: Position
    token: int
    logits: Ranking
    history: History
    goes_on: bool  # from the row before it, whose state it takes over


@dataclass(frozen=True)
class Passage:
    rows: tuple[_Row, ...]
    shares_tokens: bool
    _scored: dict[Settings, list[float]] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, source: Source, places: Iterable[int], edited: Edited | None = None) -> "Passage":
        """The places rise. One that does not list its own token has no row, and still counts as history."""
        rows, history, following, goes_on = list[_Row](), History(), -1, False
        for at in places:
            position, token = source.positions[at], taken(source.positions[at])
            if at != following or position.starts_text:
                history, goes_on = history_at(source, at, edited), False
            history = moved_to(history, position)
            if not isinstance(token, str):
                logits = (edited or {}).get(at) or ranking(position)
                rows.append(_Row(at, position, token, logits, history, goes_on))
                goes_on = True
            history, following = history.then(token), at + 1
        return cls(tuple(rows), shares_tokens(source))

    @property
    def has_logits(self) -> bool:
        return all(row.history.has_logits for row in self.rows)

    def only(self, rows: Sequence[int]) -> "Passage":
        """Some of its rows, for a chain that carries no state."""
        return replace(self, rows=tuple(self.rows[row] for row in rows))

    def logprobs(self, settings: Settings) -> list[float]:
        """One for each row. The latest are kept: with a step switched off, turning it changes nothing."""
        found = self._scored.pop(settings, None) or list(self._along(settings))
        self._scored[settings] = found
        for stale in list(self._scored)[:-REMEMBERED_SETTINGS]:
            self._scored.pop(stale, None)
        return found

    def _along(self, settings: Settings) -> Iterator[float]:
        settings = settings if self.shares_tokens else settings.for_other_tokens()
        state: State = ()
        for _, position, token, logits, history, goes_on in self.rows:
            walk = Walk(settings, history.with_state(state) if goes_on else history)
            theory = walk.theory(position, logits, scoring=True)
            state = theory.state_after(token)
            yield theory.logprob(token)

    def logprob(self, settings: Settings) -> float:
        """Of all its tokens. It stops at the first that is cut."""
        total = 0.0
        for logprob in self._along(settings):
            if (total := total + logprob) == -math.inf:
                break
        return total


def last_holding(margin: Callable[[int], float], low: int, probes: Iterable[int]) -> int:
    """A whole number whose margin is at least 0 while the next one's is not; the last probe if all hold.

    `low` is known to hold. Rising probes find a number that fails. Each try is a pass over a text, so the gap
    is then narrowed by interpolation, and by halving only where that gains too little.
    """
    above = margin(low)
    for high in probes:
        if high > low:
            if (below := margin(high)) < 0:
                break
            low, above = high, below
    else:
        return low
    slow_tries = 0
    while (gap := high - low) > 1:
        # A loss first grows exponentially with a penalty, and asinh makes that nearly a straight line.
        over, under = math.asinh(10 * above), math.asinh(-10 * below)
        share = over / (over + under) if slow_tries < 2 and math.isfinite(over + under) else 0.5
        middle = min(max(low + round(share * gap), low + 1), high - 1)
        if (there := margin(middle)) < 0:
            high, below = middle, there
        else:
            low, above = middle, there
        slow_tries = slow_tries + 1 if 2 * (high - low) > gap + 1 else 0
    return low
