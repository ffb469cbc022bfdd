"""The one interface that the toy, local and server models share."""

from collections.abc import Sequence
from typing import Protocol

from logitlab.core.progress import Progress, silent
from logitlab.text.source import Chosen, Position


class Model(Protocol):
    """Calls come from worker threads, and a cancelled one may still be running. Failures are ours."""

    @property
    def name(self) -> str:
        """Safe to show and to save: it never holds a key."""
        ...

    def next_position(self, prompt: str, taken: Sequence[Chosen], progress: Progress = silent) -> Position:
        """The distribution after a prompt and the tokens taken since.

        With nothing taken, the position carries the prompt, and its `prompt_ids` where they are known.
        """
        ...

    def read_text(self, prompt: str, text: str, progress: Progress = silent) -> tuple[Position, ...]:
        """A position for each token of `text` after `prompt`, with that token as its `chosen`.

        Where the model needs a first token and the prompt is empty, the text's first token is the prompt.
        """
        ...

    def close(self) -> None: ...
