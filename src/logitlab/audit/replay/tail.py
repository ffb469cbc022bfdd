"""A position's line, as far as a top-N list can tell it.

The unlisted tokens are each no likelier than the last listed one, and together hold the mass that the list
lacks. The chain is run with stand-ins for them, once as heavy and once as light as they can be. Only a line
that comes out the same both times is known.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from logitlab.audit.replay.line import DrawLine, line_of
from logitlab.core.candidates import Candidates, Ints, Order
from logitlab.core.history import History
from logitlab.sampling.feedback import ZIPF_TOKENS
from logitlab.sampling.steps import Step
from logitlab.text.source import Position

MOST_STAND_INS = 1024
MASS_ERROR = 1e-3  # of the server's float32 sum over a vocabulary
NEGLIGIBLE_NATS = 1000.0


class Tail(NamedTuple):
    size: int
    logprob: float  # of each


class Found(NamedTuple):
    line: DrawLine
    is_known: bool
    keeps_step: bool  # whether it is at least known which random numbers it used


class Site:
    """One position, ready to be run under many settings."""

    def __init__(self, position: Position, vocabulary: int | None) -> None:
        self.position, self.vocabulary = position, vocabulary
        self.listed = len(position.tokens)
        self.index_of = {token_id: index for index, token_id in enumerate(position.token_ids or ())}
        self._floor = float(position.logits.min(where=position.logits > -np.inf, initial=0.0))
        self._completed: dict[Tail, tuple[Candidates, Ints]] = {}

    def find(self, steps: Sequence[Step], history: History, xtc_number: float) -> Found:
        """A bias in `steps` names the model's ids."""
        here = [self._by_index(step) for step in steps]

        def line(tail: Tail) -> DrawLine:
            return line_of(*self._with(tail), here, history, xtc_number)

        if not self.position.is_slice:
            return Found(line(Tail(0, 0.0)), True, True)
        heavy_tail, light_tail, is_counted = self._tails(here)
        heavy = line(heavy_tail)
        if any(map(self._raises_unlisted, steps)) or not self._is_bounded(heavy, is_counted):
            return Found(heavy, False, False)
        survives = self._has_stand_in(heavy.theory.live)
        if not (survives or self._steps_that_see_tail(heavy)):
            return Found(heavy, True, True)
        light = line(light_tail)
        keeps_step = (heavy.is_lone, heavy.tosses_coin) == (light.is_lone, light.tosses_coin)
        return Found(heavy, keeps_step and not survives and heavy.agrees_with(light), keeps_step)

    def _by_index(self, step: Step) -> Step:
        if not step.sampler.names_tokens:
            return step
        pairs = tuple((self.index_of[token], by) for token, by in step.value if token in self.index_of)
        return replace(step, value=pairs or ((0, 0.0),))  # it must keep its place among the stages

    def _raises_unlisted(self, step: Step) -> bool:
        if step.sampler.names_tokens:
            return any(by > 0 and token not in self.index_of for token, by in step.value)
        return step.sampler.moves_tokens and step.value < 0

    def _tails(self, steps: Sequence[Step]) -> tuple[Tail, Tail, bool]:
        """The heaviest, the lightest, and whether their count bounds them rather than their mass."""
        floor = self._floor
        first = next((step for step in steps if step.sampler.needs_tail or step.name == "top_k"), None)
        if first is None or first.name == "mirostat_1":
            return Tail(1, floor), Tail(1, floor - NEGLIGIBLE_NATS), True
        if first.name == "top_k" and first.value <= MOST_STAND_INS:
            return Tail(int(first.value), floor), Tail(int(first.value), floor - NEGLIGIBLE_NATS), True
        lacking = 1 - (self.position.covered or 0.0)
        heavy = self._holding(lacking + MASS_ERROR, math.ceil)
        light = self._holding(max(lacking - MASS_ERROR, 0), math.floor)
        if first is not steps[0] or first.name == "top_k" or not light.size:
            light = Tail(1, floor - NEGLIGIBLE_NATS)  # an earlier step may have taken the mass away
        return heavy, light, False

    def _holding(self, mass: float, rounded: Callable[[float], int]) -> Tail:
        each = max(math.exp(self._floor), mass / MOST_STAND_INS, 1e-300)
        return Tail(rounded(mass / each), math.log(each))

    def _with(self, tail: Tail) -> tuple[Candidates, Ints]:
        if tail not in self._completed:
            live = Candidates.of(np.append(self.position.logits, np.full(tail.size, tail.logprob)))
            if self.vocabulary:  # Mirostat 1 reads its size
                order = Order(live.order.indices, max(self.vocabulary, live.vocabulary))
                live = Candidates(order, live.gaps, live.top, live.slots)
            ids = np.append(np.array(self.position.token_ids), np.full(tail.size, np.iinfo(np.int32).max))
            # A search tries many counts, and only the latest are asked for again.
            self._completed = dict([*self._completed.items(), (tail, (live, ids))][-4:])
        return self._completed[tail]

    def _has_stand_in(self, live: Candidates) -> bool:
        return int(live.indices.max()) >= self.listed

    def _steps_that_see_tail(self, line: DrawLine) -> list[Step]:
        stages = (stage for stage in line.theory.stages if stage.step.sampler.needs_tail)
        return [stage.step for stage in stages if self._has_stand_in(stage.before[0][1])]

    def _is_bounded(self, heavy: DrawLine, is_counted: bool) -> bool:
        """Whether the truth must lie between the two tails."""
        steps = [stage.step for stage in heavy.theory.stages]
        for step in self._steps_that_see_tail(heavy):
            if step.name == "mirostat_1":
                return bool(self.vocabulary) and self.listed >= 2 * ZIPF_TOKENS
            # Above 1, a temperature gives a thin tail more mass than any few stand-ins have.
            is_heated = any(s.sampler.is_temperature and s.value > 1 for s in steps[: steps.index(step)])
            needs_count = is_heated or step.sampler.is_temperature
            if step.sampler.needs_every_token or (needs_count and not is_counted):
                return False
        return True
