"""The keys that matter most where the focus is."""

from collections.abc import Sequence

from logitlab.display.numbers import whole
from logitlab.tui.commands import COMMANDS
from logitlab.tui.frame import Frame
from logitlab.tui.render.lines import Line, line_width, spread
from logitlab.tui.render.targets import running

Hint = tuple[str, str]  # command names, separated by spaces, and what to call them

TEMPERATURE = ("cooler hotter", "temperature")
DRAWING = (("draw_one", "draw one"), ("draw_batch", "draw {batch}"))
TOUR = ("next_scene", "tour")
ALWAYS = (("help", "help"), ("quit", "quit"))
TOKEN_HINTS = (
    TEMPERATURE, *DRAWING, TOUR, ("type_value", "edit"), ("next_panel", "panel"), ("stream", "play"),
    ("softmax_table", "softmax"), ("open", "open"), ("decrease increase", "nudge"), ("present", "present"),
    ("zoom", "chart"), ("toggle", "ban"), ("find", "find"), ("undo", "undo"), ("engine", "engine"),
    ("save", "save"), ("theme", "theme"), ("palette", "commands"),
)  # fmt: skip
NO_TEXT_HINTS = (("prompt", "prompt"), ("model", "model"), ("open", "open"), ("view_draws", "back to draws"))
SAMPLER_HINTS = (
    ("decrease increase", "nudge"), ("type_value", "type"), ("add", "add"), ("toggle", "bypass"),
    ("move_down move_up", "order"), ("engine", "engine"), ("delete", "remove"), ("next_panel", "panel"),
    ("undo", "undo"), ("palette", "commands"),
)  # fmt: skip


def led_by(commands: Sequence[str], hints: Sequence[Hint]) -> list[Hint]:
    """For a scene of a tour: the commands that its caption names come first."""

    def hint_for(name: str) -> Hint:
        known = (hint for hint in (*hints, *TOKEN_HINTS) if name in hint[0].split())
        title = COMMANDS[name].title
        return next(known, (name, title[0].lower() + title[1:]))

    return [hint for hint in dict.fromkeys([*map(hint_for, commands), *hints]) if hint != TOUR]


def _item(frame: Frame, hint: Hint) -> Line:
    names, label = hint[0].split(), hint[1].replace("{batch}", whole(frame.experiment.batch, 6))
    keys = "/".join(map(frame.key, names))
    return running(names[-1], [(f" {keys} ", "accent bold"), (label, "muted"), (" ", "muted")])


def footer_line(frame: Frame, hints: Sequence[Hint], width: int) -> Line:
    """As many hints as fit. Help and quit always do."""
    line: Line = []
    always = [span for hint in ALWAYS for span in _item(frame, hint)][:-1]
    for hint in hints:
        if line_width([*line, *_item(frame, hint), *always]) > width:
            break
        line += _item(frame, hint)
    return line + always


def pressed_line(frame: Frame, width: int) -> Line:
    """An audience cannot see the keyboard, so the presenter's footer shows the last key."""
    store, leave = frame.store, _item(frame, ("present", "leaves"))
    if store.last_command is None or store.last_command == "present":
        return spread([span for hint in TOKEN_HINTS[:3] for span in _item(frame, hint)], leave, width)
    key = store.last_key or frame.key(store.last_command)
    pressed = [(" ", "text"), (f"  {key}  ", "accent bold reverse")]
    return spread([*pressed, (f" {COMMANDS[store.last_command].title}", "text bold")], leave, width)
