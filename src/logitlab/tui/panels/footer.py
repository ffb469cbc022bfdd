"""The keys that matter most where the focus is."""

from collections.abc import Sequence

from logitlab.tui.frame import Frame
from logitlab.tui.render.lines import Line, line_width
from logitlab.tui.render.targets import running

Hint = tuple[str, str]  # command names, separated by spaces, and what to call them

TEMPERATURE = ("cooler hotter", "temperature")
ALWAYS = (("help", "help"), ("quit", "quit"))
TOKEN_HINTS = (
    ("draw_batch", "draw"), ("type_value", "edit"), ("next_panel", "panel"), ("open", "open"),
    ("decrease increase", "nudge"), ("stream", "stream"), ("zoom", "chart"), ("toggle", "ban"),
    ("find", "find"), ("undo", "undo"), ("engine", "engine"), ("save", "save"),
    ("theme", "theme"), ("palette", "commands"),
)  # fmt: skip
SAMPLER_HINTS = (
    ("decrease increase", "nudge"), ("type_value", "type"), ("add", "add"), ("toggle", "bypass"),
    ("move_down move_up", "order"), ("engine", "engine"), ("delete", "remove"), ("next_panel", "panel"),
    ("undo", "undo"), ("palette", "commands"),
)  # fmt: skip


def footer_line(frame: Frame, hints: Sequence[Hint], width: int) -> Line:
    """As many hints as fit. Help and quit always do."""

    def item(hint: Hint) -> Line:
        names, label = hint[0].split(), hint[1]
        keys = "/".join(map(frame.key, names))
        return running(names[-1], [(f" {keys} ", "accent bold"), (f"{label} ", "muted")])

    line: Line = []
    always = [span for hint in ALWAYS for span in item(hint)]
    for spans in map(item, hints):
        if line_width([*line, *spans, *always]) > width:
            break
        line += spans
    return line + always
