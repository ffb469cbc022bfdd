"""What a command is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from logitlab.tui.lab import Lab

Action = Callable[["Lab"], None]


@dataclass(frozen=True)
class Command:
    name: str  # users bind keys to it in their config, so it never changes
    keys: str  # separated by spaces
    title: str
    action: Action
    on_sampler: Action | None = None  # in place of `action` while the Samplers panel has the focus
