import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from logitlab.core import information
from logitlab.core.candidates import Candidates
from logitlab.core.distribution import Distribution

PAIRS = st.lists(st.tuples(st.floats(-15, 15), st.floats(-15, 15)), min_size=1, max_size=9)


def of(logits):
    return Distribution(Candidates.of(np.array(logits, float)))


@given(PAIRS)
def test_the_measures_match_scipy(pairs):
    first, second = np.array(pairs).T
    p, q, everyone = of(first), of(second), np.arange(len(pairs))
    found = information.divergence(p, q)
    assert found.entropy_nats == pytest.approx(stats.entropy(special.softmax(first)), abs=1e-9)
    assert found.kl_nats == pytest.approx(
        stats.entropy(special.softmax(first), special.softmax(second)), abs=1e-9
    )
    assert found.cross_entropy_nats == pytest.approx(found.entropy_nats + found.kl_nats, abs=1e-9)
    assert information.kl_terms(p, q, everyone).sum() == pytest.approx(found.kl_nats, abs=1e-9)
    assert information.entropy_terms(p, everyone).sum() == pytest.approx(found.entropy_nats, abs=1e-9)
    assert information.total_variation(p, q) == pytest.approx(
        np.abs(p.dense() - q.dense()).sum() / 2, abs=1e-9
    )


def test_a_cut_makes_kl_infinite_and_names_the_token():
    found = information.divergence(of([0, 0, 0]), of([0, -math.inf, 0]))
    assert (found.kl_nats, found.only.tolist(), found.only_mass) == (math.inf, [1], pytest.approx(1 / 3))


def test_underflow_does_not_make_kl_infinite():
    assert information.divergence(of([0, 0]), of([0, -2000])).kl_nats == pytest.approx(1000 - math.log(2))


def test_at_least_once():
    assert information.at_least_once(0.001, 500) == pytest.approx(1 - 0.999**500)
