"""What the user can say about a file that the file does not say itself."""

from dataclasses import dataclass

from logitlab.text.source import Values


@dataclass(frozen=True)
class ReadOptions:
    values: Values | None = None  # overrides what the header says or the numbers suggest
    vocab: str | None = None  # the path of a file that names tokens by id
    encoding: str | None = None
    recorded_temperature: float | None = None  # already applied to the values, and to be undone
    allow_sampled_only: bool = False  # scoring a text needs no alternatives
    choice: int = 0  # which of a reply's choices to read


DEFAULTS = ReadOptions()
