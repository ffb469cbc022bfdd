"""Which work is not saved yet. Work is what cost effort or requests; settings are a few keys to set again."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from logitlab.experiment import recovery
from logitlab.experiment.state import Experiment, Saved
from logitlab.tui.screen import Screen


@dataclass(frozen=True)
class Safe:
    """A version that can be had again: as it was saved, or as it was opened from a file or a model."""

    experiment: Experiment
    screen: Screen
    path: str | None = None  # of the saved experiment


class Keeping:
    def __init__(self) -> None:
        self._safe: dict[object, Safe | None] = {}  # by an experiment's identity
        self._set_aside: dict[object, Saved] = {}
        self._recovery_files: dict[object, Path] = {}

    def safe(self, experiment: Experiment) -> Safe | None:
        return self._safe.get(experiment.identity)

    def saved(self, experiment: Experiment, screen: Screen, path: str | None = None) -> None:
        self._safe[experiment.identity] = Safe(experiment, screen, path)
        if path:
            self._release(experiment)

    def only_here(self, experiment: Experiment, recovery_file: Path | None = None) -> None:
        """It is saved nowhere, as with a paste. Its recovery file stays until it is, in case of a kill."""
        self._safe[experiment.identity] = None
        if recovery_file:
            self._recovery_files[experiment.identity] = recovery_file

    def is_restored(self, recovery_file: Path) -> bool:
        return recovery_file in self._recovery_files.values()

    def keep(self, works: Iterable[Saved]) -> None:
        """Write recovery files, which the next start offers."""
        for work in works:
            path = recovery.keep(work)
            self._release(work.experiment)
            self._recovery_files[work.experiment.identity] = path

    def drop(self, works: Iterable[Saved]) -> None:
        for work in works:
            self._release(work.experiment)

    def _release(self, experiment: Experiment) -> None:
        if path := self._recovery_files.pop(experiment.identity, None):
            recovery.discard(path)

    def all_unsaved(self, now: Experiment, screen: Screen) -> list[Saved]:
        return [*self.set_aside, Saved(now, vars(screen))] if self.is_unsaved(now) else self.set_aside

    def replaced(self, old: Experiment, old_screen: Screen, new: Experiment, new_screen: Screen) -> None:
        if old.identity is new.identity:
            return
        if self.is_unsaved(old):
            self._set_aside[old.identity] = Saved(old, vars(old_screen))
        self._set_aside.pop(new.identity, None)
        self._safe.setdefault(new.identity, Safe(new, new_screen))

    @property
    def set_aside(self) -> list[Saved]:
        """Unsaved work that something else has replaced on screen, oldest first."""
        return [work for work in self._set_aside.values() if self.is_unsaved(work.experiment)]

    def is_unsaved(self, now: Experiment) -> bool:
        if not (safe := self.safe(now)):
            return True
        then = safe.experiment
        has_text = any(position.chosen for position in now.source.positions[:1]) or bool(now.source.branches)
        has_draws = bool(now.counts and now.counts.from_audit and now.counts.counts.any())
        return (
            (now.edits is not then.edits and any(now.edits.values()))
            or (now.pin is not None and (then.pin is None or now.pin.settings != then.pin.settings))
            or (now.pin is not None and then.pin is not None and now.pin.edits != then.pin.edits)
            or (now.source is not then.source and has_text)
            or (now.counts is not then.counts and has_draws)
            or (now.against is not None and now.against is not then.against)
            or (now.audit is not None and now.audit is not then.audit)
        )
