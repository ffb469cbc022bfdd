"""Undo and redo over frozen experiments."""

from collections import deque
from dataclasses import dataclass, replace

from logitlab.experiment.state import Experiment

DEPTH = 500
HELD_SECONDS = 0.6  # longer than the pause before a held key starts to repeat


@dataclass(frozen=True)
class Change:
    label: str
    before: Experiment
    after: Experiment


class UndoStack:
    def __init__(self) -> None:
        self._done: deque[Change] = deque(maxlen=DEPTH)
        self._undone: list[Change] = []
        self._held: tuple[object, float] | None = None

    def record(self, change: Change, held: object, now: float) -> None:
        """Changes with the same `held` that follow each other closely are one step."""
        if held is not None and self._held and self._held[0] == held and now - self._held[1] < HELD_SECONDS:
            change = replace(change, before=self._done.pop().before)
        self._done.append(change)
        self._undone.clear()
        self._held = held, now

    def undo(self, current: Experiment) -> tuple[Experiment, str] | None:
        if not self._done:
            return None
        self._held = None
        change = self._done.pop()
        before, after = _caught_up(change.before, change.after, current)
        self._undone.append(Change(change.label, before, after))
        return _restored(before, after, current), change.label

    def redo(self, current: Experiment) -> tuple[Experiment, str] | None:
        if not self._undone:
            return None
        change = self._undone.pop()
        after, before = _caught_up(change.after, change.before, current)
        self._done.append(Change(change.label, before, after))
        return _restored(after, before, current), change.label


def _caught_up(target: Experiment, other: Experiment, current: Experiment) -> tuple[Experiment, Experiment]:
    """A server's draws arrive between steps. They cost money, so no undo or redo may drop them."""

    def updated(stored: Experiment) -> Experiment:
        return replace(stored, outside=current.outside, audit=current.audit)

    untouched = target.source is other.source and target.outside is other.outside
    return updated(target) if untouched else target, updated(other)


def _restored(target: Experiment, other: Experiment, current: Experiment) -> Experiment:
    """Drawing and looking around are not steps, so they stay as they are now unless the step changed them."""
    choices = {
        name: value if value != getattr(other.screen, name) else getattr(current.screen, name)
        for name, value in vars(target.screen).items()
    }
    draws = current.draws if (target.draws, target.rng) == (other.draws, other.rng) else target.draws
    selected = target.screen.selected
    if target.edits is other.edits and target.table is current.table:
        selected = current.screen.selected
    return replace(target, draws=draws, batch=current.batch).showing(**choices | {"selected": selected})
