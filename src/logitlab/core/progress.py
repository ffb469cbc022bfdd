"""How slow work reports on itself and learns that it was cancelled."""

from typing import Protocol


class Progress(Protocol):
    """Call it often: it raises `Cancelled` once the work is no longer wanted."""

    def __call__(self, doing: str, fraction: float | None = None, /) -> None: ...


def silent(doing: str, fraction: float | None = None, /) -> None:
    """The progress of work that nobody watches."""
