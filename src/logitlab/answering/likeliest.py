"""The likeliest whole answers, by best-first search.

A token can only lower a text's probability, so a beginning is at least as likely as any answer that it
leads to. An answer that is as likely as every beginning still open therefore has its exact rank.
"""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

from logitlab.answering.answer import Answer
from logitlab.answering.stored import NOT_EXPLORED, UNKNOWN, explore, walk_to
from logitlab.core.progress import Progress, silent
from logitlab.core.ranges import Range
from logitlab.models.base import Model, Prefix, batch_size
from logitlab.sampling.settings import Settings
from logitlab.text.rankings import ranking
from logitlab.text.source import Position
from logitlab.text.walk import Walk

TOP = Range(1, 1000, whole=True)
BUDGET = Range(1, 100_000, whole=True)
BEAM_WIDTH = 32  # the most beginnings that are finished side by side once the budget is spent
BATCH_SPREAD_NATS = 2.0  # a beginning this far below the best may never be needed, so it waits


@dataclass(frozen=True)
class Likeliest:
    answers: tuple[Answer, ...]  # the likeliest first
    bound_nats: float  # no answer that the search did not reach is likelier than this
    prefixes: int  # how many it asked about
    ran_out: bool  # of budget
    conditional: bool  # some step saw only the top tokens
    # The beginnings that could lead to a listed answer and whose next logits could not be had, and the chance
    # of reaching any beginning without logits.
    unexplored: tuple[Answer, ...] = ()
    unexplored_mass: float = 0.0

    @property
    def certain(self) -> int:
        """How many of the first answers have their exact rank."""
        return sum(answer.logprob_nats >= self.bound_nats for answer in self.answers)

    @property
    def covered(self) -> float:
        return min(math.fsum(answer.probability for answer in self.answers), 1.0)


def likeliest(
    model: Model,
    prefix: Prefix,
    settings: Settings,
    top: int,
    max_tokens: int,
    budget: int | None = None,
    progress: Progress = silent,
) -> Likeliest:
    """Ask about at most `budget` prefixes. If that is too few, a beam search finishes the best open ones."""
    budget = budget or max(500, 20 * top)
    search = _Search(model, prefix, top, max_tokens, budget)
    search.push(Answer((), 0, 0.0), walk_to(model, prefix, settings, progress))
    most = batch_size(model, max_tokens)
    while search.prefixes < budget and (batch := search.best_open(min(most, budget - search.prefixes))):
        progress("Searching for the likeliest answers", search.prefixes / budget)
        search.expand(batch, progress)
    for length in range(1, max_tokens if search.has_hope else 0):
        progress("Finishing the likeliest beginnings", length / max_tokens)
        search.expand(search.best_of_length(length, min(top, BEAM_WIDTH)), progress)
    return search.result()


@dataclass(frozen=True, order=True)
class _Open:
    """A beginning whose next position has not been asked for."""

    cost_nats: float
    arrival: int  # breaks ties, so that the result is repeatable
    beginning: Answer = field(compare=False)
    walk: Walk = field(compare=False)


class _Search:
    def __init__(self, model: Model, prefix: Prefix, top: int, max_tokens: int, budget: int) -> None:
        self._model, self._prefix, self._top, self._max_tokens = model, prefix, top, max_tokens
        self.open: list[_Open] = []
        self.prefixes = 0
        self._arrivals = count()
        self._found: list[tuple[float, int, Answer]] = []  # a heap of the best `top`, the worst first
        self._conditional = False
        self._unexplored: list[Answer] = []
        # The budget reaches only so many beginnings. One that is less likely than that many others is not
        # queued, which bounds the memory, and the likeliest of those still counts in the guarantee.
        self._reach = [-math.inf] * (budget + top)
        self._skipped_nats = -math.inf

    @property
    def floor_nats(self) -> float:
        """What an answer has to beat to be listed."""
        return self._found[0][0] if len(self._found) == self._top else -math.inf

    @property
    def has_hope(self) -> bool:
        """Whether an open beginning could still lead to an answer that is listed."""
        return bool(self.open) and -self.open[0].cost_nats > self.floor_nats

    def push(self, beginning: Answer, walk: Walk) -> None:
        heapq.heappush(self.open, _Open(-beginning.logprob_nats, next(self._arrivals), beginning, walk))

    def best_open(self, most: int) -> list[_Open]:
        batch: list[_Open] = []
        floor = self.floor_nats
        while self.open and len(batch) < most and -self.open[0].cost_nats > floor:
            batch.append(heapq.heappop(self.open))
            floor = max(floor, -batch[0].cost_nats - BATCH_SPREAD_NATS)
        return batch

    def best_of_length(self, length: int, most: int) -> list[_Open]:
        hopeful = (each for each in self.open if -each.cost_nats > self.floor_nats)
        batch = heapq.nsmallest(most, (each for each in hopeful if len(each.beginning.tokens) == length))
        taken = {each.arrival for each in batch}
        self.open = [each for each in self.open if each.arrival not in taken]
        heapq.heapify(self.open)
        return batch

    def expand(self, batch: Sequence[_Open], progress: Progress) -> None:
        if not batch:
            return
        prompt, taken = self._prefix
        prefixes = [Prefix(prompt, taken + each.beginning.tokens) for each in batch]
        positions = explore(self._model, prefixes, lambda *_: progress("Searching for answers"))
        for each, position in zip(batch, positions, strict=True):
            self.prefixes += 1
            self._conditional |= position.is_slice
            if position is UNKNOWN:
                self._unexplored.append(each.beginning.then(NOT_EXPLORED, 0.0, ended=True))
            else:
                self._branch(each.beginning, each.walk, position)

    def _branch(self, beginning: Answer, walk: Walk, position: Position) -> None:
        theory = walk.theory(position, ranking(position, in_search=True))
        head = theory.live.first(len(self._reach) + 1)
        logprobs = head.gaps - theory.live.log_total
        is_last = len(beginning.tokens) + 1 == self._max_tokens
        for index in sorted(position.stops):  # however low they rank, since a whole answer needs no budget
            self._offer(beginning.then(position.choose(index), theory.logprob(index), ended=True))
        for place, (index, logprob) in enumerate(zip(head.indices.tolist(), logprobs.tolist(), strict=True)):
            total = beginning.logprob_nats + logprob
            if total <= self.floor_nats:
                return
            if total <= self._reach[0] and place >= (self._top if is_last else min(self._top, BEAM_WIDTH)):
                self._skipped_nats = max(self._skipped_nats, total)
                return
            heapq.heappushpop(self._reach, total)
            if index in position.stops:
                continue
            longer = beginning.then(position.choose(index), logprob, ended=False)
            if is_last:
                self._offer(longer)
            else:
                self.push(longer, walk.after(position, index, theory.state_after(index)))

    def _offer(self, answer: Answer) -> None:
        if answer.logprob_nats > self.floor_nats:
            add = heapq.heappushpop if len(self._found) == self._top else heapq.heappush
            add(self._found, (answer.logprob_nats, -next(self._arrivals), answer))

    def result(self) -> Likeliest:
        bound = max([self._skipped_nats, *(-each.cost_nats for each in self.open[:1])])
        answers = tuple(answer for _, _, answer in sorted(self._found, reverse=True))
        return Likeliest(
            answers,
            max([bound, *(each.logprob_nats for each in self._unexplored)]),
            self.prefixes,
            bound > self.floor_nats,
            self._conditional,
            tuple(each for each in self._unexplored if each.logprob_nats > self.floor_nats),
            math.fsum(each.probability for each in self._unexplored),
        )
