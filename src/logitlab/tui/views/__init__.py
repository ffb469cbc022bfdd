"""The seven views. Each module named in `experiment.state.VIEWS` defines a `VIEW`."""

from importlib import import_module
from typing import cast

from logitlab.tui.views.view import View


def view_named(name: str) -> View:
    """Imported on first use, to keep six of them off the path to the first frame."""
    return cast(View, import_module(f"{__name__}.{name}").VIEW)
