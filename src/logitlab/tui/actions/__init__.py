"""What the commands do, one module a subject.

Write `actions.saving.save(lab)`: the type checker follows it, and the module loads only when it is first
used, which keeps readers, models and httpx off the path to the first frame.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from logitlab.tui.actions import (
        auditing,
        drawing,
        general,
        helping,
        leaving,
        looking,
        moving,
        opening,
        samplers,
        saving,
        text,
        tokens,
        touring,
    )

    __all__ = [
        "auditing",
        "drawing",
        "general",
        "helping",
        "leaving",
        "looking",
        "moving",
        "opening",
        "samplers",
        "saving",
        "text",
        "tokens",
        "touring",
    ]
else:

    def __getattr__(name):
        if name.startswith("_"):
            raise AttributeError(name)
        return import_module(f"{__name__}.{name}")
