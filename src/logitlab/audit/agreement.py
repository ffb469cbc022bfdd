"""One p-value for how well draws agree with an expectation, from tests that each catch their fault."""

import math

import numpy as np

from logitlab.audit.evidence import Evidence
from logitlab.audit.expectation import Expectation, listed_theory
from logitlab.audit.temperature import tilt
from logitlab.core.candidates import Candidates, Floats, Ints
from logitlab.core.distribution import Distribution
from logitlab.core.draws import Counts, Tally
from logitlab.core.fit import fit_p_value

AUDIT_LEVEL = 0.01  # an audit may gate a deployment, so it raises fewer false alarms than the usual 5%
# The share of that level which each test gets.
SHAPE_WEIGHT, SLOPE_WEIGHT, CUT_WEIGHT, REPEAT_WEIGHT = 0.4, 0.3, 0.15, 0.01
MOST_FAILING_TOKENS = 5


def main_p_value(evidence: Evidence, expectation: Expectation) -> float:
    """Of the draws under the settings that were asked for, without those that look below the list."""
    if evidence.counts[~expectation.possible].any():
        return 0.0
    order = np.flatnonzero(expectation.sure)
    order = order[np.argsort(-expectation.probs[order], kind="stable")]
    probs, counts = expectation.probs[order], evidence.counts[order]
    # Temperature divides the jitter along with the logits.
    jitter = evidence.noise / max(expectation.settings.temperature, 0.05)
    tests = [(CUT_WEIGHT, _rest(evidence, expectation, int(counts.sum()), jitter))]
    if counts.any():
        tests += [
            (SHAPE_WEIGHT, _shape(probs, counts, jitter)),
            (SLOPE_WEIGHT, slope_p_value(evidence, expectation)),
            (CUT_WEIGHT, _depth(probs, counts)),
        ]
    if evidence.identical:
        # No token is likelier than the likeliest listed one, which bounds the chance of a repeat.
        top = float(listed_theory(evidence.listed, expectation.settings).max()) or 1.0
        tests.append((REPEAT_WEIGHT, top ** (evidence.identical - 1)))
    return min(_corrected(p, weight) for weight, p in tests)


def below_p_value(evidence: Evidence) -> float:
    """Whether the draws at temperature 1 reach new tokens as often as the mass that is left says."""
    from scipy import special

    below = evidence.below
    if not below or below.new >= below.draws:
        return 1.0
    share = below.least_share(below.unknown_mass, evidence.noise)
    return _corrected(float(special.bdtr(below.new, below.draws, share)), CUT_WEIGHT)


def _corrected(p: float, weight: float) -> float:
    """Sidak's correction for a test that has this share of the level."""
    return abs(math.expm1(math.log1p(-p) / weight)) if p < 1 else 1.0


def _shape(probs: Floats, counts: Ints, jitter: float) -> float:
    """Pearson's test, after shrinking each deviation by the part of its variance that jitter adds."""
    expected = probs * counts.sum()
    trust = 1 / (1 + expected * jitter**2)
    scale = (trust * counts).sum() / (trust * expected).sum()
    shrunk = np.maximum(expected + (counts / scale - expected) * np.sqrt(trust), 0)
    whole = np.diff(np.rint(np.cumsum(shrunk)), prepend=0).astype(np.int64)
    found = fit_p_value(Tally.of_counts(Distribution(Candidates.of(np.log(probs))), Counts(whole)))
    return 1.0 if found is None else found


def slope_p_value(evidence: Evidence, expectation: Expectation) -> float:
    """A wrong temperature moves every token a little, which a test of one number sees soonest."""
    if not (tilted := tilt(evidence, expectation)):
        return 1.0
    likelihood, beta = tilted
    return math.erfc(math.sqrt(likelihood.deviance(beta) / 2))


def _depth(probs: Floats, counts: Ints) -> float:
    """The chance that no draw goes further down the ranking than these did. A cut makes it tiny."""
    beyond = float(probs[np.flatnonzero(counts)[-1] + 1 :].sum())
    return math.exp(int(counts.sum()) * math.log1p(-beyond))


def _rest(evidence: Evidence, expectation: Expectation, sure: int, jitter: float) -> float:
    """Whether the share of draws outside the sure rows is within its bounds. A lost draw may be one."""
    from scipy import special

    rest, slack = evidence.draws - sure, math.exp(2 * jitter)
    low, high = expectation.rest
    low, high = low / (low + (1 - low) * slack), high / (high + (1 - high) / slack)
    too_many = special.betainc(rest, sure + 1, high) if rest else 1.0
    too_few = special.betaincc(rest + evidence.lost + 1, sure, low) if sure else 1.0
    return min(2 * float(min(too_many, too_few)), 1.0)


def failures_explain(evidence: Evidence, expectation: Expectation) -> bool:
    """Whether the draws would agree if the lost ones were of the tokens that came up shortest."""
    budget = float(evidence.lost)
    for _ in range(MOST_FAILING_TOKENS):
        rows = np.flatnonzero(expectation.sure)
        if budget <= 0 or len(rows) < 2:
            break
        probs, counts = expectation.probs[rows], evidence.counts[rows]
        due = (counts.sum() - counts) * probs / np.maximum(1 - probs, 1e-12)
        worst = int(np.argmax((probs * counts.sum() - counts) / np.sqrt(probs)))
        missing = float(due[worst] - counts[worst])
        if missing > budget + 3 * math.sqrt(budget / max(1 - probs[worst], 0.01)):
            break
        budget, expectation = budget - missing, expectation.without(int(rows[worst]))
        if main_p_value(evidence, expectation) >= AUDIT_LEVEL:
            return True
    return False
