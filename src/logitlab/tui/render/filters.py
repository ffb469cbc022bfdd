"""The last step before the terminal, for those that show only 7-bit text."""

from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

from logitlab.display.text import plain


class SevenBit(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(plain(text), style, control) for text, style, control in segments]
