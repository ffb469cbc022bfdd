"""The current experiment, its undo stack, and the little state that is never saved."""

import time
from typing import Literal

from logitlab.experiment.analysis import Analysis
from logitlab.experiment.state import Experiment
from logitlab.experiment.undo import Change, UndoStack
from logitlab.sampling.steps import Step

Focus = Literal["tokens", "samplers", "view"]


class Store:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self.analysis = Analysis(experiment)
        self.focus: Focus = "tokens" if experiment.screen.view == "draws" else "view"
        self.step_name = "temperature"
        self.message: tuple[str, str] | None = None  # text and role; the next key clears it
        self.streaming = False
        self.saved = experiment
        self.saved_path: str | None = None
        self._undo = UndoStack()

    @property
    def unsaved(self) -> bool:
        """Whether quitting would lose token edits or an audit. Settings are a few keys to set again."""
        now, saved = self.experiment, self.saved
        edited = now.edits is not saved.edits and any(now.edits.values())
        return edited or (now.audit is not None and now.audit is not saved.audit)

    @property
    def step(self) -> Step | None:
        """The sampler under the cursor."""
        settings = self.experiment.settings
        return settings.step(self.step_name) or next(iter(settings.chain), None)

    def look(self, experiment: Experiment) -> None:
        """A change that is not an undo step."""
        self.experiment, self.analysis = experiment, Analysis(experiment)

    def edit(self, experiment: Experiment, label: str, held: object = None) -> None:
        """Edits with the same `held` in quick succession are one undo step."""
        self._undo.record(Change(label, self.experiment, experiment), held, time.monotonic())
        self.look(experiment)

    def start_over(self, experiment: Experiment) -> None:
        """A change that undo cannot reach back past."""
        self._undo = UndoStack()
        self.look(experiment)

    def undo(self) -> None:
        self._restore(self._undo.undo(self.experiment), "Undid", "undo")

    def redo(self) -> None:
        self._restore(self._undo.redo(self.experiment), "Redid", "redo")

    def say(self, text: str, role: str = "text") -> None:
        self.message = text, role

    def _restore(self, found: tuple[Experiment, str] | None, done: str, verb: str) -> None:
        if found:
            self.look(found[0])
        self.say(f"{done}: {found[1]}" if found else f"Nothing to {verb}")
