"""The one shortcut in running a chain: sort only the head of a large vocabulary.

The head is the likeliest tokens. The tail is the rest, of which a chain needs only the total weight.
A sampler opts in with `works_on_head`, and so promises one of these:

- it changes only the logits of tokens that it names or that are in the history, with `core.moved.moved`;
- it divides every logit by its value;
- it keeps the first tokens, and reads nothing but their gaps, `total`, `log_total` and `fewest_holding`.

Once a cut has removed the tail, any sampler can follow.
"""

import math
from collections.abc import Sequence
from itertools import dropwhile

import numpy as np

from logitlab.core.candidates import ROUNDING, Candidates, Order, Tail, rank
from logitlab.core.history import History
from logitlab.core.tail_sums import BAND, TailSums
from logitlab.sampling.chain import run_chain, running_steps
from logitlab.sampling.rules import Rules
from logitlab.sampling.steps import Step
from logitlab.sampling.theory import Theory

PROBE_STRIDE = 32  # the head's lowest logit is estimated from one token in this many
# Far outside these bounds, dividing makes different logits equal, and the tail could then tie with the head.
TEMPERATURES = (1e-3, 1e3)
LARGEST_LOGIT = 1e4


def can_skip_tail(steps: Sequence[Step], rules: Rules, must_cut: bool) -> bool:
    """Whether every step opts in, up to the first cut. Without `must_cut` a chain may also keep the tail."""
    running = running_steps(steps, rules)
    for step in dropwhile(lambda step: step.sampler.moves_tokens and step.sampler.works_on_head, running):
        if not step.sampler.works_on_head or step.sampler.moves_tokens:
            return False
        if _removes_tokens(step):
            return True
        if not TEMPERATURES[0] <= step.value <= TEMPERATURES[1]:
            return False
    return not must_cut


def _removes_tokens(step: Step) -> bool:
    return step.sampler.cuts or (step.sampler.is_temperature and not step.value)


def head_of(sums: TailSums, size: int, slots: int, whole: Candidates | None) -> Candidates | None:
    """About `size` of the likeliest tokens. None if the logits are too extreme to have a head."""
    logits, count = sums.logits, size // PROBE_STRIDE
    lowest = float(np.partition(logits[::PROBE_STRIDE], -count)[-count])
    if abs(lowest) >= LARGEST_LOGIT:
        return None
    floor = math.floor(lowest / BAND) * BAND
    held = np.flatnonzero(logits >= floor)
    if whole:  # sharing its order makes the two quick to compare
        head = Candidates(whole.order, whole.gaps[: len(held)], whole.top, slots)
    else:
        places, ranked = rank(logits[held])
        head = Candidates.of_ranked(Order(held[places], len(logits)), ranked, slots)
    head.tail = Tail(sums, floor, head.top, sums.possible - len(head), taken=np.empty(0, np.int64))
    return head if head.top < LARGEST_LOGIT else None


def run_on_head(head: Candidates, steps: Sequence[Step], rules: Rules, history: History) -> Theory | None:
    """For a chain that `can_skip_tail`. None if this head turns out to be too short for it."""
    if len(history.counts()[0]) + sum(len(step.named_tokens) for step in steps) >= len(head):
        return None  # every one of its tokens could be moved below the tail
    theory = run_chain(head, steps, rules, history)
    if not (cut := next((stage for stage in theory.stages if _removes_tokens(stage.step)), None)):
        return theory
    # The cut holds if the first token that it removed ranks above the whole tail.
    before, kept = cut.before[0][1], len(cut.after[0][1])
    assert before.tail is not None
    holds = kept < len(before) and before.gap_at(kept) + before.top > before.tail.ceiling + ROUNDING
    return theory if holds else None
