"""What a view is. Its clicks are marked in its lines with `clickable`, and its options are `Option`s."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field

from logitlab.core.progress import Progress
from logitlab.errors import LogitlabError
from logitlab.experiment.analysis import Analysis
from logitlab.reports.report import Report
from logitlab.tui.commands.command import Action
from logitlab.tui.frame import Frame
from logitlab.tui.panels.footer import Hint
from logitlab.tui.panels.steps import steps_in_a_row
from logitlab.tui.render.lines import Line, boxed, wrap
from logitlab.tui.render.targets import running
from logitlab.tui.screen import Screen


@dataclass(frozen=True)
class View:
    title: Callable[[Frame], str]
    draw: Callable[[Frame, int, int], list[Line]]  # the inside of its box
    hints: tuple[Hint, ...]
    report: Callable[[Analysis, Screen, Progress], Report]  # what it exports; called by a worker
    actions: Mapping[str, Action] = field(default_factory=dict)  # commands that mean something else here
    _: KW_ONLY
    explains: Callable[[Frame], str]  # what it shows and what to try, in 76 cells
    wants_room: bool = False  # the panels under it give way, unless they have the focus
    needs_text: bool = False  # without one, the footer offers the ways to get one

    def _about(self, frame: Frame, width: int) -> list[Line]:
        """In a tour the caption says what to try, and a second suggestion could contradict it."""
        if not frame.in_tour:
            return wrap(self.explains(frame), width, "muted")
        return [] if frame.table_shown else steps_in_a_row(frame, width)

    def panel(self, frame: Frame, width: int, height: int) -> list[Line]:
        """In its box, under the line that explains it."""
        about = self._about(frame, width - 4)
        try:
            lines = self.draw(frame, width - 4, height - 2 - len(about))
        except LogitlabError as error:
            lines = wrap(f"Nothing to show: {error}", width - 4, "warning")
        lines = [*about, *lines]
        if any(lines[height - 2 :]) and not frame.screen.zoom:
            lines[height - 3] = running("zoom", [(f"{frame.key('zoom')} shows the rest", "muted")])
        return boxed(lines, width, height, self.title(frame), frame.store.focus == "view")
