"""Whether one setting passes more often than the others beyond chance, on a fixed list of prompts.

`passes` has a line for each setting and a column for each prompt, and counts passes out of `answers`.
"""

import math
from dataclasses import dataclass
from functools import reduce
from statistics import NormalDist

import numpy as np

from logitlab.core.candidates import Floats, Ints
from logitlab.core.fit import LEVEL, Z_95

POWER = 0.8
TIE_GAP = 0.05  # between tied settings, the gap in pass rate that the advice is for


@dataclass(frozen=True)
class Standing:
    leader: int
    rival: int  # the setting that is hardest to tell from the leader
    p_value: float  # of the leader against the rival, multiplied by the number of settings
    answers_needed: int | None  # for each prompt and setting; None when decided or when all answers agree
    is_tied: bool

    @property
    def best(self) -> int | None:
        return self.leader if self.p_value <= LEVEL else None


def rank_settings(passes: Ints, answers: int) -> Standing:
    """The leader has to beat every other setting.

    Any of the k settings could have led by luck, so each test is at 5% / k. The chance of naming a setting
    that is not truly ahead is then at most 5%.
    """
    totals = passes.sum(axis=1)
    leader = int(np.argmax(totals))
    others = [row for row in range(len(passes)) if row != leader]
    p_values = {row: _p_value(passes[leader], passes[row], answers) for row in others}
    rival = max(others, key=lambda row: (totals[row] == totals[leader], p_values[row]))
    p_value = min(p_values[rival] * len(passes), 1.0)
    needed = (
        None if p_value <= LEVEL else _answers_needed(passes[[leader, rival]], answers, LEVEL / len(passes))
    )
    return Standing(leader, rival, p_value, needed, bool(totals[leader] == totals[rival]))


def pass_interval(passes: int, answers: int) -> tuple[float, float]:
    """Wilson's 95% interval. Prompts of unequal difficulty only make it wider than it need be."""
    centre = (passes + Z_95**2 / 2) / (answers + Z_95**2)
    reach = Z_95 * math.sqrt(passes * (answers - passes) / answers + Z_95**2 / 4) / (answers + Z_95**2)
    return centre - reach if passes else 0.0, centre + reach if passes < answers else 1.0


def _p_value(leader: Ints, other: Ints, answers: int) -> float:
    """The exact one-sided Cochran-Mantel-Haenszel test.

    Between equal settings, a prompt's passes fall on its answers at random. This is the chance that the
    leader is then dealt at least as many as it has.
    """
    both = leader + other
    chances = reduce(np.convolve, (_dealt(total, answers) for total in both.tolist()))
    fewest = np.maximum(both - answers, 0).sum()
    return float(chances[leader.sum() - fewest :].sum())


def _dealt(passes: int, answers: int) -> Floats:
    """The hypergeometric chances of one setting's share of a prompt's passes, from the fewest possible up."""
    own = np.arange(max(passes - answers, 0), min(passes, answers))
    ratios = (answers - own) * (passes - own) / ((own + 1) * (answers - passes + own + 1))
    logs = np.concatenate([[0.0], np.cumsum(np.log(ratios))])
    weights: Floats = np.exp(logs - logs.max())
    return weights / float(weights.sum())


def _answers_needed(pair: Ints, answers: int, level: float) -> int | None:
    """The size that finds the gap seen so far four times in five, by the normal approximation."""
    rates = pair / answers
    pooled = rates.mean(axis=0)
    variance = float((2 * pooled * (1 - pooled)).sum()) * 2 * answers / (2 * answers - 1)
    if not variance:
        return None
    gap = float(pair[0].sum() - pair[1].sum()) / answers or TIE_GAP * len(pooled)
    z = NormalDist().inv_cdf(1 - level) + NormalDist().inv_cdf(POWER)
    # The last term is the continuity correction, since counts are whole.
    return max(math.ceil(z**2 * variance / gap**2 + 2 / gap), answers + 1)
