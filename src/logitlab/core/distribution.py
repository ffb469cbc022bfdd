"""What a chain leaves, and what each of its steps did on the way."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logitlab.core.candidates import Candidates, Floats, Ints
from logitlab.core.steps import Step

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


class Distribution:
    """The survivors, likeliest first. Arrays here are in that order unless they say otherwise."""

    def __init__(self, live: Candidates, stages: tuple[Stage, ...] = ()) -> None:
        self.live = live
        self.stages = stages

    @classmethod
    def of_counts(cls, counts: Ints) -> "Distribution":
        """The shares of some counts, which are in the source's order."""
        seen = np.flatnonzero(counts)
        logits = np.full(len(counts), -np.inf)
        logits[seen] = np.log(counts[seen])
        return cls(Candidates.of(logits))

    @property
    def kept(self) -> int:
        return len(self.live)

    @property
    def indices(self) -> Ints:
        return self.live.indices

    @property
    def entropy_nats(self) -> float:
        return self.live.entropy_nats

    @property
    def top_prob(self) -> float:
        return 1 / self.live.total

    @cached_property
    def probs(self) -> Floats:
        return self.live.weights / self.live.total

    def dense(self) -> Floats:
        """Every token's probability, in the source's order."""
        probs = np.zeros(self.live.order.vocabulary)
        probs[self.indices] = self.probs
        return probs

    def probs_of(self, indices: Ints) -> Floats:
        places = self.live.find(indices)
        return np.where(places < 0, 0.0, self.live.weights[places] / self.live.total)

    def logprobs_of(self, indices: Ints) -> Floats:
        """Exact even where the probability underflows; -inf only for a token that was cut."""
        places = self.live.find(indices)
        return np.where(places < 0, -np.inf, self.live.gaps[places] - self.live.log_total)

    def prob(self, index: int) -> float:
        return float(self.probs_of(np.array([index]))[0])

    def logprob(self, index: int) -> float:
        return float(self.logprobs_of(np.array([index]))[0])

    def cut_by(self, indices: Ints) -> list[str | None]:
        """The step that cut each token; None if it survives or never entered the chain."""
        names: list[str | None] = [None] * len(indices)
        for stage in self.stages:
            for row in np.flatnonzero(_alive(stage.before, indices) & ~_alive(stage.after, indices)):
                names[row] = stage.step.name
        return names


def _alive(branches: Branches, indices: Ints) -> np.typing.NDArray[np.bool]:
    return np.asarray(np.logical_or.reduce([live.find(indices) >= 0 for _, live in branches]))
