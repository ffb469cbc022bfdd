"""The keys that matter most where the focus is."""

from collections.abc import Sequence

from logitlab.tui.frame import Frame
from logitlab.tui.render.lines import Line, line_width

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


def footer_items(frame: Frame, hints: Sequence[Hint], width: int) -> list[tuple[str, Line]]:
    """(the command that a click runs, its text), as many as fit. Help and quit always do."""

    def item(hint: Hint) -> tuple[str, Line]:
        names, label = hint[0].split(), hint[1]
        return names[-1], [(f" {'/'.join(map(frame.key, names))} ", "accent bold"), (f"{label} ", "muted")]

    items, always = [], [item(hint) for hint in ALWAYS]
    room = width - sum(line_width(line) for _, line in always)
    for name, line in map(item, hints):
        if (room := room - line_width(line)) >= 0:
            items.append((name, line))
    return items + always
