"""A view is a module here that defines `VIEW`. Its tab, key and `--view` name follow from this list."""

from importlib import import_module
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from logitlab.experiment.state import Experiment
    from logitlab.tui.views.view import View

VIEWS = ("draws", "sweep", "converge", "info", "compare", "text", "audit", "answers")


def view_named(name: str) -> "View":
    """Imported on first use, to keep the others off the path to the first frame."""
    return cast("View", import_module(f"{__name__}.{name}").VIEW)


def view_for(name: str, experiment: "Experiment") -> "View":
    """The Answers view shows a study in place of the tree while one is open."""
    return view_named("answers_study" if name == "answers" and experiment.study else name)
