"""The widget that panels are painted on. Textual re-sends all that is refreshed, so it refreshes little."""

import re
from collections.abc import Callable
from itertools import takewhile
from operator import eq

from rich.segment import Segment
from textual import events
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from logitlab.tui.render.lines import Line, fit
from logitlab.tui.themes import Theme

_SHOWS_ON_BLANKS = re.compile("selected|reverse|underline|on_")


def _blanks_match(first: str, second: str) -> bool:
    """Whether a space looks the same in two roles."""
    return first == second or not _SHOWS_ON_BLANKS.search(first + second)


def _merged(line: Line) -> Line:
    """Fewer spans for the same picture: each one costs some forty bytes of escape codes."""
    spans = [span for span in line if span[0]]
    merged = spans[:1]
    for text, role in spans[1:]:
        last_text, last_role = merged[-1]
        if role == last_role or (text.isspace() and _blanks_match(role, last_role)):
            merged[-1] = (last_text + text, last_role)
        elif last_text.isspace() and _blanks_match(role, last_role):
            merged[-1] = (last_text + text, role)
        else:
            merged.append((text, role))
    return merged


def _same_start(old: Line, new: Line) -> int:
    """How many characters at the left look the same."""
    same = 0
    for (old_text, old_role), (text, role) in zip(old, new, strict=False):
        if (old_text, old_role) != (text, role):
            shared = sum(takewhile(bool, map(eq, old_text, text)))
            if role == old_role:
                return same + shared
            blanks = len(text) - len(text.lstrip(" ")) if _blanks_match(role, old_role) else 0
            return same + min(shared, blanks)
        same += len(text)
    return same


def _mirrored(line: Line) -> Line:
    return [(text[::-1], role) for text, role in reversed(line)]


def _changed_part(old: Line, new: Line, y: int, width: int) -> Region:
    """Terminals disagree on the width of emoji and marks, so a row that has any is painted whole."""
    if any(sum(len(text) for text, _ in line) != width for line in (old, new)):
        return Region(0, y, width, 1)
    start, stop = _same_start(old, new), width - _same_start(_mirrored(old), _mirrored(new))
    return Region(start, y, stop - start, 1) if start < stop else Region(0, y, 1, 1)


class Canvas(Widget):
    DEFAULT_CSS = "Canvas { position: absolute; display: none; }"
    ALLOW_SELECT = False

    def __init__(self, name: str, pointed: Callable[[str, events.MouseEvent, Line], None]) -> None:
        super().__init__(id=name)
        self._pointed = pointed
        self._place: Region | None = None
        self._lines: list[Line] = []
        self._given: list[Line] = []  # the same lines before they were fitted
        self._strips: dict[int, Strip] = {}  # by row, those that have been rendered and still hold
        self._palette: Theme | None = None

    def place(self, region: Region | None) -> None:
        if region != self._place:
            self._place, self._lines = region, []
            self.display = region is not None
            if region is not None:
                self.styles.offset = (region.x, region.y)
                self.styles.width, self.styles.height = region.width, region.height

    def show(self, lines: list[Line], theme: Theme) -> None:
        assert self._place is not None
        width, old = self._place.width, self._lines
        self._lines = [
            old[y] if y < len(old) and line == self._given[y] else _merged(fit(line, width))
            for y, line in enumerate(lines)
        ]
        self._given = lines
        if theme is not self._palette or len(old) != len(lines):
            self._palette, self._strips = theme, {}
            self.refresh()
        elif changed := [
            _changed_part(before, after, y, width)
            for y, (before, after) in enumerate(zip(old, self._lines, strict=True))
            if before != after
        ]:
            for region in changed:
                self._strips.pop(region.y, None)
            self.refresh(*changed)

    def render_lines(self, crop: Region) -> list[Strip]:
        """Textual's own version lays CSS over each row, which a panel has no use for and a key waits for."""
        return [self.render_line(y).crop(crop.x, crop.right) for y in crop.line_range]

    def render_line(self, y: int) -> Strip:
        if y >= len(self._lines) or not (self._palette and self._place):
            return self._filtered(Strip.blank(self.size.width, self.rich_style))
        if y not in self._strips:
            segments = [Segment(text, self._palette.style(role)) for text, role in self._lines[y]]
            self._strips[y] = self._filtered(Strip(segments, self._place.width))
        return self._strips[y]

    def _filtered(self, strip: Strip) -> Strip:
        for line_filter in self.get_line_filters():
            strip = strip.apply_filter(line_filter, self.background_colors[1])
        return strip

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.MouseEvent) and self.id:
            self._pointed(self.id, event, self._given[event.y] if 0 <= event.y < len(self._given) else [])
        else:
            await super().on_event(event)
