"""The end of a table row: a bar for measured, a mark for theory, and a ghost of where that mark was."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from logitlab.core.candidates import Ints
from logitlab.display.numbers import percent
from logitlab.tui.charts.axes import Axis, share_axis, share_label
from logitlab.tui.frame import Frame
from logitlab.tui.render.bars import BODY, GHOST, MARK, bar, cell_at, with_marks
from logitlab.tui.render.lines import Line, Span, fit, line_width, spread

NARROWEST = 8
NARROWEST_BESIDE_A_CHART = 20


@dataclass(frozen=True)
class RowBars:
    frame: Frame
    width: int
    axis: Axis | None  # None where there is room only for the earlier figure
    earlier: Mapping[int, float]  # by token, the theory before the last change

    @classmethod
    def of(
        cls, frame: Frame, indices: Ints, rows: Sequence[Mapping[str, Any]], width: int, charted: bool
    ) -> "RowBars":
        before, axis = frame.store.before, Axis(0, frame.store.scale.top)
        earlier = dict(zip(indices.tolist(), before.shares(indices).tolist(), strict=True)) if before else {}
        if frame.screen.log_scale:
            axis = share_axis([row[key] or 0 for row in rows for key in ("theory", "measured")], True)
        fits = width >= (NARROWEST_BESIDE_A_CHART if charted else NARROWEST)
        return cls(frame, width, axis if fits else None, earlier)

    def legend(self) -> Line:
        if not self.axis:
            return []
        end = [(share_label(self.axis.high), "muted")]
        keys = [(f"{BODY} measured ", "measured"), ("| theory ", MARK[1])]
        keys += [(f"{GHOST[0]} before ", "muted")] if self.earlier else []
        while line_width(keys + end) > self.width:
            keys.pop()
        return spread(keys, end, self.width)

    def after(self, figures: Line, width: int, row: Mapping[str, Any]) -> Line:
        """A row's figures with its bar after them. Figures that run long, as a cut's name can, stay whole."""
        if line_width(figures) > width - self.width:
            return figures
        was = self.earlier.get(row.get("index", -1), row["theory"])
        cells, marks = " " * self.width, self._marks(row, was)
        if self.axis and row["measured"]:
            cells = bar(self.axis.place(row["measured"]), self.width, self.frame.ascii_only)
        if row.get("index") == self.frame.selected and was != row["theory"]:
            marks |= self._worded(f" was {percent(was)}", max([len(cells.rstrip()) - 1, *marks]))
        role = "measured" if "index" in row else "muted"
        return [*fit(figures, width - self.width), *with_marks([(cells, role)], marks)]

    def _marks(self, row: Mapping[str, Any], was: float) -> dict[int, Span]:
        if not self.axis:
            return {}
        top, marks = self.axis.high * (1 + 1e-9), {}
        for share, mark in ((was, GHOST), (row["theory"], MARK)):
            if 0 < share <= top:
                marks[cell_at(self.axis.place(share), self.width)] = mark
        if max(row["theory"], row["measured"] or 0) > top:
            marks[self.width - 1] = ("›", "text bold")
        return marks

    def _worded(self, words: str, last_used: int) -> dict[int, Span]:
        """At the right end, or over the start of a bar that reaches that far."""
        start = self.width - len(words)
        if start < 0:
            return {}
        start, role = (start, "text") if start > last_used else (0, "measured reverse")
        return {start + at: (character, role) for at, character in enumerate(words)}
