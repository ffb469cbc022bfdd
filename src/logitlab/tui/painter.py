"""One paint: lay the panels out, and ask each for its lines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from textual.geometry import Region

from logitlab.errors import LogitlabError
from logitlab.tui.frame import Frame
from logitlab.tui.lab import Lab
from logitlab.tui.layout import Needs, arrange
from logitlab.tui.panels import footer, status
from logitlab.tui.panels.header import header_panel
from logitlab.tui.panels.samplers import samplers_panel
from logitlab.tui.panels.statistics import statistics_panel
from logitlab.tui.panels.steps import steps_panel
from logitlab.tui.panels.tokens import tokens_panel
from logitlab.tui.render.lines import Line, boxed, filled, wrap
from logitlab.tui.runtime.figures import Figures
from logitlab.tui.views import view_named

Panel = Callable[[Frame, int, int], list[Line]]


def view_panel(frame: Frame, width: int, height: int) -> list[Line]:
    view = view_named(frame.screen.view)
    try:
        lines = view.draw(frame, width - 4, height - 2)
    except LogitlabError as error:
        lines = wrap(f"Nothing to show: {error}", width - 4, "warning")
    return boxed(lines, width, height, view.title(frame), frame.store.focus == "view")


PANELS: dict[str, Panel] = {
    "header": header_panel,
    "tokens": tokens_panel,
    "view": view_panel,
    "samplers": samplers_panel,
    "statistics": statistics_panel,
    "steps": steps_panel,
    "recent": status.recent_panel,
    "note": status.note_panel,
    "too_small": status.too_small_panel,
}
NAMES = (*PANELS, "tour", "footer", "status")


@dataclass(frozen=True)
class Painter:
    lab: Lab
    figures: Figures
    no_color: bool

    def places(self, width: int, height: int) -> dict[str, Region]:
        """Where each shown panel is. The focus moves off a panel that is not shown."""
        lab, store, experiment = self.lab, self.lab.store, self.lab.experiment
        needs = Needs(
            len(lab.analysis.table),
            len(experiment.settings.chain),
            lab.screen.view,
            lab.screen.zoom,
            # "No effect" comes and goes as a key is held, so it shares the status line if there is one.
            note=bool(status.pressing_notes(store) if lab.scenes else lab.analysis.notes),
            tour=bool(lab.scenes),
        )
        places = arrange(width, height, needs)
        if "footer" in places:
            # A long message lies over the panels above it, so that nothing moves.
            rows = max(len(status.message_lines(store, width)), bool(lab.tasks.busy), "status" in places)
            if rows:
                places["status"] = Region(0, height - rows - ("status" in places), width, rows)
            if store.focus not in places:
                store.focus = "tokens" if "tokens" in places else "view"
        return places

    def frame(self, places: dict[str, Region]) -> Frame:
        frame = Frame(
            self.lab.store,
            self.figures,
            self.lab.keys.label,
            self.lab.config.ascii_only,
            self.no_color,
            "tokens" in places,
        )
        frame.store.scale.follow(frame.analysis, frame.tally)
        return frame

    def lines(self, frame: Frame, name: str, width: int, height: int) -> list[Line]:
        lab = self.lab
        if name == "footer":
            return [self._footer(frame, width)]
        if name == "status":
            progress = [status.progress_line(frame, lab.tasks.busy, width)] if lab.tasks.busy else []
            return (
                status.message_lines(lab.store, width) or progress or [status.last_draws_line(frame, width)]
            )
        if name == "tour":
            from logitlab.tui.tour.captions import caption_lines

            return caption_lines(frame, lab.scenes[lab.scene], lab.scene + 1, len(lab.scenes), width)
        return filled(PANELS[name](frame, width, height), height)

    def _footer(self, frame: Frame, width: int) -> Line:
        hints: Sequence[footer.Hint] = (footer.TEMPERATURE, *footer.TOKEN_HINTS)
        if frame.store.focus == "samplers":
            hints = footer.SAMPLER_HINTS
        elif frame.store.focus == "view":
            hints = view_named(frame.screen.view).hints
        return footer.footer_line(frame, hints, width)
