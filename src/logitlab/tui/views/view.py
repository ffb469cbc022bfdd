"""What a view is."""

from collections.abc import Callable
from dataclasses import dataclass

from logitlab.tui.frame import Frame
from logitlab.tui.panels.footer import Hint
from logitlab.tui.render.lines import Line


@dataclass(frozen=True)
class View:
    title: Callable[[Frame], str]
    draw: Callable[[Frame, int, int], list[Line]]  # the inside of its box
    hints: tuple[Hint, ...]
