"""One paint: lay the panels out, and ask each for its lines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from textual.geometry import Region

from logitlab.experiment.replayed import is_replayed
from logitlab.tui.charts.histogram import draws_histogram
from logitlab.tui.frame import Frame
from logitlab.tui.lab import Lab
from logitlab.tui.layout import Needs, arrange, is_joined
from logitlab.tui.panels import footer, softmax, status, tokens
from logitlab.tui.panels.dial import dial_panel
from logitlab.tui.panels.findings import findings_panel
from logitlab.tui.panels.header import header_panel, question_panel
from logitlab.tui.panels.samplers import defaults_note, sampler_rows, samplers_panel
from logitlab.tui.panels.steps import steps_panel
from logitlab.tui.panels.strip import strip_panel
from logitlab.tui.render.lines import Line, beside, filled
from logitlab.tui.runtime.figures import Figures
from logitlab.tui.views import view_for

PANELS: dict[str, Callable[[Frame, int, int], list[Line]]] = {
    "header": header_panel,
    "question": question_panel,
    "dial": dial_panel,
    "view": lambda frame, width, height: frame.view.panel(frame, width, height),
    "chart": lambda frame, width, height: beside([], 1, draws_histogram(frame, width - 2, height)),
    "samplers": samplers_panel,
    "findings": findings_panel,
    "steps": steps_panel,
    "note": status.note_panel,
    "too_small": status.too_small_panel,
}
# These also depend on what stands around them. Later ones lie over earlier ones.
NAMES = (*PANELS, "tokens", "strip", "tour", "footer", "status")


@dataclass
class Painter:
    lab: Lab
    figures: Figures
    no_color: bool
    _places: dict[str, Region] = field(default_factory=dict)  # of the paint in progress

    def places(self, width: int, height: int) -> dict[str, Region]:
        """Where each shown panel is. The focus moves off a panel that is not shown."""
        lab, store = self.lab, self.lab.store
        places = arrange(width, height, self._needs(width, height))
        if "footer" in places:
            # A message lies over the panels, so that nothing moves.
            if rows := max(len(status.message_lines(store, width)), bool(lab.tasks.busy)):
                bottom = places.get("status", places["footer"]).bottom
                places["status"] = Region(0, bottom - rows, width, rows)
            if store.focus not in places:
                store.focus = "view" if "view" in places and "tokens" not in places else "tokens"
        return places

    def _needs(self, width: int, height: int) -> Needs:
        lab, store, draws_view = self.lab, self.lab.store, self.lab.screen.view == "draws"
        softmax_table = softmax.SHOWN.of(lab.screen, lab.experiment)
        view, in_tour = view_for(lab.screen.view, lab.experiment), bool(lab.scenes)
        keeps_strip = draws_view or (in_tour and view.teaches_with_strip)
        wants_strip = in_tour or (view.shows_replay and is_replayed(lab.experiment.source))
        return Needs(
            table_rows=tokens.rows_wanted(store) + (softmax.extra_rows(lab.analysis) if softmax_table else 0),
            sampler_rows=sampler_rows(lab.experiment.settings),
            draws_view=draws_view,
            zoom=lab.screen.zoom,
            strip=keeps_strip or (wants_strip and not lab.screen.zoom),
            # "No effect" comes and goes as a key is held, so it shares the status line if there is one.
            note=bool(status.pressing_notes(store) if lab.scenes else lab.analysis.notes),
            caption_rows=self._caption_rows(width, height),
            softmax_table=softmax_table,
            on_samplers=store.focus == "samplers",
            presenting=store.presenting,
            view_wants_room=view.wants_room,
        )

    def _caption_rows(self, width: int, height: int) -> int:
        if not self.lab.scenes:
            return 0
        from logitlab.tui.tour.captions import caption_rows

        return caption_rows(self._frame(table_shown=False), self.lab, width, height)

    def _frame(self, table_shown: bool) -> Frame:
        lab = self.lab
        return Frame(
            lab.store,
            self.figures,
            lab.keys.label,
            lab.config.ascii_only,
            self.no_color,
            table_shown,
            bool(lab.scenes),
        )

    def frame(self, places: dict[str, Region]) -> Frame:
        self._places, frame = places, self._frame("tokens" in places)
        frame.store.scale.follow(frame.analysis, frame.tally)
        return frame

    def lines(self, frame: Frame, name: str, width: int, height: int) -> list[Line]:
        places = self._places
        if name == "tokens":
            charted = "view" in places and frame.screen.view == "draws"
            return tokens.tokens_panel(frame, width, height, is_joined(places), charted, "steps" in places)
        if name == "strip":
            return strip_panel(frame, width, height, is_joined(places))
        if name == "footer":
            return [self._footer(frame, width)]
        if name == "status":
            return self._status(frame, width)
        if name == "tour":
            from logitlab.tui.tour.captions import caption_panel

            return caption_panel(frame, self.lab, width, height)
        return filled(PANELS[name](frame, width, height), height)

    def _status(self, frame: Frame, width: int) -> list[Line]:
        if message := status.message_lines(frame.store, width):
            return message
        if task := self.lab.tasks.busy:
            return [status.progress_line(frame, task, width)]
        strip, below = self._places.get("strip"), self._places["status"].bottom
        samplers = self._places.get("samplers")
        foot = defaults_note(frame.experiment.settings) if samplers and samplers.bottom == below else ""
        if not strip and frame.view.wants_room:  # it is about something else than the last draws
            edge = "accent" if not samplers and frame.store.focus == "view" else "border"
            return [status.resting_line(frame, "", foot, width, edge)]
        if not strip or strip.bottom == below:
            return [status.resting_line(frame, None, foot, width)]
        guide = "" if "view" in self._places else frame.view.explains(frame)
        return [status.resting_line(frame, guide, foot, width)]

    def _footer(self, frame: Frame, width: int) -> Line:
        if frame.store.presenting:
            return footer.pressed_line(frame, width)
        hints: Sequence[footer.Hint] = footer.TOKEN_HINTS
        if frame.store.focus == "samplers":
            hints = footer.SAMPLER_HINTS
        elif frame.store.focus == "view":
            view, experiment = frame.view, frame.experiment
            lacks_text = view.needs_text and not experiment.source.has_text(experiment.position)
            hints = footer.NO_TEXT_HINTS if lacks_text else view.hints
        if self.lab.scenes:
            hints = footer.led_by(self.lab.scenes[self.lab.scene].commands, hints)
        return footer.footer_line(frame, hints, width)
