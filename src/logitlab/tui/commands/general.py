"""The app itself."""

from logitlab.tui import actions
from logitlab.tui.commands.command import Command

COMMANDS = (
    Command("notes", "!", "Show every note", lambda lab: actions.general.show_notes(lab)),
    Command("theme", "t", "Next theme", lambda lab: actions.general.next_theme(lab)),
    Command(
        "previous_scene", "[", "Previous scene of a tour", lambda lab: actions.touring.show_scene(lab, -1)
    ),
    Command(
        "next_scene", "]", "Start the tour; its next scene", lambda lab: actions.touring.show_scene(lab, 1)
    ),
    Command("palette", ":", "Command palette", lambda lab: actions.general.palette(lab)),
    Command("help", "?", "Help", lambda lab: actions.helping.show_help(lab)),
    Command("cancel", "escape", "Cancel or stop; never quits", lambda lab: lab.cancel()),
    Command("quit", "q ctrl+c", "Quit", lambda lab: actions.leaving.quit_app(lab)),
)
