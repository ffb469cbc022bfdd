"""Files in and out."""

from logitlab.tui import actions
from logitlab.tui.commands.command import Command

COMMANDS = (
    Command("open", "o", "Open an example or a file", lambda lab: actions.opening.choose_source(lab)),
    Command("save", "w", "Save the experiment", lambda lab: actions.saving.save(lab)),
    Command("export", "W", "Export view, screen or settings", lambda lab: actions.saving.export(lab)),
    Command("copy_command", "y", "Copy this screen's command", lambda lab: actions.saving.copy_command(lab)),
    Command(
        "open_counts", "", "Open counts measured elsewhere", lambda lab: actions.opening.choose_counts(lab)
    ),
    Command(
        "open_settings",
        "",
        "Open an engine's settings file",
        lambda lab: actions.opening.choose_settings(lab),
    ),
    Command("recover", "", "Restore work that was kept", lambda lab: actions.leaving.offer_recovered(lab)),
)
