"""Theory against measured for whole answers: the likeliest ones beside sampled runs."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from logitlab.answering.answer import Answer, Answers
from logitlab.answering.likeliest import Likeliest, likeliest
from logitlab.answering.merged import Node, busiest_fork, merged
from logitlab.answering.sampled import RUNS, sample_answers
from logitlab.answering.stored import NOT_EXPLORED
from logitlab.core.candidates import Candidates
from logitlab.core.distribution import Distribution
from logitlab.core.draws import DEFAULT_SEED, Counts, Tally
from logitlab.core.progress import Progress, silent
from logitlab.models.base import Model, Prefix
from logitlab.sampling.settings import Settings
from logitlab.text.conversation import shown
from logitlab.text.source import text_pieces

RUNS_OR_NONE = RUNS._replace(low=0)


@dataclass(frozen=True)
class Scope:
    """How much to find out."""

    top: int = 10
    max_tokens: int = 16
    runs: int = 200
    budget: int | None = None


@dataclass(frozen=True, eq=False)
class Survey:
    prefix: Prefix
    settings: Settings
    seed: int
    scope: Scope
    likeliest: Likeliest
    sampled: Answers

    @property
    def prompt(self) -> str:
        """All the text that the answers go on from."""
        return shown(self.prefix.prompt) + "".join(text_pieces(self.prefix.taken))

    @cached_property
    def listed(self) -> tuple[Answer, ...]:
        """The likeliest answers, each with the number of runs that gave it."""
        counts = {answer.tokens: answer.count for answer in self.sampled.answers}
        return tuple(replace(each, count=counts.get(each.tokens, 0)) for each in self.likeliest.answers)

    @cached_property
    def others(self) -> tuple[Answer, ...]:
        """What the other runs gave, the most frequent first."""
        listed = {answer.tokens for answer in self.listed}
        return tuple(answer for answer in self.sampled.answers if answer.tokens not in listed)

    @property
    def conditional(self) -> bool:
        return self.likeliest.conditional or self.sampled.conditional

    @property
    def bias_stops_early(self) -> bool:
        """A bias names tokens by index, and each later position has a top list of its own."""
        return self.settings.names_tokens and self.conditional and self.scope.max_tokens > 1

    @cached_property
    def tally(self) -> Tally:
        """A bin for each listed answer and one for the rest.

        The search never sees the runs. A bin chosen because a run fell in it would make the test reject.
        """
        rest = math.log(max(1 - self.likeliest.covered, math.ulp(1.0)))
        theory = Distribution(Candidates.of(np.array([*(each.logprob_nats for each in self.listed), rest])))
        counts = [*(each.count for each in self.listed), sum(each.count for each in self.others)]
        return Tally.of_counts(theory, Counts(np.array(counts, np.int64)))

    @property
    def agreement(self) -> float:
        """The chance that two runs agree, which is the sum of p squared over all answers.

        The listed answers' part is exact. The rest is the expected p of a run that falls outside them, so
        the runs estimate it without bias and, unlike a count of pairs, even when no two of them match.
        """
        rest = sum(each.count * each.probability for each in self.others) / self.sampled.runs
        return min(sum(each.probability**2 for each in self.listed) + rest, 1.0)

    @property
    def can_be_tested(self) -> bool:
        """What is stored depends on the runs, so a list from stored logits is fair only when it is exact."""
        return bool(self.sampled.runs) and not (self.unexplored_runs or self.likeliest.unexplored)

    @cached_property
    def unexplored_runs(self) -> int:
        """The runs that left the stored logits before they were whole."""
        return sum(answer.count for answer in self.others if answer.tokens[-1] == NOT_EXPLORED)

    @cached_property
    def every(self) -> list[Answer]:
        """The listed answers, and then the other runs' and the unexplored beginnings, likeliest first."""
        rest = {each.tokens: each for each in (*self.likeliest.unexplored, *self.others)}
        return [*self.listed, *sorted(rest.values(), key=lambda each: -each.logprob_nats)]

    @cached_property
    def tree(self) -> Node:
        return merged(self.every)

    @cached_property
    def listed_tree(self) -> Node:
        return merged(self.listed, self.others)

    @cached_property
    def fork(self) -> Node | None:
        return busiest_fork(self.tree)


def survey(
    model: Model,
    prefix: Prefix,
    settings: Settings,
    scope: Scope,
    seed: int = DEFAULT_SEED,
    progress: Progress = silent,
    found: Likeliest | None = None,
) -> Survey:
    """Give it a `StoredModel`, so that the runs ask nothing that the search has asked.

    `found` takes the place of the search.
    """
    found = found or likeliest(model, prefix, settings, scope.top, scope.max_tokens, scope.budget, progress)
    sampled = (
        sample_answers(model, prefix, settings, seed, scope.runs, scope.max_tokens, progress)
        if scope.runs
        else Answers((), scope.max_tokens)
    )
    return Survey(prefix, settings, seed, scope, found, sampled)
