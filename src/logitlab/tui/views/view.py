"""What a view is."""

from collections.abc import Callable
from dataclasses import dataclass

from logitlab.tui.frame import Frame
from logitlab.tui.lines import Line
from logitlab.tui.panels.footer import Hint


@dataclass(frozen=True)
class View:
    title: Callable[[Frame], str]
    draw: Callable[[Frame, int, int], list[Line]]  # the inside of its box
    hints: tuple[Hint, ...]
