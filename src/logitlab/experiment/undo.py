"""Undo and redo over frozen experiments."""

from collections import deque
from dataclasses import replace
from typing import Generic, NamedTuple, TypeVar

from logitlab.experiment.state import Experiment

Place = TypeVar("Place")

DEPTH = 500
HELD_SECONDS = 0.6  # longer than the pause before a held key starts to repeat


class Change(NamedTuple, Generic[Place]):
    label: str
    before: Experiment
    after: Experiment
    places: tuple[Place, Place]  # where the user was looking before it and after it


class UndoStack(Generic[Place]):
    def __init__(self) -> None:
        self._done: deque[Change[Place]] = deque(maxlen=DEPTH)
        self._undone: deque[Change[Place]] = deque()
        self._held: tuple[object, float] | None = None

    def record(self, change: Change[Place], held: object, now: float) -> bool:
        """Changes with the same `held` in quick succession are one step. True if this joined one."""
        last_held, last_time = self._held or (None, 0.0)
        joins = held is not None and held == last_held and now - last_time < HELD_SECONDS
        if joins:
            first = self._done.pop()
            change = change._replace(before=first.before, places=(first.places[0], change.places[1]))
        self._done.append(change)
        self._undone.clear()
        self._held = held, now
        return joins

    def move(self, current: Experiment, undoing: bool) -> tuple[Experiment, Change[Place]] | None:
        """Undo or redo one step. A step on either stack leads from its `after` to its `before`."""
        source, target = (self._done, self._undone) if undoing else (self._undone, self._done)
        if not source:
            return None
        self._held, change = None, source.pop()
        wanted, left = _caught_up(change.before, change.after, current)
        target.append(Change(change.label, left, wanted, (change.places[1], change.places[0])))
        # Drawing is not a step, so the number of draws stays as it is now unless the step changed it.
        draws = current.draws if (wanted.draws, wanted.rng) == (left.draws, left.rng) else wanted.draws
        return replace(wanted, draws=draws, batch=current.batch), change


def _caught_up(wanted: Experiment, left: Experiment, current: Experiment) -> tuple[Experiment, Experiment]:
    """A server's draws and a model's answers arrive between steps, and no undo or redo may drop them."""
    if wanted.source is left.source and wanted.counts is left.counts:
        wanted = replace(wanted, counts=current.counts, audit=current.audit)
    if wanted.identity is left.identity and wanted.asked is left.asked:
        wanted = replace(wanted, asked=current.asked)
    return wanted, replace(left, counts=current.counts, audit=current.audit, asked=current.asked)
