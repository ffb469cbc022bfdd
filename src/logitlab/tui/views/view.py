"""What a view is. Its clicks are marked in its lines with `clickable`, and its options are `Option`s."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

from logitlab.core.progress import Progress
from logitlab.errors import LogitlabError
from logitlab.experiment.analysis import Analysis
from logitlab.experiment.state import Experiment
from logitlab.reports.report import Report
from logitlab.tui.commands.command import Action
from logitlab.tui.frame import Frame
from logitlab.tui.panels.footer import Hint
from logitlab.tui.panels.steps import steps_in_a_row
from logitlab.tui.render.lines import Line, boxed, wrap
from logitlab.tui.render.targets import running
from logitlab.tui.screen import Option, Screen


class OwnDraw(NamedTuple):
    """A random number of the view's own, which the strip shows in place of the table's last one."""

    title: str
    meaning: str
    number: float


class Subject(NamedTuple):
    """What the header says of a view that is not about the table's next token."""

    question: str
    measured: str
    seed: int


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
    shows_replay: bool = False  # a replayed text's own draws stay on the strip under it
    teaches_with_strip: bool = False  # in a tour the strip stays under it, even when it is zoomed
    own_draw: Callable[[Frame], OwnDraw | None] = lambda frame: None
    subject: Callable[[Frame], Subject | None] = lambda frame: None
    cursors: tuple[Option[Any], ...] = ()  # options that a copied command line may leave out
    # Resets the options that suit only the old text. It is told whether the same model writes the new one.
    for_new_text: Callable[[Screen, bool], Screen] = lambda screen, is_same_model: screen
    instead: Callable[[Experiment], "View | None"] = lambda experiment: None  # another view, under its tab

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
