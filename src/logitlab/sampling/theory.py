"""What a chain leaves, and what each of its steps did on the way."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logitlab.core.candidates import HUGE, ROUNDING, Candidates, Floats, Ints
from logitlab.core.distribution import Distribution
from logitlab.core.history import History, State
from logitlab.core.trail import Token
from logitlab.sampling.sampler import Context
from logitlab.sampling.steps import Step

# XTC's coin splits a chain in two. A side is its chance and the tokens in play on it.
Sides = tuple[tuple[float, Candidates], ...]


@dataclass(frozen=True, eq=False)
class Stage:
    step: Step
    before: Sides  # in the same order as `after`
    after: Sides
    context: Context
    is_left_out: bool = False  # it would have acted, but it needs true logits and there are none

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

    @property
    def changed_nothing(self) -> bool:
        return all(before is after for (_, before), (_, after) in zip(self.before, self.after, strict=True))

    def shifts(self, indices: Ints) -> Floats:
        """What it added to each token's logit: -inf if it removed the token, 0 if that was gone already."""
        shifts = np.zeros(len(indices))
        for (_, before), (_, after) in zip(self.before, self.after, strict=True):
            old = before.logits_of(indices)
            in_play = old > -np.inf
            shifts[in_play] = after.logits_of(indices[in_play]) - old[in_play]
        return np.where(np.abs(shifts) < ROUNDING, 0.0, shifts)

    def state_after(self, index: int) -> float:
        """Its carried number once a token is taken; the mean over XTC's coin, which is not seen."""
        carried, states, weights = self.step.sampler.carries, [], []
        assert carried is not None
        for (chance, before), (_, after) in zip(self.before, self.after, strict=True):
            logprobs = Distribution(before).logprob(index), Distribution(after).logprob(index)
            if logprobs[1] > -math.inf:
                states.append(carried.update(self.step.value, self.context, *logprobs))
                weights.append(math.log(chance) + logprobs[1])
        if not states:  # the token was forced, and the sampler has no rule for one that it had cut
            return self.context.state
        state = np.average(states, weights=np.exp(np.subtract(weights, max(weights))))
        return float(np.clip(state, -HUGE, HUGE))


def _in_play(sides: Sides) -> int:
    if len(sides) == 1:
        return sides[0][1].in_play
    in_play = np.zeros(sides[0][1].vocabulary, bool)
    for _, live in sides:
        in_play[live.indices] = True
    return int(np.count_nonzero(in_play))


def _cut_mass(before: Candidates, after: Candidates) -> float:
    if after.in_play == before.in_play:
        return 0.0
    if after.tail:  # it banned tokens, and some may have come from the tail
        listed = np.union1d(before.indices, after.tail.taken)
        banned = listed[after.logits_of(listed) == -np.inf]
        return float(np.exp(before.gaps_of(banned)).sum()) / before.total
    listed_share = before.share_of(before.others_than(before.shared_with(after)[0]))
    return listed_share + before.tail_weight / before.total


def _alive(sides: Sides, indices: Ints) -> np.typing.NDArray[np.bool]:
    return np.asarray(np.logical_or.reduce([live.logits_of(indices) > -np.inf for _, live in sides]))


class Theory(Distribution):
    """The distribution that a chain gives."""

    def __init__(
        self, live: Candidates, stages: tuple[Stage, ...] = (), history: History | None = None
    ) -> None:
        super().__init__(live)
        self.stages = stages
        self.history = history or History()

    @property
    def left_out(self) -> Step | None:
        """A step without which this result was worked out, because it needs true logits."""
        return next((stage.step for stage in self.stages if stage.is_left_out), None)

    def after(self, token: Token) -> History:
        """The history once a token is taken here. Give its index, or its text if it is not listed."""
        return self.history.then(token).with_state(self.state_after(token))

    def state_after(self, token: Token) -> State:
        if isinstance(token, str):
            return self.history.state
        return tuple(
            (each.step.name, each.state_after(token)) for each in self.stages if each.step.sampler.carries
        )

    def shifts(self, indices: Ints) -> dict[str, Floats]:
        """By sampler, what each bias and penalty added to these tokens' logits."""
        return {
            each.step.name: each.shifts(indices) for each in self.stages if each.step.sampler.moves_tokens
        }

    def cut_by(self, indices: Ints) -> list[str | None]:
        """The step that cut each token; None if it survives or never entered the chain."""
        names: list[str | None] = [None] * len(indices)
        if (self.live.find(indices) >= 0).all():
            return names
        for stage in self.stages:
            for row in np.flatnonzero(_alive(stage.before, indices) & ~_alive(stage.after, indices)):
                names[row] = stage.step.name
        return names
