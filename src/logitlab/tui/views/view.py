"""What a view is. Its clicks are marked in its lines with `clickable`, and its options are `Option`s."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from logitlab.core.progress import Progress
from logitlab.experiment.analysis import Analysis
from logitlab.reports.report import Report
from logitlab.tui.commands.command import Action
from logitlab.tui.frame import Frame
from logitlab.tui.panels.footer import Hint
from logitlab.tui.render.lines import Line
from logitlab.tui.screen import Screen


@dataclass(frozen=True)
class View:
    title: Callable[[Frame], str]
    draw: Callable[[Frame, int, int], list[Line]]  # the inside of its box
    hints: tuple[Hint, ...]
    report: Callable[[Analysis, Screen, Progress], Report]  # what it exports; called by a worker
    actions: Mapping[str, Action] = field(default_factory=dict)  # commands that mean something else here
