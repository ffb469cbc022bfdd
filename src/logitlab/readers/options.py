"""What the user can say about a file that the file does not say itself."""

from collections.abc import Mapping
from typing import NamedTuple

from logitlab.errors import LogitlabError
from logitlab.text.source import Values


class ReadOptions(NamedTuple):
    values: Values | None = None  # overrides what the header says or the numbers suggest
    vocab: str | None = None  # the path of a file that names tokens by id
    encoding: str | None = None
    recorded_temperature: float | None = None  # already applied to the values, and to be undone
    allow_sampled_only: bool = False  # scoring a text needs no alternatives
    choice: int = 0  # which of a reply's choices to read
    total_row: bool | None = None  # whether a last row named Total is a sum, and so is no token


DEFAULTS = ReadOptions()


class Ambiguous(LogitlabError):
    """The input has several readings. A command prints the hint, and the app offers the choices."""

    def __init__(self, what: str, *, where: str, hint: str, choices: Mapping[str, ReadOptions]) -> None:
        super().__init__(what, where=where, hint=hint)
        self.choices = choices  # each reading's label, and the options that read the input so
