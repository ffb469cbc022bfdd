"""What a chain leaves, and what each of its steps did on the way."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logitlab.core.candidates import Candidates, Ints
from logitlab.core.distribution import Distribution
from logitlab.sampling.steps import Step

# XTC's coin splits a chain in two. A branch is its chance and the tokens in play on it.
Branches = tuple[tuple[float, Candidates], ...]


@dataclass(frozen=True, eq=False)
class Stage:
    step: Step
    before: Branches  # branch by branch in step with `after`
    after: Branches

    @cached_property
    def entered(self) -> int:
        return _in_play(self.before)

    @cached_property
    def kept(self) -> int:
        return _in_play(self.after)

    @cached_property
    def removed(self) -> float:
        """The share of the mass reaching this step that it cut."""
        return sum(
            chance * _cut_mass(before, after)
            for (chance, before), (_, after) in zip(self.before, self.after, strict=True)
        )


def _in_play(branches: Branches) -> int:
    if len(branches) == 1:
        return len(branches[0][1])
    return int(np.count_nonzero(np.bincount(np.concatenate([live.indices for _, live in branches]))))


def _cut_mass(before: Candidates, after: Candidates) -> float:
    if len(after) == len(before):
        return 0.0
    cut = slice(len(after), None) if after.order is before.order else after.find(before.indices) < 0
    return float(before.weights[cut].sum()) / before.total


def _alive(branches: Branches, indices: Ints) -> np.typing.NDArray[np.bool]:
    return np.asarray(np.logical_or.reduce([live.find(indices) >= 0 for _, live in branches]))


class Theory(Distribution):
    """The distribution that a chain gives."""

    def __init__(self, live: Candidates, stages: tuple[Stage, ...] = ()) -> None:
        super().__init__(live)
        self.stages = stages

    def cut_by(self, indices: Ints) -> list[str | None]:
        """The step that cut each token; None if it survives or never entered the chain."""
        names: list[str | None] = [None] * len(indices)
        for stage in self.stages:
            for row in np.flatnonzero(_alive(stage.before, indices) & ~_alive(stage.after, indices)):
                names[row] = stage.step.name
        return names
