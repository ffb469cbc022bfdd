"""Positions that come one at a time, from a model or a file that need not fit in memory."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from logitlab.text.source import Position, Source


class PositionStream:
    """It can be gone through once. `count` is None where the length is not known beforehand."""

    def __init__(
        self,
        name: str,
        positions: Iterable[Position],
        count: int | None = None,
        notes: tuple[str, ...] = (),
    ) -> None:
        self.name, self.count, self.notes = name, count, notes
        self._rest = iter(positions)
        self.first = next(self._rest)

    @classmethod
    def of(cls, source: "Source | PositionStream") -> "PositionStream":
        if isinstance(source, PositionStream):
            return source
        return cls(source.name, source.positions, len(source.positions), source.notes)

    def __iter__(self) -> Iterator[Position]:
        return chain([self.first], self._rest)


class Place(NamedTuple):
    at: int
    text: int  # which of the source's texts it is in
    position: Position


def numbered_texts(positions: Iterable[Position]) -> Iterator[Place]:
    text, goes_on = -1, False
    for at, position in enumerate(positions):
        if position.starts_text or not goes_on:
            text += 1
        goes_on = position.chosen is not None
        yield Place(at, text, position)
