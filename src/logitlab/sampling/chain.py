"""Run steps in order over the tokens in play."""

import math
from collections.abc import Iterable

import numpy as np

from logitlab.core.candidates import Candidates
from logitlab.core.history import History
from logitlab.errors import LogitlabError
from logitlab.sampling.rules import Rules
from logitlab.sampling.sampler import Context
from logitlab.sampling.steps import Step
from logitlab.sampling.theory import Sides, Stage, Theory

MAX_COINS = 4


def run_chain(live: Candidates, steps: Iterable[Step], rules: Rules, history: History) -> Theory:
    _check_indices(history.counts()[0][-1:].tolist(), live, "the history")
    sides: Sides = ((1.0, live),)
    # A step sees the past only if it says so, or an undeclared use could work in one place and not another.
    no_past = History(tokens=history.tokens, stops=history.stops, has_logits=history.has_logits)
    stages = []
    for step in running_steps(steps, rules):
        if step.named_tokens:
            _check_indices(step.named_tokens, live, step.name)
        seen = history if step.sampler.reads_history else no_past
        stages.append(_run_step(step, sides, Context(rules, seen, step.all_options, _state(step, history))))
        sides = stages[-1].after
    return Theory(_mixture(sides, stages), tuple(stages), history)


def running_steps(steps: Iterable[Step], rules: Rules) -> list[Step]:
    on = [step for step in steps if not step.is_off]
    if rules.greedy_skips_cuts and any(step.name == "temperature" and not step.value for step in on):
        return [step for step in on if not step.sampler.cuts]
    return on


def _state(step: Step, history: History) -> float:
    carried = step.sampler.carries
    return dict(history.state).get(step.name, carried.start(step.value)) if carried else math.nan


def _run_step(step: Step, sides: Sides, context: Context) -> Stage:
    coin = context.options.get("chance", 1.0)
    before, after = [], []
    for chance, live in sides:
        result = step.sampler.apply(live, step.value, context)
        for share, outcome in [(1.0, live)] if result is live else [(coin, result), (1 - coin, live)]:
            if chance * share:
                before.append((chance * share, live))
                after.append((chance * share, outcome))
    if step.sampler.needs.logits and not context.history.has_logits:  # it could be wrong by any amount
        return Stage(step, sides, sides, context, is_left_out=before != after)
    if len(after) > 2**MAX_COINS:
        raise LogitlabError(f"a chain can toss at most {MAX_COINS} XTC coins")
    return Stage(step, tuple(before), tuple(after), context)


def _mixture(sides: Sides, stages: list[Stage]) -> Candidates:
    if len(sides) == 1:
        return sides[0][1]
    # The tokens that reached the first coin include every side's, and are in nearly the right order.
    pool = next(stage for stage in stages if len(stage.after) > 1).before[0][1]
    logprobs = np.full(len(pool), -np.inf)
    for number, (chance, live) in enumerate(sides):
        here, there = pool.shared_with(live)
        shares = live.gaps[there] + (math.log(chance) - live.log_total)
        logprobs[here] = np.logaddexp(logprobs[here], shares) if number else shares
    reach = len(pool) - int(np.argmax(logprobs[::-1] > -np.inf))
    return pool.first(reach).rescored(logprobs[:reach])


def _check_indices(indices: Iterable[int], live: Candidates, owner: str) -> None:
    if (largest := max(indices, default=0)) >= (size := live.vocabulary):
        raise LogitlabError(f"{owner} names token {largest}, but the indices here run from 0 to {size - 1}")
