"""From JSON or TOML values to a declared schema, with errors that name the field."""

from typing import TypeVar

import msgspec

from logitlab.errors import LogitlabError

T = TypeVar("T")


def convert(stored: object, schema: type[T], kind: str) -> T:
    try:
        return msgspec.convert(stored, schema, str_keys=True)
    except msgspec.ValidationError as error:
        raise damaged(kind, error) from None


def damaged(kind: str, cause: object) -> LogitlabError:
    return LogitlabError(f"this {kind} is damaged ({str(cause)[:160]})", hint="Copy it again")
