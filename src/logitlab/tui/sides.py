"""A pair of distributions to set against each other, as an option of a view."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from logitlab.engines import ENGINES
from logitlab.experiment.state import Experiment
from logitlab.tui.dialogs.questions import Choice, Menu
from logitlab.tui.lab import Lab
from logitlab.tui.screen import Option

Pair = tuple[str, str]

_MEANINGS = {
    "current": "the table after the samplers",
    "raw": "T = 1 and no cuts",
    "measured": "the shares of the draws",
    "pinned": "the pinned logits and settings",
    **{name: f"your values in {name} {engine.version}" for name, engine in ENGINES.items()},
}


def _available(offered: Sequence[str], experiment: Experiment) -> list[str]:
    return [name for name in offered if name != "pinned" or experiment.pin]


def sides_option(name: str, default: Pair, offered: Sequence[str]) -> Option[Pair]:
    def read(stored: Any, experiment: Experiment) -> Pair | None:
        names = _available(offered, experiment)
        suits = isinstance(stored, list) and len(stored) == 2 and all(side in names for side in stored)
        return (stored[0], stored[1]) if suits else None

    return Option(name, default, read)


def choose_sides(lab: Lab, option: Option[Pair], offered: Sequence[str], titles: Pair) -> None:
    def pick(*chosen: str) -> None:
        if len(chosen) == 2:
            lab.store.screen = option.set(lab.screen, chosen)
        else:
            left = [name for name in _available(offered, lab.experiment) if name not in chosen]
            choices = [Choice(name, _MEANINGS[name], partial(pick, *chosen, name)) for name in left]
            lab.ask(Menu(titles[len(chosen)], choices))

    pick()
