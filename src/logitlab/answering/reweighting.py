"""The likeliest answers under other settings, from stored logits alone."""

import heapq
import math
from collections.abc import Mapping
from operator import attrgetter

import numpy as np

from logitlab.answering.answer import Answer
from logitlab.answering.likeliest import Likeliest
from logitlab.answering.stored import NOT_EXPLORED, StoredModel, walk_to
from logitlab.core.progress import Progress, silent
from logitlab.models.base import Prefix
from logitlab.sampling.settings import Settings
from logitlab.text.rankings import ranking
from logitlab.text.source import Chosen, Position
from logitlab.text.walk import index_at


def reweighted(
    known: Mapping[Prefix, Position],
    start: Prefix,
    settings: Settings,
    top: int,
    max_tokens: int,
    progress: Progress = silent,
) -> Likeliest:
    """Every probability is exact, since whole rows of logits are stored. `start` must be among them."""
    stored_after: dict[Prefix, set[Chosen]] = {}
    for prompt, taken in known:
        stored_after.setdefault(Prefix(prompt, taken[:-1]), set()).update(taken[-1:])
    whole: list[Answer] = []
    leaving: list[Answer] = []
    lost, visited, conditional = 0.0, 0, False
    waiting = [(Answer((), 0, 0.0), walk_to(StoredModel(None, known), start, settings))]
    while waiting:
        progress("Reweighting the tree")
        beginning, walk = waiting.pop()
        position = known[prefix := Prefix(start.prompt, start.taken + beginning.tokens)]
        theory = walk.theory(position, ranking(position, in_search=True))
        is_last = len(beginning.tokens) + 1 == max_tokens
        visited, conditional = visited + 1, conditional or position.is_slice
        listed = (index_at(position, chosen) for chosen in stored_after.get(prefix, ()))
        stored = {index for index in listed if index is not None}
        held = stored | position.stops
        indices = list({*theory.indices[: top + len(held)].tolist(), *held})
        logprobs = dict(zip(indices, theory.logprobs_of(np.array(indices)).tolist(), strict=True))
        logprobs = {index: logprob for index, logprob in logprobs.items() if logprob > -math.inf}
        if not is_last and logprobs.keys() - held:
            kept = math.fsum(math.exp(logprobs.get(index, -math.inf)) for index in held)
            lost += beginning.probability * max(1 - kept, 0.0)
        for index, logprob in logprobs.items():
            longer = beginning.then(position.choose(index), logprob, index in position.stops)
            if is_last or longer.ended:
                whole.append(longer)
            elif index in stored:
                waiting.append((longer, walk.after(position, index, theory.state_after(index))))
            else:
                leaving.append(longer)
    answers, left = (heapq.nlargest(top, each, attrgetter("logprob_nats")) for each in (whole, leaving))
    floor = answers[-1].logprob_nats if len(answers) == top else -math.inf
    return Likeliest(
        tuple(answers),
        left[0].logprob_nats if left else -math.inf,
        visited,
        False,
        conditional,
        tuple(each.then(NOT_EXPLORED, 0.0, ended=True) for each in left if each.logprob_nats > floor),
        min(lost, 1.0),
    )
