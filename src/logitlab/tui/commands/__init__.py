"""Every command with its keys. The footer, help, palette, config and docs all come from here."""

from logitlab.tui.commands import draws, editing, files, general, looking, moving, text

GROUPS = {
    "Temperature and draws": draws.COMMANDS,
    "Moving": moving.COMMANDS,
    "Tokens and samplers": editing.COMMANDS,
    "Views": looking.COMMANDS,
    "Texts and models": text.COMMANDS,
    "Files": files.COMMANDS,
    "The app": general.COMMANDS,
}
COMMANDS = {command.name: command for group in GROUPS.values() for command in group}
