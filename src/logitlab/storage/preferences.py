"""The schemas of the config and of a theme. docs/terminal.md describes them."""

from typing import Any

from msgspec import Struct


class ConfigFile(Struct):
    """The entries of its tables are checked one by one, so that one mistake does not undo the others."""

    theme: str | None = None
    ascii: bool = False
    defaults: dict[str, Any] = {}
    keys: dict[str, Any] = {}


class ThemeFile(Struct):
    name: Any = ""  # for its readers only: a theme is called after its file
    dark: bool = True
    colors: dict[str, Any] = {}
