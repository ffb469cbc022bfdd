"""Entropy, cross-entropy, KL and total variation. Everything is in nats."""

import math
from typing import NamedTuple

import numpy as np

from logitlab.core.candidates import Floats, Ints
from logitlab.core.distribution import Distribution
from logitlab.core.draws import Tally

NATS_PER_BIT = math.log(2)


def bits(nats: float) -> float:
    return nats / NATS_PER_BIT


def perplexity(nats: float) -> float:
    return math.exp(nats) if nats < 709 else math.inf


class Divergence(NamedTuple):
    """From P to Q: the cost of expecting Q when tokens come from P."""

    entropy_nats: float  # H(P)
    cross_entropy_nats: float  # H(P, Q)
    kl_nats: float  # KL(P || Q)
    only: Ints  # tokens that P can produce and Q cannot, likeliest first; any one makes KL infinite
    only_mass: float  # their probability under P


def divergence(p: Distribution, q: Distribution) -> Divergence:
    here, there = p.live.shared_with(q.live)
    only = p.live.others_than(here)
    if len(indices := p.indices[only]):
        return Divergence(p.entropy_nats, math.inf, math.inf, indices, p.live.share_of(only))
    probs, log_q = p.probs[here], q.live.gaps[there] - q.live.log_total
    cross = 0.0 - float(np.einsum("i,i", probs, log_q))
    kl = float(np.einsum("i,i", probs, p.live.gaps[here] - p.live.log_total - log_q))
    return Divergence(p.entropy_nats, cross, max(0.0, kl), indices, 0.0)


def kl_terms(p: Distribution, q: Distribution, indices: Ints) -> Floats:
    """Each token's p log(p / q). They can be negative; only their sum cannot."""
    log_p, log_q = p.logprobs_of(indices), q.logprobs_of(indices)
    terms = np.where((log_p > -np.inf) & (log_q == -np.inf), np.inf, 0.0)
    both = (log_p > -np.inf) & (log_q > -np.inf)
    terms[both] = p.probs_of(indices[both]) * (log_p[both] - log_q[both])
    return terms


def entropy_terms(p: Distribution, indices: Ints) -> Floats:
    """Each token's -p log p."""
    log_p = p.logprobs_of(indices)
    return 0.0 - p.probs_of(indices) * np.where(log_p > -np.inf, log_p, 0.0)


def total_variation(p: Distribution, q: Distribution) -> float:
    if q.kept < p.kept:
        p, q = q, p
    here, there = p.live.shared_with(q.live)
    excess = p.probs[here] - q.live.weights[there] / q.live.total
    return float(np.maximum(excess, 0, out=excess).sum()) + p.live.share_of(p.live.others_than(here))


def at_least_once(prob: float, tries: int) -> float:
    """The chance that an event comes in some independent tries."""
    return -math.expm1(tries * math.log1p(-prob)) + 0.0 if prob < 1 else 1.0


def measured_entropy_nats(tally: Tally) -> float:
    shares = tally.seen / tally.draws
    return 0.0 - float((shares * np.log(shares)).sum())


def measured_kl_nats(tally: Tally) -> float:
    """KL(measured || theory), from the drawn tokens alone."""
    if tally.impossible:
        return math.inf
    live, places = tally.theory.live, np.flatnonzero(tally.ranked > 0)
    shares = tally.ranked[places] / tally.draws
    return max(0.0, float((shares * (np.log(shares) - live.gaps[places] + live.log_total)).sum()))
