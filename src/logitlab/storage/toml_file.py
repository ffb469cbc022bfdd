"""Themes, tours and the config are TOML files that people write by hand."""

import tomllib
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from logitlab.errors import LogitlabError
from logitlab.storage.decoding import decode
from logitlab.storage.files import read_bytes

VERSION = 1


def read_toml(path: Path) -> dict[str, Any]:
    """Its keys, less the optional `version`."""
    try:
        data = tomllib.loads(decode(read_bytes(str(path)), path.name).text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise LogitlabError(f"this is not valid TOML: {error}", where=path.name) from None
    if (version := data.pop("version", VERSION)) != VERSION:
        raise LogitlabError(
            f"it is format version {version}, and this logitlab reads {VERSION}",
            where=path.name,
            hint="Upgrade logitlab",
        )
    return data


def check_name(name: object, known: Collection[str], kind: str) -> str:
    if isinstance(name, str) and name in known:
        return name
    close = get_close_matches(str(name), known, n=1)
    hint = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(known)}"
    raise LogitlabError(f"there is no {kind} called {name!r}", hint=hint)


def table_in(data: Mapping[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(table := data.get(key, {}), dict):
        raise LogitlabError(f"{key} must be a table", hint=f"Start it with [{key}]")
    return table
