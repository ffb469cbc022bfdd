"""The smallest faults that a consistent audit would have caught nine times in ten."""

import math

import numpy as np

from logitlab.audit.agreement import AUDIT_LEVEL, CUT_WEIGHT, SLOPE_WEIGHT
from logitlab.audit.evidence import BelowList, Evidence
from logitlab.audit.expectation import Expectation
from logitlab.audit.temperature import tilt
from logitlab.storage.audit import Sensitivity

POWER = 0.95  # aimed at, so that the approximations leave at least 0.9
CUT_SHARES = np.geomspace(1e-4, 0.9, 200)


def sensitivity(evidence: Evidence, asked: Expectation) -> Sensitivity:
    from scipy import special

    cooler = hotter = None
    if tilted := tilt(evidence, asked):
        likelihood, beta = tilted
        z = float(special.ndtri(1 - AUDIT_LEVEL * SLOPE_WEIGHT / 2) + special.ndtri(POWER))
        cooler, hotter = (end if 0 < end < math.inf else None for end in likelihood.told_apart(beta, z))
    return Sensitivity(cooler=cooler, hotter=hotter, cut_share=_cut_share(evidence, asked))


def _cut_share(evidence: Evidence, asked: Expectation) -> float | None:
    """None where a cut below the list could pass whatever it removes, or one token is all that is left."""
    if evidence.below:
        return _cut_below_list(evidence, evidence.below)
    tested = int(evidence.counts[asked.sure].sum())
    if np.count_nonzero(asked.sure) < 2 or evidence.draws * max(asked.unlisted) >= 1:
        return None
    # Tokens on the edge of a cut that was asked for can go unnoticed as well.
    on_edge = asked.rest[1] - asked.rest[0]
    return min(-math.log(AUDIT_LEVEL * CUT_WEIGHT) / tested + on_edge, 1.0)


def _cut_below_list(evidence: Evidence, below: BelowList) -> float | None:
    """A cut adds what it removes to the unknown mass, and adds nothing to the draws of new tokens."""
    from scipy import special

    rate = max(below.unknown_mass, below.new / below.draws)
    for share in CUT_SHARES.tolist():
        most_new = math.ceil(
            special.bdtrik(POWER, below.draws, min(rate / (1 - share), 0.999)) if rate else 0
        )
        due = below.least_share(min(below.unknown_mass + share, 1), evidence.noise)
        if special.bdtr(most_new, below.draws, due) < AUDIT_LEVEL * CUT_WEIGHT:
            return float(share)
    return None
