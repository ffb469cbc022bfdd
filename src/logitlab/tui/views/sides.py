"""A pair of distributions to set against each other: the option that holds it, its menu and its figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from logitlab.core.candidates import Ints
from logitlab.core.contrast import Contrast, contrast
from logitlab.core.distribution import Distribution
from logitlab.engines import ENGINES
from logitlab.experiment.analysis import SECOND
from logitlab.experiment.state import Experiment
from logitlab.reports.compare import short_chain, side_settings
from logitlab.tui.charts.histogram import Bars, bars_axis, histogram, tokens_that_fit
from logitlab.tui.dialogs.questions import Choice, Menu
from logitlab.tui.frame import Frame
from logitlab.tui.lab import Lab
from logitlab.tui.render.lines import Line
from logitlab.tui.screen import Option

Pair = tuple[str, str]

_MEANINGS = {
    "current": "the table after the samplers",
    "raw": "T = 1 and no cuts",
    "measured": "the shares of the draws",
    "pinned": "the pinned logits and settings",
    SECOND: "the second model, under the same samplers",
}
_OWN_ROLES = {"current": "theory", "measured": "measured"}  # the colours that these have everywhere


@dataclass(frozen=True)
class Sides:
    names: Pair
    first: Distribution
    second: Distribution
    contrast: Contrast

    @property
    def roles(self) -> Pair:
        first = _OWN_ROLES.get(self.names[0], "first")
        return first, _OWN_ROLES.get(self.names[1], "second" if first == "first" else "first")

    def bars(self, indices: Ints) -> tuple[Bars, Bars]:
        return (
            Bars(self.names[0], self.roles[0], self.first.probs_of(indices)),
            Bars(self.names[1], self.roles[1], self.second.probs_of(indices)),
        )

    def histogram(self, frame: Frame, width: int, height: int) -> list[Line]:
        indices = tokens_that_fit(frame, width, [self.first, self.second])
        pair = self.bars(indices)
        return histogram(frame, width, height, indices, pair, bars_axis(frame, pair))


def contrasted(frame: Frame, names: Pair) -> Sides | None:
    analysis = frame.analysis

    def compute(_: object) -> Sides:
        first, second = map(analysis.side, names)
        return Sides(names, first, second, contrast(first, second))

    experiment, counts = frame.experiment, frame.draws_key if "measured" in names else None
    return frame.later(
        "contrast", (analysis.theory, counts, experiment.pin, experiment.against, names), compute
    )


def _available(offered: Sequence[str], experiment: Experiment) -> list[str]:
    needs = {"pinned": experiment.pin, SECOND: experiment.against}
    return [name for name in offered if needs.get(name, True)]


def sides_option(name: str, default: Pair, offered: Sequence[str]) -> Option[Pair]:
    def read(stored: Any, experiment: Experiment) -> Pair | None:
        names = _available(offered, experiment)
        suits = isinstance(stored, list) and len(stored) == 2 and all(side in names for side in stored)
        return (stored[0], stored[1]) if suits else None

    return Option(name, default, read)


def choose_sides(
    lab: Lab, option: Option[Pair], offered: Sequence[str], titles: Pair, more: Sequence[Choice] = ()
) -> None:
    """`more` ends each of the two menus."""

    def meaning(name: str) -> str:
        return short_chain(side_settings(lab.analysis, name)) if name in ENGINES else _MEANINGS[name]

    def pick(*chosen: str) -> None:
        if len(chosen) == 2:
            lab.store.screen = option.set(lab.screen, chosen)
        else:
            left = [name for name in _available(offered, lab.experiment) if name not in chosen]
            choices = [Choice(name, meaning(name), partial(pick, *chosen, name)) for name in left]
            lab.ask(Menu(titles[len(chosen)], [*choices, *more]))

    pick()
