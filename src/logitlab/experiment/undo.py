"""Undo and redo over frozen experiments."""

from collections import deque
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from logitlab.experiment.state import Experiment

Place = TypeVar("Place")

DEPTH = 500
HELD_SECONDS = 0.6  # longer than the pause before a held key starts to repeat


@dataclass(frozen=True)
class Change(Generic[Place]):
    label: str
    before: Experiment
    after: Experiment
    places: tuple[Place, Place]  # where the user was looking before it and after it


class UndoStack(Generic[Place]):
    def __init__(self) -> None:
        self._done: deque[Change[Place]] = deque(maxlen=DEPTH)
        self._undone: list[Change[Place]] = []
        self._held: tuple[object, float] | None = None

    def record(self, change: Change[Place], held: object, now: float) -> bool:
        """Changes with the same `held` in quick succession are one step. True if this joined one."""
        last_held, last_time = self._held or (None, 0.0)
        joins = held is not None and held == last_held and now - last_time < HELD_SECONDS
        if joins:
            first = self._done.pop()
            change = replace(change, before=first.before, places=(first.places[0], change.places[1]))
        self._done.append(change)
        self._undone.clear()
        self._held = held, now
        return joins

    def undo(self, current: Experiment) -> tuple[Experiment, Change[Place]] | None:
        if not self._done:
            return None
        self._held = None
        change = self._done.pop()
        before, after = _caught_up(change.before, change.after, current)
        self._undone.append(replace(change, before=before, after=after))
        return _restored(before, after, current), change

    def redo(self, current: Experiment) -> tuple[Experiment, Change[Place]] | None:
        if not self._undone:
            return None
        change = self._undone.pop()
        after, before = _caught_up(change.after, change.before, current)
        self._done.append(replace(change, before=before, after=after))
        return _restored(after, before, current), change


def _caught_up(target: Experiment, other: Experiment, current: Experiment) -> tuple[Experiment, Experiment]:
    """A server's draws arrive between steps. They cost money, so no undo or redo may drop them."""

    def updated(stored: Experiment) -> Experiment:
        return replace(stored, counts=current.counts, audit=current.audit)

    untouched = target.source is other.source and target.counts is other.counts
    return updated(target) if untouched else target, updated(other)


def _restored(target: Experiment, other: Experiment, current: Experiment) -> Experiment:
    """Drawing is not a step, so the number of draws stays as it is now unless the step changed it."""
    draws = current.draws if (target.draws, target.rng) == (other.draws, other.rng) else target.draws
    return replace(target, draws=draws, batch=current.batch)
