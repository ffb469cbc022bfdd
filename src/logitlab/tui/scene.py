"""One scene of a tour, ready to be shown."""

import re
from typing import NamedTuple

from logitlab.experiment.state import Experiment
from logitlab.models.connect import ModelSpec
from logitlab.tui.screen import Screen

PLACEHOLDER = re.compile(r"\{([\w.]+)\}")


class Scene(NamedTuple):
    title: str
    caption: str
    suggestion: str  # the key to try
    experiment: Experiment
    screen: Screen
    sampler: str | None  # the step that has the focus
    model: ModelSpec | None = None  # loaded when the scene is entered
    prompt: str = ""  # what that model then reads

    @property
    def commands(self) -> list[str]:
        """Those whose keys it names."""
        names = PLACEHOLDER.findall(f"{self.suggestion} {self.caption}")
        return [name.removeprefix("key.") for name in names if name.startswith("key.")]
