"""Run steps in order over the tokens in play."""

import math
from collections.abc import Iterable

import numpy as np

from logitlab.core.candidates import Candidates, History
from logitlab.errors import LogitlabError
from logitlab.sampling.rules import Rules
from logitlab.sampling.samplers import Context
from logitlab.sampling.steps import Step
from logitlab.sampling.theory import Branches, Stage, Theory

MAX_BRANCHES = 16


def run_chain(live: Candidates, steps: Iterable[Step], rules: Rules, history: History) -> Theory:
    _check_indices(history.indices, live, "the history")
    branches: Branches = ((1.0, live),)
    stages = []
    for step in steps:
        if step.is_off:
            continue
        if step.name == "logit_bias":
            _check_indices([index for index, _ in step.value], live, "logit_bias")
        stages.append(_run_step(step, branches, Context(rules, history, step.all_options)))
        branches = stages[-1].after
    return Theory(_mixture(branches), tuple(stages))


def _run_step(step: Step, branches: Branches, context: Context) -> Stage:
    coin = context.options.get("chance", 1.0)
    before, after = [], []
    for chance, live in branches:
        result = step.sampler.apply(live, step.value, context)
        for share, outcome in [(1.0, live)] if result is live else [(coin, result), (1 - coin, live)]:
            if chance * share:
                before.append((chance * share, live))
                after.append((chance * share, outcome))
    if len(after) > MAX_BRANCHES:
        raise LogitlabError(f"a chain can toss at most {int(math.log2(MAX_BRANCHES))} XTC coins")
    return Stage(step, tuple(before), tuple(after))


def _mixture(branches: Branches) -> Candidates:
    if len(branches) == 1:
        return branches[0][1]
    logprobs = np.full(branches[0][1].order.vocabulary, -np.inf)
    for chance, live in branches:
        share = live.gaps + (math.log(chance) - live.log_total)
        logprobs[live.indices] = np.logaddexp(logprobs[live.indices], share)
    return Candidates.of(logprobs)


def _check_indices(indices: Iterable[int], live: Candidates, owner: str) -> None:
    if (largest := max(indices, default=0)) >= (size := live.order.vocabulary):
        raise LogitlabError(f"{owner} names token {largest}, but the indices here run from 0 to {size - 1}")
