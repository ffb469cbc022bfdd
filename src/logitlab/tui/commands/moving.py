"""The focus and the cursors."""

from logitlab.tui import actions
from logitlab.tui.commands.command import Command

FAR = 10**9

COMMANDS = (
    Command("next_panel", "tab", "Next panel", lambda lab: actions.moving.next_panel(lab, 1)),
    Command("previous_panel", "shift+tab", "Previous panel", lambda lab: actions.moving.next_panel(lab, -1)),
    Command(
        "up",
        "up k",
        "Row above",
        lambda lab: actions.moving.move_token(lab, -1),
        lambda lab: actions.moving.move_step(lab, -1),
    ),
    Command(
        "down",
        "down j",
        "Row below",
        lambda lab: actions.moving.move_token(lab, 1),
        lambda lab: actions.moving.move_step(lab, 1),
    ),
    Command(
        "page_up",
        "pageup",
        "Page up",
        lambda lab: actions.moving.move_token(lab, -lab.terminal.page_rows()),
        lambda lab: actions.moving.move_step(lab, -lab.terminal.page_rows()),
    ),
    Command(
        "page_down",
        "pagedown",
        "Page down",
        lambda lab: actions.moving.move_token(lab, lab.terminal.page_rows()),
        lambda lab: actions.moving.move_step(lab, lab.terminal.page_rows()),
    ),
    Command(
        "first",
        "g home",
        "First row",
        lambda lab: actions.moving.move_token(lab, -FAR),
        lambda lab: actions.moving.move_step(lab, -FAR),
    ),
    Command(
        "last",
        "G end",
        "Last row",
        lambda lab: actions.moving.move_token(lab, FAR),
        lambda lab: actions.moving.move_step(lab, FAR),
    ),
    Command("find", "/", "Find a token", lambda lab: actions.moving.find(lab)),
)
