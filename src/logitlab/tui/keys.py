"""Every command with its keys. The footer, help, palette, config and docs all come from this list."""

from dataclasses import dataclass
from typing import Any

from logitlab.errors import LogitlabError
from logitlab.experiment.state import VIEWS
from logitlab.storage.toml_file import check_name

NAMED_KEYS = {
    **{
        name: name
        for name in ("space", "enter", "tab", "shift+tab", "up", "down", "home", "end", "delete", "insert")
    },
    "left": "left",
    "right": "right",
    "escape": "esc",
    "pageup": "pgup",
    "pagedown": "pgdn",
    "backspace": "bksp",
    **{f"f{number}": f"f{number}" for number in range(1, 13)},
    **{f"ctrl+{letter}": f"ctrl+{letter}" for letter in "abcdefgklnopqrstuvwxy"},
}


@dataclass(frozen=True)
class Command:
    name: str
    keys: tuple[str, ...]
    title: str
    group: str


def _group(group: str, *commands: tuple[str, str, str]) -> list[Command]:
    return [Command(name, tuple(keys.split()), title, group) for name, keys, title in commands]


COMMANDS = (
    *_group(
        "Temperature and draws",
        ("cooler", "-", "Temperature down by 0.05"),
        ("hotter", "+ =", "Temperature up by 0.05"),
        ("type_temperature", "T", "Type a temperature"),
        ("draw_batch", "space", "Draw a batch"),
        ("draw_one", "s", "Draw one token"),
        ("stream", "p", "Play or pause draws, or the text"),
        ("batch_size", "N", "Set the batch size"),
        ("clear", "c", "Clear the counts"),
        ("new_seed", "R", "Take a new seed"),
        ("type_seed", "S", "Type a seed"),
    ),
    *_group(
        "Moving",
        ("next_panel", "tab", "Next panel"),
        ("previous_panel", "shift+tab", "Previous panel"),
        ("up", "up k", "Row above"),
        ("down", "down j", "Row below"),
        ("page_up", "pageup", "Page up"),
        ("page_down", "pagedown", "Page down"),
        ("first", "g home", "First row"),
        ("last", "G end", "Last row"),
        ("find", "/", "Find a token"),
    ),
    *_group(
        "Tokens and samplers",
        ("decrease", "left h", "Nudge down"),
        ("increase", "right l", "Nudge up"),
        ("decrease_more", "H", "Nudge down ten steps"),
        ("increase_more", "L", "Nudge up ten steps"),
        ("type_value", "enter", "Type a value; a view's options"),
        ("add", "a", "Add a token or a sampler"),
        ("delete", "d", "Delete a token or a sampler"),
        ("rename", "r", "Rename the token"),
        ("toggle", "x", "Ban a token; bypass a sampler"),
        ("move_up", "K", "Run the sampler earlier"),
        ("move_down", "J", "Run the sampler later"),
        ("engine", "e", "Choose an engine"),
        ("history", "Y", "Type the penalties' history"),
        ("undo", "u", "Undo"),
        ("redo", "U", "Redo"),
    ),
    *_group(
        "Views",
        *((f"view_{name}", str(number), f"{name.capitalize()} view") for number, name in enumerate(VIEWS, 1)),
        ("zoom", "z", "Zoom the chart or view"),
        ("scale", "v", "Linear or log scale"),
        ("unit", "B", "Bits or nats"),
        ("pin", "P", "Pin a copy to compare with"),
    ),
    *_group(
        "Texts and models",
        ("previous_position", ",", "Previous position"),
        ("next_position", ".", "Next position"),
        ("least_certain", ";", "Least certain position"),
        ("model", "m", "Choose a model or server"),
        ("prompt", "i", "Type a prompt"),
        ("next_token", "n", "Take a sampled token"),
        ("force_token", "f", "Force the selected token"),
        ("back", "b", "Step back one token"),
        ("ask", "A", "Ask it 20 times"),
        ("audit", "", "Audit a server"),
    ),
    *_group(
        "Files",
        ("open", "o", "Open an example or a file"),
        ("save", "w", "Save the experiment"),
        ("export", "W", "Export view, screen or settings"),
        ("copy_command", "y", "Copy this screen's command"),
        ("open_counts", "", "Open counts measured elsewhere"),
        ("open_settings", "", "Open an engine's settings file"),
    ),
    *_group(
        "The app",
        ("notes", "!", "Show every note"),
        ("theme", "t", "Next theme"),
        ("previous_scene", "[", "Previous scene of a tour"),
        ("next_scene", "]", "Next scene of a tour"),
        ("palette", ":", "Command palette"),
        ("help", "?", "Help"),
        ("cancel", "escape", "Cancel or stop; never quits"),
        ("quit", "q ctrl+c", "Quit"),
    ),
)


class Keys:
    """A key is a character, or one of the names above."""

    def __init__(self) -> None:
        self._commands = {key: command.name for command in COMMANDS for key in command.keys}

    def bind(self, name: str, given: object) -> None:
        """Replace a command's keys. Any other command that had one of them loses it."""
        check_name(name, [command.name for command in COMMANDS], "command")
        keys: list[Any] = [
            "space" if key == " " else key for key in (given if isinstance(given, list) else [given])
        ]
        for key in keys:
            if not isinstance(key, str) or not (key in NAMED_KEYS or (len(key) == 1 and key.isprintable())):
                raise LogitlabError(
                    f"{key!r} is not a key for {name}", hint='Give a character, or a name such as "pageup"'
                )
            if key == "ctrl+c" and name != "quit":
                raise LogitlabError("ctrl+c always quits")
        kept = {key: command for key, command in self._commands.items() if command != name}
        self._commands = kept | dict.fromkeys(keys, name) | {"ctrl+c": "quit"}

    def left_without_a_key(self) -> list[str]:
        return [
            f"{command.name} lost its key to {self._commands[command.keys[0]]}; it is still in the palette"
            for command in COMMANDS
            if command.keys and command.keys[0] in self._commands and not self.labels(command.name)
        ]

    def command(self, key: str, character: str | None) -> str | None:
        return self._commands.get(key if key in NAMED_KEYS else character or "")

    def labels(self, name: str) -> list[str]:
        return [NAMED_KEYS.get(key, key) for key, command in self._commands.items() if command == name]

    def label(self, name: str) -> str:
        """A command without a key is reached through the palette."""
        return next(iter(self.labels(name) or self.labels("palette")), "")
